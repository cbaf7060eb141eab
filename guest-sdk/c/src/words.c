// Splits at whitespace a block of 64 bytes at a time, so the processor has no word lengths to
// guess.
//
// `starts` has a bit at the first byte of each word of the block that is yet to be given, and
// `ends` has one after its last. A word that goes on past the block is left to the next block.

#include <string.h>
#include <wasm_simd128.h>

#include "internal.h"

enum { BLOCK = 64 };
_Static_assert(MRI_PADDING - BLOCK >= 0, "a block can be read from anywhere in a line");

static uint64_t spaces_in_vector(const char *place) {
    // The five whitespace bytes all differ in their low four bits.
    const v128_t by_low_bits =
        wasm_i8x16_const(' ', 0, 0, 0, 0, 0, 0, 0, 0, '\t', '\n', 0, '\f', '\r', 0, 0);
    v128_t bytes = wasm_v128_load(place);
    v128_t low_bits = wasm_v128_and(bytes, wasm_i8x16_const_splat(0x0F));
    return wasm_i8x16_bitmask(wasm_i8x16_eq(bytes, wasm_i8x16_swizzle(by_low_bits, low_bits)));
}

static uint64_t spaces_in_block(const char *block) {
    return spaces_in_vector(block) | spaces_in_vector(block + 16) << 16 |
           spaces_in_vector(block + 32) << 32 | spaces_in_vector(block + 48) << 48;
}

MRI_OUT_OF_LINE static uint64_t spaces_in_copy(const char *place, size_t len) {
    char block[BLOCK] = {0};
    memcpy(block, place, len < BLOCK ? len : BLOCK);
    return spaces_in_block(block);
}

/// A bit for each of the first 64 of `len` bytes that is not whitespace.
MRI_OUT_OF_LINE static uint64_t word_bytes(const char *place, size_t len) {
    uint64_t spaces =
        mri_is_padded(place) ? spaces_in_block(mri_padded(place)) : spaces_in_copy(place, len);
    uint64_t present = len < BLOCK ? (UINT64_C(1) << len) - 1 : UINT64_MAX;
    return ~spaces & present;
}

/// The length of the word that starts at `place`.
MRI_COLD static size_t long_word_len(const char *place, size_t available) {
    for (size_t len = 0;; len += BLOCK) {
        uint64_t in_word = word_bytes(place + len, available - len);
        if (in_word != UINT64_MAX) {
            return len + (size_t)__builtin_ctzll(~in_word);
        }
    }
}

MRI_INLINE mr_words mr_words_of(mr_str str) {
    return (mr_words){.str = str};
}

MRI_INLINE bool mr_next_word(mr_words *words, mr_str *word) {
    while (words->ends == 0) {
        if (words->next_block >= words->str.len) {
            return false;
        }
        words->block = words->next_block;
        const char *place = words->str.data + words->block;
        size_t available = words->str.len - words->block;
        uint64_t in_word = word_bytes(place, available);
        if (in_word == UINT64_MAX) {
            *word = (mr_str){place, long_word_len(place, available)};
            words->next_block += word->len;
            return true;
        }
        words->next_block += BLOCK - (size_t)__builtin_clzll(~in_word);
        words->starts = in_word & ~(in_word << 1);
        words->ends = ~in_word & in_word << 1;
    }
    size_t start = (size_t)__builtin_ctzll(words->starts);
    size_t end = (size_t)__builtin_ctzll(words->ends);
    words->starts &= words->starts - 1;
    words->ends &= words->ends - 1;
    *word = (mr_str){words->str.data + words->block + start, end - start};
    return true;
}
