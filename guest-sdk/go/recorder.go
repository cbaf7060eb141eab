package mrwasm

import (
	"unsafe"

	"mrwasm/internal/table"
)

// A Recorder keeps what a mapper or reducer emits in a unit test, which runs natively.
type Recorder[K, V any] struct {
	// Out is the emitter to call the function with.
	Out *Emitter[K, V]
}

// NewRecorder returns a recorder with no rows.
func NewRecorder[K, V any]() Recorder[K, V] {
	recorder := Recorder[K, V]{newEmitter[K, V](nil)}
	recorder.SetOrigin("", 0)
	return recorder
}

// SetOrigin sets what [Emitter.File] and [Emitter.Offset] return.
func (r Recorder[K, V]) SetOrigin(file string, offset int64) {
	r.Out.mapping, r.Out.file, r.Out.offsets = true, file, []uint64{uint64(offset)}
}

// Rows returns the rows emitted so far.
func (r Recorder[K, V]) Rows() []Row[K, V] {
	return readRows[Row[K, V]](&r.Out.main.rows)
}

// Counted returns what has been added to a counter so far.
func (r Recorder[K, V]) Counted(name string) int64 {
	if total := r.Out.counters[name]; total != nil {
		return *total
	}
	return 0
}

// Recorded returns the rows emitted to the output so far, through the Out of a [Recorder].
func (o *Output[R]) Recorded(out AnyEmitter) []R {
	return readRows[R](&out.outboxOf(&o.output).rows)
}

func readRows[R any](from *table.Table) []R {
	rows := make([]R, from.Len())
	for i := range rows {
		from.Read(i, unsafe.Pointer(&rows[i]))
	}
	return rows
}
