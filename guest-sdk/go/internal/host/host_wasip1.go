// Package host calls the runtime. All that it returns is on Go's heap, and so can be kept.
package host

import (
	"slices"
	"strings"

	"mrwasm/internal/abi/runtime"
	context "mrwasm/internal/wit/mrwasm_job_context"
	input "mrwasm/internal/wit/mrwasm_job_input"
	output "mrwasm/internal/wit/mrwasm_job_output"
	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// Present is false in a native build, such as a unit test.
const Present = true

func NextRecords() (wit.Batch, bool) {
	batch, ok := input.NextRecords().Get()
	return Receive(batch), ok
}

func NextGroups() (wit.Groups, bool) {
	defer runtime.Release()
	groups, ok := input.NextGroups().Get()
	groups.Keys = moveToHeap(groups.Keys)
	groups.Values = moveToHeap(groups.Values)
	groups.Ends = slices.Clone(groups.Ends)
	return groups, ok
}

func RecordsOrigin() (file string, offsets []uint64) {
	defer runtime.Release()
	origin := input.RecordsOrigin()
	return strings.Clone(origin.File), slices.Clone(origin.Offsets)
}

func Reject(position int, message string) { input.Reject(uint32(position), message) }
func Emit(rows wit.Batch)                 { output.Emit(rows) }
func EmitTo(index int, rows wit.Batch)    { output.EmitTo(uint32(index), rows) }
func Count(name string, amount int64)     { context.Count(name, amount) }

func Parameter(key string) (string, bool) {
	defer runtime.Release()
	value, ok := context.Parameter(key).Get()
	return strings.Clone(value), ok
}

func Parameters() map[string]string {
	defer runtime.Release()
	parameters := map[string]string{}
	for _, pair := range context.Parameters() {
		parameters[strings.Clone(pair.F0)] = strings.Clone(pair.F1)
	}
	return parameters
}

// Receive takes over a batch that the host has just handed over.
func Receive(batch wit.Batch) wit.Batch {
	defer runtime.Release()
	return moveToHeap(batch)
}

// The bindings have already copied the list of columns, and every list of booleans.
func moveToHeap(batch wit.Batch) wit.Batch {
	for i := range batch {
		switch values := &batch[i].Values; values.Tag() {
		case wit.ValuesPacked:
			packed := values.Packed()
			packed.Data, packed.Ends = slices.Clone(packed.Data), slices.Clone(packed.Ends)
			*values = wit.MakeValuesPacked(packed)
		case wit.ValuesInts:
			*values = wit.MakeValuesInts(slices.Clone(values.Ints()))
		case wit.ValuesFloats:
			*values = wit.MakeValuesFloats(slices.Clone(values.Floats()))
		}
	}
	return batch
}
