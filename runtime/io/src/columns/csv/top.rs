//! Finds a file's separator and its first row, beneath whatever a spreadsheet has put above it.

use std::ops::{ControlFlow, Range};

use mrwasm_model::{Error, InputFormat, ReadingSpec, Result};

use super::quotes::Dialect;
use super::row::RowSplitter;
use crate::columns::{Wanted, is_namesake};
use crate::input::Delimiter;

/// How far down a header is looked for, in rows.
const MAX_ROWS_SEARCHED: usize = 50;

/// A row near the top of the file, as one separator would cut it.
#[derive(Clone)]
pub(super) struct Candidate {
    pub dialect: Dialect,
    /// With its line ending.
    pub range: Range<usize>,
    pub cells: Vec<String>,
}

impl Candidate {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|it| !it.is_empty()).count()
    }

    pub(super) fn names_found(&self, wanted: &Wanted) -> usize {
        let is_found = |name: &&str| self.cells.iter().any(|it| is_namesake(it, name));
        wanted.names().filter(is_found).count()
    }
}

/// The header or, if there is none, the first record. `None` if `text` has no whole row.
pub(super) fn first_row(
    text: &[u8],
    more_follows: bool,
    format: InputFormat,
    spec: &ReadingSpec,
    wanted: &Wanted,
) -> Result<Option<Candidate>> {
    let (declared, start) = declared_separator(text);
    let dialects = dialects(declared, format, spec, wanted)?;
    let by_dialect = |limit| -> Vec<_> {
        let rows_of = |&it| first_rows(text, start, more_follows, it, limit);
        dialects
            .iter()
            .map(rows_of)
            .filter(|it| !it.is_empty())
            .collect()
    };
    if spec.no_header || wanted.named.is_empty() {
        return unambiguous(by_dialect(2));
    }
    let is_sure = |it: &Candidate| it.names_found(wanted) == wanted.named.len() && it.filled() > 1;
    let first = best_for(wanted, by_dialect(1).concat()).filter(is_sure);
    Ok(first.or_else(|| {
        let rows = by_dialect(MAX_ROWS_SEARCHED);
        best_for(
            wanted,
            rows.iter()
                .flat_map(|it| possible_headers(it, wanted))
                .collect(),
        )
    }))
}

/// A single name could be any row's value, so then the rows above must look like titles.
fn possible_headers(rows: &[Candidate], wanted: &Wanted) -> Vec<Candidate> {
    let is_possible = |&index: &usize| {
        let (row, above) = (&rows[index], &rows[..index]);
        let heads_a_table = rows
            .get(index + 1)
            .is_some_and(|it| it.cells.len() == row.cells.len());
        let is_title = |it: &Candidate| {
            it.filled() < row.filled() && (heads_a_table || it.names_found(wanted) == 0)
        };
        wanted.named.len() > 1 || above.iter().all(is_title)
    };
    (0..rows.len())
        .filter(is_possible)
        .map(|it| rows[it].clone())
        .collect()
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

/// With no names to go by, the first rows must have no more than one separator.
fn unambiguous(mut by_dialect: Vec<Vec<Candidate>>) -> Result<Option<Candidate>> {
    let is_split = |rows: &[Candidate]| rows[0].cells.len() > 1;
    let separator = |rows: &[Candidate]| char::from(rows[0].dialect.separator);
    by_dialect.sort_by_key(|it| !is_split(it));
    let why = match &by_dialect[..] {
        [one, other, ..] if is_split(other) => {
            format!(
                "its first row has both {:?} and {:?}.",
                separator(one),
                separator(other)
            )
        }
        [one, others @ ..]
            if !is_split(one)
                && let Some(other) =
                    others.iter().find(|it| it.len() > 1 && is_split(&it[1..])) =>
        {
            let separator = separator(other);
            format!("only its second row has {separator:?}. If the first is a title, remove it.")
        }
        _ => return Ok(by_dialect.first().map(|rows| rows[0].clone())),
    };
    Err(Error::failed(format!(
        "{why} Say what separates cells with --delimiter."
    )))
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
            .all(|it| it.is_ascii_whitespace() || *it == dialect.separator)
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
