//! Serves the Parquet library's many small reads from a few large ones.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::{Buf, Bytes};
use mrwasm_model::{Error, KIB, MIB, Reservation, Result};
use parking_lot::Mutex;
use parquet::errors::ParquetError;
use parquet::file::reader::{ChunkReader, Length};

use crate::input::Reader;
use crate::input::handle::Handle;

const MIN_WINDOW_BYTES: usize = 64 * KIB;
const LOCAL_WINDOW_BYTES: usize = 256 * KIB;
const REMOTE_WINDOW_BYTES: usize = 8 * MIB;

/// Stretches of a file that are each read from start to end: columns' chunks, or the footer.
#[derive(Clone)]
pub(super) struct Chunks(Arc<Mutex<State>>);

struct State {
    handle: Handle,
    chunks: Vec<Chunk>,
    window_bytes: u64,
    reservation: Reservation,
    /// The library keeps only the text of an error.
    failure: Option<Error>,
}

pub(super) struct Chunk {
    range: Range<u64>,
    /// About how much larger its pages are once they are decompressed.
    growth: f64,
    window_start: u64,
    window: Bytes,
    /// The most that it has needed.
    memory: usize,
}

impl Chunk {
    pub(super) fn new(range: Range<u64>, plain_bytes: u64) -> Self {
        Self {
            growth: plain_bytes as f64 / (range.end - range.start).max(1) as f64,
            window_start: range.start,
            window: Bytes::new(),
            memory: 0,
            range,
        }
    }
}

impl Chunks {
    /// Reads the start of every chunk at once.
    pub(super) fn open(handle: &Handle, mut chunks: Vec<Chunk>, reader: &Reader) -> Result<Self> {
        let largest = handle.file.remote_entry();
        let largest = largest.map_or(LOCAL_WINDOW_BYTES, |_| REMOTE_WINDOW_BYTES);
        let share = reader.memory_per_thread() / 8 / chunks.len().max(1);
        let window_bytes = share.clamp(MIN_WINDOW_BYTES, largest) as u64;
        let start = |it: &Chunk| it.range.start..it.range.end.min(it.range.start + window_bytes);
        let starts: Vec<_> = chunks.iter().map(start).collect();
        let bytes = starts.iter().map(|it| (it.end - it.start) as usize).sum();
        let reservation = reader.limits.budget.reserve("Parquet's pages", bytes)?;
        for (chunk, window) in chunks.iter_mut().zip(handle.read_ranges(&starts)?) {
            chunk.window = window;
        }
        Ok(Self(Arc::new(Mutex::new(State {
            handle: handle.clone(),
            chunks,
            window_bytes,
            reservation,
            failure: None,
        }))))
    }

    pub(super) fn take_failure(&self) -> Option<Error> {
        self.0.lock().failure.take()
    }

    /// At least `len` bytes.
    fn bytes_from(&self, start: u64, len: usize) -> io::Result<Bytes> {
        let state = &mut *self.0.lock();
        let bytes = state.bytes_from(start, len);
        let bytes = bytes.map_err(|error| state.failure.insert(error).clone())?;
        bytes.ok_or(io::Error::other("a page is outside its column"))
    }
}

impl State {
    fn bytes_from(&mut self, start: u64, len: usize) -> Result<Option<Bytes>> {
        let end = start.saturating_add(len as u64);
        let holds_it = |it: &&mut Chunk| it.range.start <= start && end <= it.range.end;
        let Some(chunk) = self.chunks.iter_mut().find(holds_it) else {
            return Ok(None);
        };
        let memory = len.saturating_add((len as f64 * chunk.growth) as usize);
        self.reservation.grow(memory.saturating_sub(chunk.memory))?;
        chunk.memory = chunk.memory.max(memory);
        if start < chunk.window_start || end > chunk.window_start + chunk.window.len() as u64 {
            let range = start..end.max(chunk.range.end.min(start + self.window_bytes));
            chunk.window = self.handle.read_ranges(&[range])?.remove(0);
            chunk.window_start = start;
        }
        Ok(Some(
            chunk.window.slice((start - chunk.window_start) as usize..),
        ))
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.lock().handle.file.size().unwrap_or(0)
    }
}

impl ChunkReader for Chunks {
    type T = Cursor;

    fn get_read(&self, offset: u64) -> Result<Cursor, ParquetError> {
        Ok(Cursor {
            chunks: self.clone(),
            offset,
            unread: Bytes::new(),
        })
    }

    fn get_bytes(&self, start: u64, len: usize) -> Result<Bytes, ParquetError> {
        Ok(self.bytes_from(start, len)?.slice(..len))
    }
}

pub(super) struct Cursor {
    chunks: Chunks,
    /// Of what follows `unread`.
    offset: u64,
    unread: Bytes,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            self.unread = self.chunks.bytes_from(self.offset, 1)?;
            self.offset += self.unread.len() as u64;
        }
        (&mut self.unread).reader().read(buffer)
    }
}
