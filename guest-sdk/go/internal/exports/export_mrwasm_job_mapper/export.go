// Package export_mrwasm_job_mapper is where the generated bindings look for that interface.
package export_mrwasm_job_mapper

import "mrwasm/internal/abi/types"

// Run is set by package mrwasm.
var Run func(step, mapper uint32) types.Result[types.Unit, string]
