// Package export_mrwasm_job_descriptor is where the generated bindings look for that interface.
package export_mrwasm_job_descriptor

import (
	"mrwasm/internal/abi/types"
	plan "mrwasm/internal/wit/mrwasm_job_plan"
)

// Describe is set by package mrwasm.
var Describe func() types.Result[[]plan.Step, string]
