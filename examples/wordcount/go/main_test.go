package main

import (
	"slices"
	"testing"

	"mrwasm"
)

func TestEachWordCountsOnce(t *testing.T) {
	recorder := mrwasm.NewRecorder[string, int]()
	if err := countWords(" to\tbe ", recorder.Out); err != nil {
		t.Fatal(err)
	}
	want := []mrwasm.Row[string, int]{{Key: "to", Value: 1}, {Key: "be", Value: 1}}
	if got := recorder.Rows(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
