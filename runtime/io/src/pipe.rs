use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

/// If `file` is a pipe, lets it hold more, so that the programs at its ends wait less for each
/// other.
pub fn widen_pipe(file: impl AsFd) {
    // It fails for anything but a pipe, and past the user's allowance; neither matters.
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(file, mrwasm_model::MIB);
    #[cfg(not(target_os = "linux"))]
    let _ = file;
}

/// `write_all` that also waits for a file which whoever opened it has made non-blocking.
pub fn write_patiently(mut file: &File, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match file.write(bytes) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => bytes = &bytes[written..],
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                retry_on_intr(|| poll(&mut [PollFd::new(file, PollFlags::OUT)], None))?;
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
