/// Has the allocator hand large blocks straight back to the system.
///
/// Left to itself, glibc learns to keep freed blocks of up to 32 MiB for each thread, so that
/// after a few long records the process stays far above `--memory`.
pub(crate) fn return_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets two numbers, and no other thread has started.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 4 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}
