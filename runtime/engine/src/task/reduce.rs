use mrwasm_model::{Batch, Counter, Counters, Groups, Result, Role};
use mrwasm_sandbox::{Channel, Pass};
use mrwasm_shuffle::{KeyRange, Merge, SortedRows};
use mrwasm_streaming::TaskPlace;

use super::blame::{Culprit, Inquiry};
use super::evidence::KeyEvidence;
use super::feed::Feed;
use super::meter::Meter;
use super::seat::Seat;
use crate::Progress;
use crate::ledger::Ledger;
use crate::plan::Bound;
use crate::scheduler::{Task, Worker};
use crate::sink::{Piece, Sink};
use crate::step::StepRun;

/// Merges one range of keys at a time, through the reducer if there is one.
pub(crate) struct ReduceWorker<'a> {
    step: &'a StepRun<'a>,
    merge: &'a Merge<'a>,
    sink: &'a dyn Sink,
    progress: &'a dyn Progress,
    seat: Option<Seat<'a, Role>>,
    uncommitted: Option<(Box<dyn Piece + 'a>, Ledger)>,
}

impl<'a> ReduceWorker<'a> {
    pub(crate) fn new(
        step: &'a StepRun<'a>,
        merge: &'a Merge<'a>,
        sink: &'a dyn Sink,
        progress: &'a dyn Progress,
    ) -> Self {
        Self {
            step,
            merge,
            sink,
            progress,
            seat: None,
            uncommitted: None,
        }
    }

    fn copy(&self, range: &KeyRange, piece: &mut dyn Piece) -> Result<Ledger> {
        let mut ledger = Ledger::default();
        let mut rows = self.merge.read(range)?;
        while let Some(batch) = rows.next_batch()? {
            self.step.job.cancel().check()?;
            for counter in [Counter::ReduceInputRecords, Counter::ReduceOutputRecords] {
                ledger.counters.add(counter, batch.rows() as u64);
            }
            piece.write(None, &batch)?;
        }
        self.progress.advance(range.bytes);
        note_groups(&*rows, &mut ledger);
        Ok(ledger)
    }

    fn reduce(
        &mut self,
        reducer: &'a Bound<Role>,
        task: &mut Task<KeyRange>,
        piece: &mut dyn Piece,
    ) -> Result<Ledger> {
        let (step, range) = (self.step, &task.work);
        let mut ledger = Ledger::default();
        let mut rows = self.merge.read(range)?;
        let mut channel = ReduceChannel {
            rows: &mut *rows,
            feed: Feed::new(
                &task.suspects,
                step.job.skips_left(),
                &step.job.resources.budget,
            ),
            meter: Meter::new(self.progress, range.bytes, &mut task.bytes_shown),
            piece,
            counters: &mut ledger.counters,
        };
        let place = TaskPlace {
            tag: &format!("{} reduce {}", step.plan.name, task.id),
            number: range.part.into(),
            is_map: false,
            input: None,
        };
        let seat = self
            .seat
            .get_or_insert_with(|| Seat::new(step.job, reducer));
        let counted = seat.reduce(Pass::Reduce, place, &mut channel);
        let outcome = counted.and_then(|it| channel.counters.merge(it));

        let trail = channel.feed.into_trail();
        note_groups(&*rows, &mut ledger);
        drop(rows);
        let open = || {
            let mut rows = self.merge.read(range)?;
            Ok(std::iter::from_fn(move || rows.next_groups().transpose()))
        };
        let inquiry = Inquiry {
            step,
            role: Culprit::Reducer,
            is_independent: reducer.role.independent,
            evidence: KeyEvidence {
                open,
                fields: &reducer.role.takes,
            },
            suspects: &mut task.suspects,
        };
        if let Some(set_aside) = inquiry.conclude(outcome, trail)? {
            ledger
                .counters
                .add(Counter::ReduceSkippedGroups, set_aside.count);
            ledger.bad_records.insert((true, task.id), set_aside.lines);
        }
        Ok(ledger)
    }
}

fn note_groups(rows: &dyn SortedRows, ledger: &mut Ledger) {
    let tally = rows.tally();
    ledger
        .counters
        .add(Counter::ReduceInputGroups, tally.groups);
    ledger.heavy_keys = tally.heaviest.clone();
}

impl Worker for ReduceWorker<'_> {
    type Work = KeyRange;

    fn run(&mut self, task: &mut Task<KeyRange>) -> Result<()> {
        let (part, bytes) = (task.work.part, task.work.bytes);
        let mut piece = self.sink.start_piece(task.id, part);
        let mut ledger = match &self.step.plan.reducer {
            Some(reducer) => self.reduce(reducer, task, &mut *piece)?,
            None => self.copy(&task.work, &mut *piece)?,
        };
        piece.finish()?;
        ledger.counters.add(Counter::ReduceShuffleBytes, bytes);
        ledger.part_bytes.insert(part, bytes);
        self.uncommitted = Some((piece, ledger));
        Ok(())
    }

    fn commit(&mut self, ranges: Vec<KeyRange>) -> Result<()> {
        // First, since publishing can take long: this thread may write many pieces after its own.
        ranges
            .into_iter()
            .for_each(|range| self.merge.retire(range));
        let (piece, ledger) = self.uncommitted.take().expect("a task has run");
        self.step.commit(ledger)?;
        piece.publish()
    }
}

struct ReduceChannel<'t> {
    rows: &'t mut dyn SortedRows,
    feed: Feed<'t, Groups>,
    meter: Meter<'t>,
    piece: &'t mut dyn Piece,
    counters: &'t mut Counters,
}

impl Channel for ReduceChannel<'_> {
    fn next_groups(&mut self) -> Result<Option<Groups>> {
        self.feed.next(|| {
            let groups = self.rows.next_groups()?;
            let rows = groups.as_ref().map_or(0, Groups::rows);
            self.counters.add(Counter::ReduceInputRecords, rows as u64);
            self.meter.add(
                groups
                    .as_ref()
                    .map(|it| it.keys.bytes() + it.values.bytes()),
            );
            Ok(groups)
        })
    }

    fn emit(&mut self, output: Option<usize>, batch: Batch) -> Result<()> {
        self.counters
            .add(Counter::ReduceOutputRecords, batch.rows() as u64);
        self.feed.on_host(self.piece.write(output, &batch))
    }

    fn reject(&mut self, position: usize, message: String) -> Result<()> {
        self.feed.reject(position, message)
    }
}
