//! Drops documents, one a line, that are nearly the same as an earlier one. `pipeline.toml` runs
//! it.
//!
//! `find` gives each document a MinHash signature over its runs of three words, brings together
//! those that agree on a whole band of it, and lists the later of any two that are alike enough.
//! `keep` reads that list as a side file, and writes the other documents as they are.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use mrwasm_sdk::{Data, Emitter, Job, Result, Values, map, map_with, parameter_or, words};

mrwasm_sdk::job!(find(parameter_or("similarity", 0.7)?).then(keep()));

const BANDS: usize = 16;
const HASHES: usize = 4 * BANDS;
/// How many different documents in a bucket each newcomer is compared with.
const MAX_COMPARISONS: usize = 100;

#[derive(Data)]
struct Document {
    offset: u64,
    file: String,
    /// The low byte of each minimum, which is enough to tell whether two are the same.
    signature: Vec<u8>,
}

fn find(similarity: f64) -> Job {
    let compare = move |_: &i64, bucket: &mut _, out: &mut _| list_copies(similarity, bucket, out);
    map(by_band)
        .reduce(compare)
        .named("find")
        .columns(["offset", "file"])
}

fn keep() -> Job {
    map_with(read_copies, keep_original)
        .named("keep")
        .columns(["document"])
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn min_hashes(words: &[&str]) -> [u32; HASHES] {
    let mut minimums = [u32::MAX; HASHES];
    for shingle in words.windows(words.len().min(3)).map(hash) {
        // Two halves of one hash give as many more as are needed.
        let (mut next, stride) = (shingle as u32, (shingle >> 32) as u32 | 1);
        for minimum in &mut minimums {
            next = next.wrapping_add(stride);
            *minimum = (*minimum).min((next ^ next >> 16).wrapping_mul(0x9E37_79B1));
        }
    }
    minimums
}

fn by_band(text: &str, out: &mut Emitter<i64, Document>) {
    let lowercase = text.to_lowercase();
    let words: Vec<_> = words(&lowercase).collect();
    if words.is_empty() {
        return;
    }
    let minimums = min_hashes(&words);
    let document = Document {
        offset: out.offset(),
        file: out.file().to_string(),
        signature: minimums.map(|minimum| minimum as u8).to_vec(),
    };
    for band in minimums.chunks(HASHES / BANDS).enumerate() {
        out.emit(hash(band) as i64, &document);
    }
}

/// Values come in input order, so the first of its kind is the one that stays.
fn list_copies(similarity: f64, bucket: &mut Values<Document>, out: &mut Emitter<u64, String>) {
    let mut originals: Vec<Document> = Vec::new();
    for document in bucket {
        let is_like = |original: &&Document| {
            let pairs = original.signature.iter().zip(&document.signature);
            pairs.filter(|(a, b)| a == b).count() as f64 >= similarity * HASHES as f64
        };
        match originals.iter().find(is_like) {
            // A file that is given twice is not a copy of itself.
            Some(it) if (it.offset, &it.file) == (document.offset, &document.file) => {}
            Some(_) => out.emit(document.offset, &document.file),
            None if originals.len() < MAX_COMPARISONS => originals.push(document),
            None => {}
        }
    }
}

/// The offsets of the copies in each file.
type Copies = HashMap<String, HashSet<u64>>;

fn read_copies() -> Result<Copies> {
    let mut copies = Copies::new();
    for line in std::fs::read_to_string("copies")?.lines() {
        let (offset, file) = line
            .split_once('\t')
            .ok_or("expected an offset and a file")?;
        copies
            .entry(file.to_string())
            .or_default()
            .insert(offset.parse()?);
    }
    Ok(copies)
}

fn keep_original(copies: &Copies, text: &str, out: &mut Emitter<String>) {
    match copies.get(&*out.file()) {
        Some(offsets) if offsets.contains(&out.offset()) => out.count("dropped", 1),
        _ => out.emit_row(text),
    }
}
