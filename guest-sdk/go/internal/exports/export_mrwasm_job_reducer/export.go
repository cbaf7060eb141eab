// Package export_mrwasm_job_reducer is where the generated bindings look for that interface.
package export_mrwasm_job_reducer

import "mrwasm/internal/abi/types"

// Run is set by package mrwasm.
var Run func(step uint32, pass uint8) types.Result[types.Unit, string]
