// Calls a mapper on each record, and tells it where the record is from.

#include <stdlib.h>
#include <string.h>

#include "internal.h"

mr_str mri_lines;
static bool lines_are_text;

static bool is_char_boundary(const char *place) {
    return (*mri_padded(place) & 0xC0) != 0x80;
}

bool mri_is_whole_chars_of_line(mr_str str) {
    return lines_are_text && mri_is_padded(str.data) && mri_is_padded(str.data + str.len - 1) &&
           is_char_boundary(str.data) && is_char_boundary(str.data + str.len);
}

static struct {
    bool is_mapping;
    /// The current record's place in its batch.
    size_t position;
    /// Fetched when first wanted. Until then `file` is NULL.
    char *file;
    bindings_list_u64_t offsets;
} origin;

static void fetch_origin(void) {
    if (!origin.is_mapping) {
        mr_abort("only a mapper's record has a file and an offset");
    }
    if (!origin.file) {
        mrwasm_job_input_origin_t fetched;
        mrwasm_job_input_records_origin(&fetched);
        origin.file = mri_from_wit(fetched.file);
        origin.offsets = fetched.offsets;
    }
}

static void forget_origin(void) {
    free(origin.file);
    bindings_list_u64_free(&origin.offsets);
    memset(&origin, 0, sizeof origin);
}

const char *mr_file(void) {
    fetch_origin();
    return origin.file;
}

uint64_t mr_offset(void) {
    fetch_origin();
    return origin.offsets.ptr[origin.position];
}

MRI_INLINE static inline void end_record(mr_out *out) {
    if (mr_failed()) {
        mri_reject(out, origin.position);
    }
    mri_out_settle(out);
    origin.position++;
}

static void add_padding(bindings_list_u8_t *list) {
    // An empty list's pointer is not from malloc.
    list->ptr = mri_resize(list->len ? list->ptr : NULL, list->len + MRI_PADDING, 1);
    memset(list->ptr + list->len, 0, MRI_PADDING);
    list->len += MRI_PADDING;
}

static void map_lines(mr_role *mapper, mrwasm_job_types_packed_t *lines) {
    add_padding(&lines->data);
    char *chars = (char *)lines->data.ptr;
    mri_lines = (mr_str){chars, lines->data.len - MRI_PADDING};
    lines_are_text = mapper->line_type == MR_TEXT;
    uint32_t start = 0;
    for (size_t i = 0; i < lines->ends.len; i++) {
        // The NUL borrows the next line's first byte. Without it, atoi would read on into that
        // line.
        uint32_t end = lines->ends.ptr[i];
        char borrowed = chars[end];
        chars[end] = '\0';
        mapper->map_line((mr_str){chars + start, end - start}, &mapper->out);
        chars[end] = borrowed;
        start = end;
        end_record(&mapper->out);
    }
    mri_lines = (mr_str){0};
}

static void map_rows(mr_role *mapper, wit_batch batch) {
    size_t rows = mri_batch_rows(batch);
    for (mr_row row = mri_first_row(batch); row.index < rows; row.index++) {
        mapper->map_row(&row, &mapper->out);
        end_record(&mapper->out);
    }
}

void mri_map_all(mr_role *mapper) {
    wit_batch batch;
    while (mrwasm_job_input_next_records(&batch)) {
        origin.is_mapping = true;
        if (mapper->map_line) {
            map_lines(mapper, &batch.ptr[0].values.val.packed);
        } else {
            map_rows(mapper, batch);
        }
        forget_origin();
        mrwasm_job_types_batch_free(&batch);
    }
}
