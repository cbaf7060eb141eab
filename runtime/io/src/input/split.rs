//! Divides input into tasks. The division depends on the input and the split size alone.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use mrwasm_model::{InputFormat, MIB, Reservation, Result, Size};

use super::reader::{Begun, FileReader, Source};
use super::text::TextReader;
use super::{InputFile, Reader, Records};

/// What opening a file costs, in bytes read. It keeps a task from holding countless tiny files.
const FILE_OVERHEAD: u64 = 4096;
/// A stream's tasks are held in memory, so they stay small whatever the split size.
const MAX_STREAM_SPLIT: usize = 4 * MIB;
/// Where there are this many like it, a compressed file is decoded by its own task, beside others.
const ENOUGH_FILES: u64 = 32;
const DOWNLOADS_AHEAD: usize = 16;

/// Enough tasks to keep a large machine busy, but none so small that starting it shows.
pub fn default_split_size(input_bytes: Option<u64>) -> Size {
    let share = input_bytes.map_or(MAX_STREAM_SPLIT, |bytes| (bytes / 64) as usize);
    Size(share.clamp(MIB, 64 * MIB))
}

/// Files that one mapper reads in one way.
#[derive(Clone)]
pub struct Input {
    pub files: Vec<Arc<InputFile>>,
    pub reader: Arc<Reader>,
}

impl Input {
    pub fn is_same_as(&self, other: &Self) -> bool {
        let mut pairs = self.files.iter().zip(&other.files);
        self.reader.spec == other.reader.spec
            && self.reader.wanted.fields == other.reader.wanted.fields
            && self.files.len() == other.files.len()
            && pairs.all(|(one, other)| Arc::ptr_eq(one, other))
    }

    pub(crate) fn has_columns(&self) -> bool {
        let mut formats = self.files.iter().map(|it| self.reader.format_of(it));
        formats.any(|it| !matches!(it, InputFormat::Lines | InputFormat::Whole))
    }

    /// Whether its lines can have carriage returns inside them.
    pub(crate) fn keeps_returns(&self) -> bool {
        let has_own_endings = self.reader.spec.delimiter.is_some() || self.reader.is_for_command;
        has_own_endings && !self.has_columns()
    }
}

/// The input of one task. It can be read any number of times.
pub struct Split {
    content: Content,
    /// Where it starts in its first file.
    offset: u64,
    bytes: u64,
}

enum Content {
    Files(Input),
    Range(Arc<Source>, Range<u64>),
    /// A piece of a stream, already read.
    Held(Vec<Records>, Reservation),
}

impl Split {
    /// How much of the input this is.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The memory that the split keeps for as long as it exists.
    pub fn held_bytes(&self) -> usize {
        match &self.content {
            Content::Files(_) | Content::Range(..) => 0,
            Content::Held(_, reservation) => reservation.bytes(),
        }
    }

    /// The file that it starts in, and at which offset.
    pub fn start(&self) -> (&InputFile, u64) {
        match &self.content {
            Content::Files(input) => (&input.files[0], self.offset),
            Content::Range(source, _) => (&source.file, self.offset),
            Content::Held(batches, _) => (batches[0].origin.file(), self.offset),
        }
    }

    pub fn read(&self) -> SplitReader<'_> {
        SplitReader {
            content: &self.content,
            taken: 0,
            begun: VecDeque::new(),
            file: None,
        }
    }
}

pub struct SplitReader<'a> {
    content: &'a Content,
    /// Of the content's files or batches.
    taken: usize,
    begun: VecDeque<Begun>,
    file: Option<FileReader>,
}

impl SplitReader<'_> {
    pub fn next_records(&mut self) -> Result<Option<Records>> {
        loop {
            if let Some(file) = &mut self.file
                && let Some(records) = file.next()?
            {
                return Ok(Some(records));
            }
            self.file = None;
            self.file = match self.content {
                Content::Files(input) => self.next_file(input)?,
                Content::Range(source, range) => match std::mem::replace(&mut self.taken, 1) {
                    0 => Some(source.open(range.clone())?),
                    _ => None,
                },
                Content::Held(batches, _) => {
                    self.taken += 1;
                    return Ok(batches.get(self.taken - 1).cloned());
                }
            };
            if self.file.is_none() {
                return Ok(None);
            }
        }
    }

    fn next_file(&mut self, input: &Input) -> Result<Option<FileReader>> {
        let small = (input.reader.download_bytes() / DOWNLOADS_AHEAD) as u64;
        while let Some(file) = input.files.get(self.taken)
            && let is_early = file.remote_entry().is_some_and(|it| it.len <= small)
            && self.begun.len() < if is_early { DOWNLOADS_AHEAD } else { 1 }
        {
            let size = file.size().unwrap_or(u64::MAX);
            self.begun.push_back(input.reader.begin(file, size)?);
            self.taken += 1;
        }
        self.begun.pop_front().map(|it| it.open(1)).transpose()
    }
}

/// An input's splits, in order. After an error for want of memory, it can be asked again.
pub struct Splits {
    input: Input,
    split_size: u64,
    /// A compressed file up to this size is one task.
    small_beside_the_rest: u64,
    next_file: usize,
    large_file: Option<LargeFile>,
}

/// A file that takes tasks of its own.
enum LargeFile {
    Splittable(Arc<Source>, Range<u64>),
    /// One that can only be read from the top: one thread at a time reads it, and all map it.
    Sequential(Box<Stream>),
}

impl Splits {
    pub fn new(input: Input, split_size: Size) -> Self {
        let total: u64 = input.files.iter().flat_map(|it| it.size()).sum();
        Self {
            input,
            split_size: split_size.0.max(1) as u64,
            small_beside_the_rest: total / ENOUGH_FILES,
            next_file: 0,
            large_file: None,
        }
    }

    fn next_split(&mut self) -> Result<Option<Split>> {
        loop {
            if let Some(split) = self.next_of_large_file()? {
                return Ok(Some(split));
            }
            self.large_file = None;
            if let Some(split) = self.pack_small_files() {
                return Ok(Some(split));
            }
            let Some(file) = self.input.files.get(self.next_file).cloned() else {
                return Ok(None);
            };
            self.large_file = self.divide(&file)?;
            self.next_file += 1;
            if self.large_file.is_none() {
                return Ok(Some(self.split_of(vec![file])));
            }
        }
    }

    /// `None` if it is best left to one task.
    fn divide(&self, file: &Arc<InputFile>) -> Result<Option<LargeFile>> {
        let reader = &self.input.reader;
        if let Some(size) = file.size() {
            if reader.format_of(file) == InputFormat::Whole {
                return Ok(None);
            }
            let opened = file.codec().is_none().then(|| reader.peek(file));
            if let Some(opened) = opened.transpose()?.filter(FileReader::can_split) {
                return Ok(Some(LargeFile::Splittable(
                    opened.source().clone(),
                    0..size,
                )));
            }
            // A command may count on a task's being a whole file, as it would be in Hadoop.
            if reader.is_for_command || size <= self.small_beside_the_rest {
                return Ok(None);
            }
        }
        match reader.begin(file, u64::MAX)?.open(reader.limits.threads)? {
            FileReader::Text(text) => Ok(Some(LargeFile::Sequential(Stream::new(*text).into()))),
            FileReader::Parquet(_) => Ok(None),
        }
    }

    fn next_of_large_file(&mut self) -> Result<Option<Split>> {
        match &mut self.large_file {
            Some(LargeFile::Splittable(source, rest)) if !rest.is_empty() => {
                let split = match self.input.reader.is_for_command {
                    true => split_as_hadoop(source, rest.clone(), self.split_size),
                    false => first_split(source, rest.clone(), self.split_size)?,
                };
                rest.start += split.bytes;
                Ok(Some(split))
            }
            Some(LargeFile::Sequential(stream)) => {
                stream.next_split(MAX_STREAM_SPLIT.min(self.split_size as usize))
            }
            _ => Ok(None),
        }
    }

    fn pack_small_files(&mut self) -> Option<Split> {
        let reader = &self.input.reader;
        let (mut files, mut cost) = (Vec::new(), 0);
        while let Some(file) = self.input.files.get(self.next_file)
            && let Some(size) = file.size()
            && cost + size <= self.split_size
            && (files.is_empty() || !reader.is_for_command)
        {
            if size > 0 || reader.format_of(file) == InputFormat::Whole {
                files.push(file.clone());
                cost += size + FILE_OVERHEAD;
            }
            self.next_file += 1;
        }
        (!files.is_empty()).then(|| self.split_of(files))
    }

    fn split_of(&self, files: Vec<Arc<InputFile>>) -> Split {
        let reader = self.input.reader.clone();
        Split {
            offset: 0,
            bytes: files.iter().flat_map(|it| it.size()).sum(),
            content: Content::Files(Input { files, reader }),
        }
    }
}

fn first_split(source: &Arc<Source>, rest: Range<u64>, size: u64) -> Result<Split> {
    let end = match rest.start + size < rest.end {
        true => source.end_of_split(rest.start..rest.start + size)?,
        false => rest.end,
    };
    let range = rest.start..end.min(rest.end);
    Ok(Split {
        offset: range.start,
        bytes: range.end - range.start,
        content: Content::Range(source.clone(), range),
    })
}

/// There, the last split may be a tenth larger, and a line that starts exactly at the end of a
/// split belongs to it.
fn split_as_hadoop(source: &Arc<Source>, rest: Range<u64>, size: u64) -> Split {
    let end = match rest.end - rest.start <= size + size / 10 {
        true => rest.end,
        false => rest.start + size,
    };
    let line_starts = rest.start + u64::from(rest.start > 0)..rest.end.min(end + 1);
    Split {
        offset: rest.start,
        bytes: end - rest.start,
        content: Content::Range(source.clone(), line_starts),
    }
}

impl Iterator for Splits {
    type Item = Result<Split>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_split().transpose()
    }
}

struct Stream {
    text: TextReader,
    /// The split being read, kept here so that running out of memory loses none of it.
    batches: Vec<Records>,
    batch_bytes: usize,
    split_start: u64,
}

impl Stream {
    fn new(text: TextReader) -> Self {
        Self {
            text,
            batches: Vec::new(),
            batch_bytes: 0,
            split_start: 0,
        }
    }

    fn next_split(&mut self, size: usize) -> Result<Option<Split>> {
        while self.batch_bytes < size
            && let Some(records) = self.text.next()?
        {
            self.batch_bytes += records.batch.bytes() + size_of::<u32>() * records.batch.rows();
            self.batches.push(records);
        }
        if self.batches.is_empty() {
            return Ok(None);
        }
        let budget = &self.text.source.reader.limits.budget;
        let reservation = budget.reserve("input from a stream", self.batch_bytes)?;
        self.batch_bytes = 0;
        let start = std::mem::replace(&mut self.split_start, self.text.offset());
        Ok(Some(Split {
            content: Content::Held(std::mem::take(&mut self.batches), reservation),
            offset: start,
            bytes: self.split_start - start,
        }))
    }
}
