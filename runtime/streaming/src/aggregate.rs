//! `-reducer aggregate`: the values of a key `TYPE:ID` become one result under `ID`.

use std::collections::BTreeMap;

use mrwasm_model::{Counters, Reservation, Result};
use mrwasm_sandbox::{Channel, Environment};

use crate::rows::{self, Rows, Shape};

const TYPES: &str = "LongValueSum, LongValueMax, LongValueMin, DoubleValueSum, StringValueMax, \
                     StringValueMin, UniqValueCount or ValueHistogram";
/// A map entry's share of its node, and the allocator's of its key.
const ENTRY_BYTES: usize = 80;

/// With rows for the shuffle it is the combiner, whose results can be aggregated again.
pub(crate) fn run(
    shape: &Shape,
    channel: &mut dyn Channel,
    environment: &Environment,
) -> Result<Counters> {
    let mut rows = Rows::new(shape);
    let mut reservation = environment.budget.holder("one key's distinct values");
    let mut unfinished = None;
    while let Some(groups) = channel.next_groups()? {
        environment.cancel.check()?;
        for (position, (key, mut values)) in rows::pairs(&groups).enumerate() {
            let total = unfinished.take().unwrap_or_else(|| Total::for_key(&key));
            let total = total.and_then(|total| values.try_fold(total, |it, value| it.add(&value)));
            if let Ok(total) = &total {
                total.reserve(&mut reservation)?;
            }
            match total {
                Err(why) => channel.reject(position, why)?,
                _ if groups.continues && position + 1 == groups.ends.len() => {
                    unfinished = Some(total);
                }
                Ok(total) => emit(&key, total, shape, &mut rows, channel)?,
            }
        }
    }
    rows.emit(channel).map(|()| Counters::default())
}

fn emit(
    key: &[u8],
    total: Total,
    shape: &Shape,
    rows: &mut Rows<'_>,
    channel: &mut dyn Channel,
) -> Result<()> {
    let (key, values) = match shape {
        Shape::Shuffled(_) => (key, total.into_partial_results()),
        Shape::Output(_) => (
            split_key(key).expect("it has a type").1,
            vec![total.result()],
        ),
    };
    for value in values {
        rows.push(key.into(), value.as_slice().into());
        rows.emit_if_full(channel)?;
    }
    Ok(())
}

fn split_key(key: &[u8]) -> Option<(&[u8], &[u8])> {
    let colon = memchr::memchr(b':', key)?;
    Some((&key[..colon], &key[colon + 1..]))
}

enum Total {
    /// Wider than Hadoop's, which wraps around.
    Sum(i128),
    Max(i64),
    Min(i64),
    FloatSum(f64),
    /// With the way in which a value must compare to replace it.
    Text(Option<Vec<u8>>, std::cmp::Ordering),
    Distinct(Tally),
    Histogram(Tally),
}

#[derive(Default)]
struct Tally {
    counts: BTreeMap<Vec<u8>, i64>,
    bytes: usize,
}

impl Total {
    fn for_key(key: &[u8]) -> Result<Self, String> {
        let name = split_key(key).map(|(name, _)| name.to_ascii_lowercase());
        Ok(match name.as_deref() {
            Some(b"longvaluesum") => Total::Sum(0),
            Some(b"longvaluemax") => Total::Max(i64::MIN),
            Some(b"longvaluemin") => Total::Min(i64::MAX),
            Some(b"doublevaluesum") => Total::FloatSum(0.0),
            Some(b"stringvaluemax") => Total::Text(None, std::cmp::Ordering::Greater),
            Some(b"stringvaluemin") => Total::Text(None, std::cmp::Ordering::Less),
            Some(b"uniqvaluecount") => Total::Distinct(Tally::default()),
            Some(b"valuehistogram") => Total::Histogram(Tally::default()),
            _ => {
                return Err(format!(
                    "aggregate needs keys like TYPE:ID, where TYPE is {TYPES}."
                ));
            }
        })
    }

    fn add(mut self, value: &[u8]) -> Result<Self, String> {
        match &mut self {
            Total::Sum(sum) => *sum = sum.checked_add(number(value)?).ok_or("it overflows")?,
            Total::Max(max) => *max = number::<i64>(value)?.max(*max),
            Total::Min(min) => *min = number::<i64>(value)?.min(*min),
            Total::FloatSum(sum) => *sum += number::<f64>(value.trim_ascii())?,
            Total::Text(best, wanted) => {
                if best
                    .as_ref()
                    .is_none_or(|best| compare_as_java(value, best) == *wanted)
                {
                    *best = Some(value.to_vec());
                }
            }
            Total::Distinct(tally) => tally.add(value, 0)?,
            Total::Histogram(tally) => match memchr::memrchr(b'\t', value) {
                Some(tab) => tally.add(&value[..tab], number(&value[tab + 1..])?)?,
                None => tally.add(value, 1)?,
            },
        }
        Ok(self)
    }

    fn reserve(&self, reservation: &mut Reservation) -> Result<()> {
        match self {
            Total::Distinct(tally) | Total::Histogram(tally) => reservation.grow_to(tally.bytes),
            _ => Ok(()),
        }
    }

    fn into_partial_results(self) -> Vec<Vec<u8>> {
        let with_count =
            |(value, count): (Vec<u8>, i64)| [value, format!("\t{count}").into()].concat();
        match self {
            Total::Distinct(tally) => tally.counts.into_keys().collect(),
            Total::Histogram(tally) => tally.counts.into_iter().map(with_count).collect(),
            total => vec![total.result()],
        }
    }

    fn result(self) -> Vec<u8> {
        match self {
            Total::Sum(sum) => sum.to_string().into(),
            Total::Max(number) | Total::Min(number) => number.to_string().into(),
            Total::FloatSum(sum) => java_double(sum).into(),
            Total::Text(text, _) => text.unwrap_or_default(),
            Total::Distinct(tally) => tally.counts.len().to_string().into(),
            Total::Histogram(tally) => histogram(tally.counts.into_values().collect()).into(),
        }
    }
}

impl Tally {
    fn add(&mut self, value: &[u8], times: i64) -> Result<(), String> {
        if let Some(count) = self.counts.get_mut(value) {
            *count = count
                .checked_add(times)
                .ok_or("a count overflows 64 bits")?;
        } else {
            self.bytes += value.len() + ENTRY_BYTES;
            self.counts.insert(value.to_vec(), times);
        }
        Ok(())
    }
}

fn number<T: std::str::FromStr>(value: &[u8]) -> Result<T, String> {
    let text = String::from_utf8_lossy(value);
    let wrong = |_| {
        format!(
            "the value {:?} is not a number of its type.",
            format!("{text:.100}")
        )
    };
    text.parse().map_err(wrong)
}

fn compare_as_java(one: &[u8], other: &[u8]) -> std::cmp::Ordering {
    let (one, other) = (String::from_utf8_lossy(one), String::from_utf8_lossy(other));
    one.encode_utf16().cmp(other.encode_utf16())
}

/// How many values there are, then the least, median, most, mean and deviation of their counts.
fn histogram(mut counts: Vec<i64>) -> String {
    counts.sort_unstable();
    let len = counts.len();
    let mean = counts.iter().map(|&it| it as i128).sum::<i128>() as f64 / len as f64;
    let squares: f64 = counts.iter().map(|&it| (it as f64 - mean).powi(2)).sum();
    let (least, median, most) = (counts[0], counts[len / 2], counts[len - 1]);
    let (mean, deviation) = (
        java_double(mean),
        java_double((squares / len as f64).sqrt()),
    );
    format!("{len}\t{least}\t{median}\t{most}\t{mean}\t{deviation}")
}

/// As `Double.toString` writes it.
fn java_double(number: f64) -> String {
    if !number.is_finite() {
        return number.to_string().replace("inf", "Infinity");
    }
    if number == 0.0 || (1e-3..1e7).contains(&number.abs()) {
        return format!("{number:?}");
    }
    let scientific = format!("{number:E}");
    match scientific.contains('.') {
        true => scientific,
        false => scientific.replace('E', ".0E"),
    }
}

#[test]
fn doubles_are_written_as_in_java() {
    let numbers = [
        0.0,
        3.0,
        0.001,
        0.00025,
        9999999.5,
        1e7,
        -1.25e30,
        f64::NEG_INFINITY,
    ];
    let expected = "0.0 3.0 0.001 2.5E-4 9999999.5 1.0E7 -1.25E30 -Infinity";
    assert_eq!(numbers.map(java_double).join(" "), expected);
}
