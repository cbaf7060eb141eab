//! Counts each word. Words are separated by ASCII whitespace.

use mrwasm_sdk::{Emitter, Sum, map, words};

mrwasm_sdk::job!(map(count_words).fold(Sum).columns(["word", "count"]));

fn count_words(line: &str, out: &mut Emitter<String, i64>) {
    for word in words(line) {
        out.emit(word, 1);
    }
}

#[test]
fn each_word_counts_once() {
    let rows = Emitter::collect(|out| count_words(" to\tbe ", out));
    assert_eq!(rows, [("to".into(), 1), ("be".into(), 1)]);
}
