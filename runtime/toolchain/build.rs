//! `include_dir!` cannot tell cargo about files that are added or removed.

fn main() {
    println!("cargo::rerun-if-changed=../../guest-sdk");
    println!("cargo::rerun-if-changed=../../wit");
}
