//! The rules of `wit/plan.wit`. Everything after this trusts a plan.

use std::collections::HashSet;

use mrwasm_model::{Error, Field, Fold, Kind, Result, Role, Shuffle, Step, signature};
use mrwasm_sandbox::Export;

use super::PlannedStep;

const MAX_STEPS: usize = 100;
const MAX_ROLES: usize = 100;
const MAX_COLUMNS: usize = 1000;
const MAX_NAME_BYTES: usize = 200;

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::usage(otherwise()))
    }
}

/// Bounds a description before any of it is shown or compared.
pub(super) fn check_size(steps: &[Step]) -> Result<()> {
    let is_short = |name: &str| name.len() <= MAX_NAME_BYTES;
    let fields_fit = |fields: &[Field]| {
        fields.len() <= MAX_COLUMNS && fields.iter().all(|field| is_short(&field.name))
    };
    let role_fits = |role: &Role| {
        let mut outputs = role.named_outputs.iter();
        (fields_fit(&role.takes) && fields_fit(&role.emits) && outputs.len() <= MAX_ROLES)
            && outputs.all(|output| is_short(&output.name) && fields_fit(&output.fields))
    };
    let step_fits = |step: &Step| {
        let mut inputs = step
            .mappers
            .iter()
            .flat_map(|mapper| mapper.input.as_deref());
        let mappers = step.mappers.iter().map(|mapper| &mapper.role);
        (is_short(&step.name) && step.mappers.len() <= MAX_ROLES && inputs.all(is_short))
            && mappers
                .chain(&step.combiner)
                .chain(&step.reducer)
                .all(role_fits)
            && step.partitioner.iter().all(|it| fields_fit(&it.takes))
    };
    ensure(
        (1..=MAX_STEPS).contains(&steps.len()) && steps.iter().all(step_fits),
        || {
            format!(
                "a job must have 1 to {MAX_STEPS} steps, each with at most {MAX_ROLES} mappers, \
             {MAX_ROLES} named outputs and {MAX_COLUMNS} columns, and no name longer than \
             {MAX_NAME_BYTES} bytes."
            )
        },
    )
}

pub(super) fn check_steps(steps: &[PlannedStep]) -> Result<()> {
    for (index, step) in steps.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| &steps[before]);
        check_step(step, before).map_err(|error| error.at(&step.name))?;
    }
    Ok(())
}

/// For the step as `--reducers` has left it.
pub(super) fn check_last_step(step: &PlannedStep) -> Result<()> {
    let named = step.named_outputs();
    let named_fields = named.iter().map(|output| &output.fields);
    for fields in named_fields.chain([&step.output_fields()]) {
        let names: HashSet<_> = fields.iter().map(|field| &field.name).collect();
        ensure(!fields.is_empty() && names.len() == fields.len(), || {
            let (step, fields) = (&step.name, signature(fields));
            format!("{step}: an output needs columns, with different names, and has {fields}.")
        })?;
    }
    let mut names = HashSet::new();
    for name in named.iter().map(|output| output.name.as_str()) {
        let is_plain = |char: char| char.is_ascii_alphanumeric() || matches!(char, '-' | '_');
        let is_free = !name.is_empty() && !name.starts_with('_') && !name.starts_with("part-");
        ensure(
            is_free && name.chars().all(is_plain) && names.insert(name),
            || {
                format!(
                    "{}: {name:?} cannot name an output. Use letters, digits, - and _, do not start \
                 with _ or part-, and use each name once.",
                    step.name
                )
            },
        )?;
    }
    Ok(())
}

fn check_step(step: &PlannedStep, before: Option<&PlannedStep>) -> Result<()> {
    check_mappers(step)?;
    if let Some(before) = before {
        ensure(
            step.mappers.len() == 1 && step.mapper_for(None).is_some(),
            || "only a job's first step can have named inputs.".to_string(),
        )?;
        ensure(before.named_outputs().is_empty(), || {
            format!(
                "it follows {}, but only a job's last step can have named outputs.",
                before.name
            )
        })?;
        check_takes(
            "mapper",
            &step.mappers[0].role.role.takes,
            &before.output_fields(),
        )?;
    }
    match &step.shuffle {
        Some(shuffle) => check_shuffled_roles(step, shuffle),
        None => ensure(
            step.combiner.is_none() && step.reducer.is_none() && step.partitioner.is_none(),
            || "it has a combiner, reducer or partitioner, but no keys to shuffle by.".to_string(),
        ),
    }
}

fn check_mappers(step: &PlannedStep) -> Result<()> {
    ensure(!step.mappers.is_empty(), || {
        "it has no mapper. Give it one with --mapper FILE.".to_string()
    })?;
    let first = &step.mappers[0].role.role;
    let kinds = |role: &Role| {
        role.emits
            .iter()
            .map(|field| field.kind)
            .collect::<Vec<_>>()
    };
    let mut inputs = HashSet::new();
    for mapper in &step.mappers {
        mapper.code.require(Export::Mapper)?;
        let role = &mapper.role.role;
        ensure(inputs.insert(&mapper.role.input), || {
            "two of its mappers read the same input.".to_string()
        })?;
        ensure(!role.emits.is_empty(), || {
            "a mapper emits no columns.".to_string()
        })?;
        ensure(kinds(role) == kinds(first), || {
            let (one, other) = (signature(&first.emits), signature(&role.emits));
            format!("its mappers must emit the same kinds of column, not {one} and {other}.")
        })?;
        let allowed = if step.shuffle.is_some() {
            &[][..]
        } else {
            &first.named_outputs
        };
        ensure(role.named_outputs == allowed, || {
            "mappers can have named outputs only in a map-only step, and all the same.".to_string()
        })?;
    }
    Ok(())
}

fn check_shuffled_roles(step: &PlannedStep, shuffle: &Shuffle) -> Result<()> {
    let fields = step.mapped_fields();
    check_shuffle(shuffle, &fields)?;
    if let Some(combiner) = &step.combiner {
        combiner.code.require(Export::Reducer)?;
        check_takes("combiner", &combiner.role.takes, &fields)?;
        check_takes("shuffle after the combiner", &fields, &combiner.role.emits)?;
        ensure(shuffle.folds.is_none(), || {
            "it has a combiner and a fold, which already combines. Keep one.".to_string()
        })?;
        ensure(step.reducer.is_some(), || {
            "it has a combiner, which may be run on any part of a key's values, and no reducer to \
             finish the work. Add one; it can be the same function."
                .to_string()
        })?;
        ensure(combiner.role.named_outputs.is_empty(), || {
            "a combiner cannot have named outputs.".to_string()
        })?;
    }
    if let Some(reducer) = &step.reducer {
        reducer.code.require(Export::Reducer)?;
        check_takes("reducer", &reducer.role.takes, &fields)?;
        ensure(!reducer.role.emits.is_empty(), || {
            "the reducer emits no columns.".to_string()
        })?;
    }
    if let Some(partitioner) = &step.partitioner {
        partitioner.code.require(Export::Partitioner)?;
        check_takes(
            "partitioner",
            &partitioner.role.takes,
            &fields[..shuffle.group_by],
        )?;
    }
    Ok(())
}

fn check_shuffle(shuffle: &Shuffle, fields: &[Field]) -> Result<()> {
    let (keys, group_by) = (shuffle.keys.len(), shuffle.group_by);
    ensure(
        keys <= fields.len() && (1..=keys).contains(&group_by),
        || {
            format!(
                "it sorts on {keys} columns and groups on {group_by}, but its mapper emits {}.",
                signature(fields)
            )
        },
    )?;
    let Some(folds) = &shuffle.folds else {
        return Ok(());
    };
    let values = &fields[keys..];
    ensure(folds.len() == values.len(), || {
        format!(
            "it needs one fold for each value column, but has {} for the columns {}, of which \
             the key takes {keys}. Make the mapper and the folds agree.",
            folds.len(),
            signature(fields)
        )
    })?;
    for (&fold, field) in folds.iter().zip(values) {
        ensure(
            fold != Fold::Sum || matches!(field.kind, Kind::Int | Kind::Float),
            || format!("it sums the column ({field}), which is not a number."),
        )?;
    }
    Ok(())
}

/// Checks that a role that `takes` some columns can be `given` others.
pub(crate) fn check_takes(role: &str, takes: &[Field], given: &[Field]) -> Result<()> {
    let mut pairs = takes.iter().zip(given);
    ensure(
        takes.len() == given.len() && pairs.all(|(it, given)| it.accepts(given)),
        || {
            let (takes, given) = (signature(takes), signature(given));
            format!("the {role} takes {takes}, but would be given {given}. Make their types agree.")
        },
    )
}
