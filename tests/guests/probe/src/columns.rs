//! Jobs that take columns, and mostly emit them again.

use mrwasm_sdk::{Data, Emitter, Job, Result, map};

/// One column of each kind.
#[derive(Data)]
struct Typed {
    id: i64,
    text: Option<String>,
    bytes: Option<Vec<u8>>,
    float: Option<f64>,
    flag: Option<bool>,
}

#[derive(Data)]
struct Sale {
    id: i64,
    time: String,
    city: String,
    product: String,
    units: i64,
    unit_price: f64,
    note: String,
}

#[derive(Data)]
struct Pair {
    name: String,
    count: i64,
}

#[derive(Data)]
struct Others {
    other_columns: String,
}

#[derive(Data)]
struct Keyed {
    id: i64,
    other_columns: String,
}

pub fn job(name: &str) -> Option<Job> {
    Some(match name {
        "typed" => map(|row: &Typed, out: &mut Emitter<Typed>| out.emit_row(row)).into(),
        "typed-sorted" => map(|row: &Typed, out: &mut Emitter<Typed>| out.emit_row(row))
            .sort()
            .into(),
        "sales" => map(|row: &Sale, out: &mut Emitter<Sale>| out.emit_row(row)).into(),
        "pair" => map(|row: &Pair, out: &mut Emitter<Pair>| out.emit_row(row)).into(),
        "fussy-pair" => map(fussy).into(),
        "others" => map(|row: &Others, out: &mut Emitter<Others>| out.emit_row(row)).into(),
        "others-sorted" => map(|row: &Keyed, out: &mut Emitter<Keyed>| out.emit_row(row))
            .sort()
            .into(),
        "measure" => map(|file: &[u8], out: &mut Emitter<String, usize>| {
            out.emit(&out.file(), file.len());
        })
        .into(),
        _ => return None,
    })
}

fn fussy(row: &Pair, out: &mut Emitter<Pair>) -> Result {
    assert!(row.name != "panic", "it was told to");
    if row.name == "error" {
        return Err("it was told to".into());
    }
    out.emit_row(row);
    Ok(())
}
