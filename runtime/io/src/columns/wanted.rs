//! The columns that a mapper takes, and how they are found among a file's.

use std::collections::HashMap;

use mrwasm_model::{
    Batch, Error, Field, InputFormat, Kind, ORIGINAL_RECORD, OTHER_COLUMNS, Result, Values,
};

const MAX_NAMES_SHOWN: usize = 30;

pub(crate) struct Wanted {
    pub fields: Vec<Field>,
    /// The indexes of those that are looked for in a file.
    pub named: Vec<usize>,
    by_name: HashMap<String, usize>,
    pub others: Option<usize>,
    pub original: Option<usize>,
    /// Whether a key of JSON can be a column's under another spelling.
    pub takes_namesakes: bool,
}

/// `Unit Price`, `unitPrice` and `unit_price` are namesakes. A job cannot spell most headers.
pub(crate) fn is_namesake(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        let letters = name.chars().filter(|it| it.is_alphanumeric());
        letters.flat_map(char::to_lowercase)
    }
    one == other || letters(one).next().is_some() && letters(one).eq(letters(other))
}

impl Wanted {
    pub(crate) fn new(fields: &[Field]) -> Self {
        let find = |name| fields.iter().position(|it| it.name == name);
        let (others, original) = (find(OTHER_COLUMNS), find(ORIGINAL_RECORD));
        Self::with(fields, others, original)
    }

    fn with(fields: &[Field], others: Option<usize>, original: Option<usize>) -> Self {
        let is_named = |&index: &usize| ![others, original].contains(&Some(index));
        let named: Vec<_> = (0..fields.len()).filter(is_named).collect();
        Self {
            by_name: named
                .iter()
                .map(|&it| (fields[it].name.clone(), it))
                .collect(),
            fields: fields.to_vec(),
            named,
            others,
            original,
            takes_namesakes: true,
        }
    }

    /// Just these names, whatever they are, and then the others.
    pub(crate) fn exactly(fields: &[Field]) -> Self {
        Self {
            takes_namesakes: false,
            ..Self::with(fields, Some(fields.len() - 1), None)
        }
    }

    pub(super) fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// Whether it is a mapper of lines rather than of columns.
    pub(crate) fn is_line(&self) -> bool {
        matches!(&self.fields[..], [only] if only.name == "line" && only.kind.is_packed())
    }

    pub(crate) fn check(&self, format: InputFormat) -> Result<()> {
        let field = |index: Option<usize>| index.map(|it| &self.fields[it]);
        let why = match (field(self.others), field(self.original)) {
            _ if self.fields.is_empty() => "takes no columns",
            (Some(others), _) if others.kind != Kind::Text => "must take other_columns as text",
            (_, Some(original)) if !original.kind.is_packed() => {
                "must take original_record as text or bytes"
            }
            (_, Some(_)) if format == InputFormat::Parquet => {
                "takes original_record, which Parquet does not have. Take other_columns"
            }
            _ => return Ok(()),
        };
        Err(Error::usage(format!("its mapper {why}.")))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.named.iter().map(|&it| self.fields[it].name.as_str())
    }

    /// Where each named column is among a file's.
    pub(crate) fn locate(&self, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        self.names().map(|it| self.locate_one(it, &names)).collect()
    }

    /// Like [`locate`](Self::locate), passing over those that are not there.
    pub(crate) fn find_among(&self, names: &[&str]) -> Vec<usize> {
        self.names()
            .flat_map(|it| self.locate_one(it, names))
            .collect()
    }

    fn locate_one(&self, wanted: &str, names: &[&str]) -> Result<usize> {
        let places = |is_match: fn(&str, &str) -> bool| -> Vec<_> {
            (0..names.len())
                .filter(|&it| is_match(names[it], wanted))
                .collect()
        };
        let exact = Some(places(|name, wanted| name == wanted)).filter(|it| !it.is_empty());
        match exact.unwrap_or_else(|| places(is_namesake))[..] {
            [only] => Ok(only),
            [one, other, ..] => Err(Error::failed(format!(
                "both column {} ({:?}) and column {} ({:?}) could be the mapper's {wanted}. \
                 Rename one.",
                one + 1,
                names[one],
                other + 1,
                names[other],
            ))),
            [] if self.is_line() => Err(Error::failed(format!(
                "the mapper takes lines, and this file has the columns {}. Have the mapper name \
                 those that it needs.",
                show_names(names)
            ))),
            [] => Err(Error::failed(format!(
                "there is no column {wanted}. The columns are {}.",
                show_names(names)
            ))),
        }
    }

    pub(super) fn empty_batch(&self, rows: usize) -> Batch {
        let mut batch = Batch::with_room(&self.fields);
        for column in &mut batch.columns {
            match &mut column.values {
                Values::Packed(packed) => packed.ends.reserve(rows),
                Values::Ints(values) => values.reserve(rows),
                Values::Floats(values) => values.reserve(rows),
                Values::Bools(values) => values.reserve(rows),
            }
        }
        batch
    }
}

fn show_names(names: &[&str]) -> String {
    let shown = names.iter().take(MAX_NAMES_SHOWN);
    let shown = shown.map(|it| mrwasm_model::Value::Bytes(it.as_bytes().into()).to_string());
    let more = (names.len() > MAX_NAMES_SHOWN).then(|| "…".to_string());
    shown.chain(more).collect::<Vec<_>>().join(", ")
}
