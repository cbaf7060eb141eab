package mrwasm

import (
	"errors"
	"sync"
	_ "unsafe" // For go:linkname.

	"mrwasm/internal/abi/types"
	"mrwasm/internal/exports/export_mrwasm_job_descriptor"
	"mrwasm/internal/exports/export_mrwasm_job_mapper"
	"mrwasm/internal/exports/export_mrwasm_job_partitioner"
	"mrwasm/internal/exports/export_mrwasm_job_reducer"
	"mrwasm/internal/host"
	plan "mrwasm/internal/wit/mrwasm_job_plan"
	reducer "mrwasm/internal/wit/mrwasm_job_reducer"
	wit "mrwasm/internal/wit/mrwasm_job_types"
	_ "mrwasm/internal/wit/wit_exports" // Calls the functions that init sets.
)

func init() {
	export_mrwasm_job_descriptor.Describe = describe
	export_mrwasm_job_mapper.Run = runMapper
	export_mrwasm_job_reducer.Run = runReducer
	export_mrwasm_job_partitioner.Partition = partition
}

// A component is a library, and Go does not call a library's main.
//
//go:linkname jobMain main.main
func jobMain()

var loadJob = sync.OnceValue(func() definition {
	go func() {
		defined <- definition{err: catch(func() error {
			jobMain()
			return errors.New("main returned without calling mrwasm.Run")
		})}
	}()
	return <-defined
})

// withSteps does the work of an export, and reports any failure as its result.
func withSteps[T any](work func(steps []Step) (T, error)) types.Result[T, string] {
	job := loadJob()
	var result T
	err := job.err
	if err == nil {
		err = catch(func() (err error) {
			result, err = work(job.steps)
			return err
		})
	}
	if err != nil {
		return types.Err[T](messageOf(err))
	}
	return types.Ok[T, string](result)
}

func describe() types.Result[[]plan.Step, string] {
	return withSteps(func(steps []Step) (planned []plan.Step, _ error) {
		for _, step := range steps {
			planned = append(planned, step.erased().describe())
		}
		return planned, nil
	})
}

func runMapper(index, mapper uint32) types.Result[types.Unit, string] {
	return withSteps(func(steps []Step) (types.Unit, error) {
		step := steps[index].erased()
		return types.Unit{}, step.run(step.mappers[mapper].role)
	})
}

func runReducer(index uint32, pass reducer.Pass) types.Result[types.Unit, string] {
	return withSteps(func(steps []Step) (types.Unit, error) {
		step := steps[index].erased()
		if pass == reducer.PassCombine {
			return types.Unit{}, step.combiner.run(nil)
		}
		return types.Unit{}, step.run(step.reducer)
	})
}

func partition(index uint32, keys wit.Batch, parts uint32) types.Result[[]uint32, string] {
	keys = host.Receive(keys)
	return withSteps(func(steps []Step) ([]uint32, error) {
		return steps[index].erased().partitioner.run(keys, int(parts))
	})
}
