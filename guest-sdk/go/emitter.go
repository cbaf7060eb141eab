package mrwasm

import (
	"unsafe"

	"mrwasm/internal/table"
)

// An Emitter takes the rows that a mapper or reducer makes, each a key K and a value V.
type Emitter[K, V any] struct {
	task
}

// A RowEmitter takes rows that are all key, through [Emitter.EmitRow].
type RowEmitter[R any] = Emitter[R, struct{}]

func newEmitter[K, V any](outputs []AnyOutput) *Emitter[K, V] {
	out := &Emitter[K, V]{}
	out.main.open(rowFields[K, V](), mainOutput)
	for _, output := range outputs {
		out.addOutput(output.declared())
	}
	return out
}

func rowFields[K, V any]() []table.Field {
	return table.Fields[Row[K, V]]("")
}

// Emit adds a row. It copies the key and value, so their buffers can be used again. It panics on
// a string that is not UTF-8, or an unsigned number that does not fit in an int64.
func (out *Emitter[K, V]) Emit(key K, value V) {
	out.main.rows.Append(unsafe.Pointer(&Row[K, V]{key, value}))
}

// EmitRow adds a row that has no value. It panics unless out is a [RowEmitter].
func (out *Emitter[K, V]) EmitRow(row K) {
	var none V
	if unsafe.Sizeof(none) != 0 {
		panic("mrwasm: these rows have a value, so call Emit and not EmitRow")
	}
	out.Emit(row, none)
}

// An Output has rows of type R. It is written beside the main output, to a folder of its name.
type Output[R any] struct {
	output namedOutput
}

type namedOutput struct {
	name   string
	fields []table.Field
}

// AnyOutput is any [Output].
type AnyOutput interface{ declared() *namedOutput }

// AnyEmitter is any [Emitter].
type AnyEmitter interface{ outboxOf(*namedOutput) *outbox }

// NewOutput returns an output to pass to a step's WithOutputs.
func NewOutput[R any](name string) *Output[R] {
	return &Output[R]{namedOutput{name, table.Fields[R]("key")}}
}

// Emit adds a row to the output, on behalf of the mapper or reducer that was given out.
func (o *Output[R]) Emit(out AnyEmitter, row R) {
	out.outboxOf(&o.output).rows.Append(unsafe.Pointer(&row))
}

func (o *Output[R]) declared() *namedOutput { return &o.output }
