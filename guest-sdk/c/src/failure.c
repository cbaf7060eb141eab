// The two ways to fail: mr_fail, which is reported later, and mr_abort.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

// More than the host shows.
enum { MAX_MESSAGE_BYTES = 16 << 10 };

/// Its `ptr` is NULL unless the job's running function has failed.
static wit_string failure;

/// A message may quote any bytes, but the host takes only UTF-8.
static wit_string as_text(mr_str message) {
    char *text = mri_copy(message);
    size_t valid = 0;
    while (true) {
        valid += mri_utf8_prefix((mr_str){text + valid, message.len - valid});
        if (valid == message.len) {
            return (wit_string){(uint8_t *)text, message.len};
        }
        text[valid] = '?';
    }
}

/// The result lasts until the next call.
static mr_str formatted(const char *format, va_list arguments) {
    static char message[MAX_MESSAGE_BYTES];
    if (vsnprintf(message, sizeof message, format, arguments) < 0) {
        return mr_str_of(format);
    }
    return mr_str_of(message);
}

void mr_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    mr_fail_str(formatted(format, arguments));
    va_end(arguments);
}

void mr_fail_str(mr_str message) {
    if (!mr_failed()) {
        failure = as_text(message.len ? message : mr_str_of("no message"));
    }
}

bool mr_failed(void) {
    return failure.ptr != NULL;
}

bool mri_take_failure(wit_string *message) {
    *message = failure;
    failure = (wit_string){0};
    return message->ptr != NULL;
}

__attribute__((noreturn)) static void abort_with_failure(void) {
    fflush(stdout);
    mrwasm_job_context_abort(&failure);
    __builtin_trap();
}

void mr_abort(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    mr_str message = formatted(format, arguments);
    va_end(arguments);
    mr_abort_str(message);
}

void mr_abort_str(mr_str message) {
    // An earlier failure keeps its message, since it is likely to be the cause.
    mr_fail_str(message);
    abort_with_failure();
}

MRI_COLD void mri_reject(mr_out *outputs, size_t position) {
    if (!mri_out_take_back(outputs)) {
        abort_with_failure();
    }
    wit_string message;
    mri_take_failure(&message);
    mrwasm_job_input_reject(position, &message);
    bindings_string_free(&message);
}
