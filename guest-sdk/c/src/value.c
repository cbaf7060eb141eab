// Makes the values of a row.

#include <inttypes.h>

#include "internal.h"

MRI_INLINE mr_value mr_null(void) {
    return (mr_value){.tag = MR_IS_NULL};
}

MRI_INLINE mr_value mr_string(mr_str str) {
    return (mr_value){MR_IS_STR, {.str = str}};
}

MRI_INLINE mr_value mr_cstring(const char *nul_terminated) {
    return nul_terminated ? mr_string(mr_str_of(nul_terminated)) : mr_null();
}

MRI_INLINE mr_value mr_int(int64_t number) {
    return (mr_value){MR_IS_INT, {.integer = number}};
}

MRI_INLINE mr_value mr_uint(uint64_t number) {
    if (number > INT64_MAX) {
        mr_abort("%" PRIu64 " does not fit in an int column, which has 64 bits with a sign",
                 number);
    }
    return mr_int((int64_t)number);
}

MRI_INLINE mr_value mr_float(double number) {
    return (mr_value){MR_IS_FLOAT, {.real = number}};
}

MRI_INLINE mr_value mr_bool(bool truth) {
    return (mr_value){MR_IS_BOOL, {.boolean = truth}};
}

const char *mri_tag_name(mr_tag tag) {
    static const char *const names[] = {
        [MR_IS_NULL] = "a null",   [MR_IS_STR] = "a string", [MR_IS_INT] = "an int",
        [MR_IS_FLOAT] = "a float", [MR_IS_BOOL] = "a bool",
    };
    return tag <= MR_IS_BOOL ? names[tag] : "an unknown type";
}
