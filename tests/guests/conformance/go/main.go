// The jobs that every SDK must run alike, as in the Rust reference. -D job= chooses one.
package main

import (
	"fmt"

	"mrwasm"
)

func main() {
	name := must(mrwasm.Parameter[string]("job"))
	if name == "steps" {
		mrwasm.Run(steps()...)
	}
	job, ok := jobs[name]
	if !ok {
		mrwasm.Fatal(fmt.Errorf("there is no job called %s", name))
	}
	mrwasm.Run(job())
}

var jobs = map[string]func() mrwasm.Step{
	"kinds":          kinds,
	"folds":          folds,
	"distinct":       distinct,
	"secondary-sort": secondarySort,
	"every-role":     everyRole,
	"hooks":          hooks,
	"context":        context,
	"join":           join,
	"side-files":     sideFiles,
	"errors":         failing,
	"columns":        columns,
	"fan-out":        mapOnly(fanOut, "number"),
	"copy-text":      mapOnly(copyLine[string], "line"),
	"copy-bytes":     mapOnly(copyLine[[]byte], "line"),
	"random":         mapOnly(random, "number"),
	"crash":          mapOnly(crash, "line"),
	"wrong-type":     mapOnly(wrongType, "line"),
	"too-big":        mapOnly(tooBig, "number"),
}

func mapOnly[R, K any](each func(R, *mrwasm.RowEmitter[K]) error, name string) func() mrwasm.Step {
	return func() mrwasm.Step { return mrwasm.Map(each).Columns(name) }
}

func must[T any](value T, err error) T {
	if err != nil {
		mrwasm.Fatal(err)
	}
	return value
}
