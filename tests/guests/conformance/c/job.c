// `-D job=` chooses a job.

#include <string.h>

#include "jobs.h"

static const struct {
    const char *name;
    void (*define)(mr_step *step);
} jobs[] = {
    {"kinds", define_kinds},
    {"folds", define_folds},
    {"distinct", define_distinct},
    {"secondary-sort", define_secondary_sort},
    {"every-role", define_every_role},
    {"steps", define_steps},
    {"hooks", define_hooks},
    {"context", define_context},
    {"join", define_join},
    {"side-files", define_side_files},
    {"errors", define_errors},
    {"columns", define_columns},
    {"fan-out", define_fan_out},
    {"copy-text", define_copy_text},
    {"copy-bytes", define_copy_bytes},
    {"random", define_random},
    {"crash", define_crash},
    {"wrong-type", define_wrong_type},
    {"too-big", define_too_big},
    {"lend", define_lend},
};

void mr_define(mr_step *step) {
    const char *name = mr_parameter("job");
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) {
        if (strcmp(jobs[i].name, name) == 0) {
            jobs[i].define(step);
            return;
        }
    }
    mr_fail("there is no job called %s", name);
}
