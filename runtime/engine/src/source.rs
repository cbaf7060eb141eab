//! What a step maps: records of files, or the rows of an earlier step.

use std::ops::Range;
use std::sync::Arc;

use mrwasm_io::{Input, Misfits, Origin, Records, Split, SplitReader, Splits, default_split_size};
use mrwasm_model::{Batch, Result, Size, Span};
use mrwasm_sandbox::RecordsOrigin;
use mrwasm_shuffle::{Scratch, Table, TableReader, TableWriter};
use mrwasm_streaming::InputPlace;

/// One of a step's inputs, and the index of the mapper that reads it.
#[derive(Clone)]
pub(crate) struct Source {
    pub mapper: usize,
    pub data: SourceData,
}

#[derive(Clone)]
pub(crate) enum SourceData {
    Files(Input),
    Rows(Rows),
}

/// A step's output, kept for later steps.
#[derive(Clone)]
pub(crate) struct Rows {
    /// The name of the step or job that made it.
    pub name: Arc<str>,
    pub table: Arc<Table>,
    /// The files that an earlier job made them from.
    pub upstream: Vec<Input>,
}

/// Joins files that are read alike, so that small ones share tasks even if each was named apart.
pub(crate) fn add(sources: &mut Vec<Source>, new: Source) {
    if let Some(last) = sources.last_mut().filter(|it| it.mapper == new.mapper)
        && let (SourceData::Files(last), SourceData::Files(new)) = (&mut last.data, &new.data)
        && last.reader.spec == new.reader.spec
    {
        last.files.extend_from_slice(&new.files);
    } else {
        sources.push(new);
    }
}

/// The files that they are, or were made from.
pub(crate) fn upstream(sources: &[Source]) -> Vec<Input> {
    let inputs = sources.iter().flat_map(|source| match &source.data {
        SourceData::Files(input) => std::slice::from_ref(input),
        SourceData::Rows(rows) => &rows.upstream,
    });
    let mut distinct = Vec::<Input>::new();
    for input in inputs {
        let is_same = |it: &Input| it.is_same_as(input);
        if !distinct.iter().any(is_same) {
            distinct.push(input.clone());
        }
    }
    distinct
}

/// `None` if there is a stream among them.
pub(crate) fn total_bytes(sources: &[Source]) -> Option<u64> {
    let bytes = |source: &Source| match &source.data {
        SourceData::Files(input) => input.files.iter().map(|file| file.size()).sum(),
        SourceData::Rows(rows) => Some(rows.table.bytes()),
    };
    sources.iter().map(bytes).sum()
}

/// How much of them is read from the cache.
pub(crate) fn cached_bytes(sources: &[Source]) -> u64 {
    let files = sources.iter().flat_map(|source| match &source.data {
        SourceData::Files(input) => &input.files[..],
        SourceData::Rows(_) => &[],
    });
    files
        .filter(|it| it.is_copy())
        .flat_map(|it| it.size())
        .sum()
}

/// One map task's input.
pub(crate) struct MapWork {
    pub mapper: usize,
    /// How many of the next tasks are best run by the same worker.
    pub followers: usize,
    slice: Slice,
}

enum Slice {
    Files(Split),
    /// A piece of a stream that had to leave memory: packed batches, their origins, and its size.
    Shelved(Table, Vec<Origin>, u64),
    Rows(Rows, Range<u64>),
}

/// The sources' tasks, in order.
pub(crate) fn tasks(
    sources: &[Source],
    split_size: Option<Size>,
) -> impl Iterator<Item = Result<MapWork>> + Send {
    let split_size = split_size.unwrap_or_else(|| default_split_size(total_bytes(sources)));
    sources.iter().flat_map(move |source| {
        let slices: Box<dyn Iterator<Item = Result<Slice>> + Send> = match source.data.clone() {
            SourceData::Files(input) => {
                Box::new(Splits::new(input, split_size).map(|split| split.map(Slice::Files)))
            }
            SourceData::Rows(rows) => Box::new(slice_rows(rows, split_size).map(Ok)),
        };
        let mapper = source.mapper;
        slices.map(move |slice| {
            slice.map(|slice| MapWork {
                mapper,
                followers: 0,
                slice,
            })
        })
    })
}

/// Has workers take neighbouring tasks together, so that their rows can share runs and a combiner
/// although their order matters. Fewer go together towards the end, so that all finish at once.
pub(crate) fn in_stretches(
    tasks: impl Iterator<Item = Result<MapWork>>,
    mut bytes_left: u64,
    threads: usize,
) -> impl Iterator<Item = Result<MapWork>> {
    const MAX_FOLLOWERS: u64 = 15;
    tasks.map(move |work| {
        let mut work = work?;
        bytes_left = bytes_left.saturating_sub(work.bytes());
        if work.held_bytes() == 0 {
            let fair_share = bytes_left / (2 * threads as u64);
            work.followers = MAX_FOLLOWERS.min(fair_share / work.bytes().max(1)) as usize;
        }
        Ok(work)
    })
}

/// By row number, so that it makes no difference how the earlier step was divided.
fn slice_rows(rows: Rows, split_size: Size) -> impl Iterator<Item = Slice> {
    let count = rows.table.rows();
    let tasks = rows.table.bytes().div_ceil(split_size.0.max(1) as u64);
    let rows_per_task = count.div_ceil(tasks.max(1)).max(1);
    let starts = (0..count).step_by(rows_per_task as usize);
    starts.map(move |start| Slice::Rows(rows.clone(), start..count.min(start + rows_per_task)))
}

impl MapWork {
    pub(crate) fn bytes(&self) -> u64 {
        match &self.slice {
            Slice::Files(split) => split.bytes(),
            Slice::Shelved(.., bytes) => *bytes,
            Slice::Rows(Rows { table, .. }, rows) => {
                let up_to =
                    |row| (table.bytes() as u128 * row as u128 / table.rows() as u128) as u64;
                up_to(rows.end) - up_to(rows.start)
            }
        }
    }

    /// `None` for the rows of an earlier step.
    pub(crate) fn input_place(&self) -> Option<InputPlace<'_>> {
        let (file, start) = match &self.slice {
            Slice::Files(split) => split.start(),
            Slice::Shelved(_, origins, _) => origins[0].start(),
            Slice::Rows(..) => return None,
        };
        let (file, length) = (file.path(), self.bytes());
        Some(InputPlace {
            file,
            start,
            length,
        })
    }

    /// The memory that is tied up for as long as the task might have to run again.
    pub(crate) fn held_bytes(&self) -> usize {
        match &self.slice {
            Slice::Files(split) => split.held_bytes(),
            Slice::Shelved(..) | Slice::Rows(..) => 0,
        }
    }

    pub(crate) fn move_to_disk(&mut self, scratch: &Arc<Scratch>) -> Result<()> {
        let Slice::Files(split) = &self.slice else {
            return Ok(());
        };
        if split.held_bytes() == 0 {
            return Ok(());
        }
        let (mut table, mut origins) = (TableWriter::new(scratch)?, Vec::new());
        let mut reader = split.read();
        while let Some(Records { batch, origin, .. }) = reader.next_records()?.map(Records::pack) {
            table.write(&batch)?;
            origins.push(origin);
        }
        let table = table.finish(&Records::packed_fields(), 0)?;
        self.slice = Slice::Shelved(table, origins, split.bytes());
        Ok(())
    }

    pub(crate) fn read(&self) -> MapReader<'_> {
        match &self.slice {
            Slice::Files(split) => MapReader::Files(Box::new(split.read())),
            Slice::Shelved(table, origins, _) => {
                MapReader::Shelved(table.read(0..table.rows()), origins.iter())
            }
            Slice::Rows(rows, range) => MapReader::Rows(&rows.name, rows.table.read(range.clone())),
        }
    }
}

pub(crate) enum MapReader<'a> {
    Files(Box<SplitReader<'a>>),
    Shelved(TableReader<'a>, std::slice::Iter<'a, Origin>),
    Rows(&'a Arc<str>, TableReader<'a>),
}

impl MapReader<'_> {
    /// Never an empty one.
    pub(crate) fn next_batch(&mut self) -> Result<Option<(Batch, Place, Misfits)>> {
        loop {
            let records = match self {
                MapReader::Files(split) => split.next_records()?,
                MapReader::Shelved(table, origins) => {
                    let packed = table.next_batch()?.zip(origins.next().cloned());
                    packed.map(|(batch, origin)| Records::unpack(batch, origin))
                }
                MapReader::Rows(name, table) => {
                    let place = Place::Rows(name.clone(), table.position());
                    return Ok(table.next_batch()?.map(|it| (it, place, Misfits::new())));
                }
            };
            match records.map(Records::parse) {
                Some(blank) if blank.batch.rows() == 0 => {}
                it => return Ok(it.map(|it| (it.batch, Place::File(it.origin), it.misfits))),
            }
        }
    }
}

/// Where a batch came from.
pub(crate) enum Place {
    File(Origin),
    /// The name of a step, and the number of its rows before these.
    Rows(Arc<str>, u64),
}

impl Place {
    pub(crate) fn name(&self) -> String {
        match self {
            Place::File(origin) => origin.file().path().display().to_string(),
            Place::Rows(name, _) => name.to_string(),
        }
    }

    /// As in "a.txt, lines 3 to 7". It may take a long read.
    pub(crate) fn describe(&self, rows: Range<usize>) -> Result<String> {
        let (name, before) = match self {
            Place::File(origin) => return origin.place(rows),
            Place::Rows(name, before) => (name, before),
        };
        let (from, to) = (before + rows.start as u64 + 1, before + rows.end as u64);
        Ok(match rows.len() {
            1 => format!("{name}, row {from}"),
            _ => format!("{name}, rows {from} to {to}"),
        })
    }

    /// The text that a row was parsed from.
    pub(crate) fn text_of(&self, row: usize) -> Option<Span<'_>> {
        match self {
            Place::File(origin) => origin.text_of(row),
            Place::Rows(..) => None,
        }
    }

    pub(crate) fn offset_of(&self, row: usize) -> u64 {
        match self {
            Place::File(origin) => origin.offset_of(row),
            Place::Rows(_, before) => before + row as u64,
        }
    }

    pub(crate) fn origin_of(&self, rows: Range<usize>) -> RecordsOrigin {
        RecordsOrigin {
            file: self.name(),
            offsets: rows.map(|row| self.offset_of(row)).collect(),
        }
    }
}
