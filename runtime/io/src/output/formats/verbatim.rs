//! Bytes with nothing between them: a guest's own format, or records as they were read.

use mrwasm_model::{
    Batch, Error, Field, InputFormat, ORIGINAL_RECORD, OutputFormat, Result, signature,
};

use super::{Render, write_plain};
use crate::Input;
use crate::columns::without_ending;

#[derive(Default)]
pub(in crate::output) struct Verbatim {
    header: Vec<u8>,
    suffix: &'static str,
}

impl Verbatim {
    pub(in crate::output) fn raw(fields: &[Field]) -> Result<Self> {
        match fields.iter().all(|it| it.kind.is_packed()) {
            true => Ok(Self::default()),
            false => Err(Error::usage(format!(
                "--output-format raw writes only text and bytes, and the job emits {}.",
                signature(fields)
            ))),
        }
    }

    pub(in crate::output) fn has_only_records(fields: &[Field], inputs: &[Input]) -> bool {
        let is_taken = inputs.iter().any(|it| it.reader.wanted.original.is_some());
        is_taken && matches!(fields, [it] if it.name == ORIGINAL_RECORD && it.kind.is_packed())
    }

    /// The records go under the first file's header, so all must have one like it.
    pub(in crate::output) fn of_records(inputs: &[Input], asked: OutputFormat) -> Result<Self> {
        let mut first = None;
        for input in inputs
            .iter()
            .filter(|it| it.reader.wanted.original.is_some())
        {
            for file in &input.files {
                let mut heading = input.reader.heading(file)?;
                match heading.separator {
                    Some(_) if heading.columns.is_empty() => continue,
                    Some(_) => {}
                    None => heading.columns.clear(),
                }
                let form = (heading.format, heading.separator, heading.columns);
                let (first_file, first_form, _) =
                    first.get_or_insert_with(|| (file, form.clone(), heading.preamble));
                if *first_form != form {
                    return Err(Error::usage(format!(
                        "the job writes records as they are, and {} and {} differ in their format \
                         or header. Run it on each apart, or pass --output-format raw.",
                        first_file.path().display(),
                        file.path().display()
                    )));
                }
            }
        }
        let Some((_, (format, ..), header)) = first else {
            return Ok(Self::default());
        };
        Self::under(header, format, asked)
    }

    fn under(mut header: Vec<u8>, format: InputFormat, asked: OutputFormat) -> Result<Self> {
        let suffix = match (format, asked) {
            (InputFormat::Csv, OutputFormat::Text | OutputFormat::Csv) => ".csv",
            (InputFormat::Tsv, OutputFormat::Text) => ".tsv",
            (InputFormat::Jsonl, OutputFormat::Text | OutputFormat::Jsonl) => ".jsonl",
            (_, OutputFormat::Text) => "",
            _ => {
                return Err(Error::usage(format!(
                    "the job writes records as they are, which is {format} and not {asked}. Leave \
                     out --output-format, or have the job emit columns."
                )));
            }
        };
        let line = header
            .strip_prefix("\u{FEFF}".as_bytes())
            .unwrap_or(&header);
        if !line.is_empty() && without_ending(line) == line {
            header.push(b'\n');
        }
        Ok(Self { header, suffix })
    }
}

impl Render for Verbatim {
    fn render(&self, batch: &Batch, output: &mut Vec<u8>) -> Result<()> {
        for row in 0..batch.rows() {
            for column in &batch.columns {
                write_plain(column.get(row), output);
            }
        }
        Ok(())
    }

    fn header(&self) -> Vec<u8> {
        self.header.clone()
    }

    fn suffix(&self) -> &'static str {
        self.suffix
    }
}
