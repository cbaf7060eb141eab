// What the SDK's files share. Names that start with mri_ are not for jobs.

#ifndef MRWASM_INTERNAL_H
#define MRWASM_INTERNAL_H

#include <mrwasm.h>

#include "bindings.h"

// For what runs once for each value. Link-time optimization inlines it into the job's own code,
// where the types and the number of columns are constants.
#define MRI_INLINE __attribute__((always_inline))
#define MRI_OUT_OF_LINE __attribute__((noinline))
#define MRI_COLD __attribute__((cold, noinline))

typedef bindings_string_t wit_string;
typedef mrwasm_job_types_batch_t wit_batch;
typedef mrwasm_job_types_column_t wit_column;

/// The bits of a type that say what a column holds.
enum { MRI_KINDS = MR_TEXT | MR_BYTES | MR_INT | MR_FLOAT | MR_BOOL };

/// A declared column, and the values emitted to it that are yet to be sent.
typedef struct mri_column {
    const char *name;
    int type;
    /// Which values it takes, beside nulls.
    mr_tag tag;
    bool has_fold;
    mr_folding fold;

    /// For each row, its value or, for a string, where it ends in `chars`.
    void *cells;
    /// NULL unless the column is nullable.
    bool *nulls;
    char *chars;
    size_t chars_len, chars_capacity;
} mri_column;

struct mr_out {
    /// NULL for a role's main output. The named ones follow it, in the order of their indexes.
    const char *name;
    mr_out *next;
    uint32_t index;

    mri_column *columns;
    size_t column_count, key_count;

    size_t rows, row_capacity;
    /// The size of those rows, and of one without its strings.
    size_t bytes, row_bytes;
    /// How much of that is from earlier records.
    size_t settled_rows, settled_bytes;
    /// Some of the current record's rows have been sent, so it is too late to take them back.
    bool sent_early;
};

struct mr_role {
    /// At most one is set; none in the stand-in for another file's mappers.
    mr_line_mapper *map_line;
    mr_row_mapper *map_row;
    mr_reducer *reduce;

    /// MR_TEXT or MR_BYTES.
    int line_type;
    const char *input;
    mr_role *next_mapper;
    mr_out out;
    /// Only its columns are used: those of a first step's mapper of rows.
    mr_out takes;

    bool is_stateful, is_set_up;
    void *(*set_up)(void);
    void (*finish)(mr_out *out);
    void *state;
};

static inline bool mri_is_mapper(const mr_role *role) {
    return role->map_line || role->map_row;
}

struct mr_step {
    const char *name;
    mr_step *previous, *next;
    mr_role *mappers, *combiner, *reducer;
    mr_partitioner *partitioner;
    bool shuffles, folds, is_distinct;
    size_t group_by;
};

struct mr_row {
    const wit_column *columns;
    /// Zero while a cursor is not on a row, so that one check covers that too.
    size_t readable_columns;
    size_t index;
    /// Only a reducer's values have it.
    struct mri_groups *groups;
};

// define.c

/// The job's first step. It runs mr_define if it has not been run, which may fail.
mr_step *mri_job(void);

// out.c

/// The current record is done with, and its rows stay.
void mri_out_settle(mr_out *outputs);
/// Drops the current record's rows. Returns false if it is too late for that.
bool mri_out_take_back(mr_out *outputs);
void mri_out_flush(mr_out *outputs);

// value.c

const char *mri_tag_name(mr_tag tag);

// row.c

size_t mri_batch_rows(wit_batch batch);
mr_row mri_first_row(wit_batch batch);

// mapper.c, reducer.c

void mri_map_all(mr_role *mapper);
void mri_reduce_all(mr_role *reducer);

/// The lines being mapped, end to end. MRI_PADDING more bytes can be read after them.
extern mr_str mri_lines;
enum { MRI_PADDING = 64 };

/// Whether `place` is among the lines, so that MRI_PADDING bytes can be read from it at once.
static inline bool mri_is_padded(const char *place) {
    return (uintptr_t)place - (uintptr_t)mri_lines.data < mri_lines.len;
}

/// `place` again, but derived from the lines, so that the compiler too knows the padding is there.
static inline const char *mri_padded(const char *place) {
    return mri_lines.data + ((uintptr_t)place - (uintptr_t)mri_lines.data);
}

/// Whether `str` is a piece of a line of text that cuts no character in two, and so is UTF-8.
bool mri_is_whole_chars_of_line(mr_str str);

// task.c

/// What every export ends with. Returns whether it succeeded.
bool mri_end_call(wit_string *error);

// context.c

void mri_flush_counters(void);

// failure.c

/// Moves the message of mr_fail into `message`, if there is one.
bool mri_take_failure(wit_string *message);
/// Drops the rows of the record or group that has failed, and tells the host of it.
void mri_reject(mr_out *outputs, size_t position);

// memory.c: these abort when memory runs out.

void *mri_zeroed(size_t count, size_t size);
void *mri_resize(void *items, size_t count, size_t size);
/// With a NUL after it.
char *mri_copy(mr_str str);
/// Turns a string from the host into a C string, which the caller frees.
char *mri_from_wit(wit_string string);

// str.c

/// The length of the longest prefix that is UTF-8.
size_t mri_utf8_prefix(mr_str str);

static inline bool mri_is_space(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\n' || byte == '\f' || byte == '\r';
}

#endif
