// Strings that have a length.

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wasm_simd128.h>

#include "internal.h"

mr_str mr_str_of(const char *nul_terminated) {
    if (!nul_terminated) {
        mr_abort("a string is NULL");
    }
    return (mr_str){nul_terminated, strlen(nul_terminated)};
}

bool mr_equals(mr_str str, const char *nul_terminated) {
    mr_str other = mr_str_of(nul_terminated);
    return str.len == other.len && (str.len == 0 || memcmp(str.data, other.data, str.len) == 0);
}

mr_str mr_trim(mr_str str) {
    while (str.len && mri_is_space(str.data[0])) {
        str.data++;
        str.len--;
    }
    while (str.len && mri_is_space(str.data[str.len - 1])) {
        str.len--;
    }
    return str;
}

mr_str mr_cut(mr_str *rest, char separator) {
    mr_str all = *rest;
    const char *found = all.len ? memchr(all.data, separator, all.len) : NULL;
    if (!found) {
        *rest = (mr_str){0};
        return all;
    }
    size_t len = (size_t)(found - all.data);
    *rest = (mr_str){found + 1, all.len - len - 1};
    return (mr_str){all.data, len};
}

bool mr_parse_int(mr_str str, int64_t *number) {
    bool has_sign = str.len > 1 && (str.data[0] == '-' || str.data[0] == '+');
    int64_t sign = has_sign && str.data[0] == '-' ? -1 : 1;
    int64_t total = 0;
    for (size_t i = has_sign; i < str.len; i++) {
        // The check of the product is not a builtin, which would multiply in 128 bits.
        bool has_room = total <= INT64_MAX / 10 && total >= INT64_MIN / 10;
        int digit = str.data[i] - '0';
        if (digit < 0 || digit > 9 || !has_room ||
            __builtin_add_overflow(total * 10, sign * digit, &total)) {
            return false;
        }
    }
    if (str.len) {
        *number = total;
    }
    return str.len > 0;
}

bool mr_parse_float(mr_str str, double *number) {
    if (str.len == 0 || isspace((unsigned char)str.data[0])) {
        return false;
    }
    char *text = mri_copy(str);
    char *end;
    double parsed = strtod(text, &end);
    bool is_whole = end == text + str.len;
    free(text);
    if (is_whole) {
        *number = parsed;
    }
    return is_whole;
}

int64_t mr_to_int(mr_str str) {
    int64_t number = 0;
    if (!mr_parse_int(str, &number)) {
        mr_fail("\"%.*s\" is not an integer of 64 bits", MR_FMT(str));
    }
    return number;
}

double mr_to_float(mr_str str) {
    double number = 0;
    if (!mr_parse_float(str, &number)) {
        mr_fail("\"%.*s\" is not a number", MR_FMT(str));
    }
    return number;
}

/// The length of the character that `bytes` start with, or 0 if that is not UTF-8.
static size_t char_len(const uint8_t *bytes, size_t available) {
    uint8_t lead = bytes[0];
    if (lead < 0x80) {
        return 1;
    }
    size_t len = 2 + (lead >= 0xE0) + (lead >= 0xF0);
    if (lead < 0xC2 || lead > 0xF4 || len > available) {
        return 0;
    }
    uint32_t code = lead & (0x7F >> len);
    for (size_t i = 1; i < len; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3F);
    }
    static const uint32_t least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least_code[len] && code <= 0x10FFFF && !is_surrogate ? len : 0;
}

static bool is_ascii_vector(const uint8_t *bytes) {
    return wasm_i8x16_bitmask(wasm_v128_load(bytes)) == 0;
}

size_t mri_utf8_prefix(mr_str str) {
    const uint8_t *bytes = (const uint8_t *)str.data;
    size_t valid = 0;
    while (valid < str.len) {
        if (str.len >= sizeof(v128_t)) {
            // At the end, the vector steps back rather than read past it.
            size_t last = str.len - sizeof(v128_t);
            size_t start = valid < last ? valid : last;
            if (is_ascii_vector(bytes + start)) {
                valid = start + sizeof(v128_t);
                continue;
            }
        }
        size_t len = char_len(bytes + valid, str.len - valid);
        if (len == 0) {
            break;
        }
        valid += len;
    }
    return valid;
}
