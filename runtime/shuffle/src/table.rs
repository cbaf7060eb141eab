//! Typed rows kept between steps: a batch to a block, compressed and checked as spills are.
//!
//! A block is, for each column, its null flags and then its values (for text, ends and then data),
//! each as a `u32` length and that many bytes.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, cast_slice, pod_collect_to_vec};
use mrwasm_model::{Batch, Column, Field, Kind, Packed, Result, Values};

use crate::Scratch;
use crate::run::{BlockWriter, Blocks};

/// Writes one task's rows.
pub struct TableWriter {
    blocks: BlockWriter,
    block: Vec<u8>,
    index: Vec<BlockPlace>,
    rows: u64,
    bytes: u64,
}

struct BlockPlace {
    offset: u64,
    /// The number of rows in the table up to the block's end.
    end_row: u64,
    piece: u32,
}

impl TableWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Result<Self> {
        Ok(Self {
            blocks: BlockWriter::on_disk(scratch)?,
            block: Vec::new(),
            index: Vec::new(),
            rows: 0,
            bytes: 0,
        })
    }

    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        self.block.clear();
        for column in &batch.columns {
            write_column(column, &mut self.block);
        }
        self.rows += batch.rows() as u64;
        self.bytes += batch.value_bytes() as u64;
        self.index.push(BlockPlace {
            offset: self.blocks.len(),
            end_row: self.rows,
            piece: 0,
        });
        self.blocks.write(&self.block)
    }

    /// `part` is the part file that the rows would be in.
    pub fn finish(self, fields: &[Field], part: u16) -> Result<Table> {
        Ok(Table {
            fields: fields.to_vec(),
            pieces: vec![(self.blocks.finish()?, part)],
            index: self.index,
            bytes: self.bytes,
        })
    }
}

/// Rows in order, on disk. Their space is freed when it is dropped.
pub struct Table {
    fields: Vec<Field>,
    pieces: Vec<(Blocks, u16)>,
    index: Vec<BlockPlace>,
    bytes: u64,
}

impl Table {
    pub fn empty(fields: &[Field]) -> Self {
        Self {
            fields: fields.to_vec(),
            pieces: Vec::new(),
            index: Vec::new(),
            bytes: 0,
        }
    }

    pub fn append(&mut self, mut later: Table) {
        let (rows, pieces) = (self.rows(), self.pieces.len() as u32);
        self.index
            .extend(later.index.iter().map(|place| BlockPlace {
                offset: place.offset,
                end_row: rows + place.end_row,
                piece: pieces + place.piece,
            }));
        self.pieces.append(&mut later.pieces);
        self.bytes += later.bytes;
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn rows(&self) -> u64 {
        self.index.last().map_or(0, |place| place.end_row)
    }

    /// The size of the values, uncompressed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The rows as they were written, a task at a time, each with its part.
    pub fn pieces(&self) -> impl Iterator<Item = (Range<u64>, u16)> + Send + '_ {
        let mut start = 0;
        self.index
            .chunk_by(|a, b| a.piece == b.piece)
            .map(move |blocks| {
                let last = &blocks[blocks.len() - 1];
                let rows = std::mem::replace(&mut start, last.end_row)..last.end_row;
                (rows, self.pieces[last.piece as usize].1)
            })
    }

    pub fn read(&self, rows: Range<u64>) -> TableReader<'_> {
        TableReader {
            table: self,
            rows,
            block: Cow::default(),
        }
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        self.pieces.iter().for_each(|(blocks, _)| blocks.discard());
    }
}

pub struct TableReader<'a> {
    table: &'a Table,
    rows: Range<u64>,
    block: Cow<'a, [u8]>,
}

impl TableReader<'_> {
    /// The number of the row that the next batch starts with.
    pub fn position(&self) -> u64 {
        self.rows.start
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        if self.rows.is_empty() {
            return Ok(None);
        }
        let index = &self.table.index;
        let place = &index[index.partition_point(|place| place.end_row <= self.rows.start)];
        let (blocks, _) = &self.table.pieces[place.piece as usize];
        blocks.read(place.offset, &mut self.block)?;

        let mut block = &*self.block;
        let columns = self
            .table
            .fields
            .iter()
            .map(|field| read_column(field.kind, &mut block));
        let batch = Batch {
            columns: columns.collect(),
        };
        let first_row = place.end_row - batch.rows() as u64;
        let end = self.rows.end.min(place.end_row);
        let wanted = (self.rows.start - first_row) as usize..(end - first_row) as usize;
        self.rows.start = end;
        Ok(Some(match wanted.len() == batch.rows() {
            true => batch,
            false => batch.select(wanted),
        }))
    }
}

fn write_column(column: &Column, block: &mut Vec<u8>) {
    let mut write = |bytes: &[u8]| {
        block.extend_from_slice(&(bytes.len() as u32).to_ne_bytes());
        block.extend_from_slice(bytes);
    };
    write(cast_slice(&column.nulls));
    match &column.values {
        Values::Packed(packed) => {
            write(cast_slice(&packed.ends));
            write(&packed.data);
        }
        Values::Ints(ints) => write(cast_slice(ints)),
        Values::Floats(floats) => write(cast_slice(floats)),
        Values::Bools(bools) => write(cast_slice(bools)),
    }
}

fn read_column(kind: Kind, block: &mut &[u8]) -> Column {
    fn read<T: Pod>(block: &mut &[u8]) -> Vec<T> {
        let (len, rest) = block.split_first_chunk().expect("the block was checked");
        let (bytes, rest) = rest.split_at(u32::from_ne_bytes(*len) as usize);
        *block = rest;
        pod_collect_to_vec(bytes)
    }
    let read_flags = |block: &mut &[u8]| read::<u8>(block).iter().map(|&it| it != 0).collect();
    let nulls = read_flags(block);
    let values = match kind {
        Kind::Text | Kind::Bytes => Values::Packed(Packed {
            ends: read(block),
            data: read(block),
        }),
        Kind::Int => Values::Ints(read(block)),
        Kind::Float => Values::Floats(read(block)),
        Kind::Bool => Values::Bools(read_flags(block)),
    };
    Column { values, nulls }
}
