//! Reads part of a file as checked lines, and says where a line is.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use mrwasm_model::{
    Batch, Budget, Cancel, Error, Field, IoContext, Kind, Result, Size, TextSpec, Values,
};

use super::InputFile;
use super::delimiter::Delimiter;
use super::file::FileReader;
use super::framer::{Framer, Frames, FramingError};
use super::text::Start;
use crate::codec;

/// What a mapper wants its lines as.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// Decoded, and checked.
    Text,
    /// As they are in the file.
    Bytes,
    /// As for a command: a byte order mark is heeded, other bytes are not checked, and a task
    /// never has more than one file.
    Streaming,
}

/// How a mapper's files are read.
pub struct LineFormat {
    delimiter: Delimiter,
    pub(super) reading: Reading,
    /// `None` leaves the bytes as they are.
    encoding: Option<&'static Encoding>,
    max_record_size: Size,
    pub(super) budget: Arc<Budget>,
    cancel: Cancel,
}

impl LineFormat {
    pub fn new(
        spec: &TextSpec,
        reading: Reading,
        max_record_size: Size,
        budget: Arc<Budget>,
        cancel: Cancel,
    ) -> Result<Self> {
        let delimiter = match &spec.delimiter {
            None => Delimiter::LineEnding,
            Some(bytes) if bytes.is_empty() => {
                return Err(Error::usage(
                    "--delimiter is empty. Give it at least one character.",
                ));
            }
            Some(bytes) => Delimiter::Bytes(bytes.clone()),
        };
        let encoding = spec.encoding.as_deref().map_or(Ok(UTF_8), encoding_named)?;
        Ok(Self {
            delimiter,
            reading,
            encoding: (reading != Reading::Bytes).then_some(encoding),
            max_record_size,
            budget,
            cancel,
        })
    }

    /// Whether this file can be read from the middle.
    pub(super) fn can_split(&self, file: &Arc<InputFile>) -> Result<bool> {
        if file.compression().is_some() {
            return Ok(false);
        }
        let Some(default) = self.encoding else {
            return Ok(self.delimiter.can_start_anywhere());
        };
        let start = Start::read(&mut file.open(0, &self.cancel)?, default);
        let encoding = start.cannot(|| file.reading())?.encoding;
        Ok(encoding == UTF_8 && self.delimiter.can_start_anywhere())
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::usage(format!(
            "--encoding {label} is not known. Use a WHATWG label such as utf-8, utf-16le, \
             latin1, gbk or shift_jis."
        ))
    })
}

/// A batch of one column, and where it was read.
#[derive(Clone)]
pub struct Records {
    pub batch: Batch,
    pub origin: Origin,
}

impl Records {
    /// Moves all that is large into the batch, as a second column, so that it can be stored.
    pub fn pack(mut self) -> Self {
        let starts = std::mem::take(&mut self.origin.starts).into_iter();
        let starts = Values::Ints(starts.map(i64::from).collect());
        self.batch.columns.push(starts.into());
        self
    }

    pub fn packed_fields() -> [Field; 2] {
        [
            Field::new("line", Kind::Bytes),
            Field::new("start", Kind::Int),
        ]
    }

    /// Undoes [`pack`](Self::pack).
    pub fn unpack(mut self) -> Self {
        if let Some(Values::Ints(starts)) = self.batch.columns.pop().map(|it| it.values) {
            self.origin.starts = starts.into_iter().map(|start| start as u32).collect();
        }
        self
    }
}

#[derive(Clone)]
pub struct Origin {
    file: Arc<InputFile>,
    format: Arc<LineFormat>,
    /// Unknown when reading began in the middle of the file.
    lines_before: Option<u64>,
    offset: u64,
    starts: Vec<u32>,
}

impl Origin {
    pub fn file(&self) -> &InputFile {
        &self.file
    }

    pub fn start(&self) -> (&InputFile, u64) {
        (&self.file, self.offset)
    }

    /// A file's first line is at zero even after a byte order mark, so that jobs can tell a header.
    pub fn offset_of(&self, row: usize) -> u64 {
        match (self.lines_before, row) {
            (Some(0), 0) => 0,
            _ => self.offset + self.starts[row] as u64,
        }
    }

    /// The number of the batch's first line. If it is not known, this reads the file up to there.
    pub fn first_line(&self) -> Result<u64> {
        if let Some(lines_before) = self.lines_before {
            return Ok(lines_before + 1);
        }
        let mut earlier = LineReader::open(&self.file, 0..self.offset, &self.format)?;
        let mut lines_before = 0;
        while let Some(frames) = earlier.next_frames()? {
            lines_before += frames.starts.len() as u64;
            earlier.lines_read = Some(lines_before);
        }
        Ok(lines_before + 1)
    }

    fn place(&self, row: usize) -> Result<String> {
        let line = self.first_line()? + row as u64;
        Ok(format!("{}, line {line}", self.file.path().display()))
    }
}

pub(super) struct LineReader {
    file: Arc<InputFile>,
    handle: FileReader,
    format: Arc<LineFormat>,
    /// What the lines were decoded from, if they are to be checked.
    encoding: Option<&'static Encoding>,
    framer: Framer,
    lines_read: Option<u64>,
}

impl LineReader {
    /// Reads the lines that start within `range`. If it starts at zero and reaches the end of the
    /// file, the file may be compressed, and in any encoding.
    pub(super) fn open(
        file: &Arc<InputFile>,
        range: Range<u64>,
        format: &Arc<LineFormat>,
    ) -> Result<Self> {
        let from_top = range.start == 0;
        let look_behind = format.delimiter.look_behind() as u64;
        let mut wanted = range.start.saturating_sub(look_behind)..range.end;
        let handle = file.open(wanted.start, &format.cancel)?;
        let mut source: Box<dyn Read + Send> = Box::new(handle.clone());
        if let Some(compression) = file.compression() {
            source = codec::decoder(compression, source).cannot(|| file.reading())?;
            wanted = 0..u64::MAX;
        }
        let mut encoding = format.encoding.and(Some(UTF_8));
        if let Some(default) = format.encoding.filter(|_| from_top) {
            let start = Start::read(&mut source, default).cannot(|| file.reading())?;
            encoding = Some(start.encoding);
            wanted = match start.encoding == UTF_8 {
                // The first line belongs to the first split, even one that ends in the mark.
                true => start.bom_len as u64..wanted.end.max(start.bom_len as u64 + 1),
                false => 0..u64::MAX,
            };
            source = start.decode(source);
        }
        encoding.take_if(|it| *it == UTF_8 && format.reading == Reading::Streaming);

        let (delimiter, max_len) = (format.delimiter.clone(), format.max_record_size.0);
        let reservation = format.budget.holder("a long record");
        let mut framer = Framer::new(source, wanted, delimiter, max_len, reservation);
        if !from_top {
            framer.skip_partial_record().cannot(|| file.reading())?;
        }
        Ok(Self {
            file: file.clone(),
            handle,
            format: format.clone(),
            encoding,
            framer,
            lines_read: from_top.then_some(0),
        })
    }

    /// How far into the file, or into its decoded text, the lines so far reach.
    pub(super) fn offset(&self) -> u64 {
        self.framer.offset()
    }

    pub(super) fn next(&mut self) -> Result<Option<Records>> {
        let Some(frames) = self.next_frames()? else {
            self.handle.check_unchanged()?;
            return Ok(None);
        };
        let origin = self.origin(frames.offset, frames.starts);
        if let Some(encoding) = self.encoding
            && let Some(row) = frames.records.first_invalid_utf8()
        {
            self.handle.check_unchanged()?;
            return Err(Error::failed(format!(
                "{} is not valid {}. If the file is text, name its encoding with --encoding, as \
                 in --encoding latin1 or --encoding gbk.",
                origin.place(row)?,
                encoding.name(),
            )));
        }
        if let Some(lines) = &mut self.lines_read {
            *lines += frames.records.len() as u64;
        }
        let batch = frames.records.into();
        Ok(Some(Records { batch, origin }))
    }

    fn next_frames(&mut self) -> Result<Option<Frames>> {
        match self.framer.next() {
            Ok(frames) => Ok(frames),
            Err(FramingError::Io(error)) => Err(error).cannot(|| self.file.reading()),
            Err(FramingError::TooLong) => Err(Error::failed(format!(
                "{} is longer than the limit of {} for a record. Raise --max-record-size or, if \
                 records do not end at line breaks, set --delimiter.",
                self.origin(self.offset(), Vec::new()).place(0)?,
                self.format.max_record_size,
            ))),
        }
    }

    fn origin(&self, offset: u64, starts: Vec<u32>) -> Origin {
        Origin {
            file: self.file.clone(),
            format: self.format.clone(),
            lines_before: self.lines_read,
            offset,
            starts,
        }
    }
}
