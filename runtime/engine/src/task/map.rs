use mrwasm_model::{Batch, Counter, Counters, MIB, MapperRole, Result};
use mrwasm_sandbox::{Channel, RecordsOrigin};
use mrwasm_shuffle::RunStore;
use mrwasm_streaming::TaskPlace;

use super::blame::{Culprit, Inquiry};
use super::evidence::RecordEvidence;
use super::feed::Feed;
use super::meter::Meter;
use super::seat::Seat;
use super::shuffle_input::ShuffleInput;
use crate::Progress;
use crate::ledger::Ledger;
use crate::resources::Resources;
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
    /// For the latest task's mapper, with its index.
    seat: Option<(usize, Seat<'a, MapperRole>)>,
    outlet: Outlet<'a>,
    uncommitted: Ledger,
    held_bytes: usize,
}

enum Outlet<'a> {
    Shuffle(Box<ShuffleInput<'a>>),
    Direct(&'a dyn Sink, Option<Box<dyn Piece + 'a>>),
}

impl<'a> MapWorker<'a> {
    pub(crate) fn new(
        step: &'a StepRun<'a>,
        output: MapOutput<'a>,
        progress: &'a dyn Progress,
        appetite: Appetite,
    ) -> Result<Self> {
        let outlet = match output {
            MapOutput::Direct(sink) => Outlet::Direct(sink, None),
            MapOutput::Shuffle(store) => {
                let memory = match appetite {
                    Appetite::Share => step.job.memory_per_thread() / 2,
                    Appetite::Minimum => MIN_COLLECTOR_BYTES,
                };
                Outlet::Shuffle(Box::new(ShuffleInput::new(step, store, memory)?))
            }
        };
        Ok(Self {
            step,
            progress,
            seat: None,
            outlet,
            uncommitted: Ledger::default(),
            held_bytes: 0,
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
            Outlet::Shuffle(shuffle) => shuffle.start_task(task.id),
            Outlet::Direct(sink, piece) => *piece = Some(sink.start_piece(task.id, 0)),
        }

        let mut channel = MapChannel {
            reader: work.read(),
            feed: Feed::new(
                &task.suspects,
                step.job.skips_left(),
                &step.job.resources.budget,
            ),
            meter: Meter::new(self.progress, work.bytes(), &mut task.bytes_shown),
            place: None,
            outlet: &mut self.outlet,
            counters: &mut self.uncommitted.counters,
        };
        self.seat.take_if(|(index, _)| *index != work.mapper);
        let new_seat = || (work.mapper, Seat::new(step.job, mapper));
        let (_, seat) = self.seat.get_or_insert_with(new_seat);
        let place = TaskPlace {
            tag: &format!("{} map {}", step.plan.name, task.id),
            number: task.id,
            is_map: true,
            input: work.input_place(),
        };
        let counted = seat.map(work.mapper, place, &mut channel);
        let outcome = counted.and_then(|it| channel.counters.merge(it));

        let records = channel.feed.numbering.total();
        let trail = channel.feed.into_trail();
        let inquiry = Inquiry {
            step,
            role: Culprit::Mapper,
            is_independent: role.independent,
            evidence: RecordEvidence {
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
        Ok(())
    }

    fn shelve(work: &mut MapWork, resources: &Resources) -> Result<()> {
        work.move_to_disk(&resources.scratch)
    }

    fn followers(work: &MapWork) -> usize {
        work.followers
    }

    fn can_span_tasks(&self, is_adjacent: bool) -> bool {
        let max_held = MAX_HELD_BYTES.min(self.step.job.memory_per_thread() / 8);
        let may_span = self.uncommitted.bad_records.is_empty() && self.held_bytes < max_held;
        match &self.outlet {
            Outlet::Shuffle(shuffle) => may_span && shuffle.can_span_tasks(is_adjacent),
            Outlet::Direct(..) => false,
        }
    }

    fn prepare(&mut self) -> Result<()> {
        match &mut self.outlet {
            Outlet::Shuffle(shuffle) => self.uncommitted.counters.merge(shuffle.commit()?),
            Outlet::Direct(_, piece) => piece.as_mut().expect("a task has run").finish(),
        }
    }

    fn commit(&mut self, work: Vec<MapWork>) -> Result<()> {
        drop(work);
        self.held_bytes = 0;
        self.step.commit(std::mem::take(&mut self.uncommitted))?;
        match &mut self.outlet {
            Outlet::Shuffle(_) => Ok(()),
            Outlet::Direct(_, piece) => piece.take().expect("a task has run").publish(),
        }
    }
}

struct MapChannel<'t, 'a> {
    reader: MapReader<'t>,
    feed: Feed<'t, Batch>,
    meter: Meter<'t>,
    place: Option<Place>,
    outlet: &'t mut Outlet<'a>,
    counters: &'t mut Counters,
}

impl Channel for MapChannel<'_, '_> {
    fn next_records(&mut self) -> Result<Option<Batch>> {
        self.feed.next_fitting(|| {
            let next = self.reader.next_batch()?;
            self.meter
                .add(next.as_ref().map(|(batch, ..)| batch.value_bytes()));
            let batch;
            (batch, self.place) = next
                .map(|(batch, place, misfits)| ((batch, misfits), place))
                .unzip();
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
            Outlet::Shuffle(shuffle) => shuffle.push(&batch),
            Outlet::Direct(_, piece) => piece
                .as_mut()
                .expect("a task is running")
                .write(output, &batch),
        })
    }

    fn reject(&mut self, position: usize, message: String) -> Result<()> {
        self.feed.reject(position, message)
    }
}
