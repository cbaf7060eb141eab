//! Sorts lines by their bytes, and keeps duplicates.

use mrwasm_sdk::{Emitter, map};

mrwasm_sdk::job!(map(line_as_key).sort().columns(["line"]));

fn line_as_key(line: &str, out: &mut Emitter<String>) {
    out.emit_row(line);
}
