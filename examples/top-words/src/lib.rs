//! The `-D count=` commonest words (10 by default), from a reducer that keeps state.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use mrwasm_sdk::{Emitter, Result, Sum, Values, map, parameter_or, words};

mrwasm_sdk::job!(
    map(count_words)
        .fold(Sum)
        .reduce_stateful(Top::new, Top::consider, Top::finish)
        .columns(["word", "count"])
);

fn count_words(line: &str, out: &mut Emitter<String, i64>) {
    words(line).for_each(|word| out.emit(word, 1));
}

struct Top {
    size: usize,
    /// The rarest is on top, ready to go.
    words: BinaryHeap<(Reverse<i64>, String)>,
}

impl Top {
    fn new() -> Result<Self> {
        let size = parameter_or("count", 10)?;
        Ok(Self {
            size,
            words: BinaryHeap::new(),
        })
    }

    fn consider(&mut self, word: &str, counts: &mut Values<i64>, _: &mut Emitter<String, i64>) {
        self.words.push((Reverse(counts.sum()), word.to_string()));
        if self.words.len() > self.size {
            self.words.pop();
        }
    }

    fn finish(self, out: &mut Emitter<String, i64>) {
        for (Reverse(count), word) in self.words.into_sorted_vec() {
            out.emit(word, count);
        }
    }
}
