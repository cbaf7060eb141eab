package table

import (
	"fmt"
	"reflect"
	"unsafe"

	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// Read sets the zero value that into points to, which must be of the table's type, from a row.
// Its strings and slices share the table's memory.
func (t *Table) Read(row int, into unsafe.Pointer) {
	for i := range t.columns {
		c := &t.columns[i]
		value := unsafe.Add(into, c.offset)
		if c.Nullable {
			if len(c.nulls) > 0 && c.nulls[row] {
				continue
			}
			target := reflect.New(c.goType).UnsafePointer()
			*(*unsafe.Pointer)(value) = target
			value = target
		}
		switch {
		case c.Kind == wit.KindText:
			text := c.bytesAt(row)
			*(*string)(value) = unsafe.String(unsafe.SliceData(text), len(text))
		case c.form == number:
			*(*int64)(value) = c.numbers[row]
		case c.Kind == wit.KindBytes:
			*(*[]byte)(value) = c.bytesAt(row)
		case c.form == boolean:
			*(*bool)(value) = c.booleans[row]
		default:
			c.narrow(c.numbers[row], value)
		}
	}
}

// bytesAt has no spare capacity, so that appending to it cannot overwrite the next row.
func (c *column) bytesAt(row int) []byte {
	end := c.ends[row]
	return c.data[c.start(row):end:end]
}

func (c *column) narrow(wide int64, into unsafe.Pointer) {
	var fits bool
	switch c.goKind {
	case reflect.Int:
		fits = store[int](wide, into)
	case reflect.Int8:
		fits = store[int8](wide, into)
	case reflect.Int16:
		fits = store[int16](wide, into)
	case reflect.Int32:
		fits = store[int32](wide, into)
	case reflect.Uint:
		fits = store[uint](wide, into)
	case reflect.Uint8:
		fits = store[uint8](wide, into)
	case reflect.Uint16:
		fits = store[uint16](wide, into)
	case reflect.Uint32:
		fits = store[uint32](wide, into)
	case reflect.Uint64:
		fits = store[uint64](wide, into)
	}
	if !fits {
		panic(fmt.Sprintf("mrwasm: %d in the column %q does not fit in the type %v",
			wide, c.Name, c.goType))
	}
}

type integer interface {
	int | int8 | int16 | int32 | uint | uint8 | uint16 | uint32 | uint64
}

func store[T integer](wide int64, into unsafe.Pointer) (fits bool) {
	narrowed := T(wide)
	*(*T)(into) = narrowed
	return int64(narrowed) == wide && (narrowed < 0) == (wide < 0)
}
