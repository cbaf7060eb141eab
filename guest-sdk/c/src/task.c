// The exports that run a job's roles.

#include <stdio.h>

#include "internal.h"

static mr_role *running;

void *mr_state(void) {
    if (!running || !running->set_up) {
        mr_abort("mr_state is only for a role whose set-up has run");
    }
    return running->state;
}

bool mri_end_call(wit_string *error) {
    running = NULL;
    mri_flush_counters();
    fflush(stdout);
    return !mri_take_failure(error);
}

static bool run(mr_role *role, void (*read_all)(mr_role *), wit_string *error) {
    if (role->set_up && !role->is_set_up) {
        role->state = role->set_up();
        role->is_set_up = true;
    }
    if (!mr_failed()) {
        running = role;
        read_all(role);
        if (role->finish) {
            role->finish(&role->out);
        }
        mri_out_flush(&role->out);
    }
    return mri_end_call(error);
}

/// NULL if mr_define failed.
static mr_step *step_at(uint32_t index) {
    mr_step *step = mri_job();
    for (; step && index > 0; index--) {
        step = step->next;
    }
    if (!step) {
        mr_fail("mr_define did not define the same steps each time");
    }
    return mr_failed() ? NULL : step;
}

bool exports_mrwasm_job_mapper_run(uint32_t step, uint32_t mapper, wit_string *err) {
    const mr_step *found = step_at(step);
    if (!found) {
        return mri_end_call(err);
    }
    mr_role *role = found->mappers;
    for (; mapper > 0; mapper--) {
        role = role->next_mapper;
    }
    return run(role, mri_map_all, err);
}

bool exports_mrwasm_job_reducer_run(uint32_t step, exports_mrwasm_job_reducer_pass_t pass,
                                    wit_string *err) {
    const mr_step *found = step_at(step);
    if (!found) {
        return mri_end_call(err);
    }
    bool combines = pass == EXPORTS_MRWASM_JOB_REDUCER_PASS_COMBINE;
    return run(combines ? found->combiner : found->reducer, mri_reduce_all, err);
}

bool exports_mrwasm_job_partitioner_partition(uint32_t step, wit_batch *keys, uint32_t partitions,
                                              bindings_list_u32_t *ret, wit_string *err) {
    const mr_step *found = step_at(step);
    size_t rows = found ? mri_batch_rows(*keys) : 0;
    *ret = (bindings_list_u32_t){mri_zeroed(rows, sizeof(uint32_t)), rows};
    for (mr_row key = mri_first_row(*keys); key.index < rows; key.index++) {
        ret->ptr[key.index] = found->partitioner(&key, partitions);
    }
    mrwasm_job_types_batch_free(keys);
    return mri_end_call(err);
}
