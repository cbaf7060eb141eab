// Makes the C library and the compiler's checks behave as a job's author expects.

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "internal.h"

// It runs before the job's own constructors, so a job that wants a fixed seed can still set one.
__attribute__((constructor(101))) static void set_up_libc(void) {
    // Or else every instance would draw the same numbers.
    unsigned seeds[3];
    if (getentropy(seeds, sizeof seeds) == 0) {
        srand(seeds[0]);
        srandom(seeds[1]);
        srand48((long)seeds[2]);
    }
    // Or else a trap would lose what was printed before it.
    setvbuf(stdout, NULL, _IOLBF, 0);
}

// The library's own versions of these trap, which tells the user nothing.

__attribute__((weak)) void abort(void) {
    mr_abort("it called abort");
}

__attribute__((weak, noreturn)) void __assert_fail(const char *condition, const char *file,
                                                   int line, const char *function) {
    mr_abort("%s:%d: %s: assertion failed: %s", file, line, function, condition);
}

// What `-fsanitize=... -fsanitize-minimal-runtime -fno-sanitize-recover=all` calls.
#define ON_UNDEFINED(check, message)                                                               \
    __attribute__((weak, noreturn)) void __ubsan_handle_##check##_minimal_abort(void) {            \
        mr_abort(message);                                                                         \
    }

ON_UNDEFINED(add_overflow, "a signed addition overflowed")
ON_UNDEFINED(sub_overflow, "a signed subtraction overflowed")
ON_UNDEFINED(mul_overflow, "a signed multiplication overflowed")
ON_UNDEFINED(negate_overflow, "a negation overflowed")
ON_UNDEFINED(divrem_overflow, "a division overflowed, or was by zero")
ON_UNDEFINED(float_cast_overflow, "a float does not fit the integer type that it was converted to")
ON_UNDEFINED(out_of_bounds, "an index is outside its array")
ON_UNDEFINED(type_mismatch, "it used a null pointer")
