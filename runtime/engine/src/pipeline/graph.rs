//! A pipeline's jobs, with what each needs from the others and the order that follows.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use mrwasm_model::{Error, JobSpec, OutputSpec, PipelineSpec, Result, Target};

use super::file::{JobEntry, NamedInput, Parameter, PipelineFile, Repeat, SideFile};
use crate::side_files::check_alias;

pub(super) struct Graph {
    pub inputs: BTreeMap<String, NamedInput>,
    /// The jobs of a stage need only what earlier stages made.
    pub stages: Vec<Vec<Node>>,
}

pub(super) struct Node {
    pub name: String,
    pub spec: JobSpec,
    /// Each with the name that chooses its mapper.
    pub inputs: Vec<(Reference, Option<String>)>,
    pub files: Vec<(String, Reference)>,
    /// A parameter's key, a job, and that job's counter.
    pub counters: Vec<(String, String, String)>,
    pub repeat: Option<Repeat>,
    /// Whether its rows go to a folder, a database or stdout.
    pub is_written: bool,
    /// Whether other jobs read its rows.
    pub is_read: bool,
}

/// An input, a job's main output, or one of its named outputs.
#[derive(Clone)]
pub(super) struct Reference {
    pub source: String,
    pub output: Option<String>,
}

impl Reference {
    fn parse(text: &str) -> Self {
        let (source, output) = split(text, '/');
        Self {
            source: source.to_string(),
            output,
        }
    }
}

fn split(text: &str, separator: char) -> (&str, Option<String>) {
    match text.split_once(separator) {
        Some((before, after)) => (before, Some(after.to_string())),
        None => (text, None),
    }
}

impl Node {
    fn new(name: String, entry: JobEntry, folder: &Path, spec: &PipelineSpec) -> Self {
        let mut job = entry.spec(folder);
        job.output.overwrite = spec.overwrite && !job.output.table.append;
        if let Some(Target::Database(_)) = job.output.target {
            job.output.table.job_id = spec.table.job_id.as_ref().map(|it| format!("{it}/{name}"));
        }
        job.parameters.extend(spec.parameters.clone());
        job.attachments.files.extend(spec.attachments.files.clone());
        job.attachments.libs.extend(spec.attachments.libs.clone());
        job.attachments.visibility = spec.attachments.visibility;
        let input = |text: &String| {
            let (reference, name) = split(text, '#');
            (Reference::parse(reference), name)
        };
        let counter = |(key, value)| match value {
            Parameter::Counter { job, counter } => Some((key, job, counter)),
            _ => None,
        };
        let made = |(alias, file)| match file {
            SideFile::Made(job) => Some((alias, Reference::parse(&job))),
            SideFile::Path { .. } | SideFile::Archive { .. } => None,
        };
        Self {
            name,
            inputs: entry.inputs.iter().map(input).collect(),
            files: entry.files.into_iter().filter_map(made).collect(),
            counters: entry.parameters.into_iter().filter_map(counter).collect(),
            repeat: entry.repeat,
            is_written: job.output.target.is_some(),
            is_read: false,
            spec: job,
        }
    }

    /// The inputs and jobs whose rows it reads.
    pub(super) fn reads(&self) -> impl Iterator<Item = &str> {
        let inputs = self.inputs.iter().map(|(reference, _)| reference);
        let files = self.files.iter().map(|(_, reference)| reference);
        inputs
            .chain(files)
            .map(|reference| reference.source.as_str())
    }

    fn needs(&self) -> impl Iterator<Item = &str> {
        self.reads()
            .chain(self.counters.iter().map(|(_, job, _)| job.as_str()))
    }

    pub(super) fn writes_to_stdout(&self) -> bool {
        self.is_written && self.spec.output.target.is_none()
    }

    fn check(&self, inputs: &BTreeSet<&str>, jobs: &BTreeSet<&str>) -> Result<(), String> {
        let is_plain = |name: &str| !name.is_empty() && !name.contains(['/', '#', '\0']);
        if !is_plain(&self.name) || inputs.contains(self.name.as_str()) {
            return Err("its name must have no / or #, and differ from every input's".into());
        }
        if self.inputs.is_empty() {
            return Err("it has no inputs".into());
        }
        let is_input = |it: &Reference| inputs.contains(it.source.as_str()) && it.output.is_none();
        for (reference, _) in self.inputs.iter().filter(|(it, _)| !is_input(it)) {
            if !jobs.contains(reference.source.as_str()) {
                let source = &reference.source;
                return Err(format!(
                    "it reads {source}, which is not a job or a name in [inputs]"
                ));
            }
        }
        let file_jobs = self.files.iter().map(|(_, reference)| &reference.source);
        let mut others = file_jobs.chain(self.counters.iter().map(|(_, job, _)| job));
        if let Some(unknown) = others.find(|it| !jobs.contains(it.as_str())) {
            return Err(format!(
                "it needs a file or counter from {unknown}, which is not a job. For a file on disk, \
                 write {{ path = \"…\" }}"
            ));
        }
        self.files
            .iter()
            .try_for_each(|(alias, _)| check_alias(alias))?;
        match &self.repeat {
            Some(
                Repeat { times: Some(0), .. }
                | Repeat {
                    times: None,
                    until_zero: None,
                },
            ) => Err("`repeat` needs `times` of 1 or more, `until_zero`, or both".into()),
            _ => Ok(()),
        }
    }
}

impl Graph {
    pub(super) fn new(spec: &PipelineSpec) -> Result<Self> {
        let file = PipelineFile::read(&spec.file)?;
        let folder = spec.file.parent().unwrap_or(Path::new(""));
        let refuse = |why: String| Error::usage(format!("{}: {why}.", spec.file.display()));

        let inputs = file.inputs.into_iter();
        let inputs = inputs.map(|(name, entry)| (name, entry.relative_to(folder)));
        let inputs = override_inputs(inputs.collect(), spec).map_err(refuse)?;
        let jobs = file.jobs.into_iter();
        let mut nodes: Vec<_> = jobs
            .map(|(name, it)| Node::new(name, it, folder, spec))
            .collect();

        let input_names = inputs.keys().map(String::as_str).collect();
        let job_names = nodes.iter().map(|node| node.name.as_str()).collect();
        for node in &nodes {
            let checked = node.check(&input_names, &job_names);
            checked.map_err(|why| refuse(format!("the job {}: {why}", node.name)))?;
        }
        route_outputs(&mut nodes, spec).map_err(refuse)?;
        let stages = into_stages(nodes).map_err(refuse)?;
        Ok(Self { inputs, stages })
    }

    pub(super) fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.stages.iter().flatten()
    }
}

/// Puts each `--input` in place of the paths that the file has under its name.
fn override_inputs(
    mut inputs: BTreeMap<String, NamedInput>,
    spec: &PipelineSpec,
) -> Result<BTreeMap<String, NamedInput>, String> {
    let only_name = inputs.keys().next().filter(|_| inputs.len() == 1);
    let mut given = BTreeMap::<String, Vec<PathBuf>>::new();
    for input in &spec.inputs {
        let Some(name) = input
            .name
            .as_ref()
            .or(only_name)
            .filter(|it| inputs.contains_key(*it))
        else {
            let names: Vec<_> = inputs.keys().cloned().collect();
            let (path, names) = (input.path.display(), names.join(", "));
            return Err(format!(
                "--input {path} needs #NAME with one of its [inputs]: {names}"
            ));
        };
        given
            .entry(name.clone())
            .or_default()
            .push(input.path.clone());
    }
    for (name, input) in &mut inputs {
        if let Some(paths) = given.remove(name) {
            input.paths = paths;
        }
    }
    Ok(inputs)
}

/// The job that nothing needs and that has no `output` gives the pipeline's result.
fn route_outputs(nodes: &mut [Node], spec: &PipelineSpec) -> Result<(), String> {
    let read: BTreeSet<_> = nodes
        .iter()
        .flat_map(Node::reads)
        .map(str::to_string)
        .collect();
    let needed: BTreeSet<_> = nodes
        .iter()
        .flat_map(Node::needs)
        .map(str::to_string)
        .collect();
    for node in nodes.iter_mut() {
        node.is_read = read.contains(&node.name);
    }
    let mut results = nodes
        .iter_mut()
        .filter(|it| !it.is_written && !needed.contains(&it.name));
    match (results.next(), results.next()) {
        (Some(one), Some(other)) => Err(format!(
            "nothing reads {} or {}, and only one job can give the result. Give the other an \
             `output`",
            one.name, other.name
        )),
        (Some(result), None) => {
            result.is_written = true;
            direct_result(&mut result.spec.output, spec);
            Ok(())
        }
        (None, _) if spec.output.is_some() => {
            Err("every job's rows have a place, so --output would get none".into())
        }
        (None, _) => Ok(()),
    }
}

fn direct_result(output: &mut OutputSpec, spec: &PipelineSpec) {
    output.target = spec.output.clone();
    output.format = spec.output_format.unwrap_or(output.format);
    output.compression = spec.compression.or(output.compression);
    if let Some(Target::Database(_)) = output.target {
        output.table.job_id = spec.table.job_id.clone();
    }
    output.table.name = spec.table.name.clone().or(output.table.name.take());
    output.table.append |= spec.table.append;
    output.overwrite &= !output.table.append;
}

/// Otherwise one job's rows would take the place of another's.
fn check_shared_tables(nodes: &[Node]) -> Result<(), String> {
    let mut loaders = BTreeMap::new();
    for node in nodes {
        let table = &node.spec.output.table;
        if let Some(Target::Database(url)) = &node.spec.output.target
            && let Some(other) = loaders.insert((url.to_string(), &table.name), node)
            && !(table.append && other.spec.output.table.append)
        {
            return Err(format!(
                "the jobs {} and {} load one table, so both need `append = true`",
                other.name, node.name
            ));
        }
    }
    Ok(())
}

fn into_stages(mut nodes: Vec<Node>) -> Result<Vec<Vec<Node>>, String> {
    if nodes.is_empty() {
        return Err("it has no jobs".into());
    }
    check_shared_tables(&nodes)?;
    let mut stages = Vec::new();
    while !nodes.is_empty() {
        let waiting: BTreeSet<_> = nodes.iter().map(|node| node.name.clone()).collect();
        let is_ready = |node: &mut Node| node.needs().all(|need| !waiting.contains(need));
        let stage: Vec<_> = nodes.extract_if(.., is_ready).collect();
        if stage.is_empty() {
            return Err(format!(
                "its jobs form a cycle: {}. To loop, use `repeat`",
                cycle(&nodes)
            ));
        }
        stages.push(stage);
    }
    Ok(stages)
}

/// Follows needs among jobs that all wait for each other, until one comes round again.
fn cycle(nodes: &[Node]) -> String {
    let mut path = Vec::new();
    let mut node = &nodes[0];
    while !path.contains(&node.name.as_str()) {
        path.push(&node.name);
        let waiting = |name| nodes.iter().find(|other| other.name == name);
        node = node
            .needs()
            .find_map(waiting)
            .expect("it waits for one of them");
    }
    let on_cycle = path.into_iter().skip_while(|&name| name != node.name);
    on_cycle
        .chain([node.name.as_str()])
        .collect::<Vec<_>>()
        .join(" needs ")
}
