package mrwasm

import (
	"iter"
	"math/bits"
	"unsafe"
)

// Words yields the words of text, which are separated by spaces, \t, \n, \f and \r. Unlike
// [strings.FieldsSeq], it does not split at other Unicode spaces, and is faster.
func Words(text string) iter.Seq[string] {
	// The compiler inlines this into the caller's loop for as long as it is small.
	return func(yield func(string) bool) {
		start := 0
		for block := 0; block <= len(text); block += blockBytes {
			for stops := possibleStops(text[block:]); stops != 0; stops &= stops - 1 {
				end := block + bits.TrailingZeros64(stops)
				if end < len(text) && whitespace>>(text[end]%64)&1 == 0 {
					continue
				}
				if end > start && !yield(text[start:end]) {
					return
				}
				start = end + 1
			}
		}
	}
}

const (
	blockBytes = 64
	// whitespace has a bit for each byte that separates words.
	whitespace uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\f' | 1<<'\r'
)

// possibleStops has a bit for each of the first 64 positions in text that holds a space or a
// control character, or is its end. Finding them all at once leaves the processor no word lengths
// to guess.
func possibleStops(text string) (stops uint64) {
	block := text[:min(len(text), blockBytes)]
	if len(block) < 8 {
		for i := range len(block) {
			if block[i] <= ' ' {
				stops |= 1 << i
			}
		}
		return stops | 1<<len(block)
	}
	// The last eight bytes may overlap those before them.
	last := len(block) - 8
	for at := 0; at < last; at += 8 {
		stops |= atMostSpace(block, at) << (at % 64)
	}
	return stops | atMostSpace(block, last)<<last | 1<<len(block)
}

// atMostSpace has a bit for each of the eight bytes from at that is ' ' or less. It assumes a
// little-endian machine, as WebAssembly is: encoding/binary would make it too large to inline.
func atMostSpace(text string, at int) uint64 {
	const eachByte, highBits = 0x0101010101010101, 0x8080808080808080
	lanes := *(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), at))
	// With its high bit set first, no byte borrows from the next, and only a low one loses the bit.
	above := (lanes | highBits) - (' '+1)*eachByte
	low := ^(above | lanes) & highBits
	// Multiplying gathers the eight high bits in the top byte.
	return low * 0x0002040810204081 >> 56
}
