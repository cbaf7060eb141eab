//! `KeyFieldBasedComparator` and `KeyFieldBasedPartitioner`, and their `-k` options.

use std::ops::Range;

use memchr::memmem;
use mrwasm_model::{HadoopHash, Result};

use crate::properties::{KEY_SEPARATOR, Properties};

const MAX_SELECTIONS: usize = 100;

pub(crate) struct KeyFields {
    separator: Vec<u8>,
    pub selections: Vec<Selection>,
}

/// One `-k`. Fields and characters are counted from 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Selection {
    start: (usize, usize),
    /// A field of 0 is the end of the key, and a character of 0 the end of the field.
    end: (usize, usize),
    pub is_numeric: bool,
    pub is_reversed: bool,
}

const WHOLE_KEY: Selection = Selection {
    start: (1, 1),
    end: (0, 0),
    is_numeric: false,
    is_reversed: false,
};

impl KeyFields {
    pub(crate) fn none() -> Self {
        let (separator, selections) = Default::default();
        Self {
            separator,
            selections,
        }
    }

    /// Reads the options in the property called `name`.
    pub(crate) fn new(properties: Properties<'_>, name: &str) -> Result<Self> {
        let expected = "expected options such as -k1,1 -k2,2nr";
        let selections = parse(properties.text(name).unwrap_or_default());
        Ok(Self {
            separator: properties.separator(KEY_SEPARATOR)?,
            selections: selections.ok_or_else(|| properties.invalid(name, expected))?,
        })
    }

    pub(crate) fn select_leading(&mut self, fields: usize) {
        let end = (fields, 0);
        self.selections = Vec::from_iter((fields > 0).then_some(Selection { end, ..WHOLE_KEY }));
    }

    pub(crate) fn hash(&self, key: &[u8]) -> HadoopHash {
        if self.selections.is_empty() {
            let text = String::from_utf8_lossy(key);
            let units = text.encode_utf16().map(i32::from);
            return units.fold(HadoopHash::ZERO, HadoopHash::with_number);
        }
        let selected = self.selections.iter().flat_map(|it| self.select(it, key));
        selected.fold(HadoopHash::ZERO, HadoopHash::with_bytes)
    }

    /// `None` if the key ends before the selection starts.
    pub(crate) fn select<'k>(&self, selection: &Selection, key: &'k [u8]) -> Option<&'k [u8]> {
        let start = self
            .field(key, selection.start.0)?
            .start
            .saturating_add(selection.start.1 - 1);
        let end = match (self.field(key, selection.end.0), selection.end.1) {
            (None, _) => key.len(),
            (Some(field), 0) => field.end,
            (Some(field), characters) => field.start.saturating_add(characters).min(key.len()),
        };
        (start < key.len()).then(|| &key[start..end.max(start)])
    }

    fn field(&self, key: &[u8], number: usize) -> Option<Range<usize>> {
        let find_from = |at: usize| Some(at + find(&key[at..], &self.separator)?);
        let mut start = 0;
        for _ in 0..number.checked_sub(1)? {
            start = find_from(start)? + self.separator.len();
        }
        Some(start..find_from(start).unwrap_or(key.len()))
    }
}

/// Fields are mostly too short to repay setting up a vector search.
#[inline]
pub(crate) fn find(text: &[u8], separator: &[u8]) -> Option<usize> {
    match *separator {
        [byte] if text.len() < 32 => text.iter().position(|&it| it == byte),
        [byte] => memchr::memchr(byte, text),
        _ => memmem::find(text, separator),
    }
}

fn parse(options: &str) -> Option<Vec<Selection>> {
    let (mut selections, mut global) = (Vec::new(), WHOLE_KEY);
    let mut words = options.split_whitespace();
    while let Some(word) = words.next() {
        match word.strip_prefix("-k") {
            Some("") => selections.push(parse_selection(words.next()?)?),
            Some(text) => selections.push(parse_selection(text)?),
            None => take_flags(word.strip_prefix('-')?, &mut global)
                .is_empty()
                .then_some(())?,
        }
    }
    for plain in selections
        .iter_mut()
        .filter(|it| !it.is_numeric && !it.is_reversed)
    {
        (plain.is_numeric, plain.is_reversed) = (global.is_numeric, global.is_reversed);
    }
    if selections.is_empty() && global != WHOLE_KEY {
        selections.push(global);
    }
    (selections.len() <= MAX_SELECTIONS).then_some(selections)
}

/// Reads `F[.C][nr][,F[.C][nr]]`.
fn parse_selection(text: &str) -> Option<Selection> {
    let mut selection = WHOLE_KEY;
    let (start, end) = text.split_once(',').unwrap_or((text, "0"));
    let mut position = |text, default_character| {
        let text = take_flags(text, &mut selection);
        let (field, character) = text.split_once('.').unwrap_or((text, default_character));
        field.parse().ok().zip(character.parse().ok())
    };
    (selection.start, selection.end) = (position(start, "1")?, position(end, "0")?);
    (selection.start.0 > 0 && selection.start.1 > 0).then_some(selection)
}

/// Returns what comes before the flags.
fn take_flags<'t>(text: &'t str, selection: &mut Selection) -> &'t str {
    let rest = text.trim_end_matches(['n', 'r']);
    selection.is_numeric |= text[rest.len()..].contains('n');
    selection.is_reversed |= text[rest.len()..].contains('r');
    rest
}

/// Appends bytes that sort as the number at the start of `text` does, however many digits it has.
/// Text that starts with no number counts as zero.
pub(crate) fn encode_number(text: &[u8], output: &mut Vec<u8>) {
    let digits = |text: &[u8]| text.iter().take_while(|it| it.is_ascii_digit()).count();
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (mut whole, rest) = unsigned.split_at(digits(unsigned));
    let rest = rest.strip_prefix(b".").unwrap_or_default();
    let mut fraction = &rest[..digits(rest)];
    while let [b'0', rest @ ..] = whole {
        whole = rest;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }

    let is_negative = unsigned.len() < text.len() && whole.len() + fraction.len() > 0;
    output.push(!is_negative as u8);
    let start = output.len();
    output.extend((whole.len() as u32).to_be_bytes());
    output.extend_from_slice(whole);
    output.extend_from_slice(fraction);
    if is_negative {
        // With an end mark, so that -1.5 comes before -1.
        output.push(0);
        output[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(options: &str, key: &str) -> Vec<Option<String>> {
        let (separator, selections) = (b".".to_vec(), parse(options).unwrap());
        let fields = KeyFields {
            separator,
            selections,
        };
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        let selected = fields.selections.iter();
        selected
            .map(|it| fields.select(it, key.as_bytes()).map(text))
            .collect()
    }

    #[test]
    fn options_select_fields_and_characters() {
        let selected = select("-k2,2 -k 2 -k1.2,2.1 -k3,9 -k4 -k3,1", "ab.cd.e");
        let expected = [
            Some("cd"),
            Some("cd.e"),
            Some("b.c"),
            Some("e"),
            None,
            Some(""),
        ];
        assert_eq!(selected, expected.map(|it| it.map(String::from)));
    }

    #[test]
    fn global_flags_reach_only_selections_that_have_none() {
        let flags = |it: &Selection| (it.is_numeric, it.is_reversed);
        let parsed: Vec<_> = parse("-k1,1r -rn -k2").unwrap().iter().map(flags).collect();
        assert_eq!(parsed, [(false, true), (true, true)]);
        for wrong in ["-k", "-k0", "-k1.0", "-k1,x", "-f", "k1", "-k1,2,3"] {
            assert_eq!(parse(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn numbers_sort_by_value() {
        let encode = |text: &str| {
            let mut bytes = Vec::new();
            encode_number(text.as_bytes(), &mut bytes);
            bytes
        };
        let rising = [
            "-10", "-9.5", "-9.05", "-9", "-.5", "0", ".05", "0.5", "9", "9.01", "10",
        ];
        assert!(rising.map(encode).is_sorted_by(|a, b| a < b));
        assert!(encode("99999999999999999998") < encode("99999999999999999999"));
        for zero in ["-0.0", "000", "", "abc"] {
            assert_eq!(encode(zero), encode("0"));
        }
        assert_eq!(encode("007.50kg"), encode("7.5"));
    }
}
