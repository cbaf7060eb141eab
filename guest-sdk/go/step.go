package mrwasm

import (
	"fmt"
	"slices"

	"mrwasm/internal/abi/types"
	"mrwasm/internal/table"
	plan "mrwasm/internal/wit/mrwasm_job_plan"
	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// A Step is one round of map, shuffle and reduce, as made by [Map] or [Reduce] and their like.
// Each method returns a changed copy.
type Step interface {
	// Columns names the output's columns. By default a struct's have the names of its fields, and
	// others are "key" and "value", with numbers where there are several.
	Columns(names ...string) Step
	// Named names the step, for progress and errors.
	Named(name string) Step
	// WithOutputs declares named outputs of the reducer or, in a map-only step, of the mappers.
	WithOutputs(outputs ...AnyOutput) Step

	erased() step
}

// step is a [Step] with its types erased.
type step struct {
	name        string
	mappers     []mapper
	combiner    *role
	reducer     *role
	partitioner *partitioner

	// What the mappers emit, and how it is shuffled.
	keys         []table.Field
	valueColumns int
	shuffled     bool
	groupBy      int
	folds        types.Option[[]plan.Fold]

	// These belong to the last roles.
	columns []string
	outputs []AnyOutput
}

type mapper struct {
	*role
	input types.Option[string]
}

type partitioner struct {
	takes []table.Field
	run   func(keys wit.Batch, parts int) ([]uint32, error)
}

func (s step) Columns(names ...string) Step {
	emitted := len(s.keys) + s.valueColumns
	if s.reducer != nil {
		emitted = len(s.reducer.emits)
	}
	if len(names) != emitted {
		panic(fmt.Sprintf("mrwasm: Columns needs a name for each of %d columns, not %d",
			emitted, len(names)))
	}
	s.columns = slices.Clone(names)
	return s
}

func (s step) Named(name string) Step {
	s.name = name
	return s
}

func (s step) WithOutputs(outputs ...AnyOutput) Step {
	s.outputs = slices.Concat(s.outputs, outputs)
	return s
}

func (s step) erased() step { return s }

func (s step) isLast(r *role) bool {
	return s.reducer == nil || s.reducer == r
}

func (s step) run(r *role) error {
	if s.isLast(r) {
		return r.run(s.outputs)
	}
	return r.run(nil)
}

func (s step) describe() plan.Step {
	planned := plan.Step{Name: s.name}
	for _, m := range s.mappers {
		mapper := plan.MapperRole{Input: m.input, Role: s.describeRole(m.role)}
		planned.Mappers = append(planned.Mappers, mapper)
	}
	if s.shuffled {
		planned.Shuffle = types.Some(s.describeShuffle())
	}
	if s.combiner != nil {
		planned.Combiner = types.Some(s.combiner.describe())
	}
	if s.reducer != nil {
		planned.Reducer = types.Some(s.describeRole(s.reducer))
	}
	if s.partitioner != nil {
		takes := table.Declare(s.partitioner.takes)
		planned.Partitioner = types.Some(plan.PartitionerRole{Takes: takes})
	}
	return planned
}

func (s step) describeRole(r *role) plan.Role {
	planned := r.describe()
	if !s.isLast(r) {
		return planned
	}
	for i, name := range s.columns {
		planned.Emits[i].Name = name
	}
	for _, output := range s.outputs {
		declared := output.declared()
		named := plan.NamedOutput{Name: declared.name, Fields: table.Declare(declared.fields)}
		planned.NamedOutputs = append(planned.NamedOutputs, named)
	}
	return planned
}

func (s step) describeShuffle() plan.Shuffle {
	orders := make([]plan.Order, len(s.keys))
	for i, key := range s.keys {
		orders[i] = plan.OrderAscending
		if key.Descending {
			orders[i] = plan.OrderDescending
		}
	}
	return plan.Shuffle{Keys: orders, GroupBy: uint32(s.groupBy), Folds: s.folds}
}
