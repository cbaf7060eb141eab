//! Totals sales (`sku quantity`) by category, at the prices in the side file `catalog.xml`.

use std::collections::HashMap;
use std::fs;

use mrwasm_sdk::{Emitter, Result, Sum, map_with};
use roxmltree::{Document, Node};

mrwasm_sdk::job!(
    map_with(read_catalog, price)
        .fold(Sum)
        .columns(["category", "cents"])
);

/// By SKU.
type Catalog = HashMap<String, Product>;

struct Product {
    category: String,
    cents: i64,
}

/// Runs once on each thread, however many sales there are.
fn read_catalog() -> Result<Catalog> {
    let text = fs::read_to_string("catalog.xml")?;
    let document = Document::parse(&text).map_err(|error| format!("catalog.xml: {error}"))?;
    let products = document.descendants();
    let products = products.filter(|node| node.has_tag_name("product"));
    products.map(read_product).collect()
}

fn read_product(node: Node<'_, '_>) -> Result<(String, Product)> {
    let attribute = |name| {
        node.attribute(name)
            .ok_or(format!("a product has no {name}"))
    };
    let product = Product {
        category: attribute("category")?.to_string(),
        cents: attribute("cents")?.parse()?,
    };
    Ok((attribute("sku")?.to_string(), product))
}

fn price(catalog: &Catalog, line: &str, out: &mut Emitter<String, i64>) -> Result {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [] => {}
        [sku, quantity] => {
            let product = catalog.get(sku).ok_or("the SKU is not in the catalog")?;
            out.emit(&product.category, product.cents * quantity.parse::<i64>()?);
        }
        _ => return Err("expected a SKU and a quantity".into()),
    }
    Ok(())
}
