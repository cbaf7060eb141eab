package mrwasm

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"mrwasm/internal/host"
)

// defined carries the job from main, which runs on a goroutine of its own, to the exports.
var defined = make(chan definition)

type definition struct {
	steps []Step
	err   error
}

// Run hands the job to the runtime, and does not return. Each step after the first maps the rows
// of the step before.
//
// Every instance of a job runs main, so main must always define the same steps, and should leave
// slow work to a set-up function.
func Run(steps ...Step) {
	if !host.Present {
		Fatal(errors.New("this is a job for mrwasm: use mrwasm build, and then mrwasm run"))
	}
	defined <- definition{steps: steps}
	select {}
}

// Fatal fails the job with err, and does not return. It is for main, which cannot return an error.
func Fatal(err error) {
	if host.Present {
		panic(fatal{err})
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(2)
}

// fatal is a panic that is reported without a backtrace.
type fatal struct{ error }

// messageOf is the text of err, in the valid UTF-8 that the runtime insists on.
func messageOf(err error) string {
	return strings.ToValidUTF8(err.Error(), "\uFFFD")
}
