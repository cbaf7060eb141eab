//go:build !wasip1

// Package host stands in for the runtime in a native build: there is no input and no parameter.
package host

import wit "mrwasm/internal/wit/mrwasm_job_types"

// Present is false in a native build, such as a unit test.
const Present = false

func NextRecords() (wit.Batch, bool)    { return nil, false }
func NextGroups() (wit.Groups, bool)    { return wit.Groups{}, false }
func RecordsOrigin() (string, []uint64) { return "", nil }
func Reject(int, string)                {}
func Emit(wit.Batch)                    {}
func EmitTo(int, wit.Batch)             {}
func Count(string, int64)               {}
func Parameter(string) (string, bool)   { return "", false }
func Parameters() map[string]string     { return map[string]string{} }
