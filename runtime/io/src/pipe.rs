use std::os::fd::AsFd;

/// If `file` is a pipe, lets it hold more, so that the programs at its ends wait less for each other.
pub fn widen_pipe(file: impl AsFd) {
    // It fails for anything but a pipe, and past the user's allowance; neither matters.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, mrwasm_model::MIB);
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}
