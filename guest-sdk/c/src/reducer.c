// Calls a reducer or combiner on each key, and fetches the key's values as they are read.

#include "internal.h"

typedef struct mri_groups {
    mrwasm_job_types_groups_t batch;
    /// The current group's position in the batch, its next row, and where it ends there.
    size_t position, next_row, end;
    /// The keys of an earlier batch, in which the current group began. The job is still using one.
    wit_batch lent_keys;
} groups;

/// Moves to the first group of the next batch, if there is one.
MRI_COLD static bool fetch(groups *input) {
    mrwasm_job_types_groups_free(&input->batch);
    if (!mrwasm_job_input_next_groups(&input->batch)) {
        input->batch = (mrwasm_job_types_groups_t){0};
        return false;
    }
    input->position = input->next_row = 0;
    input->end = input->batch.ends.ptr[0];
    return true;
}

static bool goes_on(const groups *input) {
    return input->batch.continues && input->position + 1 == input->batch.ends.len;
}

MRI_COLD static bool fetch_more_of_group(groups *input) {
    if (!input->lent_keys.len) {
        input->lent_keys = input->batch.keys;
        input->batch.keys = (wit_batch){0};
    }
    return fetch(input);
}

MRI_INLINE bool mr_next(mr_row *values) {
    groups *input = values->groups;
    if (!input) {
        mr_abort("mr_next is only for a reducer's values");
    }
    if (input->next_row == input->end && !(goes_on(input) && fetch_more_of_group(input))) {
        *values = (mr_row){.groups = input};
        return false;
    }
    values->columns = input->batch.values.ptr;
    values->readable_columns = input->batch.values.len;
    values->index = input->next_row++;
    return true;
}

/// Passes over the values that the job left unread.
static void finish_group(groups *input) {
    while (goes_on(input)) {
        fetch(input);
    }
    input->next_row = input->end;
    if (input->lent_keys.len) {
        mrwasm_job_types_batch_free(&input->lent_keys);
        input->lent_keys = (wit_batch){0};
    }
}

static bool next_group(groups *input) {
    if (++input->position >= input->batch.ends.len) {
        return fetch(input);
    }
    input->end = input->batch.ends.ptr[input->position];
    return true;
}

void mri_reduce_all(mr_role *reducer) {
    groups input = {0};
    while (next_group(&input)) {
        mr_row key = mri_first_row(input.batch.keys);
        key.index = input.position;
        mr_row values = {.groups = &input};
        reducer->reduce(&key, &values, &reducer->out);
        finish_group(&input);
        if (mr_failed()) {
            mri_reject(&reducer->out, input.position);
        }
        mri_out_settle(&reducer->out);
    }
}
