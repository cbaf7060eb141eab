//! An output's columns, once those that the job only carried are put back among its own.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use mrwasm_model::{Batch, Error, Field, Kind, OTHER_COLUMNS, Result, Value, Values};

use crate::Input;
use crate::columns::{Wanted, is_namesake, json};

pub struct Layout {
    pub fields: Vec<Field>,
    /// `None` if they are just the job's.
    expansion: Option<Expansion>,
}

struct Expansion {
    /// The index of the job's `other_columns`.
    packed: usize,
    /// The columns in that, and last whatever else is.
    passed: Wanted,
    /// For each of the output's columns.
    providers: Vec<Provider>,
}

#[derive(Clone, Copy, PartialEq)]
enum Provider {
    Job(usize),
    Passed(usize),
}

/// The index of `other_columns`, if it holds what a mapper was given under that name.
pub(super) fn packed_column(emitted: &[Field], inputs: &[Input]) -> Option<usize> {
    let is_packed = |it: &Field| it.name == OTHER_COLUMNS && it.kind == Kind::Text;
    let is_taken = inputs.iter().any(|it| it.reader.wanted.others.is_some());
    emitted.iter().position(is_packed).filter(|_| is_taken)
}

impl Layout {
    /// `inputs` are those that the rows were made from, by this job or earlier ones.
    ///
    /// The inputs' columns keep their order and spelling, and one that the job emits takes the
    /// place of its namesake. The job's new columns come last.
    pub fn new(emitted: &[Field], inputs: &[Input]) -> Result<Self> {
        let Some(packed) = packed_column(emitted, inputs) else {
            return Ok(Self::plain(emitted));
        };
        let columns = input_columns(inputs)?;
        let names: HashSet<_> = columns.iter().map(|it| it.0.name.as_str()).collect();
        let mut own: Vec<_> = (0..emitted.len()).filter(|&it| it != packed).collect();
        let (mut fields, mut providers, mut passed) = (Vec::new(), Vec::new(), Vec::new());
        for (column, is_passed) in &columns {
            let is_replacement = |&index: &usize| match emitted[index].name.as_str() {
                name if names.contains(name) => name == column.name,
                name => is_namesake(name, &column.name),
            };
            if let Some(place) = own.iter().position(is_replacement) {
                let (index, name) = (own.remove(place), column.name.clone());
                fields.push(Field {
                    name,
                    ..emitted[index]
                });
                providers.push(Provider::Job(index));
            } else if *is_passed {
                fields.push(column.clone());
                providers.push(Provider::Passed(passed.len()));
            }
            passed.extend(is_passed.then(|| column.clone()));
        }
        fields.extend(own.iter().map(|&it| emitted[it].clone()));
        providers.extend(own.into_iter().map(Provider::Job));
        if fields.is_empty() {
            return Ok(Self::plain(emitted));
        }
        passed.push(emitted[packed].clone());
        let expansion = Some(Expansion {
            packed,
            passed: Wanted::exactly(&passed),
            providers,
        });
        Ok(Self { fields, expansion })
    }

    pub(super) fn plain(emitted: &[Field]) -> Self {
        Self {
            fields: emitted.to_vec(),
            expansion: None,
        }
    }

    /// The job's own columns, in its order, with the inputs' spelling.
    pub(super) fn respelt(&self, emitted: &[Field]) -> Vec<Field> {
        let mut fields = emitted.to_vec();
        let providers = self.expansion.iter().flat_map(|it| &it.providers);
        for (provider, field) in providers.zip(&self.fields) {
            if let Provider::Job(index) = *provider {
                fields[index] = field.clone();
            }
        }
        fields
    }

    /// Whether the column is one that the job never looked at.
    pub fn is_passed(&self, index: usize) -> bool {
        let provider = self.expansion.as_ref().map(|it| it.providers[index]);
        matches!(provider, Some(Provider::Passed(_)))
    }

    pub fn apply<'a>(&self, batch: &'a Batch) -> Result<Cow<'a, Batch>> {
        let Some(expansion) = &self.expansion else {
            return Ok(Cow::Borrowed(batch));
        };
        let passed = expansion.unpack(batch)?;
        let columns = expansion.providers.iter().map(|provider| match *provider {
            Provider::Job(index) => batch.columns[index].clone(),
            Provider::Passed(index) => passed.columns[index].clone(),
        });
        let columns = columns.collect();
        Ok(Cow::Owned(Batch { columns }))
    }
}

impl Expansion {
    fn unpack(&self, batch: &Batch) -> Result<Batch> {
        let column = &batch.columns[self.packed];
        let objects = (0..batch.rows()).map(|row| object_in(column.get(row)));
        let parsed = json::parse(&objects.collect(), &self.passed);
        if let Some((&row, why)) = parsed.misfits.first_key_value() {
            return Err(not_as_given(column.get(row), why));
        }
        let unexpected = parsed.batch.columns.last().map(|it| &it.values);
        if let Some(Values::Packed(unexpected)) = unexpected
            && let Some(members) = unexpected.iter().find(|it| **it != *b"{}")
        {
            return Err(Error::failed(format!(
                "a row's {OTHER_COLUMNS} has {}, which the output has no column for: its columns \
                 are those of each input's header or first records. Have the mapper name that \
                 column, or use --output-format jsonl.",
                Value::Bytes(members)
            )));
        }
        Ok(parsed.batch)
    }
}

/// A job that makes a row of its own can leave the others empty.
pub(super) fn object_in(value: Value<'_>) -> &[u8] {
    match value {
        Value::Bytes(text) if !text.trim_ascii().is_empty() => text.bytes(),
        _ => b"{}",
    }
}

pub(super) fn not_as_given(value: Value<'_>, why: &str) -> Error {
    Error::failed(format!(
        "the job emitted {value} as {OTHER_COLUMNS}, which is not what a mapper was given: {why}"
    ))
}

/// Each column of any of the files, and whether some mapper leaves it to be passed on.
fn input_columns(inputs: &[Input]) -> Result<Vec<(Field, bool)>> {
    let (mut columns, mut places) = (Vec::<(Field, bool)>::new(), HashMap::new());
    for Input { files, reader } in inputs.iter().filter(|it| it.reader.wanted.others.is_some()) {
        for file in files {
            let own = reader.heading(file)?.columns;
            let names: Vec<_> = own.iter().map(|it| it.name.as_str()).collect();
            let taken = reader.wanted.find_among(&names);
            for (index, column) in own.into_iter().enumerate() {
                let place = *places.entry(column.name.clone()).or_insert(columns.len());
                if place == columns.len() {
                    columns.push((column.clone(), false));
                }
                let (known, is_passed) = &mut columns[place];
                *is_passed |= !taken.contains(&index);
                if known.kind != column.kind {
                    known.kind = Kind::Text;
                }
            }
        }
    }
    Ok(columns)
}
