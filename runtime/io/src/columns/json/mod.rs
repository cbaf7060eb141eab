//! JSON objects as rows. They are also the form in which `other_columns` travels.

mod members;
mod write;

use std::collections::HashSet;

use mrwasm_model::{Column, Packed, Span};

use super::cell::{self, Decimal};
use super::{Outcome, Parsed, Wanted, is_namesake, packed, parse_each};
use members::{Json, Members};
pub(super) use write::ObjectWriter;
pub(crate) use write::{key, write_string, write_value};

/// `records` has each with any line ending.
pub(crate) fn parse(records: &Packed, wanted: &Wanted) -> Parsed {
    let mut parser = Parser {
        wanted,
        recent_keys: Vec::new(),
        found: vec![None; wanted.fields.len()],
        namesakes: Vec::new(),
    };
    parse_each(records, wanted, |range, columns| {
        match Span::new(&records.data, range) {
            blank if blank.iter().all(u8::is_ascii_whitespace) => Ok(Outcome::Blank),
            record => parser.add(record, columns).and(Ok(Outcome::Added)),
        }
    })
}

struct Parser<'a> {
    wanted: &'a Wanted,
    /// Records mostly have the same keys in the same order, so each place remembers its last.
    recent_keys: Vec<Key<'a>>,
    /// The current record's value for each column, under that very name.
    found: Vec<Option<Json<'a>>>,
    /// Its values that count where there is none such: the column, the place and the value.
    namesakes: Vec<(usize, usize, Json<'a>)>,
}

struct Key<'a> {
    /// All that was between the value before and this one.
    lead: Span<'a>,
    target: Target,
    /// For `other_columns`.
    rewritten: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Target {
    Column(usize),
    NamesakeOf(usize),
    Others,
}

impl<'a> Parser<'a> {
    #[inline(always)]
    fn add(&mut self, record: Span<'a>, columns: &mut [Column]) -> Result<(), String> {
        self.namesakes.clear();
        self.found.fill(None);
        let (mut members, mut place) = (Members::new(record), 0);
        while let Some(target) = self.next_key(&mut members, place)? {
            let value = members.value()?;
            match target {
                // As most readers have it, the later of two wins.
                Target::Column(index) => self.found[index] = Some(value),
                Target::NamesakeOf(index) => self.namesakes.push((index, place, value)),
                Target::Others => self.pass_on(place, value, columns),
            }
            place += 1;
        }
        for &index in &self.wanted.named {
            let mut room = Vec::new();
            let text = match &self.found[index] {
                Some(value) => value.text(&mut room)?,
                None => self
                    .namesake_of(index)?
                    .map_or(Ok(None), |it| it.text(&mut room))?,
            };
            cell::push(
                &mut columns[index],
                &self.wanted.fields[index],
                text,
                Decimal::Point,
            )?;
        }
        if let Some(others) = self.wanted.others {
            let unused = self
                .namesakes
                .iter()
                .filter(|it| self.found[it.0].is_some());
            unused.for_each(|&(_, place, value)| self.pass_on(place, value, columns));
            ObjectWriter::new(packed(&mut columns[others])).finish();
        }
        Ok(())
    }

    fn namesake_of(&self, index: usize) -> Result<Option<Json<'a>>, String> {
        let mut values = self.namesakes.iter().filter(|it| it.0 == index);
        match (values.next(), values.next()) {
            (only, None) => Ok(only.map(|it| it.2)),
            _ => {
                let field = &self.wanted.fields[index];
                Err(format!("two of its keys could be the mapper's ({field})."))
            }
        }
    }

    #[inline(always)]
    fn next_key(
        &mut self,
        members: &mut Members<'a>,
        place: usize,
    ) -> Result<Option<Target>, String> {
        match self.recent_keys.get(place) {
            Some(recent) if members.skip(recent.lead) => Ok(Some(recent.target)),
            _ if members.is_at_end() => Ok(None),
            _ => self.learn_key(members, place),
        }
    }

    #[inline(never)]
    fn learn_key(
        &mut self,
        members: &mut Members<'a>,
        place: usize,
    ) -> Result<Option<Target>, String> {
        let Some((name, lead)) = members.key()? else {
            return Ok(None);
        };
        let columns = || self.wanted.named.iter().copied().zip(self.wanted.names());
        // A record may have an `_id` and, only sometimes, an `id`.
        let may_differ = self.wanted.takes_namesakes && !name.starts_with('_');
        let namesake = || columns().find(|it| may_differ && is_namesake(it.1, &name));
        let target = match self.wanted.index_of(&name) {
            Some(index) => Target::Column(index),
            None => namesake().map_or(Target::Others, |it| Target::NamesakeOf(it.0)),
        };
        let rewritten = self.wanted.others.map_or(Vec::new(), |_| key(&name));
        let learnt = Key {
            lead,
            target,
            rewritten,
        };
        match self.recent_keys.get_mut(place) {
            Some(recent) => *recent = learnt,
            None => self.recent_keys.push(learnt),
        }
        Ok(Some(target))
    }

    #[inline(always)]
    fn pass_on(&self, place: usize, value: Json<'_>, columns: &mut [Column]) {
        if let Some(index) = self.wanted.others {
            let mut object = ObjectWriter::new(packed(&mut columns[index]));
            value
                .written
                .append_to(object.member(&self.recent_keys[place].rewritten));
        }
    }
}

/// Gives `visit` each key of an object, with its value as it is written.
pub(crate) fn for_each_member(
    object: &[u8],
    mut visit: impl FnMut(&str, &[u8]),
) -> Result<(), String> {
    let mut members = Members::new(object.into());
    while let Some((name, _)) = members.key()? {
        visit(&name, &members.value()?.written);
    }
    Ok(())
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
