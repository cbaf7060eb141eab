//! What one job of a pipeline leaves for the others.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use mrwasm_io::{Encoder, Framing, Input, Segment};
use mrwasm_model::{Budget, Counter, Error, IoContext, MIB, OutputFormat, OutputSpec, Result};
use mrwasm_shuffle::Table;

use crate::job::Job;
use crate::report::JobReport;
use crate::scheduler::{Task, Worker};
use crate::sink::{Piece, Sink};
use crate::source::Rows;

pub(super) struct Product {
    name: String,
    format: OutputFormat,
    upstream: Vec<Input>,
    /// The main output, then each named one.
    tables: Vec<(Option<String>, Arc<Table>)>,
    /// `None` for the stand-in with which a pipeline is checked before it runs.
    report: Option<JobReport>,
}

impl Product {
    pub(super) fn new(job: &Job<'_>, tables: Vec<Arc<Table>>, report: Option<JobReport>) -> Self {
        let named = job.last_step().named_outputs().iter();
        let names = [None]
            .into_iter()
            .chain(named.map(|it| Some(it.name.clone())));
        Self {
            name: job.name.clone(),
            format: job.spec.output.format,
            upstream: job.upstream.clone(),
            tables: names.zip(tables).collect(),
            report,
        }
    }

    /// Frees the disk space of rows that no later job reads.
    pub(super) fn drop_rows(&mut self) {
        self.tables.clear();
    }

    pub(super) fn rows(&self, output: Option<&str>) -> Result<Rows> {
        let found = self
            .tables
            .iter()
            .find(|(name, _)| name.as_deref() == output);
        let (name, output) = (&self.name, output.unwrap_or_default());
        let missing = || Error::usage(format!("{name} has no named output called {output}."));
        Ok(Rows {
            name: format!("{name}/{output}").trim_end_matches('/').into(),
            table: found.ok_or_else(missing)?.1.clone(),
            upstream: self.upstream.clone(),
        })
    }

    pub(super) fn counter(&self, name: &str) -> Result<i64> {
        let Some(report) = &self.report else {
            return Ok(1);
        };
        let standard = Counter::named(name).map(|it| report.counters.get(it) as i64);
        let never_ran = (report.input_records == 0).then_some(0);
        let value = report
            .counters
            .custom
            .get(name)
            .copied()
            .or(standard)
            .or(never_ran);
        // Taking it for zero would let a misspelt name end a loop, or skew a result, unnoticed.
        value.ok_or_else(|| {
            let known: Vec<_> = report.counters.custom.keys().collect();
            Error::failed(format!(
                "{} has no counter called {name:?}; it has {known:?}. If the name is right, have \
                 the job add 0 to it when there is nothing to count.",
                self.name
            ))
        })
    }

    /// Writes one output as a file, in the job's output format.
    pub(super) fn write_file(
        &self,
        output: Option<&str>,
        path: &Path,
        budget: &Arc<Budget>,
    ) -> Result<()> {
        const SEGMENT_BYTES: usize = 2 * MIB;
        let table = self.rows(output)?.table;
        let spec = OutputSpec {
            format: self.format,
            ..OutputSpec::default()
        };
        let encoder = Encoder::new(&spec, table.fields(), &self.upstream, budget.clone())?;
        let target = || format!("the side file {}", path.display());
        let advice = "Free some space, or name another disk with --temp-dir.";
        let mut file = File::create(path).cannot_write(target, advice)?;
        let mut write = |bytes: &[u8]| file.write_all(bytes).cannot_write(target, advice);

        write(&encoder.header()?)?;
        let (mut rows, mut framing) = (table.read(0..table.rows()), Framing::default());
        while rows.position() < table.rows() {
            let mut segment = Segment::default();
            while segment.memory() < SEGMENT_BYTES
                && let Some(batch) = rows.next_batch()?
            {
                encoder.encode(&batch, &mut segment)?;
            }
            encoder.seal(&mut segment)?;
            write(&segment.bytes)?;
            framing.add(&mut segment);
        }
        write(&encoder.footer(framing)?)
    }

    /// Copies every output to `sink`, as if the job had written there.
    pub(super) fn export(&self, job: &Job<'_>, sink: &dyn Sink) -> Result<()> {
        let outputs = self.tables.iter().enumerate();
        let pieces = outputs.flat_map(|(index, (_, table))| {
            let output = index.checked_sub(1);
            table.pieces().map(move |(rows, part)| {
                Ok(Stretch {
                    output,
                    table,
                    rows,
                    part,
                })
            })
        });
        let scheduler = job.scheduler(format!("{} export", self.name));
        scheduler.run(pieces, |_| Ok(Exporter { sink, piece: None }))?;
        Ok(())
    }
}

struct Stretch<'a> {
    output: Option<usize>,
    table: &'a Table,
    rows: std::ops::Range<u64>,
    part: u16,
}

struct Exporter<'a> {
    sink: &'a dyn Sink,
    piece: Option<Box<dyn Piece + 'a>>,
}

impl<'a> Worker for Exporter<'a> {
    type Work = Stretch<'a>;

    fn run(&mut self, task: &mut Task<Stretch<'a>>) -> Result<()> {
        let Stretch {
            output,
            table,
            rows,
            part,
        } = &task.work;
        let piece = self.piece.insert(self.sink.start_piece(task.id, *part));
        let mut rows = table.read(rows.clone());
        while let Some(batch) = rows.next_batch()? {
            piece.write(*output, &batch)?;
        }
        piece.finish()
    }

    fn commit(&mut self, _: Vec<Stretch<'a>>) -> Result<()> {
        self.piece.take().expect("a task has run").publish()
    }
}
