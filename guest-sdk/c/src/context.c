// Parameters and counters.

#include <stdlib.h>
#include <string.h>

#include "internal.h"

/// A parameter that has been asked for. It is kept, so that the job has nothing to free.
typedef struct parameter {
    const char *name;
    /// NULL if it is not set.
    const char *value;
    struct parameter *next;
} parameter;

static parameter *parameters;

static const char *look_up(const char *name) {
    for (const parameter *known = parameters; known; known = known->next) {
        if (strcmp(known->name, name) == 0) {
            return known->value;
        }
    }
    parameter *added = mri_zeroed(1, sizeof *added);
    *added = (parameter){.name = mri_copy(mr_str_of(name)), .next = parameters};
    parameters = added;

    wit_string key;
    wit_string value;
    bindings_string_set(&key, name);
    if (mrwasm_job_context_parameter(&key, &value)) {
        added->value = mri_from_wit(value);
    }
    return added->value;
}

const char *mr_parameter(const char *name) {
    const char *value = look_up(name);
    if (!value) {
        mr_fail("the parameter %s is missing: pass -D %s=VALUE", name, name);
        return "";
    }
    return value;
}

int64_t mr_int_parameter(const char *name) {
    const char *value = mr_parameter(name);
    int64_t number = 0;
    if (!mr_parse_int(mr_str_of(value), &number)) {
        mr_fail("-D %s=%s is not an integer of 64 bits", name, value);
    }
    return number;
}

double mr_float_parameter(const char *name) {
    const char *value = mr_parameter(name);
    double number = 0;
    if (!mr_parse_float(mr_str_of(value), &number)) {
        mr_fail("-D %s=%s is not a number", name, value);
    }
    return number;
}

const char *mr_parameter_or(const char *name, const char *fallback) {
    return look_up(name) ? mr_parameter(name) : fallback;
}

int64_t mr_int_parameter_or(const char *name, int64_t fallback) {
    return look_up(name) ? mr_int_parameter(name) : fallback;
}

double mr_float_parameter_or(const char *name, double fallback) {
    return look_up(name) ? mr_float_parameter(name) : fallback;
}

// Counts are added up here, which is cheaper than a call to the host. The table is short, since it
// is searched in order.
enum { MAX_COUNTERS = 32 };

static struct {
    char *name;
    int64_t total;
} counters[MAX_COUNTERS];
static size_t counter_count;

static int64_t *total_of(const char *name) {
    for (size_t i = 0; i < counter_count; i++) {
        if (strcmp(counters[i].name, name) == 0) {
            return &counters[i].total;
        }
    }
    mr_str text = mr_str_of(name);
    if (mri_utf8_prefix(text) < text.len) {
        mr_abort("the counter's name \"%s\" is not UTF-8", name);
    }
    if (counter_count == MAX_COUNTERS) {
        mri_flush_counters();
    }
    counters[counter_count].name = mri_copy(text);
    counters[counter_count].total = 0;
    return &counters[counter_count++].total;
}

void mr_count(const char *name, int64_t amount) {
    int64_t *total = total_of(name);
    if (__builtin_add_overflow(*total, amount, total)) {
        mr_abort("the counter %s does not fit in 64 bits", name);
    }
}

void mri_flush_counters(void) {
    for (size_t i = 0; i < counter_count; i++) {
        wit_string name;
        bindings_string_set(&name, counters[i].name);
        mrwasm_job_context_count(&name, counters[i].total);
        free(counters[i].name);
    }
    counter_count = 0;
}
