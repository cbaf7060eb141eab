//! The flags that say what `run` reads, and how.

use clap::{Args, ValueEnum};
use mrwasm_model::{Error, InputFormat, InputSpec, ReadingSpec, Result, Size};

use crate::parse;

#[derive(Args)]
pub(super) struct Input {
    /// Files, folders, pipes, quoted globs, s3:// or hdfs:// URLs, or - for stdin. NAME chooses the
    /// mapper, and lets the flags below apply to this input alone
    #[arg(
        short, long = "input", value_name = "PATH[#NAME]", required = true, num_args = 1..,
        value_parser = parse::input()
    )]
    inputs: Vec<InputSpec>,
    /// lines, csv, tsv, jsonl, parquet or whole [default: lines; for a mapper of columns, by suffix]
    #[arg(long, value_name = "[NAME=]FORMAT")]
    input_format: Vec<String>,
    /// The encoding of text without a byte order mark [default: utf-8]
    #[arg(long, value_name = "[NAME=]LABEL")]
    encoding: Vec<String>,
    /// What ends a line, or separates the cells of CSV; with \n, \r, \t, \0, \\ and \xHH
    /// [default: LF, CRLF or CR; in CSV, what the header has]
    #[arg(long, value_name = "[NAME=]TEXT", allow_hyphen_values = true)]
    delimiter: Vec<String>,
    /// CSV has numbers such as 1,5
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    decimal_comma: Vec<String>,
    /// CSV has no header, and starts with the mapper's columns
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    no_header: Vec<String>,
    /// In CSV, a quote is a character like any other
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    no_quotes: Vec<String>,
    /// Input for each map task [default: 1/64 of the input, from 1M to 64M]
    #[arg(long, value_name = "SIZE", value_parser = parse::positive_size)]
    pub split_size: Option<Size>,
    /// Set aside up to N records or keys that the job fails on, and go on
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub skip_bad_records: u64,
}

impl Input {
    /// The inputs, each with what was said of it alone, and what was said of them all.
    pub(super) fn to_specs(&self) -> Result<(Vec<InputSpec>, ReadingSpec)> {
        let switches = [&self.decimal_comma, &self.no_header, &self.no_quotes];
        let named = self.input_format.iter().chain(&self.encoding);
        let named = named.flat_map(|it| it.split_once('=')).map(|it| it.0);
        let has_names = self.inputs.iter().any(|it| it.name.is_some());
        let is_word = |it: &&str| has_names && it.chars().all(char::is_alphanumeric);
        let before_delimiters = self.delimiter.iter().flat_map(|it| it.split_once('='));
        let named = named.chain(before_delimiters.map(|it| it.0).filter(is_word));
        let mut names = named.chain(switches.into_iter().flatten().map(String::as_str));
        if let Some(name) = names.find(|it| !it.is_empty() && !self.is_name(it)) {
            return Err(Error::usage(format!(
                "no input is named {name}. Name one as --input PATH#{name}."
            )));
        }
        let mut inputs = self.inputs.clone();
        for input in &mut inputs {
            if let Some(name) = &input.name {
                input.reading = self.reading_of(name)?;
            }
        }
        Ok((inputs, self.reading_of("")?))
    }

    fn is_name(&self, text: &str) -> bool {
        self.inputs
            .iter()
            .any(|it| it.name.as_deref() == Some(text))
    }

    /// The empty name stands for all.
    fn reading_of(&self, name: &str) -> Result<ReadingSpec> {
        let is_on = |names: &[String]| names.iter().any(|it| it == name);
        let format = self.value_for(name, "--input-format", &self.input_format)?;
        let delimiter = self.value_for(name, "--delimiter", &self.delimiter)?;
        Ok(ReadingSpec {
            format: format.map(format_named).transpose()?,
            encoding: self
                .value_for(name, "--encoding", &self.encoding)?
                .map(String::from),
            delimiter: delimiter.map(parse::escaped),
            decimal_comma: is_on(&self.decimal_comma),
            no_header: is_on(&self.no_header),
            no_quotes: is_on(&self.no_quotes),
        })
    }

    fn value_for<'a>(
        &self,
        name: &str,
        flag: &str,
        given: &'a [String],
    ) -> Result<Option<&'a str>> {
        let split = |text: &'a String| {
            let named = text.split_once('=').filter(|it| self.is_name(it.0));
            named.unwrap_or(("", text))
        };
        let mut values = given.iter().map(split).filter(|it| it.0 == name);
        match (values.next(), values.next()) {
            (only, None) => Ok(only.map(|it| it.1)),
            _ => Err(Error::usage(format!(
                "{flag} is given twice. For one input alone, write {flag} NAME=VALUE."
            ))),
        }
    }
}

fn format_named(name: &str) -> Result<InputFormat> {
    InputFormat::from_str(name, true).map_err(|_| {
        let known: Vec<_> = InputFormat::value_variants()
            .iter()
            .map(|it| it.to_string())
            .collect();
        Error::usage(format!(
            "--input-format {name} is not one of {}.",
            known.join(", ")
        ))
    })
}
