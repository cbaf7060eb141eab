//! The environment in which a command runs.

use std::collections::BTreeMap;
use std::path::{self, Path};

use mrwasm_model::StreamingSpec;

use crate::properties as names;

/// Fixed, so that output which mentions it is the same from run to run.
const JOB: &str = "local0_0001";

/// Which task a command is part of.
#[derive(Clone, Copy)]
pub struct TaskPlace<'a> {
    /// Tags what it logs.
    pub tag: &'a str,
    /// A map task's place in the input, or a reducer's part.
    pub number: usize,
    pub is_map: bool,
    pub input: Option<InputPlace<'a>>,
}

/// What a map task reads.
#[derive(Clone, Copy)]
pub struct InputPlace<'a> {
    pub file: &'a Path,
    pub start: u64,
    pub length: u64,
}

/// Every property under each of its names, with `_` for all but letters and digits.
pub(crate) fn for_task(spec: &StreamingSpec, task: TaskPlace<'_>) -> Vec<(String, String)> {
    let id = format!(
        "{JOB}_{}_{:06}",
        if task.is_map { 'm' } else { 'r' },
        task.number
    );
    let mut own = vec![
        (names::JOB_ID, format!("job_{JOB}")),
        (names::TASK_ID, format!("task_{id}")),
        (names::ATTEMPT_ID, format!("attempt_{id}_0")),
        (names::IS_MAP, task.is_map.to_string()),
        (names::PARTITION, task.number.to_string()),
    ];
    if let Some(input) = task.input {
        let file = path::absolute(input.file).unwrap_or(input.file.into());
        own.push((names::INPUT_FILE, format!("file:{}", file.display())));
        own.push((names::INPUT_START, input.start.to_string()));
        own.push((names::INPUT_LENGTH, input.length.to_string()));
    }

    let given = spec
        .properties
        .iter()
        .map(|(name, it)| (name.as_str(), it.clone()));
    let mut variables = BTreeMap::new();
    for (name, value) in given.chain(own) {
        let old = names::RENAMED.iter().filter(|(_, it)| *it == name);
        for name in old.map(|(old, _)| *old).chain([name]) {
            let name = name.replace(|char: char| !char.is_ascii_alphanumeric(), "_");
            variables.insert(name, value.clone());
        }
    }
    variables.extend(spec.variables.clone());
    variables.into_iter().collect()
}
