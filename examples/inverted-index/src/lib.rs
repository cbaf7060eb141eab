//! For each word, the files that have it and how often: `word<TAB>in/a.txt:2 in/b.txt:1`.
//!
//! The host counts each pair of word and file. The reducer sees a word's files, sorted.

use mrwasm_sdk::{Emitter, Job, Sum, Values, map, words};

mrwasm_sdk::job!(index());

fn index() -> Job {
    let counts = map(count_in_file).fold(Sum).secondary_sort();
    counts.reduce(list_files).columns(["word", "files"])
}

fn count_in_file(line: &str, out: &mut Emitter<(String, String), i64>) {
    let file = out.file();
    for word in words(line) {
        out.emit((word, &file), 1);
    }
}

fn list_files(word: &str, files: &mut Values<(String, i64)>, out: &mut Emitter<String, String>) {
    let mut list = String::new();
    while let Some((file, count)) = files.next_ref() {
        list.extend([file, ":", itoa::Buffer::new().format(*count), " "]);
    }
    out.emit(word, list.trim_end());
}
