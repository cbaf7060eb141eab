//! Cuts a stream of bytes into records.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};

use mrwasm_model::{BATCH_BYTES, KIB, Packed, Reservation, Span};

use super::delimiter::Delimiter;

/// A record is in memory about this many times on its way to a guest and back.
const COPIES_OF_A_RECORD: usize = 3;

pub(super) struct Framer {
    source: Box<dyn Read + Send>,
    pub delimiter: Delimiter,
    /// Whether a record has its delimiter, so that a batch is a piece of the stream as it is.
    pub keeps_delimiters: bool,
    max_record_len: usize,
    buffer: Vec<u8>,
    /// Covers the buffer once a long record has made it larger than a batch.
    reservation: Reservation,
    unread: Range<usize>,
    source_ended: bool,
    /// The stream offset of `unread`, up to the offset that no wanted record starts at or after.
    wanted: Range<u64>,
}

#[derive(Default)]
pub(super) struct Frames {
    pub records: Packed,
    pub offset: u64,
    /// Where each record starts, after `offset`.
    pub starts: Vec<u32>,
}

impl Frames {
    /// One record, with nothing in it.
    pub(super) fn of_empty_file() -> Self {
        Self {
            records: Packed::from_iter([""]),
            offset: 0,
            starts: vec![0],
        }
    }
}

pub(super) enum FramingError {
    Io(io::Error),
    /// The next record is too long.
    TooLong,
}

impl From<io::Error> for FramingError {
    fn from(error: io::Error) -> Self {
        FramingError::Io(error)
    }
}

impl Framer {
    /// Frames the records that start within `wanted`. `source` is at `wanted.start`.
    pub(super) fn new(
        source: Box<dyn Read + Send>,
        wanted: Range<u64>,
        max_record_len: usize,
        reservation: Reservation,
    ) -> Self {
        Self {
            source,
            delimiter: Delimiter::LineEnding,
            keeps_delimiters: false,
            max_record_len,
            buffer: Vec::new(),
            reservation,
            unread: 0..0,
            source_ended: false,
            wanted,
        }
    }

    pub(super) fn offset(&self) -> u64 {
        self.wanted.start
    }

    /// What comes next, whether or not it is wanted, and whether there is more after that.
    pub(super) fn peek(&mut self, len: usize) -> io::Result<(&[u8], bool)> {
        let (window, more_follows) = self.fill(len)?;
        Ok((&self.buffer[window], more_follows))
    }

    /// Moves past the first delimiter.
    pub(super) fn skip_partial_record(&mut self) -> io::Result<()> {
        while !self.wanted.is_empty() {
            let (window, more_follows) = self.fill(self.first_window_len())?;
            let mut end = None;
            let text = &self.buffer[window.clone()];
            self.delimiter.find_each(text, more_follows, |found| {
                end = Some(found.end);
                ControlFlow::Break(())
            });
            if end.is_some() || !more_follows {
                self.consume(end.unwrap_or(window.len()));
                break;
            }
            self.consume(window.len() - (self.delimiter.longest() - 1));
        }
        Ok(())
    }

    /// Moves past most of the wanted records, if the delimiter has a quick way to.
    pub(super) fn skip_most(&mut self) -> io::Result<()> {
        loop {
            let wanted = self.wanted.end.saturating_sub(self.wanted.start);
            let (window, _) = self.fill(wanted.min(BATCH_BYTES as u64) as usize)?;
            match self.delimiter.whole_rows_in(&self.buffer[window]) {
                0 => return Ok(()),
                len => self.consume(len),
            }
        }
    }

    /// The next batch of records. After an error for want of memory, it can be called again.
    pub(super) fn next(&mut self) -> Result<Option<Frames>, FramingError> {
        let longest_window = self.max_record_len + self.delimiter.longest();
        let mut window_len = self.first_window_len();
        while !self.wanted.is_empty() {
            let (window, more_follows) = self.fill(window_len)?;
            let (frames, len) = self.cut(window.clone(), more_follows);
            if !frames.starts.is_empty() {
                self.consume(len);
                return Ok(Some(frames));
            }
            if window.is_empty() {
                break;
            }
            if !more_follows || window_len >= longest_window {
                return Err(FramingError::TooLong);
            }
            window_len = longest_window.min(2 * window_len);
        }
        Ok(None)
    }

    /// A batch's worth, or for a small split a little more than all of it.
    fn first_window_len(&self) -> usize {
        let wanted = self.wanted.end.saturating_sub(self.wanted.start);
        let wanted = wanted.saturating_add(KIB as u64).min(BATCH_BYTES as u64);
        (wanted as usize).max(2 * self.delimiter.longest())
    }

    /// The whole records in `window`, up to any that is too long, and the bytes that they take.
    fn cut(&self, window: Range<usize>, more_follows: bool) -> (Frames, usize) {
        let text = &self.buffer[window];
        let starts_before = (self.wanted.end - self.wanted.start).min(text.len() as u64) as usize;
        let mut frames = Frames {
            offset: self.wanted.start,
            ..Frames::default()
        };
        frames.records.data.reserve(text.len() + 64);
        let mut start = 0;
        let mut add = |delimiter: Range<usize>| {
            if start >= starts_before || delimiter.start - start > self.max_record_len {
                return ControlFlow::Break(());
            }
            match self.keeps_delimiters {
                true => frames.records.ends.push(delimiter.end as u32),
                false => frames.records.push(Span::new(text, start..delimiter.start)),
            }
            frames.starts.push(start as u32);
            start = delimiter.end;
            ControlFlow::Continue(())
        };
        self.delimiter.find_each(text, more_follows, &mut add);
        if !more_follows {
            let _ = add(text.len()..text.len());
        }
        if self.keeps_delimiters {
            frames.records.data.extend_from_slice(&text[..start]);
        }
        (frames, start)
    }

    /// Returns the place of the next `len` bytes, or of all that are left, and whether there may
    /// be more after them.
    fn fill(&mut self, len: usize) -> io::Result<(Range<usize>, bool)> {
        if self.unread.len() < len && !self.source_ended {
            if len > BATCH_BYTES {
                self.reservation.grow_to(COPIES_OF_A_RECORD * len)?;
            }
            self.buffer.copy_within(self.unread.clone(), 0);
            self.unread = 0..self.unread.len();
            self.buffer.resize(len.max(self.buffer.len()), 0);
            while self.unread.end < len && !self.source_ended {
                match self.source.read(&mut self.buffer[self.unread.end..len]) {
                    Ok(0) => self.source_ended = true,
                    Ok(read) => self.unread.end += read,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
        }
        let window = self.unread.start..self.unread.end.min(self.unread.start + len);
        let more_follows = window.end < self.unread.end || !self.source_ended;
        Ok((window, more_follows))
    }

    pub(super) fn consume(&mut self, len: usize) {
        self.unread.start += len;
        self.wanted.start += len as u64;
    }
}
