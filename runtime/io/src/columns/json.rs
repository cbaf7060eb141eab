//! JSON objects as rows. They are also the form in which `other_columns` travels.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiter::{Jiter, JiterError, Peek};
use mrwasm_model::{Column, Kind, Packed, Span, Value};

use super::cell::{self, Decimal};
use super::{Outcome, Parsed, Wanted, is_namesake, packed, parse_each};
use crate::output::write_plain;

/// `records` has each with any line ending.
pub(crate) fn parse(records: &Packed, wanted: &Wanted) -> Parsed {
    let mut parser = Parser {
        wanted,
        recent_keys: Vec::new(),
        is_found: vec![false; wanted.fields.len()],
        namesakes: Vec::new(),
    };
    parse_each(records, wanted, |range, columns| {
        match records.data[range].trim_ascii() {
            [] => Ok(Outcome::Blank),
            record => parser.add(record, columns).and(Ok(Outcome::Added)),
        }
    })
}

struct Parser<'a> {
    wanted: &'a Wanted,
    /// Records mostly have the same keys in the same order, so each place remembers its last.
    recent_keys: Vec<(String, Target)>,
    /// For each column, whether the current record has its very name.
    is_found: Vec<bool>,
    /// The current record's values that count if it does not: the column, the place and the JSON.
    namesakes: Vec<(usize, usize, &'a [u8])>,
}

#[derive(Clone, Copy)]
enum Target {
    Column(usize),
    NamesakeOf(usize),
    Others,
}

impl<'a> Parser<'a> {
    fn add(&mut self, record: &'a [u8], columns: &mut [Column]) -> Result<(), String> {
        if record[0] != b'{' {
            return Err(not_an_object(record));
        }
        self.is_found.fill(false);
        self.namesakes.clear();
        let mut json = Jiter::new(record).with_allow_inf_nan();
        let mut key = json.next_object().map_err(invalid)?;
        let mut place = 0;
        while let Some(name) = key {
            match self.target_of(place, name) {
                Target::Column(index) => {
                    // As most readers have it, the later of two wins.
                    if std::mem::replace(&mut self.is_found[index], true) {
                        let rows = columns[index].len();
                        columns[index].truncate(rows - 1);
                    }
                    self.push(index, &mut json, columns)?;
                }
                Target::NamesakeOf(index) => {
                    let value = raw_value(&mut json).map_err(invalid)?;
                    self.namesakes.push((index, place, value));
                }
                Target::Others => {
                    let value = raw_value(&mut json).map_err(invalid)?;
                    self.pass_on(place, value, columns);
                }
            }
            key = json.next_key().map_err(invalid)?;
            place += 1;
        }
        json.finish().map_err(invalid)?;
        self.finish_row(columns)
    }

    #[inline(always)]
    fn finish_row(&self, columns: &mut [Column]) -> Result<(), String> {
        for &index in self.wanted.named.iter().filter(|&&it| !self.is_found[it]) {
            let field = &self.wanted.fields[index];
            let mut values = self.namesakes.iter().filter(|it| it.0 == index);
            match (values.next(), values.next()) {
                (None, _) => cell::push(&mut columns[index], field, None, Decimal::Point)?,
                (Some(&(.., value)), None) => {
                    self.push(index, &mut Jiter::new(value).with_allow_inf_nan(), columns)?;
                }
                _ => return Err(format!("two of its keys could be the mapper's ({field}).")),
            }
        }
        if let Some(others) = self.wanted.others {
            for &(_, place, value) in self.namesakes.iter().filter(|it| self.is_found[it.0]) {
                self.pass_on(place, value, columns);
            }
            ObjectWriter::new(packed(&mut columns[others])).finish();
        }
        Ok(())
    }

    #[inline(always)]
    fn target_of(&mut self, place: usize, key: &str) -> Target {
        match self.recent_keys.get(place) {
            Some((recent, target)) if recent == key => *target,
            _ => self.look_up(place, key),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, place: usize, key: &str) -> Target {
        let columns = || self.wanted.named.iter().copied().zip(self.wanted.names());
        // A record may have an `_id` and, only sometimes, an `id`.
        let may_differ = self.wanted.takes_namesakes && !key.starts_with('_');
        let namesake = || columns().find(|it| may_differ && is_namesake(it.1, key));
        let target = match columns().find(|it| it.1 == key) {
            Some((index, _)) => Target::Column(index),
            None => namesake().map_or(Target::Others, |it| Target::NamesakeOf(it.0)),
        };
        match self.recent_keys.get_mut(place) {
            Some(recent) => {
                key.clone_into(&mut recent.0);
                recent.1 = target;
            }
            None => self.recent_keys.push((key.to_string(), target)),
        }
        target
    }

    /// Anything but a string is taken as it is written, so a text column can hold JSON.
    #[inline(always)]
    fn push(&self, index: usize, json: &mut Jiter<'_>, to: &mut [Column]) -> Result<(), String> {
        let text = match json.peek().map_err(invalid)? {
            Peek::Null => json.known_null().map(|()| None),
            Peek::String => json.known_str().map(|it| Some(it.as_bytes())),
            _ => raw_value(json).map(Some),
        };
        let (text, field) = (text.map_err(invalid)?, &self.wanted.fields[index]);
        cell::push(&mut to[index], field, text.map(Span::from), Decimal::Point)
    }

    #[inline(always)]
    fn pass_on(&self, place: usize, value: &[u8], columns: &mut [Column]) {
        if let Some(index) = self.wanted.others {
            let mut object = ObjectWriter::new(packed(&mut columns[index]));
            object.named(self.recent_keys[place].0.as_bytes()).extend_from_slice(value);
        }
    }
}

#[inline(always)]
fn raw_value<'a>(json: &mut Jiter<'a>) -> Result<&'a [u8], JiterError> {
    let (kind, start) = (json.peek()?, json.current_index());
    match kind {
        Peek::String => json.known_bytes().map(drop)?,
        _ if kind.is_num() => json.known_number_bytes(kind).map(drop)?,
        _ => json.known_skip(kind)?,
    }
    Ok(json.slice_to_current(start))
}

const ONE_ON_A_LINE: &str = "JSON Lines has one whole object on each line.";

#[cold]
fn invalid(error: JiterError) -> String {
    let (why, at) = (error.error_type, error.index + 1);
    format!("it is not valid JSON: {why}, at byte {at}. {ONE_ON_A_LINE}")
}

fn not_an_object(record: &[u8]) -> String {
    let advice = match record[0] {
        b'[' => " To make that of an array, use: jq -c '.[]'",
        _ => "",
    };
    format!("it is not a JSON object. {ONE_ON_A_LINE}{advice}")
}

/// Gives `visit` each key of an object, with its value as it is written.
pub(crate) fn for_each_member(
    object: &[u8],
    mut visit: impl FnMut(&str, &[u8]),
) -> Result<(), String> {
    let (mut json, mut name) = (Jiter::new(object).with_allow_inf_nan(), String::new());
    let mut key = json.next_object().map_err(invalid)?;
    while let Some(text) = key {
        text.clone_into(&mut name);
        visit(&name, raw_value(&mut json).map_err(invalid)?);
        key = json.next_key().map_err(invalid)?;
    }
    json.finish().map_err(invalid)
}

/// In the order that they first come in. Bad records are reported when they are mapped.
pub(crate) fn keys_in(records: &Packed) -> Vec<String> {
    let (mut keys, mut seen) = (Vec::new(), HashSet::new());
    for record in records.iter() {
        let _ = for_each_member(&record, |key, _| {
            if seen.insert(key.to_string()) {
                keys.push(key.to_string());
            }
        });
    }
    keys
}

/// Adds members to the value that a column has not yet ended.
pub(super) struct ObjectWriter<'a>(&'a mut Packed);

impl<'a> ObjectWriter<'a> {
    pub(super) fn new(column: &'a mut Packed) -> Self {
        Self(column)
    }

    fn is_empty(&self) -> bool {
        self.0.data.len() == self.0.ends.last().map_or(0, |&it| it as usize)
    }

    /// Takes a [`key`], and returns where to write its value.
    pub(super) fn member(&mut self, key: &[u8]) -> &mut Vec<u8> {
        self.0.data.push(if self.is_empty() { b'{' } else { b',' });
        self.0.data.extend_from_slice(key);
        &mut self.0.data
    }

    fn named(&mut self, name: &[u8]) -> &mut Vec<u8> {
        let output = self.member(&[]);
        write_string(name, output);
        output.push(b':');
        output
    }

    pub(super) fn finish(self) {
        let end: &[u8] = if self.is_empty() { b"{}" } else { b"}" };
        self.0.data.extend_from_slice(end);
        self.0.end_value();
    }
}

/// A name in quotes, and a colon.
pub(crate) fn key(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    write_string(name.as_bytes(), &mut key);
    key.push(b':');
    key
}

#[inline]
pub(crate) fn write_value(value: Value<'_>, kind: Kind, output: &mut Vec<u8>) {
    match value {
        Value::Null => output.extend_from_slice(b"null"),
        Value::Bytes(bytes) if kind == Kind::Bytes => {
            write_string(BASE64_STANDARD.encode(&*bytes).as_bytes(), output);
        }
        Value::Bytes(text) => write_string(&text, output),
        // JSON has no such numbers, and null would lose which it was.
        Value::Float(float) if !float.is_finite() => {
            write_string(ryu::Buffer::new().format(float).as_bytes(), output);
        }
        Value::Int(_) | Value::Float(_) | Value::Bool(_) => write_plain(value, output),
    }
}

#[inline]
pub(crate) fn write_string(text: &[u8], output: &mut Vec<u8>) {
    let text = str::from_utf8(text).expect("text was checked");
    serde_json::to_writer(output, text).expect("writing to memory cannot fail");
}
