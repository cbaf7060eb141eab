//! What a step maps: lines of files, or the rows of an earlier step.

use std::ops::Range;
use std::sync::Arc;

use mrwasm_io::{Input, Origin, Records, Split, SplitReader, Splits, default_split_size};
use mrwasm_model::{Batch, Result, Size};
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
    Lines(Split),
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
                Box::new(Splits::new(input, split_size).map(|split| split.map(Slice::Lines)))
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
            Slice::Lines(split) => split.bytes(),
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
            Slice::Lines(split) => split.start(),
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
            Slice::Lines(split) => split.held_bytes(),
            Slice::Shelved(..) | Slice::Rows(..) => 0,
        }
    }

    pub(crate) fn move_to_disk(&mut self, scratch: &Arc<Scratch>) -> Result<()> {
        let Slice::Lines(split) = &self.slice else {
            return Ok(());
        };
        if split.held_bytes() == 0 {
            return Ok(());
        }
        let (mut table, mut origins) = (TableWriter::new(scratch)?, Vec::new());
        let mut reader = split.read();
        while let Some(Records { batch, origin }) = reader.next_records()?.map(Records::pack) {
            table.write(&batch)?;
            origins.push(origin);
        }
        let table = table.finish(&Records::packed_fields(), 0)?;
        self.slice = Slice::Shelved(table, origins, split.bytes());
        Ok(())
    }

    pub(crate) fn read(&self) -> MapReader<'_> {
        match &self.slice {
            Slice::Lines(split) => MapReader::Lines(Box::new(split.read())),
            Slice::Shelved(table, origins, _) => {
                MapReader::Shelved(table.read(0..table.rows()), origins.iter())
            }
            Slice::Rows(rows, range) => MapReader::Rows(&rows.name, rows.table.read(range.clone())),
        }
    }
}

pub(crate) enum MapReader<'a> {
    Lines(Box<SplitReader<'a>>),
    Shelved(TableReader<'a>, std::slice::Iter<'a, Origin>),
    Rows(&'a Arc<str>, TableReader<'a>),
}

impl MapReader<'_> {
    pub(crate) fn next_batch(&mut self) -> Result<Option<(Batch, Place)>> {
        let placed = |records: Records| (records.batch, Place::Lines(records.origin));
        Ok(match self {
            MapReader::Lines(split) => split.next_records()?.map(placed),
            MapReader::Shelved(table, origins) => {
                let packed = table.next_batch()?.zip(origins.next().cloned());
                packed.map(|(batch, origin)| placed(Records { batch, origin }.unpack()))
            }
            MapReader::Rows(name, table) => {
                let place = Place::Rows(name.clone(), table.position());
                table.next_batch()?.map(|batch| (batch, place))
            }
        })
    }
}

/// Where a batch came from.
pub(crate) enum Place {
    Lines(Origin),
    /// The name of a step, and the number of its rows before these.
    Rows(Arc<str>, u64),
}

impl Place {
    pub(crate) fn name(&self) -> String {
        match self {
            Place::Lines(origin) => origin.file().path().display().to_string(),
            Place::Rows(name, _) => name.to_string(),
        }
    }

    /// What records are counted in here, and the number of the first. It may take a long read.
    pub(crate) fn first_number(&self) -> Result<(&'static str, u64)> {
        match self {
            Place::Lines(origin) => Ok(("line", origin.first_line()?)),
            Place::Rows(_, before) => Ok(("row", before + 1)),
        }
    }

    pub(crate) fn offset_of(&self, row: usize) -> u64 {
        match self {
            Place::Lines(origin) => origin.offset_of(row),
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
