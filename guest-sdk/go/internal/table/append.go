package table

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"unicode/utf8"
	"unsafe"

	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// zero is the zero value of every type that a column can have, and takes the place of a null.
var zero []byte

// Append copies a row from the value that row points to, which must be of the table's type.
//
// Calls and switches are slow in Go's WebAssembly, so the usual kinds of column need neither.
func (t *Table) Append(row unsafe.Pointer) {
	for c := t.packed; c != nil; c = c.next {
		// A slice starts as a string does: with a pointer and a length.
		text := *(*string)(unsafe.Add(row, c.offset))
		if !c.appendShortASCII(text) {
			t.appendText(c, text)
		}
		t.endText(c, text)
	}
	for c := t.numbers; c != nil; c = c.next {
		c.numbers = append(c.numbers, *(*int64)(unsafe.Add(row, c.offset)))
	}
	for c := t.others; c != nil; c = c.next {
		t.appendOther(c, unsafe.Add(row, c.offset))
	}
	t.rows++
	t.size += len(t.columns) * bytesPerValue
	if t.size > t.maxSize {
		t.overflow()
	}
}

func (t *Table) appendOther(c *column, value unsafe.Pointer) {
	if c.Nullable {
		value = *(*unsafe.Pointer)(value)
		c.nulls = append(c.nulls, value == nil)
		if value == nil {
			value = unsafe.Pointer(&zero)
		}
	}
	switch c.form {
	case packed:
		t.appendText(c, *(*string)(value))
		t.endText(c, *(*string)(value))
	case number:
		c.numbers = append(c.numbers, *(*int64)(value))
	case otherInteger:
		c.numbers = append(c.numbers, t.widen(c, value))
	case boolean:
		c.booleans = append(c.booleans, *(*bool)(value))
	}
}

const (
	shortBytes = 16
	wasmPage   = 64 << 10
	highBits   = 0x8080808080808080
)

type shortText struct{ low, high uint64 }

// appendShortASCII copies and checks a short text as two numbers, if it can. That reads past the
// text's end, which in WebAssembly is harmless within a page.
func (c *column) appendShortASCII(text string) bool {
	source, end := unsafe.Pointer(unsafe.StringData(text)), len(c.data)
	if runtime.GOARCH != "wasm" || uint(len(text)-1) >= shortBytes ||
		uintptr(source)%wasmPage > wasmPage-shortBytes || cap(c.data)-end < shortBytes {
		return false
	}
	short := *(*shortText)(source)
	if (short.low|short.high)&highBits != 0 {
		return false
	}
	c.data = c.data[:end+len(text)]
	*(*shortText)(unsafe.Pointer(&c.data[end])) = short
	return true
}

func (t *Table) appendText(c *column, text string) {
	if c.Kind == wit.KindText && !isLongASCII(text) && !utf8.ValidString(text) {
		// The clone keeps every caller's text from escaping to the heap.
		t.refuse("the string %.60q in the column %q is not UTF-8: emit it as a []byte",
			strings.Clone(text), c.Name)
	}
	c.data = append(c.data, text...)
}

// isLongASCII spares most text from utf8.ValidString, which is slow in WebAssembly.
func isLongASCII(text string) bool {
	if len(text) < shortBytes {
		return false
	}
	start, last := unsafe.Pointer(unsafe.StringData(text)), len(text)-shortBytes
	seen := *(*shortText)(unsafe.Add(start, last))
	for at := 0; at < last; at += shortBytes {
		next := (*shortText)(unsafe.Add(start, at))
		seen.low, seen.high = seen.low|next.low, seen.high|next.high
	}
	return (seen.low|seen.high)&highBits == 0
}

func (t *Table) endText(c *column, text string) {
	c.ends = append(c.ends, uint32(len(c.data)))
	t.size += len(text)
}

func (t *Table) widen(c *column, value unsafe.Pointer) int64 {
	var unsigned uint64
	switch c.goKind {
	case reflect.Int:
		return int64(*(*int)(value))
	case reflect.Int8:
		return int64(*(*int8)(value))
	case reflect.Int16:
		return int64(*(*int16)(value))
	case reflect.Int32:
		return int64(*(*int32)(value))
	case reflect.Uint8:
		unsigned = uint64(*(*uint8)(value))
	case reflect.Uint16:
		unsigned = uint64(*(*uint16)(value))
	case reflect.Uint32:
		unsigned = uint64(*(*uint32)(value))
	case reflect.Uint:
		unsigned = uint64(*(*uint)(value))
	case reflect.Uint64:
		unsigned = *(*uint64)(value)
	}
	if unsigned > math.MaxInt64 {
		t.refuse("%d in the column %q does not fit in an int64", unsigned, c.Name)
	}
	return int64(unsigned)
}

// refuse panics, and leaves no part of the row behind in case the job recovers.
func (t *Table) refuse(format string, args ...any) {
	t.Truncate(t.rows)
	panic("mrwasm: " + fmt.Sprintf(format, args...))
}
