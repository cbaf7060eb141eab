//! `--lib`.

use crate::support::{Place, wasm};

const STEMMER: &str = "example:text/stemmer@1.0.0";
const STEM: &str = r#"(func (param "word" string) (result string))"#;

/// A library that exports, as `to`, what it imports as `from`.
fn forwarder(from: &str, to: &str, function: &str) -> Vec<u8> {
    let text = format!(
        r#"(component
             (import "{from}" (instance $from (export "stem" {function})))
             (export "{to}" (instance $from)))"#
    );
    wat::parse_str(text).unwrap()
}

#[test]
fn an_unmet_import_is_named_before_anything_runs() {
    let place = Place::with_input("cats");
    for flags in ["", "--lib @sort"] {
        let refused = place.run(&format!("@stem-count {flags} --output out"));
        refused.is_refused(&["stem-count.wasm imports", STEMMER, "--lib"]);
    }
    place.mrwasm("inspect @stem-count").is_refused(&[STEMMER]);
    place.mrwasm("inspect @stem-count --lib @stemmer").ok();
    assert_eq!(place.list("."), ["in"]);
}

#[test]
fn a_library_may_need_another() {
    let place = Place::with_input("cats");
    let inner = "example:text/stemmar@1.0.0";
    place.write("outer.wasm", forwarder(inner, STEMMER, STEM));
    place
        .run("@stem-count --lib outer.wasm")
        .is_refused(&[inner]);

    let mut renamed = std::fs::read(wasm("stemmer")).unwrap();
    while let Some(at) = bstr::ByteSlice::find(&renamed[..], STEMMER) {
        renamed[at..at + inner.len()].copy_from_slice(inner.as_bytes());
    }
    place.write("inner.wasm", renamed);
    for libs in [
        "--lib outer.wasm --lib inner.wasm",
        "--lib inner.wasm --lib outer.wasm",
    ] {
        assert_eq!(place.run(&format!("@stem-count {libs}")).ok(), "cat\t1\n");
    }
}

#[test]
fn libraries_that_do_not_fit_are_refused() {
    let place = Place::with_input("cats");
    place.write("other-types.wasm", forwarder("a:b/c", STEMMER, "(func)"));
    place.write("itself.wasm", forwarder(STEMMER, STEMMER, STEM));
    let cases: [(&str, &[&str]); 5] = [
        ("--lib other-types.wasm", &[STEMMER, "with those types"]),
        ("--lib itself.wasm", &[STEMMER]),
        (
            "--lib @stemmer --lib @stemmer",
            &[STEMMER, "one library for each"],
        ),
        ("--lib in", &["in is not WebAssembly"]),
        ("--lib missing.wasm", &["missing.wasm cannot be read"]),
    ];
    for (libs, phrases) in cases {
        place
            .run(&format!("@stem-count {libs}"))
            .is_refused(phrases);
    }
}

#[test]
fn a_pipeline_names_its_libraries_and_an_unneeded_one_does_no_harm() {
    let place = Place::with_input("cats");
    let (job, lib) = (wasm("stem-count"), wasm("stemmer"));
    let pipeline =
        format!("inputs.a = 'in'\njobs.b = {{ job = '{job}', libs = ['{lib}'], inputs = ['a'] }}");
    place.write("p.toml", pipeline);
    assert_eq!(place.mrwasm("pipeline p.toml").ok(), "cat\t1\n");
    assert_eq!(place.run("@wordcount --lib @stemmer").ok(), "cats\t1\n");
}
