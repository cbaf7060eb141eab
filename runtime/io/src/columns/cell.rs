//! Reads one value's text as the kind that its column is declared with.

use atoi::FromRadix10SignedChecked;
use base64::prelude::{BASE64_STANDARD, Engine};
use mrwasm_model::{Column, Field, Kind, Span, Value};

/// How spreadsheets, R and databases write a missing number or truth.
const NULLS: [&str; 6] = ["", "NA", "N/A", "#N/A", "NULL", r"\N"];

/// How a file writes fractions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Decimal {
    Point,
    Comma,
}

/// `None` is null. On an error, which says why the value does not fit, nothing is added.
#[inline(always)]
pub(super) fn push(
    column: &mut Column,
    field: &Field,
    text: Option<Span<'_>>,
    decimal: Decimal,
) -> Result<(), String> {
    let value = text.and_then(|text| match field.kind {
        Kind::Text => Some(Value::Bytes(text)),
        Kind::Int => int(&text).map(Value::Int),
        Kind::Float if decimal == Decimal::Point => float(&text).map(Value::Float),
        _ => None,
    });
    match value {
        Some(value) => column.push(value),
        None => push_less_usual(column, field, text.as_deref(), decimal)?,
    }
    Ok(())
}

#[inline(always)]
fn int(text: &[u8]) -> Option<i64> {
    let (value, used) = i64::from_radix_10_signed_checked(text);
    value.filter(|_| used == text.len() && text.last().is_some_and(u8::is_ascii_digit))
}

/// A number too large for a float is refused, rather than taken for infinity.
#[inline(always)]
fn float(text: &[u8]) -> Option<f64> {
    let value: f64 = fast_float2::parse(text).ok()?;
    (value.is_finite() || text.last().is_some_and(u8::is_ascii_alphabetic)).then_some(value)
}

#[inline(never)]
fn push_less_usual(
    column: &mut Column,
    field: &Field,
    text: Option<&[u8]>,
    decimal: Decimal,
) -> Result<(), String> {
    let trimmed = text.map(<[u8]>::trim_ascii);
    let Some(text) = trimmed.filter(|it| !is_one_of(it, &NULLS) || field.kind == Kind::Bytes)
    else {
        if !field.nullable {
            return Err(missing(field));
        }
        column.push(Value::Null);
        return Ok(());
    };
    let decoded;
    let value = match (field.kind, decimal) {
        (Kind::Int, _) => whole_number(text, decimal).map(Value::Int),
        (Kind::Float, Decimal::Point) => float(text).map(Value::Float),
        (Kind::Float, Decimal::Comma) => float_with_comma(text).map(Value::Float),
        (Kind::Bool, _) => truth(text).map(Value::Bool),
        (Kind::Bytes | Kind::Text, _) => {
            decoded = BASE64_STANDARD.decode(text).ok();
            decoded.as_deref().map(|it| Value::Bytes(it.into()))
        }
    };
    column.push(value.ok_or_else(|| misfit(field, text, decimal))?);
    Ok(())
}

/// Pandas writes `7.0` and R `1e+05`. But `7.000` may be seven thousand, and `1.23457E+11` has lost
/// some digits.
fn whole_number(text: &[u8], decimal: Decimal) -> Option<i64> {
    let point = if decimal == Decimal::Comma {
        b','
    } else {
        b'.'
    };
    let Some(at) = text.iter().position(|it| [point, b'e', b'E'].contains(it)) else {
        return int(text);
    };
    let (whole, rest) = (int(&text[..at])?, &text[at + 1..]);
    match text[at] == point {
        true => (rest.len() != 3 && rest.iter().all(|&it| it == b'0')).then_some(whole),
        false => whole.checked_mul(10i64.checked_pow(int(rest)?.try_into().ok()?)?),
    }
}

/// A point there groups thousands, or else the flag is wrong; neither is guessed at.
fn float_with_comma(text: &[u8]) -> Option<f64> {
    let swap = |&byte: &u8| match byte {
        b',' => b'.',
        b'.' => b',',
        other => other,
    };
    float(&text.iter().map(swap).collect::<Vec<_>>())
}

fn truth(text: &[u8]) -> Option<bool> {
    match is_one_of(text, &["true", "t", "yes", "y", "1"]) {
        true => Some(true),
        false => is_one_of(text, &["false", "f", "no", "n", "0"]).then_some(false),
    }
}

fn is_one_of(text: &[u8], words: &[&str]) -> bool {
    words
        .iter()
        .any(|it| text.eq_ignore_ascii_case(it.as_bytes()))
}

pub(super) fn missing(field: &Field) -> String {
    let name = field.name.escape_debug();
    format!("the column {name} has no value, and the mapper does not take it as nullable.")
}

fn misfit(field: &Field, text: &[u8], decimal: Decimal) -> String {
    let what = match (field.kind, decimal) {
        (Kind::Int, _) => "a plain whole number of 64 bits",
        (Kind::Float, Decimal::Point) if float_with_comma(text).is_some() => {
            "a number. If its comma is a decimal one, pass --decimal-comma"
        }
        (Kind::Float, Decimal::Comma) if text.contains(&b'.') => {
            "a number with a decimal comma and no point"
        }
        (Kind::Float, _) => "a number",
        (Kind::Bool, _) => "true or false",
        (Kind::Bytes | Kind::Text, _) => "base64, as bytes must be. Have the mapper take text",
    };
    let (name, value) = (field.name.escape_debug(), Value::Bytes(text.into()));
    format!("the column {name} holds {value}, which is not {what}.")
}
