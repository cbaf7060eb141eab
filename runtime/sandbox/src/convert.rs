//! Between the generated types and the model's. Buffers are moved, not copied.

use mrwasm_model::{
    Batch, Column, Field, Fold, Groups, Kind, MapperRole, NamedOutput, Order, Packed,
    PartitionerRole, Role, Shuffle, Span, Step, Values,
};

use crate::bindings::{plan, types};

/// They take no room in the guest, so nothing else bounds them.
const MAX_REPEATS: u32 = 1 << 24;

/// Takes a guest's batch, and checks it against `fields`. The error says what is wrong with it.
pub(crate) fn batch_from_guest(columns: types::Batch, fields: &[Field]) -> Result<Batch, String> {
    if columns.len() != fields.len() {
        let (found, declared) = (columns.len(), fields.len());
        return Err(format!("it has {found} columns, not {declared}"));
    }
    let (mut batch, mut repeats) = (Batch::default(), 0u32);
    for (column, field) in columns.into_iter().zip(fields) {
        let values = match column.values {
            types::Values::Packed(types::Packed { data, ends }) => {
                Values::Packed(Packed { data, ends })
            }
            types::Values::Strings(strings) => pack(strings.iter().map(String::as_str), field)?,
            types::Values::Joined(joined) => pack_joined(&joined, field)?,
            types::Values::Repeated(types::Repeated { value, rows }) => {
                repeats = repeats.saturating_add(rows);
                if repeats > MAX_REPEATS {
                    return Err(format!("it has more than {MAX_REPEATS} repeated values"));
                }
                Values::Ints(vec![value; rows as usize])
            }
            types::Values::Ints(ints) => Values::Ints(ints),
            types::Values::Floats(floats) => Values::Floats(floats),
            types::Values::Booleans(bools) => Values::Bools(bools),
        };
        let nulls = column.nulls;
        batch.columns.push(Column { values, nulls });
    }
    batch.check(fields)?;
    Ok(batch)
}

fn pack<'a>(strings: impl Iterator<Item = &'a str>, field: &Field) -> Result<Values, String> {
    if field.kind != Kind::Bytes {
        return Ok(Values::Packed(strings.collect()));
    }
    let mut packed = Packed::default();
    for string in strings {
        for char in string.chars() {
            let not_a_byte = |_| format!("column ({field}) holds {char:?}, which is not a byte");
            packed.data.push(u8::try_from(char).map_err(not_a_byte)?);
        }
        packed.end_value();
    }
    Ok(Values::Packed(packed))
}

fn pack_joined(joined: &str, field: &Field) -> Result<Values, String> {
    if field.kind == Kind::Bytes && !joined.is_ascii() {
        return pack(joined.split('\0'), field);
    }
    let (joined, mut packed, mut start) = (joined.as_bytes(), Packed::default(), 0);
    for end in memchr::memchr_iter(0, joined).chain([joined.len()]) {
        packed.push(Span::new(joined, start..end));
        start = end + 1;
    }
    Ok(Values::Packed(packed))
}

/// `fields` are those that the guest declared for these columns.
pub(crate) fn batch_to_guest(batch: Batch, fields: &[Field], as_strings: bool) -> types::Batch {
    let convert = |(column, field): (Column, &Field)| {
        let values = match column.values {
            Values::Packed(packed) if as_strings => types::Values::Strings(strings(&packed, field)),
            Values::Packed(Packed { data, ends }) => {
                types::Values::Packed(types::Packed { data, ends })
            }
            Values::Ints(ints) => types::Values::Ints(ints),
            Values::Floats(floats) => types::Values::Floats(floats),
            Values::Bools(bools) => types::Values::Booleans(bools),
        };
        let nulls = column.nulls;
        types::Column { values, nulls }
    };
    batch.columns.into_iter().zip(fields).map(convert).collect()
}

fn strings(packed: &Packed, field: &Field) -> Vec<String> {
    let string = |bytes: &[u8]| match field.kind {
        Kind::Bytes => bytes.iter().copied().map(char::from).collect(),
        _ => str::from_utf8(bytes).expect("text was checked").to_string(),
    };
    packed.iter().map(|value| string(&value)).collect()
}

pub(crate) fn groups_to_guest(groups: Groups, role: &Role) -> types::Groups {
    let (keys, values) = role.takes.split_at(groups.keys.columns.len());
    types::Groups {
        keys: batch_to_guest(groups.keys, keys, role.wants_strings),
        values: batch_to_guest(groups.values, values, role.wants_strings),
        ends: groups.ends,
        continues: groups.continues,
    }
}

pub(crate) fn step_from_guest(step: plan::Step) -> Step {
    let mapper = |mapper: plan::MapperRole| MapperRole {
        input: mapper.input,
        role: role(mapper.role),
    };
    Step {
        name: step.name,
        mappers: step.mappers.into_iter().map(mapper).collect(),
        shuffle: step.shuffle.map(shuffle),
        combiner: step.combiner.map(role),
        reducer: step.reducer.map(role),
        partitioner: step.partitioner.map(|partitioner| PartitionerRole {
            takes: fields(partitioner.takes),
            wants_strings: partitioner.wants_strings,
        }),
    }
}

fn role(role: plan::Role) -> Role {
    let named_output = |output: plan::NamedOutput| NamedOutput {
        name: output.name,
        fields: fields(output.fields),
    };
    Role {
        takes: fields(role.takes),
        emits: fields(role.emits),
        named_outputs: role.named_outputs.into_iter().map(named_output).collect(),
        independent: role.independent,
        wants_strings: role.wants_strings,
    }
}

fn fields(fields: Vec<types::Field>) -> Vec<Field> {
    let convert = |field: types::Field| Field {
        name: field.name,
        nullable: field.nullable,
        kind: match field.kind {
            types::Kind::Text => Kind::Text,
            types::Kind::Bytes => Kind::Bytes,
            types::Kind::Int => Kind::Int,
            types::Kind::Float => Kind::Float,
            types::Kind::Boolean => Kind::Bool,
        },
    };
    fields.into_iter().map(convert).collect()
}

fn shuffle(shuffle: plan::Shuffle) -> Shuffle {
    let order = |order| match order {
        plan::Order::Ascending => Order::Ascending,
        plan::Order::Descending => Order::Descending,
    };
    let fold = |fold| match fold {
        plan::Fold::Sum => Fold::Sum,
        plan::Fold::Min => Fold::Min,
        plan::Fold::Max => Fold::Max,
        plan::Fold::First => Fold::First,
    };
    Shuffle {
        keys: shuffle.keys.into_iter().map(order).collect(),
        group_by: shuffle.group_by as usize,
        folds: shuffle.folds.map(|it| it.into_iter().map(fold).collect()),
    }
}
