// The jobs that every SDK must run alike. The reference, in Rust, says what each does.

#ifndef JOBS_H
#define JOBS_H

#include <mrwasm.h>

// shuffled.c
void define_kinds(mr_step *step);
void define_folds(mr_step *step);
void define_secondary_sort(mr_step *step);
void define_every_role(mr_step *step);
void define_steps(mr_step *step);
void define_hooks(mr_step *step);
void define_join(mr_step *step);
void define_errors(mr_step *step);
void define_lend(mr_step *step);

// lines.c
void define_distinct(mr_step *step);
void define_context(mr_step *step);
void define_side_files(mr_step *step);
void define_columns(mr_step *step);
void define_fan_out(mr_step *step);
void define_copy_text(mr_step *step);
void define_copy_bytes(mr_step *step);
void define_random(mr_step *step);
void define_crash(mr_step *step);
void define_wrong_type(mr_step *step);
void define_too_big(mr_step *step);

#endif
