//! `--mapper`, `--combiner`, `--reducer` and `--partitioner`.

use std::path::Path;

use mrwasm_model::{Error, Result, RoleFiles};

use mrwasm_sandbox::Pass;

use super::{PlannedStep, Planner};

/// Replaces the job's roles with those from other files.
pub(super) fn take_roles(
    planner: &Planner,
    steps: &mut [PlannedStep],
    files: &RoleFiles,
) -> Result<()> {
    // The reducer goes first, since it decides the grouping that the others must agree with.
    let lenders = [
        ("reducer", &files.reducer, take_reducer as Take),
        ("mapper", &files.mapper, take_mappers),
        ("combiner", &files.combiner, take_combiner),
        ("partitioner", &files.partitioner, take_partitioner),
    ];
    for (role, path, take) in lenders {
        let Some(path) = path else { continue };
        let [step] = steps else {
            return Err(Error::usage(format!(
                "--{role} replaces a role of one step, and the job has {}. Choose one with --step.",
                steps.len()
            )));
        };
        let lender = only_step(planner, path)?;
        let refuse = |why| Error::usage(format!("--{role} {} {why}.", path.display()));
        take(step, lender).map_err(refuse)?;
    }
    Ok(())
}

/// Moves a role from the second step to the first. The error says why it cannot.
type Take = fn(&mut PlannedStep, PlannedStep) -> Result<(), &'static str>;

fn only_step(planner: &Planner, path: &Path) -> Result<PlannedStep> {
    let [step] = planner
        .steps_of(path)?
        .try_into()
        .map_err(|steps: Vec<_>| {
            let (path, count) = (path.display(), steps.len());
            Error::usage(format!(
                "{path} has {count} steps; a file that lends a role must have one."
            ))
        })?;
    Ok(step)
}

fn take_mappers(step: &mut PlannedStep, lender: PlannedStep) -> Result<(), &'static str> {
    if lender.mappers.is_empty() {
        return Err("has no mapper");
    }
    step.mappers = lender.mappers;
    Ok(())
}

fn take_reducer(step: &mut PlannedStep, lender: PlannedStep) -> Result<(), &'static str> {
    let (Some(reducer), Some(mut shuffle)) = (lender.reducer, lender.shuffle) else {
        return Err("has no reducer");
    };
    // The reducer counts on its own order and folds. Where it has no folds, the job's stay.
    if let Some(own) = step.shuffle.take() {
        if own.keys.len() == shuffle.keys.len() {
            shuffle.folds = shuffle.folds.or(own.folds);
        } else if step.combiner.is_some() {
            return Err("has other key columns than the job's combiner");
        }
    }
    (step.reducer, step.shuffle) = (Some(reducer), Some(shuffle));
    Ok(())
}

fn take_combiner(step: &mut PlannedStep, lender: PlannedStep) -> Result<(), &'static str> {
    // As in Hadoop, a reducer that emits what it takes can serve as a combiner.
    let key_columns = match (&lender.combiner, lender.shuffle) {
        (Some(_), Some(shuffle)) => shuffle.keys.len(),
        (None, Some(shuffle)) => shuffle.group_by,
        (_, None) => 0,
    };
    let pass = if lender.combiner.is_some() {
        Pass::Combine
    } else {
        Pass::Reduce
    };
    let combiner = lender
        .combiner
        .or(lender.reducer)
        .ok_or("has no combiner or reducer")?;
    if step
        .shuffle
        .as_ref()
        .is_some_and(|it| it.keys.len() != key_columns)
    {
        return Err("groups on other columns than the job's key");
    }
    step.combiner_pass = pass;
    step.combiner = Some(combiner);
    Ok(())
}

fn take_partitioner(step: &mut PlannedStep, lender: PlannedStep) -> Result<(), &'static str> {
    step.partitioner = Some(lender.partitioner.ok_or("has no partitioner")?);
    Ok(())
}
