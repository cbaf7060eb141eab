// Package mrwasm is for writing MapReduce jobs that the mrwasm runtime runs.
//
// A job is a main package whose main function passes its steps to [Run]:
//
//	func main() {
//		mrwasm.Run(mrwasm.Map(countWords).Fold(mrwasm.Sum).Columns("word", "count"))
//	}
//
//	func countWords(line string, out *mrwasm.Emitter[string, int]) error {
//		for word := range mrwasm.Words(line) {
//			out.Emit(word, 1)
//		}
//		return nil
//	}
//
// # Keys and values
//
// A string, []byte, integer, float64 or bool is one column, as is a type defined from one. A
// pointer to one is a nullable column. A struct has the columns of all its fields, exported or
// not, and sorts by each in turn. Tags adjust them:
//
//	type visit struct {
//		User  string `mrwasm:"user"`            // Names the column.
//		Time  int64  `mrwasm:"time,descending"` // Also reverses its order.
//		cache []int  `mrwasm:"-"`               // Is left out.
//	}
//
// With the option "inline", a field's column takes the name that the struct itself would have.
//
// # Errors
//
// When a mapper or reducer returns an error, the rows that the call emitted are dropped. The job
// then fails and shows the record or key, or sets it aside under --skip-bad-records.
//
// Nothing in this package is safe for use by several goroutines at once.
package mrwasm
