//! An input file that is open, wherever it is.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use mrwasm_model::{Cancel, IoContext, Reservation, Result};
use mrwasm_storage::{Download, Remote, fetch_ranges};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};

use super::file::Access;
use super::{InputFile, Reader};

#[derive(Clone)]
pub(super) struct Handle {
    pub file: Arc<InputFile>,
    route: Route,
    cancel: Cancel,
    /// Leaves what it reads of a pipe to be read again.
    pub is_peeking: bool,
}

#[derive(Clone)]
enum Route {
    Local(Arc<File>),
    Remote(Arc<dyn Remote>),
}

impl Handle {
    pub(super) fn open(file: &Arc<InputFile>, cancel: &Cancel) -> Result<Self> {
        let route = match &file.access {
            Access::Remote(_) => {
                Route::Remote(mrwasm_storage::remote(file.path())?.expect("it was listed there"))
            }
            Access::Pipe(pipe) => {
                let pipe = &mut *pipe.lock();
                let open = || open_pipe(file, pipe.is_stdin).cannot(|| file.reading());
                let opened = pipe.opened.clone().map_or_else(open, Ok)?;
                Route::Local(pipe.opened.insert(opened).clone())
            }
            _ => Route::Local(open_path(file).cannot(|| file.reading())?.into()),
        };
        Ok(Self {
            file: file.clone(),
            route,
            cancel: cancel.clone(),
            is_peeking: false,
        })
    }

    /// Reads from the start of `expected`, which for a stream must be zero, to the end of the
    /// stream or to the length that the file was listed with.
    pub(super) fn read(&self, expected: Range<u64>, reader: &Reader) -> Box<dyn Read + Send> {
        match (&self.route, self.file.remote_entry()) {
            (Route::Remote(store), Some(entry)) => {
                let len = entry.len.min(expected.end).saturating_sub(expected.start);
                let memory = reader.download_bytes();
                let mut reservation = reader.limits.budget.holder("a download");
                let has_room = reservation.try_grow(len.min(memory as u64) as usize);
                let memory = if has_room { memory } else { 0 };
                Box::new(RemoteReader {
                    download: Download::start(store.clone(), entry, expected, memory, &self.cancel),
                    file: self.file.clone(),
                    _reservation: reservation,
                })
            }
            _ => Box::new(LocalReader {
                handle: self.clone(),
                offset: expected.start,
            }),
        }
    }

    pub(super) fn read_ranges(&self, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let read_locally = |range: &Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            let (handle, offset) = (self.clone(), range.start);
            LocalReader { handle, offset }.read_exact(&mut bytes)?;
            Ok(bytes.into())
        };
        let read = match (&self.route, self.file.remote_entry()) {
            (Route::Remote(store), Some(entry)) => {
                fetch_ranges(&**store, entry, ranges, &self.cancel)
            }
            _ => ranges.iter().map(read_locally).collect(),
        };
        read.cannot(|| self.file.reading())
    }

    /// A remote file is checked by every read.
    pub(super) fn check_unchanged(&self) -> Result<()> {
        match &self.route {
            Route::Local(opened) => self.file.check_unchanged(opened),
            Route::Remote(_) => Ok(()),
        }
    }
}

fn open_path(file: &InputFile) -> io::Result<File> {
    // Without NONBLOCK, opening a pipe waits for a writer and cannot be cancelled.
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(rustix::fs::open(file.opened_path(), flags, Mode::empty())?.into())
}

fn open_pipe(file: &InputFile, is_stdin: bool) -> io::Result<Arc<File>> {
    let opened = match is_stdin {
        true => io::stdin().as_fd().try_clone_to_owned()?.into(),
        false => open_path(file)?,
    };
    crate::widen_pipe(&opened);
    Ok(Arc::new(opened))
}

struct RemoteReader {
    download: Download,
    file: Arc<InputFile>,
    _reservation: Reservation,
}

impl Read for RemoteReader {
    /// Words an error at once, so that a decoder does not take it for damage.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        Ok(self.download.read(buffer).cannot(|| self.file.reading())?)
    }
}

struct LocalReader {
    handle: Handle,
    offset: u64,
}

impl LocalReader {
    fn read_stream(&self, mut opened: &File, buffer: &mut [u8]) -> io::Result<usize> {
        const CANCEL_CHECK_INTERVAL: Timespec = Timespec {
            tv_sec: 0,
            tv_nsec: 50_000_000,
        };
        loop {
            let mut readable = [PollFd::new(opened, PollFlags::IN)];
            if poll(&mut readable, Some(&CANCEL_CHECK_INTERVAL))? > 0 {
                match opened.read(buffer) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    result => return result,
                }
            }
            self.handle.cancel.check()?;
        }
    }

    fn read_pipe(&self, opened: &File, peeked: &mut Vec<u8>, to: &mut [u8]) -> io::Result<usize> {
        if let Some(mut again @ [_, ..]) = peeked.get(self.offset as usize..) {
            return again.read(to);
        }
        let read = self.read_stream(opened, to)?;
        if self.handle.is_peeking {
            peeked.extend_from_slice(&to[..read]);
        }
        Ok(read)
    }

    fn read_regular(&self, opened: &File, len: u64, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = len.saturating_sub(self.offset).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        match opened.read_at(&mut buffer[..wanted], self.offset)? {
            0 => Err(self.handle.file.changed("shrank").into()),
            read => Ok(read),
        }
    }
}

impl Read for LocalReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.handle.cancel.check()?;
        let Route::Local(opened) = &self.handle.route else {
            unreachable!("a remote file is downloaded");
        };
        let read = match &self.handle.file.access {
            Access::Regular(version) => self.read_regular(opened, version.len, buffer)?,
            Access::Pipe(pipe) => self.read_pipe(opened, &mut pipe.lock().peeked, buffer)?,
            Access::Unsized | Access::Remote(_) => self.read_stream(opened, buffer)?,
        };
        self.offset += read as u64;
        Ok(read)
    }
}
