//! Reads a remote file as several ranges at once.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use mrwasm_model::{Cancel, IoContext, KIB, MIB, Result};

use crate::network::{Pending, wait_for_all};
use crate::{Entry, Remote};

const MIN_RANGE_BYTES: usize = 128 * KIB;
const MAX_RANGE_BYTES: usize = 4 * MIB;
const RANGES_AHEAD: usize = 4;
/// The first request past the expected end, which is usually for the rest of one line.
const OVERRUN_BYTES: u64 = 64 * KIB as u64;

pub struct Download {
    store: Arc<dyn Remote>,
    file: Entry,
    /// What has not been asked for, of the part that is expected to be read.
    expected: Range<u64>,
    /// How much has been asked for beyond that.
    overrun: u64,
    range_bytes: u64,
    ahead: VecDeque<Pending<Bytes>>,
    unread: Bytes,
    cancel: Cancel,
}

impl Download {
    /// More than this makes it no faster.
    pub const MOST_MEMORY: usize = (RANGES_AHEAD + 1) * MAX_RANGE_BYTES;

    /// Starts fetching `expected`, in about `memory`. Reading may go on past it, to the end of the
    /// file.
    pub fn start(
        store: Arc<dyn Remote>,
        file: &Entry,
        expected: Range<u64>,
        memory: usize,
        cancel: &Cancel,
    ) -> Self {
        let expected = expected.start..expected.end.saturating_add(OVERRUN_BYTES).min(file.len);
        let range_bytes =
            (memory / (RANGES_AHEAD + 1)).clamp(MIN_RANGE_BYTES, MAX_RANGE_BYTES) as u64;
        let mut download = Self {
            store,
            file: file.clone(),
            expected,
            overrun: 0,
            range_bytes,
            ahead: VecDeque::new(),
            unread: Bytes::new(),
            cancel: cancel.clone(),
        };
        download.ask_ahead();
        download
    }

    fn ask_ahead(&mut self) {
        while self.ahead.len() < RANGES_AHEAD && !self.expected.is_empty() {
            let start = self.expected.start;
            self.expected.start = self.expected.end.min(start + self.range_bytes);
            let request = self.store.fetch(&self.file, start..self.expected.start);
            self.ahead.push_back(Pending::start(request));
        }
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            if self.ahead.is_empty() {
                self.overrun = (4 * self.overrun).clamp(OVERRUN_BYTES, 16 * self.range_bytes);
                self.expected.end = self.file.len.min(self.expected.end + self.overrun);
                self.ask_ahead();
            }
            if let Some(next) = self.ahead.pop_front() {
                self.unread = next.wait(&self.cancel)?;
                self.ask_ahead();
            }
        }
        (&mut self.unread).reader().read(buffer)
    }
}

/// Fetches all of the ranges at once.
pub fn fetch_ranges(
    store: &dyn Remote,
    file: &Entry,
    ranges: &[Range<u64>],
    cancel: &Cancel,
) -> io::Result<Vec<Bytes>> {
    let start = |range: &Range<u64>| Pending::start(store.fetch(file, range.clone()));
    let requests: Vec<_> = ranges.iter().map(start).collect();
    requests.into_iter().map(|it| it.wait(cancel)).collect()
}

/// Reads one byte of each remote file, since the right to list it is not the right to read it.
pub fn check_readable(files: &[&Entry]) -> Result<()> {
    let mut requests = Vec::new();
    for &file in files.iter().filter(|it| it.len > 0) {
        if let Some(store) = crate::remote(&file.path)? {
            let (fetched, path) = (store.fetch(file, 0..1), file.path.display().to_string());
            requests.push(async move { Ok(fetched.await.cannot(|| format!("read {path}"))?) });
        }
    }
    if !requests.is_empty() {
        wait_for_all(requests).cannot(|| "read the files".to_string())?;
    }
    Ok(())
}
