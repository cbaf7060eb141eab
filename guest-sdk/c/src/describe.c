// The export that describes a job. The bindings free all that it returns, so nothing is shared.

#include "internal.h"

typedef mrwasm_job_types_field_t wit_field;
typedef mrwasm_job_plan_list_field_t wit_fields;
typedef mrwasm_job_plan_role_t wit_role;

static wit_string string_of(const char *text) {
    wit_string string = {0};
    if (text && text[0]) {
        bindings_string_dup(&string, text);
    }
    return string;
}

static mrwasm_job_types_kind_t kind_of(int type) {
    switch (type & MRI_KINDS) {
    case MR_TEXT:
        return MRWASM_JOB_TYPES_KIND_TEXT;
    case MR_BYTES:
        return MRWASM_JOB_TYPES_KIND_BYTES;
    case MR_INT:
        return MRWASM_JOB_TYPES_KIND_INT;
    case MR_FLOAT:
        return MRWASM_JOB_TYPES_KIND_FLOAT;
    default:
        return MRWASM_JOB_TYPES_KIND_BOOLEAN;
    }
}

static wit_fields leading_fields(const mri_column *columns, size_t count) {
    wit_fields fields = {mri_zeroed(count, sizeof(wit_field)), count};
    for (size_t i = 0; i < count; i++) {
        int type = columns[i].type;
        fields.ptr[i] = (wit_field){string_of(columns[i].name), kind_of(type), type & MR_NULLABLE};
    }
    return fields;
}

static wit_fields fields_of(const mr_out *out) {
    return leading_fields(out->columns, out->column_count);
}

/// Adds an item to a list of the bindings, and is that item.
#define APPEND(list)                                                                               \
    *((list).ptr = mri_resize((list).ptr, (list).len + 1, sizeof *(list).ptr),                     \
      &(list).ptr[(list).len++])

static wit_role describe_role(const mr_role *role, wit_fields takes) {
    wit_role plan = {.takes = takes, .emits = fields_of(&role->out)};
    plan.independent = !role->is_stateful;
    for (const mr_out *named = role->out.next; named; named = named->next) {
        APPEND(plan.named_outputs) =
            (mrwasm_job_plan_named_output_t){string_of(named->name), fields_of(named)};
    }
    return plan;
}

static mrwasm_job_plan_option_role_t describe_reducer(const mr_role *role, const mr_out *mapped) {
    if (!role) {
        return (mrwasm_job_plan_option_role_t){0};
    }
    return (mrwasm_job_plan_option_role_t){true, describe_role(role, fields_of(mapped))};
}

static wit_fields taken_by(const mr_role *mapper, const mr_step *previous) {
    if (mapper->map_line) {
        return leading_fields(&(mri_column){.name = "line", .type = mapper->line_type}, 1);
    }
    if (!previous) {
        return fields_of(&mapper->takes);
    }
    return fields_of(previous->reducer ? &previous->reducer->out : &previous->mappers->out);
}

static mrwasm_job_plan_shuffle_t describe_shuffle(const mr_step *step, const mr_out *mapped) {
    static const mrwasm_job_plan_fold_t folds[] = {
        [MR_SUM] = MRWASM_JOB_PLAN_FOLD_SUM,
        [MR_MIN] = MRWASM_JOB_PLAN_FOLD_MIN,
        [MR_MAX] = MRWASM_JOB_PLAN_FOLD_MAX,
        [MR_FIRST] = MRWASM_JOB_PLAN_FOLD_FIRST,
    };
    mrwasm_job_plan_shuffle_t plan = {.group_by = step->group_by, .folds.is_some = step->folds};
    for (size_t i = 0; i < mapped->column_count; i++) {
        const mri_column *column = &mapped->columns[i];
        if (i < mapped->key_count) {
            APPEND(plan.keys) = column->type & MR_DESCENDING ? MRWASM_JOB_PLAN_ORDER_DESCENDING
                                                             : MRWASM_JOB_PLAN_ORDER_ASCENDING;
        } else if (step->folds) {
            APPEND(plan.folds.val) = folds[column->fold];
        }
    }
    return plan;
}

static mrwasm_job_plan_step_t describe_step(const mr_step *step) {
    const mr_out *mapped = &step->mappers->out;
    mrwasm_job_plan_step_t plan = {
        .name = string_of(step->name),
        .combiner = describe_reducer(step->combiner, mapped),
        .reducer = describe_reducer(step->reducer, mapped),
    };
    const mr_role *first_mapper = mri_is_mapper(step->mappers) ? step->mappers : NULL;
    for (const mr_role *role = first_mapper; role; role = role->next_mapper) {
        APPEND(plan.mappers) = (mrwasm_job_plan_mapper_role_t){
            .input = {role->input != NULL, string_of(role->input)},
            .role = describe_role(role, taken_by(role, step->previous)),
        };
    }
    if (step->shuffles) {
        plan.shuffle.is_some = true;
        plan.shuffle.val = describe_shuffle(step, mapped);
    }
    if (step->partitioner) {
        plan.partitioner.is_some = true;
        plan.partitioner.val.takes = leading_fields(mapped->columns, step->group_by);
    }
    return plan;
}

bool exports_mrwasm_job_descriptor_describe(exports_mrwasm_job_descriptor_list_step_t *ret,
                                            wit_string *err) {
    *ret = (exports_mrwasm_job_descriptor_list_step_t){0};
    for (const mr_step *step = mri_job(); step && !mr_failed(); step = step->next) {
        APPEND(*ret) = describe_step(step);
    }
    return mri_end_call(err);
}
