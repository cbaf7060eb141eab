package mrwasm

import (
	"mrwasm/internal/table"
	plan "mrwasm/internal/wit/mrwasm_job_plan"
)

// A role is a mapper, combiner or reducer, with its types erased.
type role struct {
	takes, emits []table.Field
	independent  bool
	// run does one task.
	run func(outputs []AnyOutput) error
}

// A lifecycle is what happens before and after a role reads its input.
type lifecycle[S, K, V any] struct {
	setUp  func() (S, error)
	finish func(S, *Emitter[K, V]) error
	// An independent role's state lasts from task to task.
	independent bool
}

func independent[S, K, V any](setUp func() (S, error)) lifecycle[S, K, V] {
	return lifecycle[S, K, V]{setUp: setUp, independent: true}
}

func stateless[K, V any]() lifecycle[struct{}, K, V] {
	return independent[struct{}, K, V](func() (struct{}, error) { return struct{}{}, nil })
}

func (l lifecycle[S, K, V]) role(takes []table.Field, readAll func(S, *Emitter[K, V])) *role {
	var state S
	var out *Emitter[K, V]
	run := func(outputs []AnyOutput) (err error) {
		if out == nil || !l.independent {
			if state, err = l.setUp(); err != nil {
				return err
			}
			out = newEmitter[K, V](outputs)
		}
		readAll(state, out)
		if l.finish != nil {
			if err := l.finish(state, out); err != nil {
				return err
			}
		}
		out.flush()
		return nil
	}
	return &role{takes: takes, emits: rowFields[K, V](), independent: l.independent, run: run}
}

func (r *role) describe() plan.Role {
	return plan.Role{
		Takes:       table.Declare(r.takes),
		Emits:       table.Declare(r.emits),
		Independent: r.independent,
	}
}
