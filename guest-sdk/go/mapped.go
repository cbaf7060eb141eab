package mrwasm

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"unsafe"

	"mrwasm/internal/abi/types"
	"mrwasm/internal/table"
	plan "mrwasm/internal/wit/mrwasm_job_plan"
	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// Mapped is a [Step] whose mappers emit keys K and values V.
//
// As it is, it is map-only: its rows are the output, in input order. [Mapped.Sort], [Mapped.Fold],
// [Reduce] and their like shuffle them by key. Each method returns a changed copy.
type Mapped[K, V any] struct {
	step
}

// A Fold is a way for the runtime to make one value of many. It passes over nulls.
type Fold uint8

const (
	Sum   = Fold(plan.FoldSum)   // The total. For integers, it must fit in an int64.
	Min   = Fold(plan.FoldMin)   // The least.
	Max   = Fold(plan.FoldMax)   // The greatest.
	First = Fold(plan.FoldFirst) // The earliest in input order.
)

// WithoutMapper starts a step in a file that only lends a role, as in --reducer FILE.
func WithoutMapper[K, V any]() Mapped[K, V] {
	keys := table.Fields[K]("key")
	values := table.Fields[V]("value")
	return Mapped[K, V]{step{keys: keys, groupBy: len(keys), valueColumns: len(values)}}
}

// OnInput gives the latest mapper only the inputs that have this name, as in --input PATH#name.
func (m Mapped[K, V]) OnInput(name string) Mapped[K, V] {
	if len(m.mappers) == 0 {
		panic("mrwasm: OnInput needs a mapper")
	}
	m.mappers = slices.Clone(m.mappers)
	m.mappers[len(m.mappers)-1].input = types.Some(name)
	return m
}

// And adds the mappers of other, for other inputs. Their rows are shuffled together.
func (m Mapped[K, V]) And(other Mapped[K, V]) Mapped[K, V] {
	if other.shuffled {
		panic("mrwasm: shuffle after And, not inside it")
	}
	m.mappers = slices.Concat(m.mappers, other.mappers)
	return m
}

// Sort sorts the rows by key. Rows with equal keys stay in input order.
func (m Mapped[K, V]) Sort() Mapped[K, V] {
	m.shuffled = true
	return m
}

// Fold has the runtime fold each key's values into one, which is much faster than a reducer. It
// takes one fold for all of the value's columns, or one for each.
func (m Mapped[K, V]) Fold(folds ...Fold) Mapped[K, V] {
	if len(folds) == 1 {
		folds = slices.Repeat(folds, m.valueColumns)
	}
	if len(folds) != m.valueColumns {
		panic(fmt.Sprintf("mrwasm: Fold needs one fold, or one for each of the value's %d columns",
			m.valueColumns))
	}
	planned := make([]plan.Fold, len(folds))
	for i, fold := range folds {
		planned[i] = plan.Fold(fold)
	}
	m.folds = types.Some(planned)
	return m.Sort()
}

// Distinct keeps the first row of each key.
func (m Mapped[K, V]) Distinct() Mapped[K, V] {
	return m.Fold(First)
}

// Combine shrinks the mappers' output before it is stored. each may be given any part of a key's
// values, or none, and emits under the same key. A reducer must follow.
func (m Mapped[K, V]) Combine(
	each func(key K, values iter.Seq[V], out *Emitter[K, V]) error,
) Mapped[K, V] {
	if m.groupBy != len(m.keys) {
		panic("mrwasm: call Combine before SecondarySort")
	}
	m.combiner = statelessReducer(each)
	return m.Sort()
}

// Partition chooses each key's part file, from 0 to parts-1.
func (m Mapped[K, V]) Partition(choose func(key K, parts int) int) Mapped[K, V] {
	takes := table.Fields[K]("key")
	run := func(batch wit.Batch, parts int) ([]uint32, error) {
		keys := table.New(takes)
		keys.Load(batch)
		chosen := make([]uint32, keys.Len())
		for row := range chosen {
			var key K
			keys.Read(row, unsafe.Pointer(&key))
			part := choose(key, parts)
			// The runtime checks the range of every number that can cross to it.
			if uint64(part) > math.MaxUint32 {
				return nil, fmt.Errorf("it chose partition %d, outside 0 to %d", part, parts-1)
			}
			chosen[row] = uint32(part)
		}
		return chosen, nil
	}
	m.partitioner = &partitioner{takes, run}
	return m.Sort()
}

// SecondarySort groups on the first half of the key alone. The second half moves to the values,
// and puts them in order.
func SecondarySort[G, S, V any](mapped Mapped[Pair[G, S], V]) Mapped[G, Pair[S, V]] {
	if mapped.partitioner != nil {
		panic("mrwasm: call Partition after SecondarySort")
	}
	mapped.groupBy = len(table.Fields[G]("key"))
	return Mapped[G, Pair[S, V]](mapped).Sort()
}

func (m Mapped[K, V]) withReducer(reducer *role) Step {
	m.reducer = reducer
	return m.Sort().step
}
