//! A batch of records, and where each of them is in its file.

use std::ops::Range;
use std::sync::Arc;

use mrwasm_model::{Batch, Field, Kind, Packed, Result, Span, Values};

use super::InputFile;
use super::delimiter::count_line_endings;
use super::reader::{FileReader, Form, Source};
use crate::columns::{self, Misfits, without_ending};

#[derive(Clone)]
pub struct Records {
    /// For CSV and JSON, one column of text until it is [parsed](Self::parse).
    pub batch: Batch,
    pub origin: Origin,
    /// The rows that do not fit the mapper's columns, and why. They hold nothing of use.
    pub misfits: Misfits,
}

impl Records {
    pub(super) fn new(batch: Batch, origin: Origin) -> Self {
        Self {
            batch,
            origin,
            misfits: Misfits::new(),
        }
    }

    pub(super) fn into_text(mut self) -> Option<Packed> {
        take_text(&mut self.batch)
    }

    /// Gives the records the mapper's columns. Blank ones are left out, which may be all.
    pub fn parse(mut self) -> Self {
        let source = self.origin.source.clone();
        let reader = &source.reader;
        let is_text = matches!(source.form, Form::Csv(_) | Form::Json);
        let Some(text) = is_text.then(|| take_text(&mut self.batch)).flatten() else {
            return self;
        };
        let parsed = match &source.form {
            Form::Csv(header) => columns::csv::parse(&text, header, &reader.wanted),
            _ => columns::json::parse(&text, &reader.wanted),
        };
        for &blank in &parsed.blanks {
            self.origin.starts[blank] = u32::MAX;
        }
        self.origin.starts.retain(|&it| it != u32::MAX);
        Self {
            batch: parsed.batch,
            origin: self.origin.with_text(text),
            misfits: parsed.misfits,
        }
    }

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
    pub fn unpack(mut batch: Batch, mut origin: Origin) -> Self {
        if let Some(Values::Ints(starts)) = batch.columns.pop().map(|it| it.values) {
            origin.starts = starts.into_iter().map(|start| start as u32).collect();
        }
        Self::new(batch, origin)
    }
}

fn take_text(batch: &mut Batch) -> Option<Packed> {
    match batch.columns.pop()?.values {
        Values::Packed(text) => Some(text),
        _ => None,
    }
}

#[derive(Clone)]
pub struct Origin {
    source: Arc<Source>,
    /// In Parquet, rows. Unknown when reading began in the middle of the file.
    lines_before: Option<u64>,
    offset: u64,
    /// Where each record starts, after `offset`. Empty for Parquet.
    starts: Vec<u32>,
    /// For CSV and JSON: the file's text from `offset`, by record.
    text: Option<Packed>,
}

impl Origin {
    pub(super) fn new(
        source: &Arc<Source>,
        lines_before: Option<u64>,
        offset: u64,
        starts: Vec<u32>,
    ) -> Self {
        Self {
            source: source.clone(),
            lines_before,
            offset,
            starts,
            text: None,
        }
    }

    pub(super) fn with_text(mut self, text: Packed) -> Self {
        self.text = matches!(self.source.form, Form::Csv(_) | Form::Json).then_some(text);
        self
    }

    pub fn file(&self) -> &InputFile {
        &self.source.file
    }

    pub fn start(&self) -> (&InputFile, u64) {
        (self.file(), self.offset)
    }

    /// A file's first line is at zero even after a byte order mark, so that jobs can tell a header.
    /// In Parquet it is the number of rows before.
    pub fn offset_of(&self, row: usize) -> u64 {
        match (self.lines_before, self.starts.get(row)) {
            (_, None) => self.offset + row as u64,
            (Some(0), Some(0)) => 0,
            (_, Some(&start)) => self.offset + u64::from(start),
        }
    }

    /// The text that a row was parsed from.
    pub fn text_of(&self, row: usize) -> Option<Span<'_>> {
        let text = self.text.as_ref()?;
        let record = text.get(text.row_at(self.starts[row] as usize));
        let start = self.starts[row] as usize;
        Some(Span::new(
            &text.data,
            start..start + without_ending(&record).len(),
        ))
    }

    /// As in "a.csv, line 3". If the line's number is not known, this reads the file up to there.
    pub fn place(&self, rows: Range<usize>) -> Result<String> {
        let path = self.file().path().display();
        let unit = match self.source.form {
            Form::Whole => return Ok(path.to_string()),
            Form::Parquet(_) => "row",
            Form::Lines | Form::Csv(_) | Form::Json => "line",
        };
        let first = self.lines_before()? + 1;
        let [from, to] = [rows.start, rows.end - 1].map(|row| match &self.text {
            Some(text) => first + count_line_endings(&text.data[..self.starts[row] as usize]),
            None => first + row as u64,
        });
        Ok(match rows.len() {
            1 => format!("{path}, {unit} {from}"),
            _ => format!("{path}, {unit}s {from} to {to}"),
        })
    }

    fn lines_before(&self) -> Result<u64> {
        if let Some(known) = self.lines_before {
            return Ok(known);
        }
        match self.source.open(0..self.offset)? {
            FileReader::Text(earlier) => earlier.count_lines(),
            FileReader::Parquet(_) => unreachable!("its footer numbers its rows"),
        }
    }
}
