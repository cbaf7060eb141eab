//! Runs a graph of jobs. All of it is checked before any runs, and its outputs appear only
//! once every job has succeeded.

mod file;
mod graph;
mod node;
mod product;

use std::collections::BTreeMap;
use std::thread;

use mrwasm_io::OutputCheck;
use mrwasm_model::{Error, ErrorKind, PipelineSpec, Result};
use mrwasm_sandbox::THREAD_STACK_BYTES;

use crate::inputs::{self, Listed};
use crate::job::Run;
use crate::output::Prepared;
use crate::report::JobReport;
use graph::{Graph, Node};
use node::{Done, Scope};

const MAX_SIDE_BY_SIDE: usize = 8;

pub(crate) fn run(run: Run<'_>, spec: &PipelineSpec) -> Result<Vec<JobReport>> {
    let graph = Graph::new(spec)?;
    let inputs = &list_inputs(run, &graph)?;
    let mut products = BTreeMap::new();
    for node in graph.nodes() {
        let scope = Scope {
            run,
            inputs,
            products: &products,
        };
        let stand_in = scope.check(node).map_err(|error| in_job(node, error))?;
        products.insert(node.name.clone(), stand_in);
    }

    let (mut reports, mut outputs) = (Vec::new(), Vec::new());
    for (index, stage) in graph.stages.iter().enumerate() {
        for (node, done) in run_stage(
            Scope {
                run,
                inputs,
                products: &products,
            },
            stage,
        )? {
            products.insert(node.name.clone(), done.product);
            reports.extend(done.reports);
            outputs.extend(done.output.map(|it| (it, reports.len() - 1)));
        }
        let later = || graph.stages[index + 1..].iter().flatten();
        for node in graph.stages[..=index].iter().flatten() {
            if !later().flat_map(Node::reads).any(|name| name == node.name) {
                products
                    .get_mut(&node.name)
                    .expect("it has run")
                    .drop_rows();
            }
        }
    }
    inputs
        .values()
        .flatten()
        .try_for_each(Listed::check_unchanged)?;
    commit(run, outputs, &mut reports).and(Ok(reports))
}

/// Each output comes with the index of its report. Databases go first, as the likeliest to refuse.
fn commit(
    run: Run<'_>,
    mut outputs: Vec<(Prepared, usize)>,
    reports: &mut [JobReport],
) -> Result<()> {
    run.cancel.check()?;
    outputs.iter().try_for_each(|(output, _)| output.check())?;
    outputs.sort_by_key(|(output, _)| !output.is_database());
    let mut outputs = outputs.into_iter();
    outputs.try_for_each(|(output, index)| output.commit(run, &mut reports[index]))
}

fn in_job(node: &Node, error: Error) -> Error {
    const ALSO_KEYS: [&str; 9] = [
        "--input-format",
        "--table",
        "--append",
        "--skip-bad-records",
        "--encoding",
        "--delimiter",
        "--reducers",
        "--folder-by",
        "--step",
    ];
    let error = error.at(format_args!("in the job {}", node.name));
    match ALSO_KEYS
        .iter()
        .find(|flag| error.to_string().contains(*flag))
    {
        Some(flag) => {
            let key = flag[2..].replace('-', "_");
            Error::new(
                error.kind(),
                format!("{error} In a pipeline, {flag} is the job's key `{key}`."),
            )
        }
        None => error,
    }
}

/// Finds the inputs' files, and checks them and the outputs against each other.
fn list_inputs(run: Run<'_>, graph: &Graph) -> Result<BTreeMap<String, Vec<Listed>>> {
    let outputs: Vec<_> = graph.nodes().map(|node| &node.spec.output).collect();
    let folders: Vec<_> = outputs.iter().flat_map(|output| output.folder()).collect();
    for (index, folder) in folders.iter().enumerate() {
        let check = OutputCheck::new(folder, false)?;
        if let Some(other) = folders[..index]
            .iter()
            .find(|it| check.is_apart_from(it).is_err())
        {
            let (one, other) = (folder.display(), other.display());
            return Err(Error::usage(format!(
                "the outputs {one} and {other} overlap. Keep them apart."
            )));
        }
    }

    let specs: Vec<_> = graph.inputs.values().flat_map(|it| it.specs()).collect();
    let mut listed = inputs::list(run, &Vec::from_iter(&specs), &outputs)?.into_iter();
    let mut inputs = BTreeMap::new();
    for (name, input) in &graph.inputs {
        let data: Vec<_> = listed.by_ref().take(input.paths.len()).collect();
        if data.iter().any(Listed::has_stream) && times_read(graph, name) > 1 {
            return Err(Error::usage(format!(
                "the input {name} is read more than once, which a pipe cannot be. Save it to a \
                 file."
            )));
        }
        inputs.insert(name.clone(), data);
    }
    Ok(inputs)
}

fn times_read(graph: &Graph, input: &str) -> usize {
    let in_node = |node: &Node| {
        let reads = node
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, (it, _))| it.source == input);
        reads
            .map(|(index, _)| {
                if index > 0 && node.repeat.is_some() {
                    2
                } else {
                    1
                }
            })
            .sum::<usize>()
    };
    graph.nodes().map(in_node).sum()
}

/// Runs jobs side by side on the shared cores and budget. One that runs out of memory so is run
/// again alone, and those that cannot be run again are alone from the start.
fn run_stage<'n>(scope: Scope<'_>, stage: &'n [Node]) -> Result<Vec<(&'n Node, Done)>> {
    let reads_stream = |node: &Node| {
        let mut inputs = node
            .reads()
            .flat_map(|name| scope.inputs.get(name))
            .flatten();
        inputs.any(Listed::has_stream)
    };
    let (mut alone, together): (Vec<_>, Vec<_>) = stage
        .iter()
        .partition(|node| node.writes_to_stdout() || reads_stream(node));
    let mut finished = Vec::new();
    for group in together.chunks(scope.run.resources.jobs_that_fit().min(MAX_SIDE_BY_SIDE)) {
        for (node, outcome) in group.iter().zip(run_side_by_side(scope, group)?) {
            match outcome {
                Some(done) => finished.push((*node, done)),
                None => alone.insert(0, node),
            }
        }
    }
    for node in alone {
        finished.push((node, scope.run(node).map_err(|error| in_job(node, error))?));
    }
    Ok(finished)
}

/// `None` for a job that needs more memory than the others left it.
fn run_side_by_side(scope: Scope<'_>, nodes: &[&Node]) -> Result<Vec<Option<Done>>> {
    let cancel = &scope.run.cancel.child();
    let run = Run {
        cancel,
        side_by_side: nodes.len(),
        ..scope.run
    };
    let run_node = |node: &Node| match (Scope { run, ..scope }).run(node) {
        Ok(done) => Ok(Some(done)),
        Err(error) if error.kind() == ErrorKind::OutOfMemory && nodes.len() > 1 => Ok(None),
        Err(error) => {
            cancel.cancel();
            Err(in_job(node, error))
        }
    };
    let mut outcomes: Vec<_> = thread::scope(|threads| {
        let spawn = |&node| {
            let thread = thread::Builder::new().stack_size(THREAD_STACK_BYTES);
            thread
                .spawn_scoped(threads, move || run_node(node))
                .expect("a thread can be started")
        };
        let running: Vec<_> = nodes.iter().map(spawn).collect();
        running
            .into_iter()
            .map(|it| it.join().expect("a job does not panic"))
            .collect()
    });
    let is_cause = |it: &Result<_>| {
        it.as_ref()
            .is_err_and(|it| it.kind() != ErrorKind::Cancelled)
    };
    if let Some(cause) = outcomes.iter().position(is_cause) {
        outcomes.swap(0, cause);
    }
    outcomes.into_iter().collect()
}
