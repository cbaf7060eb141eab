package mrwasm_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mrwasm"
)

func TestWordsSplitsAtASCIIWhitespaceOnly(t *testing.T) {
	const spaces = " \t\n\f\r"
	others := []string{"a", "!", "`", "é", "米", "\v", "\x00", "\x1F", "\u00A0", "\xA0", "\x89"}
	isSpace := func(r rune) bool { return strings.ContainsRune(spaces, r) }

	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text, spaceShare := "", random.Float64()*random.Float64()
		for range random.IntN(200) {
			if random.Float64() < spaceShare {
				text += string(spaces[random.IntN(len(spaces))])
			} else {
				text += others[random.IntN(len(others))]
			}
		}
		got, want := slices.Collect(mrwasm.Words(text)), strings.FieldsFunc(text, isSpace)
		if !slices.Equal(got, want) {
			t.Fatalf("Words(%q) = %q, want %q", text, got, want)
		}
	}
}
