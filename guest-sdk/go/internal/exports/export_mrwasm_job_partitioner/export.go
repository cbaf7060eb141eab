// Package export_mrwasm_job_partitioner is where the generated bindings look for that interface.
package export_mrwasm_job_partitioner

import (
	"mrwasm/internal/abi/types"
	wit "mrwasm/internal/wit/mrwasm_job_types"
)

// Partition is set by package mrwasm.
var Partition func(step uint32, keys wit.Batch, parts uint32) types.Result[[]uint32, string]
