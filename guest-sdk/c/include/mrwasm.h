// The mrwasm SDK for C, C++ and Zig. A job includes this header and defines mr_define.
//
// A mistake in the use of these functions stops the job with a message and a backtrace.

#ifndef MRWASM_H
#define MRWASM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- Strings ----

/// Borrowed text or bytes. In general no NUL follows them.
typedef struct mr_str {
    const char *data;
    size_t len;
} mr_str;

/// The arguments for a `%.*s`.
#define MR_FMT(str) (int)(str).len, (str).data

mr_str mr_str_of(const char *nul_terminated);
bool mr_equals(mr_str str, const char *nul_terminated);

/// Drops ASCII whitespace from both ends: space, \t, \n, \f and \r.
mr_str mr_trim(mr_str str);

/// Returns what is before the first `separator`, and leaves what is after it in `rest`. Without a
/// separator it returns everything, and leaves `rest` empty with a `data` of NULL.
mr_str mr_cut(mr_str *rest, char separator);

/// Whether all of `str` is a number that fits. If so, it is stored in `number`.
bool mr_parse_int(mr_str str, int64_t *number);
bool mr_parse_float(mr_str str, double *number);

/// The number in `str`. If it is not one, these call mr_fail and return 0.
int64_t mr_to_int(mr_str str);
double mr_to_float(mr_str str);

/// The words that are left in a string. Its members are private.
typedef struct mr_words {
    mr_str str;
    size_t block, next_block;
    uint64_t starts, ends;
} mr_words;

/// Splits at ASCII whitespace. No word is empty.
mr_words mr_words_of(mr_str str);
bool mr_next_word(mr_words *words, mr_str *word);

// ---- Reading rows ----

/// A key, a row of the step before, or a cursor over a key's values. Columns count from 0.
typedef struct mr_row mr_row;

/// Moves to a key's first value, and then to each next one. Returns false after the last.
/// Values are fetched as they are read, so there can be more than fit in memory.
bool mr_next(mr_row *values);

/// For text and bytes. The string lasts until the job's function returns or, if it is from
/// `values`, until the next mr_next.
mr_str mr_get_str(const mr_row *row, size_t column);
int64_t mr_get_int(const mr_row *row, size_t column);
double mr_get_float(const mr_row *row, size_t column);
bool mr_get_bool(const mr_row *row, size_t column);

/// Ask this first of a nullable column: it is a mistake to read a null with the functions above.
bool mr_is_null(const mr_row *row, size_t column);

typedef enum mr_tag { MR_IS_NULL, MR_IS_STR, MR_IS_INT, MR_IS_FLOAT, MR_IS_BOOL } mr_tag;

/// What one column of one row holds.
typedef struct mr_value {
    mr_tag tag;
    union {
        mr_str str;
        int64_t integer;
        double real;
        bool boolean;
    } as;
} mr_value;

/// Reads a column of any type, such as to emit it as it is.
mr_value mr_get(const mr_row *row, size_t column);

// ---- Emitting rows ----

/// Takes the rows that a mapper or reducer makes.
typedef struct mr_out mr_out;

/// Copies one row, with a value for each declared column. In C and C++, write
/// `mr_emit(out, word, 1)`, which makes the values and counts them.
void mr_emit_values(mr_out *out, const mr_value *values, size_t count);

mr_value mr_null(void);
/// For a text column, which takes only UTF-8, or a bytes column.
mr_value mr_string(mr_str str);
/// NULL gives a null.
mr_value mr_cstring(const char *nul_terminated);
/// A bool column takes 0 and 1 too, since a comparison in C is an int.
mr_value mr_int(int64_t number);
/// It must be at most INT64_MAX.
mr_value mr_uint(uint64_t number);
mr_value mr_float(double number);
mr_value mr_bool(bool truth);

/// Given a role's own `out`, the output that mr_add_output_column declared with this name.
mr_out *mr_to(mr_out *out, const char *name);

// ---- Defining a job ----

/// One round of map, shuffle and reduce.
typedef struct mr_step mr_step;

/// A step's mapper, combiner or reducer.
typedef struct mr_role mr_role;

/// The job defines this, and sets up its first step in it. It runs once in every instance, and
/// must do the same each time. The SDK copies the names that it is given.
void mr_define(mr_step *step);

/// Adds a step that maps the rows of `step`.
mr_step *mr_then(mr_step *step);

/// Names the step, for progress and errors.
void mr_name(mr_step *step, const char *name);

/// `line` lasts until the function returns. It has no line ending, and a NUL follows it.
typedef void mr_line_mapper(mr_str line, mr_out *out);
typedef void mr_row_mapper(const mr_row *row, mr_out *out);
typedef void mr_reducer(const mr_row *key, mr_row *values, mr_out *out);
/// Returns a number below `parts`, and always the same for the same key.
typedef uint32_t mr_partitioner(const mr_row *key, uint32_t parts);

/// Adds a mapper of lines, as UTF-8. With nothing after it, the step keeps input order.
mr_role *mr_map(mr_step *step, mr_line_mapper *each);
/// Adds a mapper of lines, as the bytes that are in the file.
mr_role *mr_map_bytes(mr_step *step, mr_line_mapper *each);
/// Adds a mapper of the rows of the step before or, in a first step, of its input columns.
mr_role *mr_map_rows(mr_step *step, mr_row_mapper *each);
/// For a file that only lends a role to other jobs. Declare their mappers' columns on the result.
mr_role *mr_without_mapper(mr_step *step);

/// Gives a mapper only the inputs named so, as in `--input PATH#name`.
void mr_on_input(mr_role *mapper, const char *name);

/// A column's type is one of the first five, with any of the others joined to it by `|`.
enum {
    MR_TEXT = 1 << 0,
    MR_BYTES = 1 << 1,
    MR_INT = 1 << 2,
    MR_FLOAT = 1 << 3,
    MR_BOOL = 1 << 4,
    MR_NULLABLE = 1 << 5,
    /// Only for keys.
    MR_DESCENDING = 1 << 6,
};

/// Declares the next column that a role emits; keys come first. A role that declares none has the
/// columns of its step's first mapper.
void mr_add_key(mr_role *role, const char *name, int type);
void mr_add_column(mr_role *role, const char *name, int type);

/// Declares the next column that a first step's mapper of rows takes: by name from CSV, JSON Lines
/// or Parquet, or in order from an earlier job in a pipeline.
void mr_add_input_column(mr_role *mapper, const char *name, int type);

/// Declares the next column of a named output, which is written to a folder of that name.
void mr_add_output_column(mr_role *role, const char *output, const char *name, int type);

/// Sorts the rows by key, as all of the stages below do. Equal keys stay in input order.
void mr_sort(mr_step *step);

typedef enum mr_folding { MR_SUM, MR_MIN, MR_MAX, MR_FIRST } mr_folding;

/// Has the host fold a column's values into one for each key, which is much faster than a
/// reducer. If one column that is not a key has a fold, all of them need one.
void mr_fold(mr_step *step, const char *column, mr_folding fold);

/// Keeps the first row of each key.
void mr_distinct(mr_step *step);

/// A secondary sort: groups on the first `keys` keys alone. The others become the first columns of
/// the reducer's values, and put them in order.
void mr_group_by(mr_step *step, size_t keys);

/// Shrinks the mappers' output before it is stored. `each` may be given any part of a key's values,
/// or none, and emits under the same key. A reducer must follow.
mr_role *mr_combine(mr_step *step, mr_reducer *each);

/// Chooses each key's part file.
void mr_partition(mr_step *step, mr_partitioner *choose);

/// Calls `each` once for each key.
mr_role *mr_reduce(mr_step *step, mr_reducer *each);

// ---- Set-up, state and finish ----

/// Has `set_up` run once in each instance, to build something that is then only read.
void mr_set_up(mr_role *role, void *(*set_up)(void));

/// Lets a role keep state from call to call, which it must not otherwise do, even in a static.
/// Each map task, or each part's reducer, then has a new instance. Either function may be NULL.
void mr_stateful(mr_role *role, void *(*set_up)(void), void (*finish)(mr_out *out));

/// What the running role's set-up returned.
void *mr_state(void);

// ---- Parameters, origins, counters and errors ----

/// The value of `-D name=value`. If it is missing or malformed, these call mr_fail and return "" or
/// 0. A string lasts as long as the instance.
const char *mr_parameter(const char *name);
int64_t mr_int_parameter(const char *name);
double mr_float_parameter(const char *name);

/// Likewise, for a parameter that may be left out.
const char *mr_parameter_or(const char *name, const char *fallback);
int64_t mr_int_parameter_or(const char *name, int64_t fallback);
double mr_float_parameter_or(const char *name, double fallback);

/// In a mapper, the path of the record's file. It lasts until the mapper returns.
const char *mr_file(void);
/// In a mapper, the byte offset at which the record starts in its file.
uint64_t mr_offset(void);

/// Adds to a counter, which the summary and the report show.
void mr_count(const char *name, int64_t amount);

/// Marks the job's running function as failed, and returns. Once that function has returned too,
/// its rows are dropped and the first such message is reported, with the record or key.
__attribute__((format(printf, 1, 2))) void mr_fail(const char *format, ...);
void mr_fail_str(mr_str message);

/// Whether the job's running function has been marked as failed.
bool mr_failed(void);

/// Stops at once, with the message and a backtrace.
__attribute__((format(printf, 1, 2), noreturn)) void mr_abort(const char *format, ...);
__attribute__((noreturn)) void mr_abort_str(mr_str message);

#ifdef __cplusplus
}
#endif

#include "mrwasm/emit.h"

#endif
