// Reads the host's batches a row at a time.

#include "internal.h"

size_t mri_batch_rows(wit_batch batch) {
    const mrwasm_job_types_values_t *values = &batch.ptr[0].values;
    switch (values->tag) {
    case MRWASM_JOB_TYPES_VALUES_PACKED:
        return values->val.packed.ends.len;
    case MRWASM_JOB_TYPES_VALUES_INTS:
        return values->val.ints.len;
    case MRWASM_JOB_TYPES_VALUES_FLOATS:
        return values->val.floats.len;
    default:
        return values->val.booleans.len;
    }
}

mr_row mri_first_row(wit_batch batch) {
    return (mr_row){.columns = batch.ptr, .readable_columns = batch.len};
}

MRI_COLD __attribute__((noreturn)) static void no_such_column(const mr_row *row, size_t column) {
    if (!row->columns) {
        mr_abort("values can only be read after mr_next has returned true");
    }
    mr_abort("there is no column %zu in a row of %zu", column, row->readable_columns);
}

MRI_INLINE bool mr_is_null(const mr_row *row, size_t column) {
    if (column >= row->readable_columns) {
        no_such_column(row, column);
    }
    bindings_list_bool_t nulls = row->columns[column].nulls;
    return nulls.len && nulls.ptr[row->index];
}

MRI_INLINE static inline mr_str string_at(const mrwasm_job_types_packed_t *packed, size_t index) {
    uint32_t start = index ? packed->ends.ptr[index - 1] : 0;
    return (mr_str){(const char *)packed->data.ptr + start, packed->ends.ptr[index] - start};
}

MRI_INLINE mr_value mr_get(const mr_row *row, size_t column) {
    if (mr_is_null(row, column)) {
        return mr_null();
    }
    const mrwasm_job_types_values_t *values = &row->columns[column].values;
    switch (values->tag) {
    case MRWASM_JOB_TYPES_VALUES_PACKED:
        return mr_string(string_at(&values->val.packed, row->index));
    case MRWASM_JOB_TYPES_VALUES_INTS:
        return mr_int(values->val.ints.ptr[row->index]);
    case MRWASM_JOB_TYPES_VALUES_FLOATS:
        return mr_float(values->val.floats.ptr[row->index]);
    default:
        return mr_bool(values->val.booleans.ptr[row->index]);
    }
}

MRI_COLD __attribute__((noreturn)) static void misread(const mr_row *row, size_t column,
                                                       mr_tag wanted) {
    const char *found = mri_tag_name(mr_get(row, column).tag);
    mr_abort("column %zu was read as %s, but holds %s", column, mri_tag_name(wanted), found);
}

MRI_INLINE static inline mr_value get_as(const mr_row *row, size_t column, mr_tag wanted) {
    mr_value value = mr_get(row, column);
    if (value.tag != wanted) {
        misread(row, column, wanted);
    }
    return value;
}

MRI_INLINE mr_str mr_get_str(const mr_row *row, size_t column) {
    return get_as(row, column, MR_IS_STR).as.str;
}

MRI_INLINE int64_t mr_get_int(const mr_row *row, size_t column) {
    return get_as(row, column, MR_IS_INT).as.integer;
}

MRI_INLINE double mr_get_float(const mr_row *row, size_t column) {
    return get_as(row, column, MR_IS_FLOAT).as.real;
}

MRI_INLINE bool mr_get_bool(const mr_row *row, size_t column) {
    return get_as(row, column, MR_IS_BOOL).as.boolean;
}
