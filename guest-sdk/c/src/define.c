// The functions that mr_define builds a job with.

#include <string.h>

#include "internal.h"

static bool is_defining;

static void require(bool condition, const char *rule) {
    if (!is_defining) {
        mr_abort("a job can only be changed in mr_define");
    }
    if (!condition) {
        mr_abort("%s", rule);
    }
}

static const char *copy_name(const char *name) {
    mr_str text = mr_str_of(name);
    require(mri_utf8_prefix(text) == text.len, "a name must be UTF-8");
    return mri_copy(text);
}

mr_step *mr_then(mr_step *step) {
    require(!step->next, "this step already has one after it");
    step->next = mri_zeroed(1, sizeof *step);
    step->next->previous = step;
    return step->next;
}

void mr_name(mr_step *step, const char *name) {
    step->name = copy_name(name);
}

static mr_role *add_role(mr_role **slot, mr_role role) {
    *slot = mri_zeroed(1, sizeof role);
    **slot = role;
    return *slot;
}

static mr_role *add_mapper(mr_step *step, mr_role mapper) {
    require(mri_is_mapper(&mapper), "a mapper's function is NULL");
    require(!step->mappers || mri_is_mapper(step->mappers), "this step is without a mapper");
    mr_role **slot = &step->mappers;
    while (*slot) {
        slot = &(*slot)->next_mapper;
    }
    return add_role(slot, mapper);
}

mr_role *mr_map(mr_step *step, mr_line_mapper *each) {
    return add_mapper(step, (mr_role){.map_line = each, .line_type = MR_TEXT});
}

mr_role *mr_map_bytes(mr_step *step, mr_line_mapper *each) {
    return add_mapper(step, (mr_role){.map_line = each, .line_type = MR_BYTES});
}

mr_role *mr_map_rows(mr_step *step, mr_row_mapper *each) {
    return add_mapper(step, (mr_role){.map_row = each});
}

mr_role *mr_without_mapper(mr_step *step) {
    require(!step->mappers, "this step already has a mapper");
    return add_role(&step->mappers, (mr_role){0});
}

void mr_on_input(mr_role *mapper, const char *name) {
    require(mri_is_mapper(mapper), "only a mapper has an input");
    mapper->input = copy_name(name);
}

static mr_tag tag_of(int type) {
    switch (type & MRI_KINDS) {
    case MR_TEXT:
    case MR_BYTES:
        return MR_IS_STR;
    case MR_INT:
        return MR_IS_INT;
    case MR_FLOAT:
        return MR_IS_FLOAT;
    case MR_BOOL:
        return MR_IS_BOOL;
    default:
        mr_abort("a type needs just one of MR_TEXT, MR_BYTES, MR_INT, MR_FLOAT and MR_BOOL");
    }
}

static void add_field(mr_out *out, const char *name, int type) {
    mri_column column = {.name = copy_name(name), .type = type, .tag = tag_of(type)};
    out->columns = mri_resize(out->columns, out->column_count + 1, sizeof column);
    out->columns[out->column_count++] = column;
}

static void add_unsorted_field(mr_out *out, const char *name, int type) {
    require(!(type & MR_DESCENDING), "only a key can be MR_DESCENDING");
    add_field(out, name, type);
}

void mr_add_key(mr_role *role, const char *name, int type) {
    require(role->out.key_count == role->out.column_count, "keys come before other columns");
    add_field(&role->out, name, type);
    role->out.key_count++;
}

void mr_add_column(mr_role *role, const char *name, int type) {
    add_unsorted_field(&role->out, name, type);
}

void mr_add_input_column(mr_role *mapper, const char *name, int type) {
    require(mapper->map_row, "only a mapper from mr_map_rows has input columns");
    add_unsorted_field(&mapper->takes, name, type);
}

void mr_add_output_column(mr_role *role, const char *output, const char *name, int type) {
    mr_out **slot = &role->out.next;
    uint32_t index = 0;
    for (; *slot && strcmp((*slot)->name, output) != 0; index++) {
        slot = &(*slot)->next;
    }
    if (!*slot) {
        *slot = mri_zeroed(1, sizeof **slot);
        **slot = (mr_out){.name = copy_name(output), .index = index};
    }
    add_unsorted_field(*slot, name, type);
}

void mr_sort(mr_step *step) {
    bool has_keys = step->mappers && step->mappers->out.key_count > 0;
    require(has_keys, "there is no key to sort by: first add one to the mapper with mr_add_key");
    step->shuffles = true;
}

void mr_fold(mr_step *step, const char *column, mr_folding fold) {
    mr_sort(step);
    require(fold <= MR_FIRST, "a fold is MR_SUM, MR_MIN, MR_MAX or MR_FIRST");
    const mr_out *mapped = &step->mappers->out;
    for (size_t i = mapped->key_count; i < mapped->column_count; i++) {
        if (strcmp(mapped->columns[i].name, column) == 0) {
            require(!mapped->columns[i].has_fold, "this column already has a fold");
            mapped->columns[i].has_fold = step->folds = true;
            mapped->columns[i].fold = fold;
            return;
        }
    }
    mr_abort("the mapper has no column %s to fold, beside its keys", column);
}

void mr_distinct(mr_step *step) {
    mr_sort(step);
    step->folds = step->is_distinct = true;
}

void mr_group_by(mr_step *step, size_t keys) {
    mr_sort(step);
    require(keys >= 1 && keys <= step->mappers->out.key_count,
            "a group has at least one of the mapper's keys, and at most all");
    step->group_by = keys;
}

mr_role *mr_combine(mr_step *step, mr_reducer *each) {
    mr_sort(step);
    require(each && !step->combiner, "a step has one combiner, which is not NULL");
    return add_role(&step->combiner, (mr_role){.reduce = each});
}

void mr_partition(mr_step *step, mr_partitioner *choose) {
    mr_sort(step);
    require(choose && !step->partitioner, "a step has one partitioner, which is not NULL");
    step->partitioner = choose;
}

mr_role *mr_reduce(mr_step *step, mr_reducer *each) {
    mr_sort(step);
    require(each && !step->reducer, "a step has one reducer, which is not NULL");
    return add_role(&step->reducer, (mr_role){.reduce = each});
}

void mr_set_up(mr_role *role, void *(*set_up)(void)) {
    require(!role->set_up && !role->is_stateful, "a role has one mr_set_up or one mr_stateful");
    role->set_up = set_up;
}

void mr_stateful(mr_role *role, void *(*set_up)(void), void (*finish)(mr_out *out)) {
    mr_set_up(role, set_up);
    role->is_stateful = true;
    role->finish = finish;
}

static void inherit_columns(mr_role *role, const mr_out *mapped) {
    if (role && role->out.column_count == 0) {
        for (size_t i = 0; i < mapped->column_count; i++) {
            add_field(&role->out, mapped->columns[i].name, mapped->columns[i].type);
        }
    }
}

/// Fills in what the job left unsaid.
static void complete(mr_step *step) {
    if (!step->mappers || step->mappers->out.column_count == 0) {
        mr_fail("each step needs a mapper with columns: see mr_map, mr_add_key and mr_add_column");
        return;
    }
    const mr_out *mapped = &step->mappers->out;
    for (mr_role *mapper = step->mappers; mapper; mapper = mapper->next_mapper) {
        inherit_columns(mapper, mapped);
    }
    inherit_columns(step->combiner, mapped);
    inherit_columns(step->reducer, mapped);
    if (step->group_by == 0) {
        step->group_by = mapped->key_count;
    }
    for (size_t i = mapped->key_count; step->folds && i < mapped->column_count; i++) {
        mri_column *column = &mapped->columns[i];
        if (!column->has_fold) {
            column->fold = MR_FIRST;
            if (!step->is_distinct) {
                mr_fail("the column %s needs an mr_fold, as others have one", column->name);
            }
        }
    }
}

mr_step *mri_job(void) {
    static mr_step first;
    static bool is_defined;
    if (!is_defined) {
        is_defined = is_defining = true;
        mr_define(&first);
        for (mr_step *step = &first; step; step = step->next) {
            complete(step);
        }
        is_defining = false;
    }
    return &first;
}
