//! Reads a Parquet file's row groups, and of those only the columns that are wanted.

mod chunks;
mod footer;
mod partitions;

use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow_array::RecordBatch;
use mrwasm_model::{BATCH_BYTES, Error, Result};
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder};

use super::handle::Handle;
use super::reader::{Form, Source};
use super::{Origin, Records};
use crate::columns::arrow;
use chunks::{Chunk, Chunks};
pub(super) use footer::Footer;
use footer::Layout;

const MAX_BATCH_ROWS: u64 = 4096;

pub(super) struct RowGroupReader {
    pub source: Arc<Source>,
    handle: Handle,
    groups: Range<usize>,
    current: Option<(ParquetRecordBatchReader, Chunks)>,
    /// Rows that are decoded and not yet handed out, the last first.
    decoded: Vec<RecordBatch>,
    rows_before: u64,
}

fn footer_of(source: &Source) -> &Footer {
    match &source.form {
        Form::Parquet(footer) => footer,
        _ => unreachable!("only Parquet has row groups"),
    }
}

fn layout_of(source: &Source) -> &Layout {
    let layout = footer_of(source).layout.as_ref();
    layout.expect("a file with row groups has columns")
}

impl RowGroupReader {
    pub(super) fn new(handle: Handle, source: Arc<Source>, range: Range<u64>) -> Self {
        Self {
            groups: footer_of(&source).groups_in(range),
            source,
            handle,
            current: None,
            decoded: Vec::new(),
            rows_before: 0,
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Records>> {
        let Some(rows) = self.next_small_batch()? else {
            return self.handle.check_unchanged().and(Ok(None));
        };
        let (wanted, layout) = (&self.source.reader.wanted, layout_of(&self.source));
        let (batch, misfits) = guarded(&self.handle, || {
            arrow::to_batch(&layout.partitions.added_to(&rows)?, wanted, &layout.places)
        })?;
        let origin = self.origin();
        self.rows_before += rows.num_rows() as u64;
        Ok(Some(Records {
            batch,
            origin,
            misfits,
        }))
    }

    fn origin(&self) -> Origin {
        let rows = self.rows_before;
        Origin::new(&self.source, Some(rows), rows, Vec::new())
    }

    fn next_small_batch(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            let Some(rows) = self
                .decoded
                .pop()
                .map(Ok)
                .or_else(|| self.decode().transpose())
            else {
                return Ok(None);
            };
            let (rows, limit) = (rows?, self.source.reader.limits.max_record_size);
            let count = rows.num_rows();
            let bytes: usize = rows
                .columns()
                .iter()
                .map(|it| arrow::unpacked_bytes(it))
                .sum();
            if count == 1 && bytes > limit.0 {
                return Err(Error::failed(format!(
                    "{} is longer than the limit of {limit} for a record. Raise --max-record-size.",
                    self.origin().place(0..1)?
                )));
            }
            if count == 1 || bytes <= 2 * BATCH_BYTES {
                return Ok(Some(rows));
            }
            self.decoded.push(rows.slice(count / 2, count - count / 2));
            self.decoded.push(rows.slice(0, count / 2));
        }
    }

    fn decode(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            if let Some((batches, chunks)) = &mut self.current {
                let rows = guarded(&self.handle, || batches.next().transpose());
                if let Some(rows) = rows.map_err(|it| chunks.take_failure().unwrap_or(it))? {
                    return Ok(Some(rows));
                }
                self.current = None;
                self.check_row_count()?;
                self.groups.start += 1;
            }
            if self.groups.is_empty() {
                return Ok(None);
            }
            self.current = Some(self.open_group(self.groups.start)?);
            self.rows_before = footer_of(&self.source).groups[self.groups.start].rows_before;
        }
    }

    /// The library ends a column that runs out early without a word.
    fn check_row_count(&self) -> Result<()> {
        let (metadata, number) = (&layout_of(&self.source).metadata, self.groups.start);
        let read = self.rows_before - footer_of(&self.source).groups[number].rows_before;
        match read as i64 == metadata.metadata().row_group(number).num_rows() {
            true => Ok(()),
            false => Err(damaged(&self.handle, "a row group lacks some of its rows")),
        }
    }

    fn open_group(&self, number: usize) -> Result<(ParquetRecordBatchReader, Chunks)> {
        let (layout, len) = (
            layout_of(&self.source),
            self.source.file.size().unwrap_or(0),
        );
        let group = layout.metadata.metadata().row_group(number);
        let (mut chunks, mut plain_bytes) = (Vec::new(), 0u64);
        for (leaf, column) in group.columns().iter().enumerate() {
            if layout.projection.leaf_included(leaf) {
                let start = column
                    .dictionary_page_offset()
                    .unwrap_or(column.data_page_offset());
                let end = (start as u64).saturating_add(column.compressed_size() as u64);
                if end > len {
                    return Err(damaged(&self.handle, "a column is outside the file"));
                }
                let plain = column.uncompressed_size() as u64;
                plain_bytes = plain_bytes.saturating_add(plain);
                chunks.extend((end > start as u64).then(|| Chunk::new(start as u64..end, plain)));
            }
        }
        let row_bytes = plain_bytes / group.num_rows().max(1) as u64;
        let rows = (BATCH_BYTES as u64 / row_bytes.max(1)).clamp(1, MAX_BATCH_ROWS);

        let chunks = Chunks::open(&self.handle, chunks, &self.source.reader)?;
        let batches = guarded(&self.handle, || {
            ParquetRecordBatchReaderBuilder::new_with_metadata(
                chunks.clone(),
                layout.metadata.clone(),
            )
            .with_projection(layout.projection.clone())
            .with_row_groups(vec![number])
            .with_batch_size(rows as usize)
            .build()
        })?;
        Ok((batches, chunks))
    }
}

/// The library answers some damage with a panic.
fn guarded<T, E: Display>(handle: &Handle, work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result.map_err(|error| damaged(handle, error)),
        Err(_) => Err(damaged(handle, "it cannot be decoded")),
    }
}

fn damaged(handle: &Handle, why: impl Display) -> Error {
    let changed = handle.check_unchanged().err();
    changed.unwrap_or_else(|| {
        Error::failed(format!(
            "cannot {}: it is damaged or cut short, or is not a Parquet file: {why}",
            handle.file.reading()
        ))
    })
}
