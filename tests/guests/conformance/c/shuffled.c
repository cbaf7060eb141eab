// The jobs that have keys and values.

#include <stdlib.h>
#include <string.h>

#include "jobs.h"

static void parse_kinds(mr_str line, mr_out *out) {
    mr_str integer = mr_cut(&line, '|');
    mr_str text = mr_cut(&line, '|');
    mr_str bytes = mr_cut(&line, '|');
    mr_str real = mr_cut(&line, '|');
    mr_str truth = mr_cut(&line, '|');

    char *suffixed = calloc(bytes.len + 2, 1);
    memcpy(suffixed, bytes.data, bytes.len);
    suffixed[bytes.len + 1] = '\xFF';
    const mr_value row[] = {
        mr_equals(integer, "-") ? mr_null() : mr_int(mr_to_int(integer)),
        mr_equals(text, "-") ? mr_null() : mr_string(text),
        mr_string((mr_str){suffixed, bytes.len + 2}),
        mr_equals(real, "-") ? mr_null() : mr_float(mr_to_float(real)),
        mr_bool(mr_equals(truth, "true")),
    };
    mr_emit_values(out, row, sizeof row / sizeof *row);
    free(suffixed);
}

static void copy_kinds(const mr_row *key, mr_row *values, mr_out *out) {
    while (mr_next(values)) {
        mr_value real = mr_is_null(values, 1) ? mr_null() : mr_float(mr_get_float(values, 1));
        mr_emit(out, mr_get(key, 0), mr_get(key, 1), mr_get_str(values, 0), real,
                mr_get_bool(values, 2));
    }
}

void define_kinds(mr_step *step) {
    mr_role *mapper = mr_map(step, parse_kinds);
    mr_add_key(mapper, "int", MR_INT | MR_NULLABLE);
    mr_add_key(mapper, "text", MR_TEXT | MR_NULLABLE | MR_DESCENDING);
    mr_add_column(mapper, "bytes", MR_BYTES);
    mr_add_column(mapper, "float", MR_FLOAT | MR_NULLABLE);
    mr_add_column(mapper, "bool", MR_BOOL);
    mr_reduce(step, copy_kinds);
}

static void spread(mr_str line, mr_out *out) {
    mr_str key = mr_cut(&line, ' ');
    int64_t number = mr_to_int(line);
    mr_emit(out, key, number, number, (double)number / 2, line);
}

void define_folds(mr_step *step) {
    mr_role *mapper = mr_map(step, spread);
    mr_add_key(mapper, "key", MR_TEXT);
    mr_add_column(mapper, "sum", MR_INT);
    mr_add_column(mapper, "min", MR_INT);
    mr_add_column(mapper, "max", MR_FLOAT);
    mr_add_column(mapper, "first", MR_TEXT);
    mr_fold(step, "sum", MR_SUM);
    mr_fold(step, "min", MR_MIN);
    mr_fold(step, "max", MR_MAX);
    mr_fold(step, "first", MR_FIRST);
}

static int64_t most;

static void rank(mr_str line, mr_out *out) {
    mr_str number = line;
    mr_str key = mr_cut(&number, ' ');
    mr_emit(out, key, mr_to_int(number), line);
}

static void keep_largest(const mr_row *key, mr_row *values, mr_out *out) {
    for (int64_t kept = 0; kept < most && mr_next(values); kept++) {
        mr_emit(out, mr_get_str(key, 0), mr_get_int(values, 0), mr_get_str(values, 1));
    }
}

void define_secondary_sort(mr_step *step) {
    most = mr_int_parameter_or("most", INT64_MAX);
    mr_role *mapper = mr_map(step, rank);
    mr_add_key(mapper, "key", MR_TEXT);
    mr_add_key(mapper, "number", MR_INT | MR_DESCENDING);
    mr_add_column(mapper, "line", MR_TEXT);
    mr_group_by(step, 1);
    mr_reduce(step, keep_largest);
}

static void each_word(mr_str line, mr_out *out) {
    mr_words words = mr_words_of(line);
    mr_str word;
    while (mr_next_word(&words, &word)) {
        mr_emit(out, word, 1);
    }
}

static int64_t sum(mr_row *counts) {
    int64_t total = 0;
    while (mr_next(counts)) {
        total += mr_get_int(counts, 0);
    }
    return total;
}

static void add(const mr_row *key, mr_row *counts, mr_out *out) {
    mr_emit(out, mr_get_str(key, 0), sum(counts));
}

static mr_role *with_counts(mr_role *role, const char *key, const char *count) {
    mr_add_key(role, key, MR_TEXT);
    mr_add_column(role, count, MR_INT);
    return role;
}

static uint32_t by_initial(const mr_row *key, uint32_t parts) {
    char initial = mr_get_str(key, 0).data[0];
    return initial >= 'a' && initial <= 'm' ? parts - 1 : 0;
}

void define_every_role(mr_step *step) {
    with_counts(mr_map(step, each_word), "word", "count");
    mr_combine(step, add);
    mr_partition(step, by_initial);
    mr_reduce(step, add);
}

/// Has no mapper, and lends a word count its other roles.
void define_lend(mr_step *step) {
    with_counts(mr_without_mapper(step), "word", "count");
    mr_partition(step, by_initial);
    mr_reduce(step, add);
}

static void flip(const mr_row *row, mr_out *out) {
    mr_emit(out, mr_get_int(row, 1), mr_get_str(row, 0));
}

static void tally(const mr_row *count, mr_row *words, mr_out *out) {
    int64_t total = 0;
    while (mr_next(words)) {
        total++;
    }
    mr_emit(out, mr_get_int(count, 0), total);
}

void define_steps(mr_step *step) {
    mr_name(step, "count");
    with_counts(mr_map(step, each_word), "word", "count");
    mr_fold(step, "count", MR_SUM);

    step = mr_then(step);
    mr_name(step, "tally");
    mr_role *mapper = mr_map_rows(step, flip);
    mr_add_key(mapper, "count", MR_INT | MR_DESCENDING);
    mr_add_column(mapper, "word", MR_TEXT);
    mr_role *reducer = mr_reduce(step, tally);
    mr_add_column(reducer, "count", MR_INT);
    mr_add_column(reducer, "words", MR_INT);
}

static void *start_total(void) {
    return calloc(1, sizeof(int64_t));
}

static void count_line(mr_str line, mr_out *out) {
    int64_t *lines = mr_state();
    ++*lines;
    each_word(line, out);
}

static void emit_lines(mr_out *out) {
    mr_emit(out, "(lines)", *(int64_t *)mr_state());
}

static void add_to_total(const mr_row *word, mr_row *counts, mr_out *out) {
    int64_t *total = mr_state();
    *total += sum(counts);
    mr_emit(out, mr_get_str(word, 0), *total);
}

static void emit_total(mr_out *out) {
    mr_emit(out, "(total)", *(int64_t *)mr_state());
}

void define_hooks(mr_step *step) {
    mr_role *mapper = with_counts(mr_map(step, count_line), "word", "total");
    mr_stateful(mapper, start_total, emit_lines);
    mr_stateful(mr_reduce(step, add_to_total), start_total, emit_total);
}

static void tag_left(mr_str line, mr_out *out) {
    mr_str key = mr_cut(&line, ' ');
    mr_emit(out, key, false, line);
}

static void tag_right(mr_str line, mr_out *out) {
    mr_str key = mr_cut(&line, ' ');
    mr_emit(out, key, true, line);
}

typedef struct copy {
    struct copy *next;
    size_t len;
    char data[];
} copy;

static void free_copies(copy *first) {
    while (first) {
        copy *next = first->next;
        free(first);
        first = next;
    }
}

static void pair_up(const mr_row *key, mr_row *values, mr_out *out) {
    copy *lefts = NULL;
    copy *rights = NULL;
    copy **ends[] = {&lefts, &rights};
    while (mr_next(values)) {
        bool is_right = mr_get_bool(values, 0);
        mr_str value = mr_get_str(values, 1);
        copy *added = calloc(1, sizeof *added + value.len);
        added->len = value.len;
        memcpy(added->data, value.data, value.len);
        *ends[is_right] = added;
        ends[is_right] = &added->next;
    }
    if (!lefts || !rights) {
        mr_emit(mr_to(out, "unmatched"), mr_get_str(key, 0));
    }
    for (const copy *left = lefts; left; left = left->next) {
        for (const copy *right = rights; right; right = right->next) {
            mr_str sides[] = {{left->data, left->len}, {right->data, right->len}};
            mr_emit(out, mr_get_str(key, 0), sides[0], sides[1]);
        }
    }
    free_copies(lefts);
    free_copies(rights);
}

void define_join(mr_step *step) {
    mr_role *left = mr_map(step, tag_left);
    mr_on_input(left, "left");
    mr_add_key(left, "key", MR_TEXT);
    mr_add_column(left, "is_right", MR_BOOL);
    mr_add_column(left, "value", MR_TEXT);
    mr_on_input(mr_map(step, tag_right), "right");

    mr_role *reducer = mr_reduce(step, pair_up);
    mr_add_column(reducer, "key", MR_TEXT);
    mr_add_column(reducer, "left", MR_TEXT);
    mr_add_column(reducer, "right", MR_TEXT);
    mr_add_output_column(reducer, "unmatched", "key", MR_TEXT);
}

static void fail_on_bad(mr_str line, mr_out *out) {
    mr_emit(out, line, 1);
    if (mr_equals(line, "bad")) {
        mr_fail("a bad line");
    }
}

static void fail_on_worse(const mr_row *key, mr_row *counts, mr_out *out) {
    add(key, counts, out);
    if (mr_equals(mr_get_str(key, 0), "worse")) {
        mr_fail("a bad key");
    }
}

void define_errors(mr_step *step) {
    with_counts(mr_map(step, fail_on_bad), "line", "count");
    mr_reduce(step, fail_on_worse);
}
