//! Hadoop's properties: their names, old and new, and their values.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;

use mrwasm_model::{Error, Result};

pub(crate) const REDUCES: &str = "mapreduce.job.reduces";
pub(crate) const MAPS: &str = "mapreduce.job.maps";
pub(crate) const JOB_NAME: &str = "mapreduce.job.name";
pub(crate) const TIMEOUT: &str = "mapreduce.task.timeout";
pub(crate) const MAP_ATTEMPTS: &str = "mapreduce.map.maxattempts";
pub(crate) const REDUCE_ATTEMPTS: &str = "mapreduce.reduce.maxattempts";
pub(crate) const MIN_SPLIT: &str = "mapreduce.input.fileinputformat.split.minsize";
pub(crate) const COMPRESS: &str = "mapreduce.output.fileoutputformat.compress";
pub(crate) const CODEC: &str = "mapreduce.output.fileoutputformat.compress.codec";
pub(crate) const OUTPUT_SEPARATOR: &str = "mapreduce.output.textoutputformat.separator";
pub(crate) const KEY_SEPARATOR: &str = "mapreduce.map.output.key.field.separator";
pub(crate) const COMPARATOR: &str = "mapreduce.job.output.key.comparator.class";
pub(crate) const COMPARATOR_OPTIONS: &str = "mapreduce.partition.keycomparator.options";
pub(crate) const PARTITIONER: &str = "mapred.partitioner.class";
pub(crate) const PARTITIONER_OPTIONS: &str = "mapreduce.partition.keypartitioner.options";
pub(crate) const GROUPING: &str = "mapreduce.job.output.group.comparator.class";
pub(crate) const MAX_LINE: &str = "mapreduce.input.linerecordreader.line.maxlength";
pub(crate) const JOB_ID: &str = "mapreduce.job.id";
pub(crate) const TASK_ID: &str = "mapreduce.task.id";
pub(crate) const ATTEMPT_ID: &str = "mapreduce.task.attempt.id";
pub(crate) const IS_MAP: &str = "mapreduce.task.ismap";
pub(crate) const PARTITION: &str = "mapreduce.task.partition";
pub(crate) const INPUT_FILE: &str = "mapreduce.map.input.file";
pub(crate) const INPUT_START: &str = "mapreduce.map.input.start";
pub(crate) const INPUT_LENGTH: &str = "mapreduce.map.input.length";

/// Each old name, with the current one.
pub(crate) const RENAMED: [(&str, &str); 26] = [
    ("mapred.reduce.tasks", REDUCES),
    ("mapred.map.tasks", MAPS),
    ("mapred.job.name", JOB_NAME),
    ("mapred.task.timeout", TIMEOUT),
    ("mapred.map.max.attempts", MAP_ATTEMPTS),
    ("mapred.reduce.max.attempts", REDUCE_ATTEMPTS),
    ("mapred.min.split.size", MIN_SPLIT),
    ("mapred.output.compress", COMPRESS),
    ("mapred.output.compression.codec", CODEC),
    ("mapred.textoutputformat.separator", OUTPUT_SEPARATOR),
    ("map.output.key.field.separator", KEY_SEPARATOR),
    ("mapred.output.key.comparator.class", COMPARATOR),
    ("mapred.text.key.comparator.options", COMPARATOR_OPTIONS),
    ("mapred.text.key.partitioner.options", PARTITIONER_OPTIONS),
    ("mapred.output.value.groupfn.class", GROUPING),
    ("mapred.linerecordreader.maxlength", MAX_LINE),
    ("mapred.cache.files", "mapreduce.job.cache.files"),
    ("mapred.cache.archives", "mapreduce.job.cache.archives"),
    ("mapred.job.id", JOB_ID),
    ("mapred.tip.id", TASK_ID),
    ("mapred.task.id", ATTEMPT_ID),
    ("mapred.task.is.map", IS_MAP),
    ("mapred.task.partition", PARTITION),
    ("map.input.file", INPUT_FILE),
    ("map.input.start", INPUT_START),
    ("map.input.length", INPUT_LENGTH),
];

pub(crate) fn current_name(name: &str) -> &str {
    let renamed = RENAMED.iter().find(|(old, _)| *old == name);
    renamed.map_or(name, |(_, current)| current)
}

#[derive(Clone, Copy)]
pub(crate) struct Properties<'a>(pub &'a BTreeMap<String, String>);

impl<'a> Properties<'a> {
    /// As in Hadoop, an empty value is none.
    pub(crate) fn text(self, name: &str) -> Option<&'a str> {
        self.0
            .get(name)
            .map(String::as_str)
            .filter(|it| !it.is_empty())
    }

    /// As in Hadoop, spaces around it and the case of `true` do not matter.
    pub(crate) fn parsed<T: FromStr>(self, name: &str) -> Result<Option<T>> {
        let parse = |text: &str| text.trim().to_lowercase().parse();
        let parsed = self.text(name).map(parse).transpose();
        parsed.map_err(|_| self.invalid(name, "it is out of range, or of the wrong kind"))
    }

    /// A tab by default.
    pub(crate) fn separator(self, name: &str) -> Result<Vec<u8>> {
        match self.text(name).unwrap_or("\t") {
            text if text.contains(['\n', '\r']) => {
                Err(self.invalid(name, "a separator has no line break"))
            }
            text => Ok(text.into()),
        }
    }

    /// The name of the class that it names, without the package.
    pub(crate) fn class(self, name: &str) -> Option<&'a str> {
        self.text(name).map(class_name)
    }

    pub(crate) fn invalid(self, name: &str, why: impl Display) -> Error {
        let value = self.text(name).unwrap_or_default();
        Error::usage(format!("{name} cannot be {value:?}: {why}."))
    }
}

/// Hadoop has most of its classes twice, in the packages of its old and new APIs.
pub(crate) fn class_name(class: &str) -> &str {
    match class.trim().rsplit_once('.') {
        Some((package, name)) if package.starts_with("org.apache.hadoop.") => name,
        _ => class.trim(),
    }
}
