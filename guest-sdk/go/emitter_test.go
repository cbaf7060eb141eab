package mrwasm_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mrwasm"
)

type userID uint16

type everyKind struct {
	text     string
	bytes    []byte
	small    int8
	defined  userID
	large    uint64
	float    float64
	boolean  bool
	optional *string
	nested   mrwasm.Desc[mrwasm.Pair[*int32, int]]
	Ignored  func() `mrwasm:"-"`
}

func TestEveryKindIsReadAsItWasEmitted(t *testing.T) {
	want := []mrwasm.Row[string, everyKind]{
		{Key: "full", Value: everyKind{
			text: "米", bytes: []byte{0, 0xFF}, small: -128, defined: 65535, large: math.MaxInt64,
			float: -0.5, boolean: true, optional: new(""),
			nested: mrwasm.DescOf(mrwasm.PairOf(new(int32(-7)), 8)),
		}},
		{Key: "", Value: everyKind{bytes: []byte{}}},
	}
	recorder := mrwasm.NewRecorder[string, everyKind]()
	for _, row := range want {
		recorder.Out.Emit(row.Key, row.Value)
	}
	if got := recorder.Rows(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARefusedRowLeavesNothingBehind(t *testing.T) {
	recorder := mrwasm.NewRecorder[string, uint64]()
	wantPanic(t, "does not fit", func() { recorder.Out.Emit("refused", math.MaxUint64) })
	recorder.Out.Emit("kept", 1)
	want := []mrwasm.Row[string, uint64]{{Key: "kept", Value: 1}}
	if got := recorder.Rows(); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestRecorderHasOriginCountersAndOutputs(t *testing.T) {
	places := mrwasm.NewOutput[string]("places")
	recorder := mrwasm.NewRecorder[string, int]()
	recorder.SetOrigin("a.txt", 7)
	out := recorder.Out

	places.Emit(out, out.File())
	out.Count("offsets", out.Offset())
	out.Count("offsets", -2)

	if got := places.Recorded(out); !slices.Equal(got, []string{"a.txt"}) {
		t.Errorf("the output has %q", got)
	}
	if got := recorder.Counted("offsets"); got != 5 {
		t.Errorf("the counter is %d, want 5", got)
	}
}

func TestMistakesPanic(t *testing.T) {
	type misspelt struct {
		Score int `mrwasm:",decending"`
	}
	out := mrwasm.NewRecorder[string, int]().Out
	out.Count("full", math.MaxInt64)
	step := mrwasm.WithoutMapper[string, int]()

	wantPanic(t, "is not UTF-8", func() { out.Emit("\xFF", 1) })
	for at := range 40 {
		text := strings.Repeat("a", at) + "\xFF" + strings.Repeat("a", 39-at)
		wantPanic(t, "is not UTF-8", func() { out.Emit(text, 1) })
	}
	wantPanic(t, "not EmitRow", func() { out.EmitRow("a") })
	wantPanic(t, "does not fit", func() { out.Count("full", 1) })
	wantPanic(t, "cannot be a []int", func() { mrwasm.WithoutMapper[string, []int]() })
	wantPanic(t, "unknown option", func() { mrwasm.WithoutMapper[misspelt, int]() })
	wantPanic(t, "each of 2 columns, not 1", func() { step.Columns("word") })
	wantPanic(t, "or one for each", func() { step.Fold(mrwasm.Min, mrwasm.Max) })
	wantPanic(t, "shuffle after And", func() { step.And(step.Sort()) })
}

func wantPanic(t *testing.T, want string, call func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
			t.Errorf("the panic is %q, want one with %q", got, want)
		}
	}()
	call()
}
