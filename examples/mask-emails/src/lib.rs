//! Hides most of each email address, and leaves every other column as it is.

use mrwasm_sdk::{Data, Emitter, map};

mrwasm_sdk::job!(map(mask));

#[derive(Data)]
struct Customer {
    email: Option<String>,
    /// The host packs the rest of each record into this, and unpacks it in the output.
    other_columns: String,
}

fn mask(customer: &Customer, out: &mut Emitter<Customer>) {
    out.emit_row(Customer {
        email: customer.email.as_deref().map(masked),
        other_columns: customer.other_columns.clone(),
    });
}

fn masked(email: &str) -> String {
    let domain = email.rsplit_once('@').map_or("", |(_, domain)| domain);
    format!("***@{domain}")
}

#[test]
fn only_the_domain_is_left() {
    assert_eq!(masked("sales@example.com"), "***@example.com");
    assert_eq!(masked("not an address"), "***@");
}
