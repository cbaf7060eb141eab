//! Turns the options of a Hadoop Streaming command line into a [`JobSpec`].

mod conf;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use mrwasm_model::{
    Attachments, Compression, Error, InputSpec, JobSpec, MIB, OutputSpec, ReadingSpec, Result,
    SideFileSpec, Size, StreamingSpec, Target, local_path,
};

use crate::properties::{self as names, Properties, class_name, current_name};

/// Hadoop's block size on a local disk, and so its split size there.
const SPLIT_BYTES: usize = 32 * MIB;

/// Properties that would change the result in Hadoop, and so cannot be passed over.
const UNSUPPORTED: [&str; 16] = [
    "mapred.combiner.class",
    "mapred.mapper.class",
    "mapred.reducer.class",
    "mapreduce.job.partitioner.class",
    names::GROUPING,
    names::MAX_LINE,
    "mapred.input.format.class",
    "mapred.output.format.class",
    "mapreduce.aggregate.max.num.unique.values",
    "mapreduce.job.cache.archives",
    "mapreduce.job.cache.files",
    "mapreduce.job.combiner.group.comparator.class",
    "stream.map.input",
    "stream.map.output",
    "stream.reduce.input",
    "stream.reduce.output",
];

const DELIMITER: &str = "textinputformat.record.delimiter";
const IN_PLACE_OF_FLAGS: [(&str, &str); 3] = [
    ("--task-timeout", names::TIMEOUT),
    ("--attempts", names::MAP_ATTEMPTS),
    ("--delimiter", DELIMITER),
];

/// The values of Hadoop's flags, as they were typed.
#[derive(Debug, Clone, Default)]
pub struct Request {
    /// Each may be several paths, joined by commas. So may each of `files` and `archives`.
    pub inputs: Vec<String>,
    pub output: Option<PathBuf>,
    pub mapper: String,
    pub combiner: Option<String>,
    pub reducer: Option<String>,
    pub partitioner: Option<String>,
    pub reduce_tasks: Option<u16>,
    pub input_format: Option<String>,
    pub output_format: Option<String>,
    pub files: Vec<String>,
    pub archives: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Hadoop's XML files. Later ones override earlier ones, and `properties` override all.
    pub configurations: Vec<PathBuf>,
    pub properties: Vec<(String, String)>,
}

impl Request {
    pub fn into_spec(self) -> Result<JobSpec> {
        require_class("-inputformat", &self.input_format, "TextInputFormat")?;
        require_class("-outputformat", &self.output_format, "TextOutputFormat")?;
        let values = self.gather_properties()?;
        let properties = Properties(&values);
        let input = |path: &str| InputSpec::new(local_path(path.into()));
        let side_files = |lists: &[String], unpack| -> Vec<_> {
            let paths = lists.iter().flat_map(|list| split_paths(list));
            let paths: BTreeSet<_> = paths.collect();
            paths
                .into_iter()
                .map(|it| SideFileSpec::parse(it, unpack))
                .collect()
        };
        let mut spec = JobSpec {
            job: "streaming".into(),
            inputs: self
                .inputs
                .iter()
                .flat_map(|it| split_paths(it))
                .map(input)
                .collect(),
            attachments: Attachments {
                files: [
                    side_files(&self.files, false),
                    side_files(&self.archives, true),
                ]
                .concat(),
                ..Attachments::default()
            },
            reading: ReadingSpec {
                delimiter: properties.text(DELIMITER).map(Vec::from),
                ..ReadingSpec::default()
            },
            output: OutputSpec {
                target: self.output.map(local_path).map(Target::Folder),
                compression: compression(properties)?,
                has_short_names: true,
                ..OutputSpec::default()
            },
            ..JobSpec::default()
        };
        if spec.output.compression.is_some() && spec.output.target.is_none() {
            return Err(properties.invalid(
                names::COMPRESS,
                "only files are compressed, so give an -output",
            ));
        }
        apply_sizes_and_limits(properties, &mut spec)?;
        spec.streaming = Some(StreamingSpec {
            mapper: self.mapper,
            combiner: self.combiner,
            reducer: self
                .reducer
                .filter(|it| !matches!(it.as_str(), "NONE" | "")),
            properties: values,
            variables: self.variables.into_iter().collect(),
        });
        Ok(spec)
    }

    /// Names the property, where an error advises a flag that only `mrwasm run` has.
    pub fn reword(error: Error) -> Error {
        let message = error.to_string();
        let reword = |text: String, (flag, property)| text.replace(flag, &format!("-D {property}"));
        Error::new(
            error.kind(),
            IN_PLACE_OF_FLAGS.into_iter().fold(message, reword),
        )
    }

    fn gather_properties(&self) -> Result<BTreeMap<String, String>> {
        let defaults = [(names::REDUCES, "1"), (names::JOB_NAME, "streaming")];
        let mut given = Vec::from(defaults.map(|(name, it)| (name.to_string(), it.to_string())));
        for path in &self.configurations {
            given.extend(conf::read(path)?);
        }
        given.extend(self.properties.clone());
        let is_map_only = self.reducer.as_deref() == Some("NONE");
        let reduces = if is_map_only {
            Some(0)
        } else {
            self.reduce_tasks
        };
        given.extend(reduces.map(|it| (names::REDUCES.into(), it.to_string())));
        given.extend(
            self.partitioner
                .clone()
                .map(|it| (names::PARTITIONER.into(), it)),
        );

        let rename = |(name, value): (String, _)| (current_name(name.trim()).to_string(), value);
        let values: BTreeMap<_, _> = given.into_iter().map(rename).collect();
        match UNSUPPORTED.iter().find(|name| {
            Properties(&values)
                .text(name)
                .is_some_and(|it| it != "text")
        }) {
            Some(name) => Err(Error::usage(format!(
                "the property {name} is not supported, and the result would not be Hadoop's."
            ))),
            None => Ok(values),
        }
    }
}

fn apply_sizes_and_limits(properties: Properties<'_>, spec: &mut JobSpec) -> Result<()> {
    spec.reducers = properties
        .parsed(names::REDUCES)?
        .filter(|&parts| parts > 0);
    let least = properties.parsed(names::MIN_SPLIT)?.unwrap_or(0);
    spec.split_size = Some(Size(SPLIT_BYTES.max(least)));
    if let Some(milliseconds) = properties.parsed(names::TIMEOUT)? {
        spec.limits.task_timeout = Duration::from_millis(milliseconds);
    }
    let of_maps = properties.parsed(names::MAP_ATTEMPTS)?;
    let attempts = of_maps.max(properties.parsed(names::REDUCE_ATTEMPTS)?);
    spec.limits.attempts = attempts.unwrap_or(spec.limits.attempts);
    Ok(())
}

fn compression(properties: Properties<'_>) -> Result<Option<Compression>> {
    if properties.parsed(names::COMPRESS)? != Some(true) {
        return Ok(None);
    }
    Ok(Some(match properties.class(names::CODEC) {
        None | Some("DefaultCodec" | "DeflateCodec") => Compression::Deflate,
        Some("GzipCodec") => Compression::Gzip,
        Some("BZip2Codec") => Compression::Bzip2,
        Some("ZStandardCodec") => Compression::Zstd,
        Some("SnappyCodec") => Compression::Snappy,
        Some("Lz4Codec") => Compression::Lz4,
        Some(_) => return Err(properties.invalid(names::CODEC, "it is not one of Hadoop's own")),
    }))
}

fn require_class(flag: &str, given: &Option<String>, supported: &str) -> Result<()> {
    match given.as_deref().filter(|it| class_name(it) != supported) {
        Some(class) => Err(Error::usage(format!(
            "{flag} {class} is not supported: only {supported} is."
        ))),
        None => Ok(()),
    }
}

/// At commas, except inside a glob's braces or a path that exists.
fn split_paths(list: &str) -> Vec<&str> {
    if std::fs::symlink_metadata(list).is_ok() {
        return vec![list];
    }
    let mut depth = 0;
    let divides = |char| {
        depth += i32::from(char == '{') - i32::from(char == '}');
        char == ',' && depth <= 0
    };
    list.split(divides).filter(|it| !it.is_empty()).collect()
}
