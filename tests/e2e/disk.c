// Preloaded into mrwasm by disk.rs, to watch its syncs and to make its reads fail.

#define _GNU_SOURCE
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
    char link[64], path[4096] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) > 0) {
        dprintf(2, "synced %s %s\n", access("out", F_OK) == 0 ? "after" : "before", path);
    }
    return syscall(SYS_fsync, file);
}

// The first FAILING_READS reads from past the start of a file fail.
ssize_t pread64(int file, void *buffer, size_t length, off64_t offset) {
    static atomic_int reads;
    if (offset > 500000 && reads++ < atoi(getenv("FAILING_READS"))) {
        errno = EIO;
        return -1;
    }
    return syscall(SYS_pread64, file, buffer, length, offset);
}
