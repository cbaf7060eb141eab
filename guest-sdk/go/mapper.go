package mrwasm

import (
	"unsafe"

	"mrwasm/internal/host"
	"mrwasm/internal/table"
)

// Map starts a step that calls each for every record.
//
// The record is a line, as a string or a []byte. In a later step it is a row of the step before,
// as any type with the same columns, such as a [Row].
func Map[R, K, V any](each func(record R, out *Emitter[K, V]) error) Mapped[K, V] {
	return newMapped(stateless[K, V](), func(_ struct{}, record R, out *Emitter[K, V]) error {
		return each(record, out)
	})
}

// MapWith is like [Map], with something that is slow to build and then only read, such as a
// lookup table. setUp runs once on each thread.
func MapWith[S, R, K, V any](
	setUp func() (S, error),
	each func(shared S, record R, out *Emitter[K, V]) error,
) Mapped[K, V] {
	return newMapped(independent[S, K, V](setUp), each)
}

// MapStateful is like [Map], with state that changes from record to record, so S is usually a
// pointer or a map. Each task starts with setUp and ends with finish, which can emit or be nil.
func MapStateful[S, R, K, V any](
	setUp func() (S, error),
	each func(state S, record R, out *Emitter[K, V]) error,
	finish func(state S, out *Emitter[K, V]) error,
) Mapped[K, V] {
	return newMapped(lifecycle[S, K, V]{setUp: setUp, finish: finish}, each)
}

func newMapped[S, R, K, V any](
	life lifecycle[S, K, V], each func(S, R, *Emitter[K, V]) error,
) Mapped[K, V] {
	takes := table.Fields[R]("line")
	readAll := func(state S, out *Emitter[K, V]) {
		records := table.New(takes)
		for batch, ok := host.NextRecords(); ok; batch, ok = host.NextRecords() {
			records.Load(batch)
			out.mapping, out.offsets = true, nil
			for position := range records.Len() {
				var record R
				records.Read(position, unsafe.Pointer(&record))
				out.position = position
				out.conclude(position, each(state, record, out))
			}
		}
		out.mapping = false
	}
	mapped := WithoutMapper[K, V]()
	mapped.mappers = []mapper{{role: life.role(takes, readAll)}}
	return mapped
}
