// Package table converts between Go values and the columns in which rows cross to the host.
//
// Reflection finds a type's fields once. After that, rows are read and written through offsets.
package table

import (
	"math"
	"unsafe"

	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// bytesPerValue is about what any value takes, beside its text or bytes.
const bytesPerValue = 8

// A Table holds values of one Go type, by column.
type Table struct {
	columns []column
	// Each column is also on one of these lists. Nullable ones are among the others.
	packed, numbers, others *column

	rows, size int
	maxSize    int
	overflow   func()
}

// A column uses the slices that its form calls for.
type column struct {
	Field
	next *column

	data     []byte
	ends     []uint32
	numbers  []int64
	booleans []bool
	nulls    []bool
}

// New returns an empty table for the type that fields came from.
func New(fields []Field) Table {
	t := Table{columns: make([]column, len(fields)), maxSize: math.MaxInt}
	for i, field := range fields {
		list := &t.others
		if field.form == packed && !field.Nullable {
			list = &t.packed
		} else if field.form == number && !field.Nullable {
			list = &t.numbers
		}
		t.columns[i] = column{Field: field, next: *list}
		*list = &t.columns[i]
	}
	return t
}

// WhenLargerThan has Append call overflow whenever it leaves the table larger than size.
func (t *Table) WhenLargerThan(size int, overflow func()) {
	t.maxSize, t.overflow = size, overflow
}

// Len is the number of rows.
func (t *Table) Len() int { return t.rows }

// Size is about how many bytes the appended rows take.
func (t *Table) Size() int { return t.size }

// Truncate keeps the first rows.
func (t *Table) Truncate(rows int) {
	t.rows, t.size = rows, rows*len(t.columns)*bytesPerValue
	for i := range t.columns {
		c := &t.columns[i]
		c.ends, c.numbers = first(c.ends, rows), first(c.numbers, rows)
		c.booleans, c.nulls = first(c.booleans, rows), first(c.nulls, rows)
		c.data = c.data[:c.start(len(c.ends))]
		t.size += len(c.data)
	}
}

func first[T any](values []T, count int) []T {
	return values[:min(count, len(values))]
}

// start is where a row's text or bytes begin in data.
func (c *column) start(row int) uint32 {
	if row == 0 {
		return 0
	}
	return c.ends[row-1]
}

// Batch lends the rows, until the table next changes.
func (t *Table) Batch() wit.Batch {
	batch := make(wit.Batch, len(t.columns))
	for i := range t.columns {
		c := &t.columns[i]
		batch[i].Nulls = c.nulls
		switch c.Kind {
		case wit.KindText, wit.KindBytes:
			batch[i].Values = wit.MakeValuesPacked(wit.Packed{Data: c.data, Ends: c.ends})
		case wit.KindInt:
			batch[i].Values = wit.MakeValuesInts(c.numbers)
		case wit.KindFloat:
			batch[i].Values = wit.MakeValuesFloats(sameBits[float64](c.numbers))
		case wit.KindBoolean:
			batch[i].Values = wit.MakeValuesBooleans(c.booleans)
		}
	}
	return batch
}

// Load replaces the rows with those of batch, which it keeps.
func (t *Table) Load(batch wit.Batch) {
	for i, loaded := range batch {
		c := &t.columns[i]
		c.nulls = loaded.Nulls
		switch c.Kind {
		case wit.KindText, wit.KindBytes:
			values := loaded.Values.Packed()
			c.data, c.ends = values.Data, values.Ends
			t.rows = len(c.ends)
		case wit.KindInt:
			c.numbers = loaded.Values.Ints()
			t.rows = len(c.numbers)
		case wit.KindFloat:
			c.numbers = sameBits[int64](loaded.Values.Floats())
			t.rows = len(c.numbers)
		case wit.KindBoolean:
			c.booleans = loaded.Values.Booleans()
			t.rows = len(c.booleans)
		}
	}
}

func sameBits[To, From int64 | float64](numbers []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(numbers))), len(numbers))
}
