// The jobs that have only a mapper.

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jobs.h"

static void copy_line(mr_str line, mr_out *out) {
    mr_emit(out, line);
}

void define_copy_text(mr_step *step) {
    mr_add_key(mr_map(step, copy_line), "line", MR_TEXT);
}

void define_copy_bytes(mr_step *step) {
    mr_add_column(mr_map_bytes(step, copy_line), "line", MR_BYTES);
}

void define_distinct(mr_step *step) {
    define_copy_text(step);
    mr_distinct(step);
}

static const char *prefix;

static void locate(mr_str line, mr_out *out) {
    printf("saw %s\n", line.data);
    mr_count("lines", 1);
    size_t prefix_len = strlen(prefix);
    char *prefixed = malloc(prefix_len + line.len + 1);
    memcpy(stpcpy(prefixed, prefix), line.data, line.len);
    mr_str text = {prefixed, prefix_len + line.len};
    mr_emit(out, mr_file(), mr_offset(), text);
    free(prefixed);
}

void define_context(mr_step *step) {
    prefix = mr_parameter("prefix");
    mr_role *mapper = mr_map(step, locate);
    mr_add_column(mapper, "file", MR_TEXT);
    mr_add_column(mapper, "offset", MR_INT);
    mr_add_column(mapper, "line", MR_TEXT);
}

static int is_file(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static void *list_side_files(void) {
    struct dirent **entries;
    int count = scandir("/cache", &entries, is_file, alphasort);
    if (count < 0) {
        mr_fail("cannot list /cache: %s", strerror(errno));
        return NULL;
    }
    char *names;
    size_t len;
    FILE *joined = open_memstream(&names, &len);
    for (int i = 0; i < count; i++) {
        fprintf(joined, "%s%s", i ? " " : "", entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    fclose(joined);
    return names;
}

static void read_side_file(mr_str path, mr_out *out) {
    FILE *file = fopen(path.data, "r");
    if (!file) {
        mr_fail("cannot open %s: %s", path.data, strerror(errno));
        return;
    }
    char *text;
    size_t len;
    FILE *copy = open_memstream(&text, &len);
    for (int byte = getc(file); byte != EOF; byte = getc(file)) {
        putc(byte, copy);
    }
    fclose(copy);
    fclose(file);
    mr_emit(out, (const char *)mr_state(), ((mr_str){text, len}));
    free(text);
}

void define_side_files(mr_step *step) {
    mr_role *mapper = mr_map(step, read_side_file);
    mr_set_up(mapper, list_side_files);
    mr_add_column(mapper, "names", MR_TEXT);
    mr_add_column(mapper, "text", MR_TEXT);
}

static void fan_out(mr_str line, mr_out *out) {
    int64_t count = mr_to_int(line);
    for (int64_t number = 0; number < count; number++) {
        mr_emit(out, number);
    }
}

void define_fan_out(mr_step *step) {
    mr_add_column(mr_map(step, fan_out), "number", MR_INT);
}

static void draw(mr_str line, mr_out *out) {
    (void)line;
    mr_emit(out, (int64_t)rand() << 31 | rand());
}

void define_random(mr_step *step) {
    mr_add_column(mr_map(step, draw), "number", MR_INT);
}

static void crash(mr_str line, mr_out *out) {
    assert(!mr_equals(line, "boom"));
    mr_emit(out, line);
}

void define_crash(mr_step *step) {
    mr_add_column(mr_map(step, crash), "line", MR_TEXT);
}

/// Emits text to an int column.
void define_wrong_type(mr_step *step) {
    mr_add_column(mr_map(step, copy_line), "number", MR_INT);
}

static void emit_too_big(mr_str line, mr_out *out) {
    (void)line;
    mr_emit(out, UINT64_C(1) << 63);
}

void define_too_big(mr_step *step) {
    mr_add_column(mr_map(step, emit_too_big), "number", MR_INT);
}

static void double_units(const mr_row *row, mr_out *out) {
    mr_value units = mr_is_null(row, 0) ? mr_null() : mr_int(2 * mr_get_int(row, 0));
    mr_emit(out, units, mr_get_str(row, 1));
}

void define_columns(mr_step *step) {
    mr_role *mapper = mr_map_rows(step, double_units);
    mr_add_input_column(mapper, "units_sold", MR_INT | MR_NULLABLE);
    mr_add_input_column(mapper, "other_columns", MR_TEXT);
    mr_add_column(mapper, "units_sold", MR_INT | MR_NULLABLE);
    mr_add_column(mapper, "other_columns", MR_TEXT);
}
