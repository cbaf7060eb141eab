//! Finds a file's separator and header, beneath whatever a spreadsheet has put above them.

use std::ops::{ControlFlow, Range};

use mrwasm_model::{Error, InputFormat, ReadingSpec, Result};

use super::quotes::Dialect;
use super::row::{Row, RowSplitter};
use crate::columns::cell::Decimal;
use crate::columns::{Wanted, is_namesake, json};
use crate::input::Delimiter;

/// How far down a header is looked for, in rows.
const MAX_ROWS_SEARCHED: usize = 50;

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

/// A row near the top of the file, as one separator would cut it.
#[derive(Clone)]
struct Candidate {
    dialect: Dialect,
    /// With its line ending.
    range: Range<usize>,
    cells: Vec<String>,
}

impl Candidate {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|it| !it.is_empty()).count()
    }

    fn names_found(&self, wanted: &Wanted) -> usize {
        let is_found = |name: &&str| self.cells.iter().any(|it| is_namesake(it, name));
        wanted.names().filter(is_found).count()
    }
}

impl Header {
    /// `text` is the start of the file.
    pub(crate) fn find(
        text: &[u8],
        more_follows: bool,
        format: InputFormat,
        spec: &ReadingSpec,
        wanted: &Wanted,
    ) -> Result<Self> {
        let (declared, start) = declared_separator(text);
        let dialects = dialects(declared, format, spec, wanted)?;
        let rows = |limit| {
            let rows_of = |&it| first_rows(text, start, more_follows, it, limit);
            dialects.iter().map(rows_of).collect::<Vec<_>>()
        };
        let firsts: Vec<_> = rows(1).into_iter().flatten().collect();
        let chosen = match firsts[..] {
            [] if more_follows => return Err(no_row_in(text)),
            [] => return Ok(Self::of_empty_file(text, dialects[0])),
            _ if spec.no_header || wanted.named.is_empty() => unambiguous(firsts)?,
            _ => match best_for(wanted, firsts).filter(|it| is_surely_header(it, wanted)) {
                Some(first) => first,
                None => best_for(wanted, rows(MAX_ROWS_SEARCHED).concat()).expect("there is a row"),
            },
        };
        Self::new(text, chosen, spec, wanted)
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

    fn of_empty_file(text: &[u8], dialect: Dialect) -> Self {
        Self {
            dialect,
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
                "If the first row is a title, remove it. A cell with the separator in it needs \
                 quotes."
            }
            false => "Every row needs one for each column.",
        };
        Err(format!(
            "the row has {len} cells, and the file's header has {named}. {advice}"
        ))
    }
}

/// Excel's `sep=;`. Also returns the length of that line.
fn declared_separator(text: &[u8]) -> (Option<u8>, usize) {
    let is_ending = |byte: &u8| matches!(byte, b'\r' | b'\n');
    let len = text.iter().position(is_ending).unwrap_or(text.len());
    let endings = text[len..].iter().take_while(|it| is_ending(it)).count();
    let line = &text[..len];
    match line.strip_prefix(b"\"").unwrap_or(line) {
        [
            b's' | b'S',
            b'e' | b'E',
            b'p' | b'P',
            b'=',
            separator,
            padding @ ..,
        ] if padding.iter().all(|it| it == separator || *it == b'"') => {
            (Some(*separator), len + endings)
        }
        _ => (None, 0),
    }
}

/// The earlier of two wins where the header cannot tell them apart.
fn dialects(
    declared: Option<u8>,
    format: InputFormat,
    spec: &ReadingSpec,
    wanted: &Wanted,
) -> Result<Vec<Dialect>> {
    let is_guess = spec.no_header || wanted.named.is_empty();
    let is_usable = |byte: &u8| byte.is_ascii() && !b"\"\r\n".contains(byte);
    let separators: &[u8] = match (spec.delimiter.as_deref(), declared.filter(is_usable)) {
        (Some(chosen @ [only]), _) if is_usable(only) => chosen,
        (Some(_), _) => {
            return Err(Error::usage(
                "for CSV and TSV, --delimiter is what separates cells: one ASCII character, and \
                 not a quote or a line break.",
            ));
        }
        (None, Some(declared)) => &[declared],
        (None, None) if format == InputFormat::Tsv && is_guess => b"\t",
        (None, None) if format == InputFormat::Tsv => b"\t,;|",
        (None, None) if spec.decimal_comma => b";\t|,",
        (None, None) => b",;\t|",
    };
    let dialect = |&separator| Dialect {
        separator,
        has_quotes: !spec.no_quotes,
        is_spaced: false,
    };
    Ok(separators.iter().map(dialect).collect())
}

/// Up to `limit` that are not blank. One whose quotes make no sense is taken as a single cell.
fn first_rows(
    text: &[u8],
    mut start: usize,
    more_follows: bool,
    dialect: Dialect,
    limit: usize,
) -> Vec<Candidate> {
    let (mut rows, from) = (Vec::new(), start);
    let mut add = |ending: Range<usize>| {
        let (record, range) = (&text[start..from + ending.start], start..from + ending.end);
        start = range.end;
        if !record
            .iter()
            .all(|it| b",;| \t".contains(it) || *it == dialect.separator)
        {
            let is_spaced = is_spaced(record, dialect);
            let dialect = Dialect {
                is_spaced,
                ..dialect
            };
            let cells = cells_of(record, dialect);
            rows.push(Candidate {
                dialect,
                range,
                cells,
            });
        }
        match rows.len() < limit {
            true => ControlFlow::Continue(()),
            false => ControlFlow::Break(()),
        }
    };
    Delimiter::RowEnding(dialect).find_each(&text[from..], more_follows, &mut add);
    if !more_follows {
        let _ = add(text.len() - from..text.len() - from);
    }
    rows.truncate(limit);
    rows
}

fn is_spaced(record: &[u8], mut dialect: Dialect) -> bool {
    dialect.is_spaced = dialect.separator != b' ';
    let mut splitter = RowSplitter::new(record, dialect);
    let row = splitter
        .split(0..record.len(), 1)
        .ok()
        .filter(|it| dialect.is_spaced && it.len() > 1);
    row.is_some_and(|row| (1..row.len()).all(|it| row.is_spaced_at(it)))
}

fn cells_of(record: &[u8], dialect: Dialect) -> Vec<String> {
    let name = |cell: &[u8]| String::from_utf8_lossy(cell).into_owned();
    match RowSplitter::new(record, dialect).split(0..record.len(), 1) {
        Ok(row) => (0..row.len())
            .map(|it| name(&row.value(it, &mut Vec::new()).unwrap_or_default()))
            .collect(),
        Err(_) => vec![name(record)],
    }
}

/// A row of one cell could be a title that happens to be the column's name.
fn is_surely_header(row: &Candidate, wanted: &Wanted) -> bool {
    row.names_found(wanted) == wanted.named.len() && row.filled() > 1
}

/// The row with most of the wanted names; of those, the first that has several cells.
fn best_for(wanted: &Wanted, rows: Vec<Candidate>) -> Option<Candidate> {
    rows.into_iter().min_by_key(|row| {
        let missing = wanted.named.len() - row.names_found(wanted);
        let is_alone = row.filled() < 2;
        (
            missing,
            is_alone,
            row.range.start,
            usize::MAX - row.filled(),
        )
    })
}

/// With no names to go by, the separator must be the only one in the first row.
fn unambiguous(mut firsts: Vec<Candidate>) -> Result<Candidate> {
    firsts.sort_by_key(|it| it.cells.len() < 2);
    match &firsts[..] {
        [one, other, ..] if other.cells.len() > 1 => Err(Error::failed(format!(
            "its first row has both {:?} and {:?}. Say which separates cells with --delimiter.",
            char::from(one.dialect.separator),
            char::from(other.dialect.separator),
        ))),
        _ => Ok(firsts.swap_remove(0)),
    }
}

fn advise(error: Error, row: &Candidate, spec: &ReadingSpec, wanted: &Wanted) -> Error {
    let advice = match row.names_found(wanted) {
        _ if spec.no_header => " With --no-header, a row needs a cell for each of the mapper's.",
        0 if matches!(&wanted.fields[..], [only] if only.kind.is_packed()) => {
            " To give the mapper whole lines, pass --input-format lines."
        }
        0 => {
            " If the file has no header, pass --no-header; if its cells are separated by something \
             else, pass --delimiter."
        }
        _ => "",
    };
    Error::failed(format!("{error}{advice}"))
}

fn no_row_in(text: &[u8]) -> Error {
    Error::failed(format!(
        "there is no whole row in its first {}, so it has no header. A quote may be left open.",
        mrwasm_model::Size(text.len())
    ))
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
