//! What part files are called.

use std::ffi::OsStr;
use std::path::Path;

use mrwasm_model::OutputSpec;

use crate::codec;

const FORMAT_SUFFIXES: [&str; 4] = ["csv", "jsonl", "parquet", "tsv"];

/// Before any suffix. Hadoop's names tell the output of reducers from that of mappers.
pub fn part_name(spec: &OutputSpec, is_reduced: bool, part: u16) -> String {
    let kind = match is_reduced {
        _ if spec.has_short_names => "",
        true => "r-",
        false => "m-",
    };
    format!("part-{kind}{part:05}")
}

pub(super) fn is_part_name(name: &OsStr) -> bool {
    let name = codec::inner_name(Path::new(name));
    let is_known = |suffix: &OsStr| FORMAT_SUFFIXES.iter().any(|&it| suffix == it);
    let stem = name
        .file_stem()
        .filter(|_| name.extension().is_none_or(is_known));
    match stem.and_then(|it| it.as_encoded_bytes().strip_prefix(b"part-")) {
        Some([b'm' | b'r', b'-', number @ ..] | number) => {
            number.len() == 5 && number.iter().all(u8::is_ascii_digit)
        }
        None => false,
    }
}
