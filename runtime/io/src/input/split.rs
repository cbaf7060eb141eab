//! Divides input into tasks. The division depends on the input and the split size alone.

use std::ops::Range;
use std::sync::Arc;

use mrwasm_model::{MIB, Reservation, Result, Size};

use super::lines::LineReader;
use super::{InputFile, LineFormat, Reading, Records};

/// What opening a file costs, in bytes read. It keeps a task from holding countless tiny files.
const FILE_OVERHEAD: u64 = 4096;
/// A stream's tasks are held in memory, so they stay small whatever the split size.
const MAX_STREAM_SPLIT: usize = 4 * MIB;

/// Enough tasks to keep a large machine busy, but none so small that starting it shows.
pub fn default_split_size(input_bytes: Option<u64>) -> Size {
    let share = input_bytes.map_or(MAX_STREAM_SPLIT, |bytes| (bytes / 64) as usize);
    Size(share.clamp(MIB, 64 * MIB))
}

/// Files that one mapper reads.
#[derive(Clone)]
pub struct Input {
    pub files: Vec<Arc<InputFile>>,
    pub format: Arc<LineFormat>,
}

/// The input of one task. It can be read any number of times.
pub struct Split {
    content: Content,
    /// Where it starts in its first file.
    offset: u64,
    bytes: u64,
}

enum Content {
    Ranges(Vec<(Arc<InputFile>, Range<u64>)>, Arc<LineFormat>),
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
            Content::Ranges(..) => 0,
            Content::Held(_, reservation) => reservation.bytes(),
        }
    }

    /// The file that it starts in, and at which offset.
    pub fn start(&self) -> (&InputFile, u64) {
        match &self.content {
            Content::Ranges(ranges, _) => (&ranges[0].0, self.offset),
            Content::Held(batches, _) => (batches[0].origin.file(), self.offset),
        }
    }

    pub fn read(&self) -> SplitReader<'_> {
        SplitReader {
            content: &self.content,
            next: 0,
            lines: None,
        }
    }
}

pub struct SplitReader<'a> {
    content: &'a Content,
    next: usize,
    lines: Option<LineReader>,
}

impl SplitReader<'_> {
    pub fn next_records(&mut self) -> Result<Option<Records>> {
        loop {
            if let Some(lines) = &mut self.lines
                && let Some(records) = lines.next()?
            {
                return Ok(Some(records));
            }
            self.lines = None;
            self.next += 1;
            match self.content {
                Content::Held(batches, _) => return Ok(batches.get(self.next - 1).cloned()),
                Content::Ranges(ranges, format) => match ranges.get(self.next - 1) {
                    Some((file, range)) => {
                        self.lines = Some(LineReader::open(file, range.clone(), format)?);
                    }
                    None => return Ok(None),
                },
            }
        }
    }
}

/// An input's splits, in order. After an error for want of memory, it can be asked again.
pub struct Splits {
    input: Input,
    split_size: u64,
    next_file: usize,
    large_file: Option<LargeFile>,
}

/// A file that takes tasks of its own.
enum LargeFile {
    Splittable(Arc<InputFile>, Range<u64>),
    /// One that can only be read from the top: one thread at a time reads it, and all map it.
    Sequential(Box<Stream>),
}

impl Splits {
    pub fn new(input: Input, split_size: Size) -> Self {
        Self {
            input,
            split_size: split_size.0.max(1) as u64,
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
            let Some(file) = self.input.files.get(self.next_file) else {
                return Ok(None);
            };
            let format = &self.input.format;
            self.large_file = Some(match file.size() {
                Some(size) if format.can_split(file)? => {
                    LargeFile::Splittable(file.clone(), 0..size)
                }
                // A command may count on a task's being a whole file, as it would be in Hadoop.
                Some(size) if format.reading == Reading::Streaming => {
                    self.next_file += 1;
                    return Ok(Some(self.split_of(vec![(file.clone(), 0..size)])));
                }
                _ => LargeFile::Sequential(Box::new(Stream::open(file, format)?)),
            });
            self.next_file += 1;
        }
    }

    fn next_of_large_file(&mut self) -> Result<Option<Split>> {
        match &mut self.large_file {
            Some(LargeFile::Splittable(file, rest)) if !rest.is_empty() => {
                let range = rest.start..rest.end.min(rest.start + self.split_size);
                if self.input.format.reading == Reading::Streaming {
                    let (file, size) = (file.clone(), rest.end);
                    let has_little_left = size - range.end <= self.split_size / 10;
                    rest.start = if has_little_left { size } else { range.end };
                    let range = range.start..rest.start;
                    return Ok(Some(self.split_as_hadoop(file, range, size)));
                }
                rest.start = range.end;
                let ranges = vec![(file.clone(), range)];
                Ok(Some(self.split_of(ranges)))
            }
            Some(LargeFile::Sequential(stream)) => {
                stream.next_split(MAX_STREAM_SPLIT.min(self.split_size as usize))
            }
            _ => Ok(None),
        }
    }

    fn pack_small_files(&mut self) -> Option<Split> {
        let mut ranges = Vec::new();
        let mut cost = 0;
        while let Some(file) = self.input.files.get(self.next_file)
            && let Some(size) = file.size()
            && cost + size <= self.split_size
            && (ranges.is_empty() || self.input.format.reading != Reading::Streaming)
        {
            if size > 0 {
                ranges.push((file.clone(), 0..size));
                cost += size + FILE_OVERHEAD;
            }
            self.next_file += 1;
        }
        (!ranges.is_empty()).then(|| self.split_of(ranges))
    }

    /// There, a line that starts exactly at the end of a split belongs to it.
    fn split_as_hadoop(&self, file: Arc<InputFile>, range: Range<u64>, size: u64) -> Split {
        let line_starts = range.start + u64::from(range.start > 0)..size.min(range.end + 1);
        Split {
            offset: range.start,
            bytes: range.end - range.start,
            ..self.split_of(vec![(file, line_starts)])
        }
    }

    fn split_of(&self, ranges: Vec<(Arc<InputFile>, Range<u64>)>) -> Split {
        Split {
            offset: ranges[0].1.start,
            bytes: ranges.iter().map(|(_, it)| it.end - it.start).sum(),
            content: Content::Ranges(ranges, self.input.format.clone()),
        }
    }
}

impl Iterator for Splits {
    type Item = Result<Split>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_split().transpose()
    }
}

struct Stream {
    lines: LineReader,
    format: Arc<LineFormat>,
    /// The split being read, kept here so that running out of memory loses none of it.
    batches: Vec<Records>,
    batch_bytes: usize,
    split_start: u64,
}

impl Stream {
    fn open(file: &Arc<InputFile>, format: &Arc<LineFormat>) -> Result<Self> {
        Ok(Self {
            lines: LineReader::open(file, 0..u64::MAX, format)?,
            format: format.clone(),
            batches: Vec::new(),
            batch_bytes: 0,
            split_start: 0,
        })
    }

    fn next_split(&mut self, size: usize) -> Result<Option<Split>> {
        while self.batch_bytes < size
            && let Some(records) = self.lines.next()?
        {
            self.batch_bytes += records.batch.bytes() + size_of::<u32>() * records.batch.rows();
            self.batches.push(records);
        }
        if self.batches.is_empty() {
            return Ok(None);
        }
        let budget = &self.format.budget;
        let reservation = budget.reserve("input from a stream", self.batch_bytes)?;
        self.batch_bytes = 0;
        let start = std::mem::replace(&mut self.split_start, self.lines.offset());
        Ok(Some(Split {
            content: Content::Held(std::mem::take(&mut self.batches), reservation),
            offset: start,
            bytes: self.split_start - start,
        }))
    }
}
