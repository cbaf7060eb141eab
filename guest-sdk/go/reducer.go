package mrwasm

import (
	"iter"
	"unsafe"

	"mrwasm/internal/table"
)

// Reduce ends a step by calling each for every key, in order.
//
// A key's values are in input order, or as [SecondarySort] puts them. They are fetched as they
// are read, so there can be more than fit in memory, and they can be read only once: after a
// break, another loop goes on from there.
func Reduce[K, V, K2, V2 any](
	mapped Mapped[K, V],
	each func(key K, values iter.Seq[V], out *Emitter[K2, V2]) error,
) Step {
	return mapped.withReducer(statelessReducer(each))
}

// ReduceWith is like [Reduce], with something that is slow to build and then only read. setUp
// runs once on each thread.
func ReduceWith[S, K, V, K2, V2 any](
	mapped Mapped[K, V],
	setUp func() (S, error),
	each func(shared S, key K, values iter.Seq[V], out *Emitter[K2, V2]) error,
) Step {
	return mapped.withReducer(newReducer(independent[S, K2, V2](setUp), each))
}

// ReduceStateful is like [Reduce], with state that changes from key to key, so S is usually a
// pointer or a map. One reducer sees every key, or with --reducers one sees each part. It starts
// with setUp and ends with finish, which can emit or be nil.
func ReduceStateful[S, K, V, K2, V2 any](
	mapped Mapped[K, V],
	setUp func() (S, error),
	each func(state S, key K, values iter.Seq[V], out *Emitter[K2, V2]) error,
	finish func(state S, out *Emitter[K2, V2]) error,
) Step {
	return mapped.withReducer(newReducer(lifecycle[S, K2, V2]{setUp: setUp, finish: finish}, each))
}

func statelessReducer[K, V, K2, V2 any](each func(K, iter.Seq[V], *Emitter[K2, V2]) error) *role {
	withoutState := func(_ struct{}, key K, values iter.Seq[V], out *Emitter[K2, V2]) error {
		return each(key, values, out)
	}
	return newReducer(stateless[K2, V2](), withoutState)
}

func newReducer[S, K, V, K2, V2 any](
	life lifecycle[S, K2, V2], each func(S, K, iter.Seq[V], *Emitter[K2, V2]) error,
) *role {
	keyFields, valueFields := table.Fields[K]("key"), table.Fields[V]("value")
	return life.role(rowFields[K, V](), func(state S, out *Emitter[K2, V2]) {
		input := &groups{keys: table.New(keyFields), values: table.New(valueFields)}
		for input.nextGroup() {
			var key K
			input.keys.Read(input.position, unsafe.Pointer(&key))
			err := each(state, key, valuesOf[V](input), out)
			input.finishGroup()
			out.conclude(input.position, err)
		}
	})
}

// valuesOf yields the values of the current group.
func valuesOf[V any](input *groups) iter.Seq[V] {
	group := input.finished
	return func(yield func(V) bool) {
		if input.finished != group || input.drained {
			panic("mrwasm: a key's values can be read only once, and only during its call: " +
				"keep them with slices.Collect")
		}
		for input.row < input.end || input.fetchRestOfGroup() {
			var value V
			input.values.Read(input.row, unsafe.Pointer(&value))
			input.row++
			if !yield(value) {
				return
			}
		}
		input.drained = true
	}
}
