//! Adds product names to orders. One mapper tells the two tables apart by their file names:
//! `pd*` has `product name`, and `order*` has `product order amount`.
//!
//! Orders for unknown products are kept, with no name, and counted.

use mrwasm_sdk::{Data, Emitter, Result, Values, map, words};

mrwasm_sdk::job!(map(by_product).secondary_sort().reduce(add_names));

/// A product's own row has no order, and so sorts before its orders.
type Rows = Emitter<(String, Option<i64>), NameOrAmount>;
type NameOrAmount = (Option<String>, i64);

#[derive(Data)]
struct NamedOrder {
    product: String,
    order: i64,
    name: Option<String>,
    amount: i64,
}

fn by_product(line: &str, out: &mut Rows) -> Result {
    let path = out.file();
    let file = path.rsplit('/').next().unwrap_or(&path);
    match words(line).collect::<Vec<_>>()[..] {
        [] => {}
        [product, ref name @ ..] if file.starts_with("pd") => {
            out.emit((product, None::<i64>), (Some(name.join(" ")), 0));
        }
        [product, order, amount] if file.starts_with("order") => {
            let (order, amount): (i64, i64) = (order.parse()?, amount.parse()?);
            out.emit((product, Some(order)), (None::<String>, amount));
        }
        _ => return Err("expected a product in pd*, or an order in order*".into()),
    }
    Ok(())
}

fn add_names(
    product: &str,
    rows: &mut Values<(Option<i64>, NameOrAmount)>,
    out: &mut Emitter<NamedOrder>,
) {
    let mut product_name = None;
    for (order, (name, amount)) in rows {
        let Some(order) = order else {
            product_name = name;
            continue;
        };
        if product_name.is_none() {
            out.count("orders for unknown products", 1);
        }
        let (product, name) = (product.to_string(), product_name.clone());
        out.emit_row(NamedOrder {
            product,
            order,
            name,
            amount,
        });
    }
}

#[test]
fn the_file_name_says_what_a_line_is() {
    let mut out = Rows::for_record_at("in/pd.txt", 0);
    by_product("01 green tea", &mut out).unwrap();
    assert_eq!(
        out.rows(),
        [(("01".into(), None), (Some("green tea".into()), 0))]
    );
    assert!(by_product("01 green tea", &mut Rows::for_record_at("in/order.txt", 0)).is_err());
}
