//! Counts the words that are in none of the dictionaries in `--archive FILE.zip#dictionaries`.
//!
//! Each dictionary is a file with a word on each line. Case does not matter.

use std::collections::HashSet;
use std::fs;

use mrwasm_sdk::{Emitter, Result, Sum, map_with, words};

mrwasm_sdk::job!(
    map_with(known_words, count_unknown)
        .fold(Sum)
        .columns(["word", "count"])
);

fn known_words() -> Result<HashSet<String>> {
    let mut known = HashSet::new();
    for dictionary in fs::read_dir("dictionaries")? {
        let path = dictionary?.path();
        if path.is_file() {
            let text = fs::read_to_string(path)?;
            known.extend(words(text.trim_start_matches('\u{FEFF}')).map(str::to_lowercase));
        }
    }
    Ok(known)
}

fn count_unknown(known: &HashSet<String>, line: &str, out: &mut Emitter<String, i64>) {
    for word in words(line).map(str::to_lowercase) {
        if !known.contains(&word) {
            out.emit(word, 1);
        }
    }
}
