use mrwasm_model::{MIB, Size};

/// Has the allocator hand back to the system any block that is large for the memory limit.
///
/// Left to itself, glibc learns to keep freed blocks of up to 32 MiB for each thread, so that
/// after a few long records the process stays far above `--memory`.
pub(crate) fn return_large_blocks(memory: Option<Size>) {
    let large = memory.map_or(4 * MIB, |size| (size.0 / 64).clamp(MIB, 4 * MIB)) as i32;
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it only sets two numbers, under the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, large);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * large);
    }
}
