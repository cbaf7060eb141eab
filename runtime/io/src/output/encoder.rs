//! One output's format and compression, and the two things that it makes: segments and framings.

use std::io;
use std::sync::Arc;

use mrwasm_model::{
    BATCH_BYTES, Batch, Budget, Compression, ErrorKind, Field, IoContext, MIB, OutputFormat,
    OutputSpec, Result,
};

use super::formats::{Csv, JsonLines, Parquet, Render, RowGroup, Text, Verbatim};
use super::layout::{Layout, packed_column};
use crate::{Input, codec};

/// Each member starts with an empty dictionary, which costs little at this size.
const MEMBER_BYTES: usize = 4 * MIB;
const MIN_ROW_GROUP_BYTES: usize = MIB;
const MAX_ROW_GROUP_BYTES: usize = 64 * MIB;

pub struct Encoder {
    layout: Layout,
    format: Format,
    budget: Arc<Budget>,
}

enum Format {
    Rows(Box<dyn Render>, Option<Compression>),
    Parquet(Box<Parquet>),
}

/// Some of a file's rows, on their way to being bytes.
#[derive(Default)]
pub struct Segment {
    /// What is ready to be written. Its owner takes it away as it likes.
    pub bytes: Vec<u8>,
    uncompressed: Vec<u8>,
    /// What is to be a row group, and its size.
    rows: (Vec<Batch>, usize),
    row_groups: Vec<RowGroup>,
}

/// What a file's end must say about the segments that were written to it.
#[derive(Default)]
pub struct Framing {
    row_groups: Vec<RowGroup>,
}

impl Segment {
    /// For one that is sealed, and whose bytes have been taken.
    pub fn free_buffers(&mut self) {
        (self.bytes, self.uncompressed) = Default::default();
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + self.uncompressed.len() + self.rows.1
    }

    /// Takes the rows that [`Encoder::finish`] left in a later segment.
    pub fn take_rows(&mut self, later: &mut Segment) {
        let (batches, _) = std::mem::take(&mut later.rows);
        batches.into_iter().for_each(|it| self.add_rows(it));
    }

    fn add_rows(&mut self, batch: Batch) {
        self.rows.1 += batch.bytes();
        match self
            .rows
            .0
            .last_mut()
            .filter(|it| it.bytes() + batch.bytes() < BATCH_BYTES)
        {
            Some(last) => {
                for (column, more) in last.columns.iter_mut().zip(&batch.columns) {
                    column.extend_from(more, 0..more.len());
                }
            }
            None => self.rows.0.push(batch),
        }
    }
}

impl Framing {
    /// For a segment whose bytes are the next in the file. Returns the memory that this adds.
    pub fn add(&mut self, segment: &mut Segment) -> usize {
        let memory = segment.row_groups.iter().map(RowGroup::memory).sum();
        self.row_groups.append(&mut segment.row_groups);
        memory
    }
}

impl Encoder {
    /// `inputs` are those that the rows were made from.
    pub fn new(
        spec: &OutputSpec,
        fields: &[Field],
        inputs: &[Input],
        budget: Arc<Budget>,
    ) -> Result<Self> {
        let is_verbatim = Verbatim::has_only_records(fields, inputs);
        let layout = match spec.format {
            OutputFormat::Jsonl | OutputFormat::Raw => Layout::plain(fields),
            _ => Layout::new(fields, inputs)?,
        };
        let rows = |render| Format::Rows(render, spec.compression);
        let format = match spec.format {
            OutputFormat::Raw => rows(Box::new(Verbatim::raw(fields)?)),
            asked if is_verbatim => rows(Box::new(Verbatim::of_records(inputs, asked)?)),
            OutputFormat::Text => rows(Box::new(Text::new(&layout.fields, inputs))),
            OutputFormat::Csv => rows(Box::new(Csv::new(&layout.fields, false))),
            OutputFormat::ExcelCsv => rows(Box::new(Csv::new(&layout.fields, true))),
            OutputFormat::Jsonl => {
                let respelt = Layout::new(fields, inputs)?.respelt(fields);
                rows(Box::new(JsonLines::new(
                    &respelt,
                    packed_column(fields, inputs),
                )))
            }
            OutputFormat::Parquet => {
                Format::Parquet(Parquet::new(&layout.fields, spec.compression)?.into())
            }
        };
        Ok(Self {
            layout,
            format,
            budget,
        })
    }

    /// Of its files' names, with the dots.
    pub fn suffix(&self) -> String {
        match &self.format {
            Format::Rows(render, None) => render.suffix().to_string(),
            Format::Rows(render, Some(it)) => format!("{}.{}", render.suffix(), codec::suffix(*it)),
            Format::Parquet(_) => ".parquet".to_string(),
        }
    }

    /// The most that [`encode`](Self::encode) can add for this batch.
    pub fn bytes_at_most(&self, batch: &Batch) -> usize {
        const LONGEST_NUMBER: usize = 24;
        let fields = &self.layout.fields;
        let separators = (LONGEST_NUMBER + 6) * fields.len() * batch.rows();
        let names: usize = fields.iter().map(|field| field.name.len()).sum();
        separators
            + match &self.format {
                Format::Rows(render, _) => render.growth() * (batch.bytes() + names * batch.rows()),
                Format::Parquet(_) => 3 * batch.bytes(),
            }
    }

    pub fn encode(&self, batch: &Batch, segment: &mut Segment) -> Result<()> {
        let batch = self.layout.apply(batch)?;
        match &self.format {
            Format::Rows(render, None) => render.render(&batch, &mut segment.bytes),
            Format::Rows(render, Some(_)) => {
                render.render(&batch, &mut segment.uncompressed)?;
                match segment.uncompressed.len() >= MEMBER_BYTES {
                    true => self.seal(segment),
                    false => Ok(()),
                }
            }
            Format::Parquet(_) => {
                segment.add_rows(batch.into_owned());
                match segment.rows.1 >= MAX_ROW_GROUP_BYTES {
                    true => self.seal(segment),
                    false => Ok(()),
                }
            }
        }
    }

    /// Like [`seal`](Self::seal), but leaves rows that are too few for a row group of their own.
    pub fn finish(&self, segment: &mut Segment) -> Result<()> {
        match (1..MIN_ROW_GROUP_BYTES).contains(&segment.rows.1) {
            true => Ok(()),
            false => self.seal(segment),
        }
    }

    /// Makes bytes of all the rows so far.
    pub fn seal(&self, segment: &mut Segment) -> Result<()> {
        if let (Format::Parquet(parquet), (batches, 1..)) =
            (&self.format, std::mem::take(&mut segment.rows))
        {
            let groups = encoding(parquet.write(batches, &mut segment.bytes))?;
            segment.row_groups.extend(groups);
        }
        if !segment.uncompressed.is_empty() {
            self.compress(&segment.uncompressed, &mut segment.bytes)?;
            segment.uncompressed.clear();
        }
        Ok(())
    }

    /// What every file starts with. Compressed, even nothing is some bytes, so that tools accept
    /// a file with no rows.
    pub fn header(&self) -> Result<Vec<u8>> {
        match &self.format {
            Format::Rows(render, _) => {
                let mut header = Vec::new();
                self.compress(&render.header(), &mut header).and(Ok(header))
            }
            Format::Parquet(parquet) => Ok(parquet.header()),
        }
    }

    /// Whether a file with rows can do without its [`header`](Self::header).
    pub fn is_header_optional(&self) -> bool {
        matches!(&self.format, Format::Rows(render, _) if render.header().is_empty())
    }

    pub fn footer(&self, framing: Framing) -> Result<Vec<u8>> {
        match &self.format {
            Format::Rows(..) => Ok(Vec::new()),
            Format::Parquet(parquet) => encoding(parquet.footer(framing.row_groups)),
        }
    }

    fn compress(&self, plain: &[u8], output: &mut Vec<u8>) -> Result<()> {
        let Format::Rows(_, Some(compression)) = self.format else {
            output.extend_from_slice(plain);
            return Ok(());
        };
        let needed = codec::compressor_bytes(compression);
        let _reservation = self.budget.reserve("the output's compressor", needed)?;
        encoding(codec::compress(compression, plain, output))
    }
}

fn encoding<T>(result: io::Result<T>) -> Result<T> {
    let result = result.cannot(|| "encode the output".to_string());
    result.map_err(|it| it.with_kind(ErrorKind::Failed))
}
