// Gathers emitted rows by column, and sends them in batches.

#include <stdlib.h>
#include <string.h>
#include <wasm_simd128.h>

#include "internal.h"

enum {
    /// Rows are sent between records once there are this many bytes.
    BATCH_BYTES = 128 << 10,
    /// They are sent in the middle of a record only past this, as then they cannot be taken back.
    MAX_BATCH_BYTES = 768 << 10,
    FIRST_ROW_CAPACITY = 256,
    UNROLLED_COLUMNS = 6,
    /// The longest string that is copied as two vectors.
    SHORT_STRING = 2 * sizeof(v128_t),
};

static const size_t cell_bytes[] = {
    [MR_IS_STR] = sizeof(uint32_t),
    [MR_IS_INT] = sizeof(int64_t),
    [MR_IS_FLOAT] = sizeof(double),
    [MR_IS_BOOL] = sizeof(bool),
};

static wit_column as_wit(const mri_column *column, size_t rows) {
    wit_column wit = {.nulls = {column->nulls, column->nulls ? rows : 0}};
    switch (column->tag) {
    case MR_IS_STR:
        wit.values.tag = MRWASM_JOB_TYPES_VALUES_PACKED;
        wit.values.val.packed.data =
            (bindings_list_u8_t){(uint8_t *)column->chars, column->chars_len};
        wit.values.val.packed.ends = (bindings_list_u32_t){column->cells, rows};
        break;
    case MR_IS_INT:
        wit.values.tag = MRWASM_JOB_TYPES_VALUES_INTS;
        wit.values.val.ints = (bindings_list_s64_t){column->cells, rows};
        break;
    case MR_IS_FLOAT:
        wit.values.tag = MRWASM_JOB_TYPES_VALUES_FLOATS;
        wit.values.val.floats = (bindings_list_f64_t){column->cells, rows};
        break;
    default:
        wit.values.tag = MRWASM_JOB_TYPES_VALUES_BOOLEANS;
        wit.values.val.booleans = (bindings_list_bool_t){column->cells, rows};
    }
    return wit;
}

static void keep_only(mr_out *out, size_t rows, size_t bytes) {
    out->rows = out->settled_rows = rows;
    out->bytes = out->settled_bytes = bytes;
    for (size_t i = 0; i < out->column_count; i++) {
        mri_column *column = &out->columns[i];
        if (column->tag == MR_IS_STR) {
            column->chars_len = rows ? ((uint32_t *)column->cells)[rows - 1] : 0;
        }
    }
}

MRI_COLD static void send(mr_out *out) {
    wit_batch batch = {mri_zeroed(out->column_count, sizeof(wit_column)), out->column_count};
    for (size_t i = 0; i < batch.len; i++) {
        batch.ptr[i] = as_wit(&out->columns[i], out->rows);
    }
    if (out->name) {
        mrwasm_job_output_emit_to(out->index, &batch);
    } else {
        mrwasm_job_output_emit(&batch);
    }
    free(batch.ptr);
    keep_only(out, 0, 0);
}

MRI_COLD static void grow_rows(mr_out *out) {
    out->row_capacity = out->row_capacity ? 2 * out->row_capacity : FIRST_ROW_CAPACITY;
    out->row_bytes = 0;
    for (size_t i = 0; i < out->column_count; i++) {
        mri_column *column = &out->columns[i];
        column->cells = mri_resize(column->cells, out->row_capacity, cell_bytes[column->tag]);
        out->row_bytes += cell_bytes[column->tag];
        if (column->type & MR_NULLABLE) {
            column->nulls = mri_resize(column->nulls, out->row_capacity, sizeof(bool));
            out->row_bytes += sizeof(bool);
        }
    }
}

MRI_OUT_OF_LINE static void check_text(const mri_column *column, const char *data, size_t len) {
    mr_str str = {data, len};
    if (column->type & MR_BYTES || mri_is_whole_chars_of_line(str)) {
        return;
    }
    size_t valid = mri_utf8_prefix(str);
    if (valid < len) {
        mr_abort("the text for the column %s is not UTF-8 from byte %zu. Declare the column as "
                 "MR_BYTES to emit any bytes.",
                 column->name, valid);
    }
}

MRI_OUT_OF_LINE static void copy_any_string(mri_column *column, const char *data, size_t len) {
    if (len == 0) {
        return;
    }
    if (!data || len > PTRDIFF_MAX) {
        mr_abort("the string for the column %s is NULL, or its length is negative", column->name);
    }
    check_text(column, data, len);
    size_t needed = column->chars_len + len + SHORT_STRING;
    if (needed > column->chars_capacity) {
        column->chars_capacity = needed + column->chars_len;
        column->chars = mri_resize(column->chars, column->chars_capacity, 1);
    }
    memcpy(column->chars + column->chars_len, data, len);
}

// In wasm, a copy of a length that is not constant costs more than the rest of emitting a word.
// Most strings are pieces of a line, where a fixed width can be copied and the excess dropped.
MRI_INLINE static inline void put_string(mri_column *column, size_t row, mr_str str) {
    size_t start = column->chars_len;
    bool has_room = column->chars_capacity - start >= SHORT_STRING;
    if (__builtin_expect(str.len <= SHORT_STRING && mri_is_padded(str.data) && has_room, true)) {
        const char *from = mri_padded(str.data);
        char *to = column->chars + start;
        v128_t low = wasm_v128_load(from);
        v128_t high = wasm_v128_load(from + sizeof low);
        wasm_v128_store(to, low);
        wasm_v128_store(to + sizeof low, high);
        uint32_t beyond_ascii = wasm_i8x16_bitmask(low) | wasm_i8x16_bitmask(high) << sizeof low;
        if (__builtin_expect(beyond_ascii && (size_t)__builtin_ctz(beyond_ascii) < str.len,
                             false)) {
            check_text(column, str.data, str.len);
        }
    } else {
        copy_any_string(column, str.data, str.len);
    }
    column->chars_len = start + str.len;
    ((uint32_t *)column->cells)[row] = start + str.len;
}

/// For a value that is not of its column's type. Only a null or a truth can be right.
MRI_OUT_OF_LINE static void put_other(mri_column *column, size_t row, mr_tag tag, int64_t integer) {
    if (tag == MR_IS_NULL && column->nulls) {
        column->nulls[row] = true;
        size_t size = cell_bytes[column->tag];
        memset((char *)column->cells + (row * size), 0, size);
        if (column->tag == MR_IS_STR) {
            ((uint32_t *)column->cells)[row] = column->chars_len;
        }
    } else if (tag == MR_IS_NULL) {
        mr_abort("the column %s was given a null, but is not MR_NULLABLE", column->name);
    } else if (tag == MR_IS_INT && column->tag == MR_IS_BOOL && (integer == 0 || integer == 1)) {
        ((bool *)column->cells)[row] = integer;
    } else {
        mr_abort("the column %s takes %s, but was given %s", column->name,
                 mri_tag_name(column->tag), mri_tag_name(tag));
    }
}

/// Returns how many bytes the value takes beside its cell.
MRI_INLINE static inline size_t put(mri_column *column, size_t row, const mr_value *value) {
    if (column->nulls) {
        column->nulls[row] = false;
    }
    if (__builtin_expect(value->tag != column->tag, false)) {
        put_other(column, row, value->tag, value->tag == MR_IS_INT ? value->as.integer : 0);
        return 0;
    }
    switch (value->tag) {
    case MR_IS_STR:
        put_string(column, row, value->as.str);
        return value->as.str.len;
    case MR_IS_INT:
        ((int64_t *)column->cells)[row] = value->as.integer;
        return 0;
    case MR_IS_FLOAT:
        ((double *)column->cells)[row] = value->as.real;
        return 0;
    default:
        ((bool *)column->cells)[row] = value->as.boolean;
        return 0;
    }
}

MRI_INLINE void mr_emit_values(mr_out *out, const mr_value *values, size_t count) {
    if (count != out->column_count) {
        mr_abort("%zu columns were declared, but the row has %zu", out->column_count, count);
    }
    size_t row = out->rows;
    if (row == out->row_capacity) {
        grow_rows(out);
    }
    mri_column *columns = out->columns;
    size_t bytes = out->bytes + out->row_bytes;
    // Link-time optimization would not unroll one loop up to `count`, and so would not see each
    // value's type.
#pragma unroll
    for (size_t i = 0; i < UNROLLED_COLUMNS; i++) {
        bytes += i < count ? put(&columns[i], row, &values[i]) : 0;
    }
    for (size_t i = UNROLLED_COLUMNS; i < count; i++) {
        bytes += put(&columns[i], row, &values[i]);
    }
    out->rows = row + 1;
    out->bytes = bytes;
    if (bytes > MAX_BATCH_BYTES) {
        send(out);
        out->sent_early = true;
    }
}

mr_out *mr_to(mr_out *out, const char *name) {
    for (mr_out *named = out->next; named; named = named->next) {
        if (strcmp(named->name, name) == 0) {
            return named;
        }
    }
    mr_abort("the output %s was not declared with mr_add_output_column", name);
}

MRI_INLINE void mri_out_settle(mr_out *outputs) {
    for (mr_out *out = outputs; out; out = out->next) {
        if (out->bytes >= BATCH_BYTES) {
            send(out);
        }
        out->settled_rows = out->rows;
        out->settled_bytes = out->bytes;
        out->sent_early = false;
    }
}

bool mri_out_take_back(mr_out *outputs) {
    for (mr_out *out = outputs; out; out = out->next) {
        if (out->sent_early) {
            return false;
        }
        keep_only(out, out->settled_rows, out->settled_bytes);
    }
    return true;
}

void mri_out_flush(mr_out *outputs) {
    for (mr_out *out = outputs; out; out = out->next) {
        if (out->rows) {
            send(out);
        }
    }
}
