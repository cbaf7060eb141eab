// Allocation that does not return NULL.

#include <stdlib.h>
#include <string.h>

#include "internal.h"

static void *checked(void *memory) {
    if (!memory) {
        // Not mr_abort, which needs memory for the message.
        wit_string message;
        bindings_string_set(&message, "it ran out of memory");
        mrwasm_job_context_abort(&message);
        __builtin_trap();
    }
    return memory;
}

void *mri_zeroed(size_t count, size_t size) {
    // The bindings never free an empty list.
    return count ? checked(calloc(count, size)) : NULL;
}

void *mri_resize(void *items, size_t count, size_t size) {
    size_t bytes;
    return checked(__builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(items, bytes));
}

char *mri_copy(mr_str str) {
    char *copy = mri_zeroed(str.len + 1, 1);
    if (str.len) {
        memcpy(copy, str.data, str.len);
    }
    return copy;
}

char *mri_from_wit(wit_string string) {
    char *copy = mri_copy((mr_str){(const char *)string.ptr, string.len});
    bindings_string_free(&string);
    return copy;
}
