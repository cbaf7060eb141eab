use std::ops::Range;

use mrwasm_io::row_as_json;
use mrwasm_model::{Batch, Counter, Counters, Field, MIB, Reservation, Result};
use mrwasm_sandbox::{Channel, Guest, RecordsOrigin};
use mrwasm_shuffle::{Collector, RunStore};
use serde_json::{Map, Value, json};

use super::WORKER_BYTES;
use super::blame::{Evidence, Inquiry, vanished};
use super::combine::{Combiner, Partitioner, SharedCounters};
use super::feed::{Feed, Numbering};
use crate::Progress;
use crate::ledger::Ledger;
use crate::scheduler::{Appetite, Task, Worker};
use crate::sink::{Piece, Sink};
use crate::source::{MapReader, MapWork, Place};
use crate::step::StepRun;

const MIN_COLLECTOR_BYTES: usize = MIB;
/// Input from a stream is held until it is committed, in case it must be mapped again.
const MAX_HELD_BYTES: usize = 128 * MIB;

#[derive(Clone, Copy)]
pub(crate) enum MapOutput<'a> {
    Shuffle(&'a RunStore),
    /// For a map-only step.
    Direct(&'a dyn Sink),
}

pub(crate) struct MapWorker<'a> {
    step: &'a StepRun<'a>,
    progress: &'a dyn Progress,
    /// An instance of an independent mapper, and which mapper that is.
    guest: Option<(usize, Guest)>,
    outlet: Outlet<'a>,
    uncommitted: Ledger,
    /// What the combiner and partitioner have counted since the last commit.
    helper_counters: SharedCounters,
    held_bytes: usize,
    _reservation: Reservation,
}

enum Outlet<'a> {
    Shuffle(Box<Collector<'a>>, Box<Partitioner<'a>>),
    Direct(&'a dyn Sink, Option<Box<dyn Piece + 'a>>),
}

impl<'a> MapWorker<'a> {
    pub(crate) fn new(
        step: &'a StepRun<'a>,
        output: MapOutput<'a>,
        progress: &'a dyn Progress,
        appetite: Appetite,
    ) -> Result<Self> {
        let reservation = step
            .job
            .resources
            .budget
            .reserve("a worker", WORKER_BYTES)?;
        let helper_counters = SharedCounters::default();
        let outlet = match output {
            MapOutput::Direct(sink) => Outlet::Direct(sink, None),
            MapOutput::Shuffle(store) => {
                let memory = match appetite {
                    Appetite::Share => step.job.memory_per_thread() / 2,
                    Appetite::Minimum => MIN_COLLECTOR_BYTES,
                };
                let combiner = Combiner::for_step(step, store, &helper_counters);
                let collector = Collector::new(store, memory, combiner)?;
                let partitioner = Partitioner::new(step, store, &helper_counters);
                Outlet::Shuffle(Box::new(collector), Box::new(partitioner))
            }
        };
        Ok(Self {
            step,
            progress,
            guest: None,
            outlet,
            uncommitted: Ledger::default(),
            helper_counters,
            held_bytes: 0,
            _reservation: reservation,
        })
    }
}

impl Worker for MapWorker<'_> {
    type Work = MapWork;

    fn run(&mut self, task: &mut Task<MapWork>) -> Result<()> {
        let (step, work) = (self.step, &task.work);
        let mapper = &step.plan.mappers[work.mapper];
        let role = &mapper.role.role;
        match &mut self.outlet {
            Outlet::Shuffle(collector, _) => collector.start_task(task.id),
            Outlet::Direct(sink, piece) => *piece = Some(sink.start_piece(task.id, 0)),
        }

        let mut channel = MapChannel {
            step,
            reader: work.read(),
            feed: Feed::new(&task.suspects),
            place: None,
            outlet: &mut self.outlet,
            counters: &mut self.uncommitted.counters,
        };
        let reusable = self.guest.take().filter(|(index, _)| *index == work.mapper);
        let tag = format!("{} map {}", step.plan.name, task.id);
        let guest = step.guest(reusable.map(|(_, it)| it), &mapper.program, &tag);
        let outcome = guest.and_then(|mut guest| {
            guest.map(mapper.step, work.mapper as u32, role, &mut channel)?;
            channel.counters.merge(guest.take_counters())?;
            self.guest = role.independent.then_some((work.mapper, guest));
            Ok(())
        });

        let records = channel.feed.numbering.total();
        let trail = channel.feed.into_trail();
        let inquiry = Inquiry {
            step,
            evidence: MapEvidence {
                work,
                fields: &role.takes,
            },
            suspects: &mut task.suspects,
        };
        let ledger = &mut self.uncommitted;
        if let Some(set_aside) = inquiry.conclude(outcome, trail)? {
            ledger
                .counters
                .add(Counter::MapSkippedRecords, set_aside.count);
            ledger.bad_records.insert((false, task.id), set_aside.lines);
        }
        ledger.counters.add(Counter::MapInputRecords, records);
        ledger.counters.add(Counter::BytesRead, work.bytes());
        self.held_bytes += work.held_bytes();
        self.progress.advance(work.bytes());
        Ok(())
    }

    fn can_span_tasks(&self) -> bool {
        let max_held = MAX_HELD_BYTES.min(self.step.job.memory_per_thread() / 8);
        let may_span = self.uncommitted.bad_records.is_empty() && self.held_bytes < max_held;
        match &self.outlet {
            Outlet::Shuffle(collector, _) => may_span && collector.can_span_tasks(),
            Outlet::Direct(..) => false,
        }
    }

    fn commit(&mut self) -> Result<()> {
        match &mut self.outlet {
            Outlet::Shuffle(collector, _) => collector.commit()?,
            Outlet::Direct(_, piece) => piece.take().expect("a task has run").publish()?,
        }
        self.held_bytes = 0;
        self.uncommitted
            .counters
            .merge(self.helper_counters.take())?;
        self.step.commit(std::mem::take(&mut self.uncommitted))
    }
}

struct MapChannel<'t, 'a> {
    step: &'a StepRun<'a>,
    reader: MapReader<'t>,
    feed: Feed<'t, Batch>,
    place: Option<Place>,
    outlet: &'t mut Outlet<'a>,
    counters: &'t mut Counters,
}

impl Channel for MapChannel<'_, '_> {
    fn next_records(&mut self) -> Result<Option<Batch>> {
        self.feed.next(|| {
            let batch;
            (batch, self.place) = self.reader.next_batch()?.unzip();
            Ok(batch)
        })
    }

    fn records_origin(&mut self) -> Result<RecordsOrigin> {
        let place = self.place.as_ref();
        Ok(place.map_or_else(Default::default, |it| it.origin_of(self.feed.held())))
    }

    fn emit(&mut self, output: Option<usize>, batch: Batch) -> Result<()> {
        self.counters
            .add(Counter::MapOutputRecords, batch.rows() as u64);
        self.counters
            .add(Counter::MapOutputBytes, batch.value_bytes() as u64);
        self.feed.on_host(match self.outlet {
            Outlet::Shuffle(collector, partitioner) => partitioner
                .partition(&batch)
                .and_then(|partitions| collector.push(&batch, &partitions)),
            Outlet::Direct(_, piece) => piece
                .as_mut()
                .expect("a task is running")
                .write(output, &batch),
        })
    }

    fn reject(&mut self, position: usize, message: String) -> Result<()> {
        self.feed
            .reject(position, message, self.step.job.skips_left())
    }
}

struct MapEvidence<'a> {
    work: &'a MapWork,
    fields: &'a [Field],
}

impl MapEvidence<'_> {
    /// Gives `found` each of `numbers` as a row of a batch.
    fn find(
        &self,
        numbers: impl Iterator<Item = u64>,
        mut found: impl FnMut(&Batch, usize, &Place) -> Result<()>,
    ) -> Result<()> {
        let (mut reader, mut numbering) = (self.work.read(), Numbering::default());
        let mut numbers = numbers.peekable();
        while numbers.peek().is_some() {
            let (batch, place) = reader.next_batch()?.ok_or_else(vanished)?;
            let in_batch = numbering.number(&batch);
            while let Some(number) = numbers.next_if(|number| in_batch.contains(number)) {
                found(&batch, (number - in_batch.start) as usize, &place)?;
            }
        }
        Ok(())
    }
}

impl Evidence for MapEvidence<'_> {
    const ROLE: &'static str = "mapper";

    fn describe(&self, numbers: Range<u64>) -> Result<String> {
        let mut description = String::new();
        self.find([numbers.start].into_iter(), |batch, row, place| {
            let (name, (unit, first)) = (place.name(), place.first_number()?);
            let number = first + row as u64;
            description = match (numbers.end - numbers.start).min((batch.rows() - row) as u64) {
                1 => format!(
                    "at {name}, {unit} {number}, on the record {}",
                    batch.show_row(row)
                ),
                count => format!("in {name}, {unit}s {number} to {}", number + count - 1),
            };
            Ok(())
        })?;
        Ok(description)
    }

    fn extract(
        &self,
        numbers: &mut dyn Iterator<Item = u64>,
        found: &mut dyn FnMut(Map<String, Value>) -> Result<()>,
    ) -> Result<()> {
        self.find(numbers, |batch, row, place| {
            found(Map::from_iter([
                ("file".to_string(), json!(place.name())),
                ("offset".to_string(), json!(place.offset_of(row))),
                ("record".to_string(), row_as_json(batch, row, self.fields)),
            ]))
        })
    }
}
