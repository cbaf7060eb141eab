//! Steps through one object's members. `jiter` reads all but the commonest of values.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, Peek};
use mrwasm_model::Span;
use wide::u8x16;

pub(super) struct Members<'a> {
    record: Span<'a>,
    /// What has not been read.
    rest: Span<'a>,
}

/// A value that is known to be valid.
#[derive(Clone, Copy)]
pub(super) struct Json<'a> {
    pub written: Span<'a>,
    is_plain_string: bool,
}

impl<'a> Members<'a> {
    #[inline(always)]
    pub(super) fn new(record: Span<'a>) -> Self {
        let rest = record;
        Self { record, rest }
    }

    /// Moves past the next key if it is written just as an earlier one was, in the same place.
    #[inline(always)]
    pub(super) fn skip(&mut self, lead: Span<'_>) -> bool {
        let is_next = self.rest.shared_prefix(lead) == lead.len();
        if is_next {
            self.rest = self.rest.skip(lead.len());
        }
        is_next
    }

    /// If this is false, [`key`](Self::key) may still find the end.
    #[inline(always)]
    pub(super) fn is_at_end(&self) -> bool {
        *self.rest == *b"}" && self.rest.len() < self.record.len()
    }

    /// The next key, and all that was read up to its value. `None` at the end of the object.
    pub(super) fn key(&mut self) -> Result<Option<(Cow<'a, str>, Span<'a>)>, String> {
        let before = self.rest;
        let has_more = match self.rest.len() == self.record.len() {
            true if !self.take(b'{') => return Err(not_an_object(&self.rest)),
            true => !self.take(b'}'),
            false if self.take(b',') => true,
            false => self.require(b'}').and(Ok(false))?,
        };
        if !has_more {
            return match self.rest.is_empty() {
                true => Ok(None),
                false => Err(self.invalid("something follows the object", 0)),
            };
        }
        if self.rest.first() != Some(&b'"') {
            return Err(self.invalid("expected a key", 0));
        }
        let name = self.value()?.string()?;
        self.require(b':')?;
        Ok(Some((name, before.take(before.len() - self.rest.len()))))
    }

    #[inline(always)]
    pub(super) fn value(&mut self) -> Result<Json<'a>, String> {
        let inside = (self.rest.first() == Some(&b'"')).then(|| self.rest.skip(1));
        let plain = inside.map(|it| (it, plain_len(it)));
        let plain = plain.filter(|&(it, len)| it.get(len) == Some(&b'"'));
        let len = plain.map_or_else(|| self.measure_value(), |(_, len)| Ok(len + 2))?;
        let written = self.rest.take(len);
        self.rest = self.rest.skip(len);
        Ok(Json {
            written,
            is_plain_string: plain.is_some(),
        })
    }

    #[inline(always)]
    fn measure_value(&mut self) -> Result<usize, String> {
        self.skip_space();
        let mut json = Jiter::new(&self.rest).with_allow_inf_nan();
        let skipped = json.peek().and_then(|kind| match kind {
            Peek::String => json.known_bytes().map(drop),
            _ if kind.is_num() => json.known_number_bytes(kind).map(drop),
            _ => json.known_skip(kind),
        });
        match skipped {
            Ok(()) => Ok(json.current_index()),
            Err(error) => Err(self.invalid(error.error_type, error.index)),
        }
    }

    #[inline(always)]
    fn skip_space(&mut self) {
        let len = self.rest.len() - self.rest.trim_ascii_start().len();
        self.rest = self.rest.skip(len);
    }

    /// Moves past `mark`, if it is next, and past any space around it.
    fn take(&mut self, mark: u8) -> bool {
        self.skip_space();
        let is_next = self.skip([mark].as_slice().into());
        self.skip_space();
        is_next
    }

    fn require(&mut self, mark: u8) -> Result<(), String> {
        match self.take(mark) {
            true => Ok(()),
            false => Err(self.invalid(format_args!("expected `{}`", char::from(mark)), 0)),
        }
    }

    #[cold]
    fn invalid(&self, why: impl std::fmt::Display, further: usize) -> String {
        let at = self.record.len() - self.rest.len() + further + 1;
        format!("it is not valid JSON: {why}, at byte {at}. {ONE_ON_A_LINE}")
    }
}

impl<'a> Json<'a> {
    /// `None` for null. Anything but a string is taken as it is written, so that a text column can
    /// hold JSON. `room` holds a string that had escapes.
    #[inline(always)]
    pub(super) fn text<'b>(self, room: &'b mut Vec<u8>) -> Result<Option<Span<'b>>, String>
    where
        'a: 'b,
    {
        Ok(match self.written[0] {
            _ if self.is_plain_string => Some(self.inside()),
            b'n' => None,
            b'"' => {
                *room = self.string()?.into_owned().into_bytes();
                Some(room.as_slice().into())
            }
            _ => Some(self.written),
        })
    }

    #[inline(always)]
    fn inside(self) -> Span<'a> {
        self.written.take(self.written.len() - 1).skip(1)
    }

    fn string(self) -> Result<Cow<'a, str>, String> {
        if self.is_plain_string {
            return Ok(String::from_utf8_lossy(self.inside().bytes()));
        }
        let not_text = |it: JiterError| format!("a string is not valid text: {}.", it.error_type);
        let mut json = Jiter::new(&self.written);
        Ok(json.next_str().map_err(not_text)?.to_string().into())
    }
}

/// How much of a text comes before anything that a string must escape.
#[inline(always)]
pub(super) fn plain_len(text: Span<'_>) -> usize {
    let mut len = 0;
    while len < text.len() {
        let lanes = u8x16::from_array(text.skip(len).window());
        let is_control = lanes.min(u8x16::splat(0x1F)).simd_eq(lanes);
        let marks = lanes.simd_eq(u8x16::splat(b'"')) | lanes.simd_eq(u8x16::splat(b'\\'));
        match (marks | is_control).to_bitmask() {
            0 => len += 16,
            found => return text.len().min(len + found.trailing_zeros() as usize),
        }
    }
    text.len()
}

const ONE_ON_A_LINE: &str = "JSON Lines has one whole object on each line.";

fn not_an_object(record: &[u8]) -> String {
    let advice = match record.first() {
        Some(b'[') => " To make that of an array, use: jq -c '.[]'",
        _ => "",
    };
    format!("it is not a JSON object. {ONE_ON_A_LINE}{advice}")
}
