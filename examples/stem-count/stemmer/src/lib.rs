//! A library that knows nothing of mrwasm: it strips a few English endings.

#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ path: "stemmer.wit", world: "library" });

const ENDINGS: [&str; 3] = ["ing", "ed", "s"];
const SHORTEST_STEM: usize = 3;

struct Stemmer;

export!(Stemmer);

impl exports::example::text::stemmer::Guest for Stemmer {
    fn stem(word: String) -> String {
        let word = word.to_lowercase();
        let mut stems = ENDINGS.iter().filter_map(|it| word.strip_suffix(it));
        let stem = stems.find(|stem| stem.len() >= SHORTEST_STEM);
        stem.unwrap_or(&word).to_string()
    }
}
