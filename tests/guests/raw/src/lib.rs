//! A job written from `wit/` alone, with a world of its own and no partitioner.
//!
//! It counts lines, taking and giving `strings` as an interpreter would. `-D fault=` makes it
//! break one rule of the contract.

wit_bindgen::generate!({
    path: "../../../wit",
    inline: "
        package tests:raw;
        world raw {
            include mrwasm:job/host@0.1.0;
            export mrwasm:job/descriptor@0.1.0;
            export mrwasm:job/mapper@0.1.0;
        }",
    world: "tests:raw/raw",
    generate_all,
});

use exports::mrwasm::job::{descriptor, mapper};
use mrwasm::job::plan::{Fold, MapperRole, Order, PartitionerRole, Role, Shuffle, Step};
use mrwasm::job::types::{Column, Field, Kind, Packed, Values};
use mrwasm::job::{context, input, output};

struct Job;

export!(Job);

fn parameter(name: &str) -> String {
    let found = context::parameters()
        .into_iter()
        .find(|(key, _)| key == name);
    found.map(|(_, value)| value).unwrap_or_default()
}

fn field(name: &str, kind: Kind) -> Field {
    let (name, nullable) = (name.to_string(), false);
    Field {
        name,
        kind,
        nullable,
    }
}

impl descriptor::Guest for Job {
    fn describe() -> Result<Vec<Step>, String> {
        let kind = if parameter("kind") == "bytes" {
            Kind::Bytes
        } else {
            Kind::Text
        };
        let mut role = Role {
            takes: vec![field("line", kind)],
            emits: vec![field("line", kind), field("count", Kind::Int)],
            named_outputs: Vec::new(),
            independent: false,
            wants_strings: true,
        };
        let mut shuffle = Shuffle {
            keys: vec![Order::Ascending],
            group_by: 1,
            folds: Some(vec![Fold::Sum]),
        };
        let mut partitioner = None;
        match parameter("fault").as_str() {
            "no-steps" => return Ok(Vec::new()),
            "too-many-keys" => shuffle.keys = vec![Order::Ascending; 3],
            "no-group" => shuffle.group_by = 0,
            "fold-count" => shuffle.folds = Some(Vec::new()),
            "sum-of-text" => role.emits[1].kind = Kind::Text,
            "same-names" => role.emits[1].name = "line".to_string(),
            "takes-int" => role.takes[0].kind = Kind::Int,
            "emit-in-describe" => output::emit(&[]),
            "missing-export" => {
                let (takes, wants_strings) = (role.takes.clone(), false);
                partitioner = Some(PartitionerRole {
                    takes,
                    wants_strings,
                });
            }
            _ => {}
        }
        Ok(vec![Step {
            name: String::new(),
            mappers: vec![MapperRole { input: None, role }],
            shuffle: Some(shuffle),
            combiner: None,
            reducer: None,
            partitioner,
        }])
    }
}

impl mapper::Guest for Job {
    fn run(_: u32, _: u32) -> Result<(), String> {
        let fault = parameter("fault");
        while let Some(mut batch) = input::next_records() {
            let Values::Strings(lines) = &batch[0].values else {
                return Err("the host did not send strings".to_string());
            };
            let rows = lines.len();
            batch.push(column(Values::Ints(vec![1; rows])));
            match fault.as_str() {
                "stop-early" => return Ok(()),
                "fail-on-batches" if rows > 1 => return Err("too many at once".to_string()),
                _ => misbehave(&fault, &mut batch),
            }
            output::emit(&batch);
        }
        while parameter("fault") == "idle" {
            input::next_records();
            output::emit(&[packed(b"", &[]), column(Values::Ints(Vec::new()))]);
            context::count("busy", 0);
        }
        Ok(())
    }
}

fn column(values: Values) -> Column {
    let nulls = Vec::new();
    Column { values, nulls }
}

fn packed(data: &[u8], ends: &[u32]) -> Column {
    let (data, ends) = (data.to_vec(), ends.to_vec());
    column(Values::Packed(Packed { data, ends }))
}

/// The batch has two rows.
fn misbehave(fault: &str, batch: &mut Vec<Column>) {
    match fault {
        "missing-column" => drop(batch.pop()),
        "wrong-kind" => batch[1] = column(Values::Floats(vec![1.0; 2])),
        "short-column" => batch[1] = column(Values::Ints(vec![1])),
        "ends-decrease" => batch[0] = packed(b"ab", &[3, 2]),
        "ends-past-data" => batch[0] = packed(b"ab", &[1, u32::MAX]),
        "not-utf8" => batch[0] = packed(b"a\xFF", &[1, 2]),
        "cut-character" => batch[0] = packed("é".as_bytes(), &[1, 2]),
        "not-a-byte" => batch[0] = column(Values::Strings(vec!["米".to_string(); 2])),
        "joined-rows" => batch[0] = column(Values::Joined("a\0b\0".to_string())),
        "repeats" => {
            let (value, rows) = (1, u32::MAX);
            batch[1] = column(Values::Repeated(mrwasm::job::types::Repeated {
                value,
                rows,
            }));
        }
        "null" => batch[1].nulls = vec![false, true],
        "null-flags" => batch[1].nulls = vec![false],
        "huge" => batch[0] = packed(&vec![b'a'; 40 << 20], &[1, 40 << 20]),
        "unknown-output" => output::emit_to(0, batch),
        "wrong-input" => drop(input::next_groups()),
        "reject-outside" => input::reject(2, "no"),
        "counters" => (0..2000).for_each(|number| context::count(&number.to_string(), 1)),
        _ => {}
    }
}
