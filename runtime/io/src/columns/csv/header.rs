//! What a file's header says about its rows.

use mrwasm_model::{Error, InputFormat, ReadingSpec, Result};

use super::quotes::Dialect;
use super::row::Row;
use super::top::{Candidate, first_row};
use crate::columns::cell::Decimal;
use crate::columns::{Wanted, json};

pub(crate) struct Header {
    pub dialect: Dialect,
    pub(super) decimal: Decimal,
    /// All that comes before the first record.
    pub preamble: Vec<u8>,
    /// All different, and none empty.
    names: Vec<String>,
    pub(super) width: usize,
    /// The cells past this have no names, and would be lost, so they must be empty.
    pub(super) named_width: usize,
    /// The cell of each named column.
    pub(super) places: Vec<usize>,
    /// The other cells, each with its key in JSON.
    pub(super) others: Vec<(usize, Vec<u8>)>,
}

impl Header {
    /// `text` is the start of the file. `None` if more of it is needed.
    pub(crate) fn find(
        text: &[u8],
        more_follows: bool,
        format: InputFormat,
        spec: &ReadingSpec,
        wanted: &Wanted,
    ) -> Result<Option<Self>> {
        match first_row(text, more_follows, format, spec, wanted)? {
            Some(row) => Self::new(text, row, spec, wanted).map(Some),
            None => Ok((!more_follows).then(|| Self::of_empty_file(text))),
        }
    }

    fn new(text: &[u8], row: Candidate, spec: &ReadingSpec, wanted: &Wanted) -> Result<Self> {
        let (mut cells, width) = (row.cells.clone(), row.cells.len());
        let preamble = match spec.no_header {
            true => &text[..row.range.start],
            false => &text[..row.range.end],
        };
        if spec.no_header {
            let given = wanted.names().map(String::from);
            cells = given
                .chain(std::iter::repeat(String::new()))
                .take(width)
                .collect();
        } else if str::from_utf8(&text[row.range.clone()]).is_err() {
            return Err(Error::failed(
                "its header is not valid text. Name the file's encoding with --encoding, as in \
                 --encoding latin1 or --encoding gbk.",
            ));
        }
        let places = wanted
            .locate(&cells)
            .map_err(|it| advise(it, &row, spec, wanted))?;

        let last_named = cells.iter().rposition(|it| !it.is_empty());
        let keeps_all = wanted.others.is_some() || wanted.named.is_empty();
        let named_width = match last_named {
            Some(last) if keeps_all && !spec.no_header => last + 1,
            _ => width,
        };
        let names = made_distinct(&cells[..named_width]);
        let others = (0..named_width).filter(|it| wanted.others.is_some() && !places.contains(it));
        Ok(Self {
            dialect: row.dialect,
            decimal: match spec.decimal_comma {
                true => Decimal::Comma,
                false => Decimal::Point,
            },
            preamble: preamble.to_vec(),
            others: others.map(|it| (it, json::key(&names[it]))).collect(),
            names,
            width,
            named_width,
            places,
        })
    }

    fn of_empty_file(text: &[u8]) -> Self {
        Self {
            dialect: Dialect::USUAL,
            decimal: Decimal::Point,
            preamble: text.to_vec(),
            names: Vec::new(),
            width: 0,
            named_width: 0,
            places: Vec::new(),
            others: Vec::new(),
        }
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    /// A row may have empty cells to spare, and may lack those that the header only pads with.
    #[inline(never)]
    pub(super) fn check_width(&self, row: &Row<'_>) -> Result<(), String> {
        let (len, named) = (row.len(), self.named_width);
        if len >= named && (named..len).all(|it| row.is_empty_at(it)) {
            return Ok(());
        }
        let advice = match len > named {
            true => {
                " If the first row is a title, remove it. Every column needs a name, and a cell \
                 with the separator in it needs quotes."
            }
            false => "",
        };
        let cells = if len == 1 { "cell" } else { "cells" };
        Err(format!(
            "the row has {len} {cells}, and the file's header names {named}.{advice}"
        ))
    }
}

fn advise(error: Error, row: &Candidate, spec: &ReadingSpec, wanted: &Wanted) -> Error {
    let advice = match row.names_found(wanted) {
        _ if spec.no_header => " With --no-header, a row needs a cell for each of the mapper's.",
        0 if matches!(&wanted.fields[..], [only] if only.kind.is_packed()) => {
            " If that row is a title, remove it. To give the mapper whole lines, pass --input-format lines."
        }
        0 => {
            " If that row is a title, remove it; if there is no header, pass --no-header; if cells are \
             separated by something else, pass --delimiter."
        }
        _ => "",
    };
    Error::failed(format!("{error}{advice}"))
}

/// An empty name becomes `column_3`, and a second `name` becomes `name_3`, by their places.
fn made_distinct(cells: &[String]) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let distinct = |(cell, number): (&String, usize)| {
        let mut name = match cell.is_empty() {
            true => format!("column_{number}"),
            false => cell.clone(),
        };
        while !taken.insert(name.clone()) {
            name = format!("{name}_{number}");
        }
        name
    };
    cells.iter().zip(1..).map(distinct).collect()
}
