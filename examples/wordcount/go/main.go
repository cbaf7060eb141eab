// Counts each word. Words are separated by ASCII whitespace.
package main

import "mrwasm"

func main() {
	mrwasm.Run(mrwasm.Map(countWords).Fold(mrwasm.Sum).Columns("word", "count"))
}

func countWords(line string, out *mrwasm.Emitter[string, int]) error {
	for word := range mrwasm.Words(line) {
		out.Emit(word, 1)
	}
	return nil
}
