//! Counts words by their stems. The stemmer is another component: `--lib stemmer.wasm`.

use mrwasm_sdk::{Emitter, Sum, map, words};

wit_bindgen::generate!({ path: "stemmer/stemmer.wit", world: "user" });

mrwasm_sdk::job!(map(count_stems).fold(Sum).columns(["stem", "count"]));

fn count_stems(line: &str, out: &mut Emitter<String, i64>) {
    for word in words(line) {
        out.emit(example::text::stemmer::stem(word), 1);
    }
}
