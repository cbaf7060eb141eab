//! Checks or runs one job of a pipeline, with all of its rounds.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mrwasm_io::LockedFolder;
use mrwasm_model::{Error, JobSpec, Result};

use super::graph::{Node, Reference};
use super::product::Product;
use crate::inputs::Listed;
use crate::job::{Finished, InputData, Job, JobInput, Run};
use crate::output::{Output, Prepared};
use crate::report::JobReport;
use crate::sink::{TableSink, write_bad_records_here};
use crate::source::Source;

/// For a repeat that has `until_zero` and no `times`.
const MAX_ROUNDS: u32 = 1000;

/// Everything that a job can refer to.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub run: Run<'a>,
    pub inputs: &'a BTreeMap<String, Vec<Listed>>,
    pub products: &'a BTreeMap<String, Product>,
}

pub(super) struct Done {
    pub product: Product,
    /// One for each round.
    pub reports: Vec<JobReport>,
    /// It waits for the rest of the pipeline.
    pub output: Option<Prepared>,
}

/// One run of a job. After the first, the round before stands in for the job's first input.
struct Round<'a> {
    scope: Scope<'a>,
    node: &'a Node,
    previous: Option<&'a Product>,
}

impl Scope<'_> {
    /// Plans the job against stand-ins for what it reads, and returns a stand-in for what it makes.
    pub(super) fn check(self, node: &Node) -> Result<Product> {
        let check_round = |previous| {
            let round = Round {
                scope: self,
                node,
                previous,
            };
            let spec = round.spec()?;
            let (_folder, side_files) = round.write_side_files()?;
            let (job, _) = round.plan(&spec, side_files)?;
            if node.is_written {
                Output::check(&job)?;
            }
            let empty = TableSink::new(job.last_step(), self.run.resources.scratch.clone());
            Ok(Product::new(&job, empty.into_tables(), None))
        };
        let product = check_round(None)?;
        if node.repeat.is_some() {
            check_round(Some(&product)).map_err(|it: Error| it.at("in its second round"))?;
        }
        Ok(product)
    }

    pub(super) fn run(self, node: &Node) -> Result<Done> {
        let mut reports = Vec::new();
        let mut previous = None;
        for number in 1.. {
            let round = Round {
                scope: self,
                node,
                previous: previous.as_ref(),
            };
            let (mut done, is_last) = round.run(number).map_err(|error| match node.repeat {
                Some(_) => error.at(format_args!("in round {number}")),
                None => error,
            })?;
            reports.append(&mut done.reports);
            if is_last {
                return Ok(Done { reports, ..done });
            }
            previous = Some(done.product);
        }
        unreachable!("the rounds are limited")
    }
}

impl<'a> Round<'a> {
    /// Also returns whether this was the last round.
    fn run(&self, number: u32) -> Result<(Done, bool)> {
        let (node, spec) = (self.node, self.spec()?);
        let (_folder, side_files) = self.write_side_files()?;
        let (job, sources) = self.plan(&spec, side_files)?;

        if node.is_written && !node.is_read && node.repeat.is_none() {
            let output = Output::open(&job)?;
            let finished = job.run(sources, output.sink())?;
            let (prepared, report) = output.prepare(&job, finished)?;
            let product = Product::new(&job, Vec::new(), Some(report.clone()));
            return Ok((Done::new(product, report, Some(prepared)), true));
        }

        let sink = TableSink::new(job.last_step(), job.resources.scratch.clone());
        let mut finished = job.run(sources, &sink)?;
        let tables = sink.into_tables();
        finished.report.round = node.repeat.as_ref().and(Some(number));
        finished.report.output_rows = tables.iter().map(|table| table.rows()).sum();
        finished.report.output_bytes = tables.iter().map(|table| table.bytes()).sum();
        let product = Product::new(&job, tables, Some(finished.report.clone()));
        let is_last = self.is_last(number, &product)?;
        if !(is_last && node.is_written) {
            return Ok((
                Done::new(product, keep_bad_records(finished)?, None),
                is_last,
            ));
        }
        let output = Output::open(&job)?;
        product.export(&job, output.sink())?;
        let (prepared, report) = output.prepare(&job, finished)?;
        Ok((Done::new(product, report, Some(prepared)), true))
    }

    fn is_last(&self, number: u32, product: &Product) -> Result<bool> {
        let Some(repeat) = &self.node.repeat else {
            return Ok(true);
        };
        let Some(counter) = &repeat.until_zero else {
            return Ok(repeat.times == Some(number));
        };
        match (product.counter(counter)?, repeat.times) {
            (0, _) => Ok(true),
            (value, None) if number == MAX_ROUNDS => Err(Error::failed(format!(
                "the counter {counter:?} is still {value} after {MAX_ROUNDS} rounds. To stop at \
                 some round regardless, or to allow more, add `times` to the repeat."
            ))),
            (_, times) => Ok(times == Some(number)),
        }
    }

    fn is_replaced(&self, source: &str) -> Option<&'a Product> {
        self.previous
            .filter(|_| source == self.node.inputs[0].0.source)
    }

    fn product(&self, job: &str) -> &'a Product {
        self.is_replaced(job)
            .unwrap_or_else(|| &self.scope.products[job])
    }

    fn spec(&self) -> Result<JobSpec> {
        let mut spec = self.node.spec.clone();
        for (key, job, counter) in &self.node.counters {
            let value = self.product(job).counter(counter)?.to_string();
            spec.parameters.entry(key.clone()).or_insert(value);
        }
        Ok(spec)
    }

    fn plan<'s>(
        &self,
        spec: &'s JobSpec,
        side_files: BTreeMap<String, PathBuf>,
    ) -> Result<(Job<'s>, Vec<Source>)>
    where
        'a: 's,
    {
        let mut job = Job::plan(self.scope.run, spec, side_files)?;
        job.name = self.node.name.clone();
        let mut inputs = Vec::new();
        for (index, (reference, name)) in self.node.inputs.iter().enumerate() {
            let data = match self.previous.filter(|_| index == 0) {
                Some(previous) => vec![InputData::Rows(previous.rows(None)?)],
                None => self.input(reference)?,
            };
            inputs.extend(data.into_iter().map(|data| JobInput {
                name: name.clone(),
                data,
            }));
        }
        let sources = job.sources(inputs)?;
        Ok((job, sources))
    }

    fn input(&self, Reference { source, output }: &Reference) -> Result<Vec<InputData>> {
        match self.scope.inputs.get(source) {
            Some(files) => Ok(files.iter().cloned().map(InputData::Files).collect()),
            None => Ok(vec![InputData::Rows(
                self.scope.products[source].rows(output.as_deref())?,
            )]),
        }
    }

    /// Returns the folder that holds them, and their paths by alias.
    fn write_side_files(&self) -> Result<(Option<LockedFolder>, BTreeMap<String, PathBuf>)> {
        let mut paths = BTreeMap::new();
        if self.node.files.is_empty() {
            return Ok((None, paths));
        }
        let folder = self.scope.run.resources.temporary_folder()?;
        for (alias, Reference { source, output }) in &self.node.files {
            let path = folder.path().join(alias);
            self.product(source).write_file(
                output.as_deref(),
                &path,
                &self.scope.run.resources.budget,
            )?;
            paths.insert(alias.clone(), path);
        }
        Ok((Some(folder), paths))
    }
}

impl Done {
    fn new(product: Product, report: JobReport, output: Option<Prepared>) -> Self {
        let reports = vec![report];
        Self {
            product,
            reports,
            output,
        }
    }
}

fn keep_bad_records(
    Finished {
        mut report,
        bad_records,
    }: Finished,
) -> Result<JobReport> {
    if !bad_records.is_empty() {
        report.bad_records_file = Some(write_bad_records_here(&report.name, bad_records)?);
    }
    Ok(report)
}
