package mrwasm

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

const maxFrames = 10

// catch turns a panic in call into an error with a backtrace. The runtime's own backtrace would
// have no source lines, as Go writes no DWARF for WebAssembly.
func catch(call func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fatal:
			err = cause.error
		default:
			err = fmt.Errorf("panic: %v%s", cause, backtrace())
		}
	}()
	return call()
}

// backtrace lists the calls that led to a panic, except those in this module and Go's runtime.
func backtrace() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(1, callers)])
	frame, more := frames.Next()
	sdk := path.Dir(frame.File) + "/"

	var text strings.Builder
	for shown := 0; more && shown < maxFrames; {
		frame, more = frames.Next()
		if !strings.HasPrefix(frame.File, sdk) && !isPlumbing(frame) {
			fmt.Fprintf(&text, "\n  in %s at %s:%d", frame.Function, frame.File, frame.Line)
			shown++
		}
	}
	return text.String()
}

func isPlumbing(frame runtime.Frame) bool {
	return strings.HasPrefix(frame.Function, "runtime.") || !strings.HasSuffix(frame.File, ".go")
}
