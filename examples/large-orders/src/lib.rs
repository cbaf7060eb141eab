//! Keeps the orders of at least `-D amount=…`, each byte for byte as it is in its file.

use mrwasm_sdk::{Data, Emitter, map, parameter_or};

mrwasm_sdk::job!({
    let least: f64 = parameter_or("amount", 100.0)?;
    map(move |order: &Order, out: &mut Emitter<String>| {
        if order.amount >= least {
            out.emit_row(&order.original_record);
        }
    })
    .columns(["original_record"])
});

#[derive(Data)]
struct Order {
    amount: f64,
    original_record: String,
}
