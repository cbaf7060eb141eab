//! Each city's sales, from files of CSV, JSON Lines or Parquet in any mixture.
//!
//! The mapper's struct names the columns that it needs. The host finds and parses those, and from
//! Parquet reads no others.

use mrwasm_sdk::{Data, Emitter, Sum, map};

mrwasm_sdk::job!(
    map(tally)
        .fold(Sum)
        .columns(["city", "sales", "units", "revenue"])
);

#[derive(Data)]
struct Sale {
    city: String,
    units: i64,
    unit_price: f64,
}

fn tally(sale: &Sale, out: &mut Emitter<String, (i64, i64, f64)>) {
    let revenue = sale.units as f64 * sale.unit_price;
    out.emit(&sale.city, (1, sale.units, revenue));
}
