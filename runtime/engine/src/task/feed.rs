//! Hands a task's input to a guest, and keeps track of which records it has in hand.
//!
//! Normally batches pass straight through. When a task is replayed to find a bad record, some are
//! cut into single records, and those already found bad are left out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use mrwasm_io::Misfits;
use mrwasm_model::{Batch, Budget, Error, Groups, Reservation, Result};

/// An entry in a map, and the allocator's share of its message.
const REJECTION_BYTES: usize = 80;

/// What earlier attempts found out. Records, or groups, are numbered from the start of the task.
#[derive(Default)]
pub(crate) struct Suspects {
    /// If not zero, the attempt only looks for more bad records, and starts at this one.
    pub(super) search_from: u64,
    pub(super) one_by_one: Range<u64>,
    /// The failure that `one_by_one` should bring about again.
    pub(super) expected: Option<Error>,
    /// Records that crash the guest, with how.
    pub(super) skipped: BTreeMap<u64, String>,
}

impl Suspects {
    /// Where a batch that starts at `start` must end, at `end` or before.
    fn run_end(&self, start: u64, end: u64) -> u64 {
        if self.one_by_one.contains(&start) && !self.skipped.contains_key(&start) {
            return start + 1;
        }
        let next_skipped = self
            .skipped
            .range(start..)
            .next()
            .map(|(&number, _)| number);
        let next_single = Some(self.one_by_one.start).filter(|&it| it > start);
        next_skipped
            .into_iter()
            .chain(next_single)
            .fold(end, u64::min)
    }
}

/// A batch of records or of groups.
pub(super) trait Units {
    fn count(&self) -> usize;

    /// Whether the last one is also the first of the next batch.
    fn continues(&self) -> bool {
        false
    }
}

pub(super) trait Divisible: Units {
    fn slice(&self, units: Range<usize>) -> Self;
}

impl Units for Batch {
    fn count(&self) -> usize {
        self.rows()
    }
}

impl Divisible for Batch {
    fn slice(&self, units: Range<usize>) -> Self {
        self.select(units)
    }
}

impl Units for Groups {
    fn count(&self) -> usize {
        self.ends.len()
    }

    fn continues(&self) -> bool {
        self.continues
    }
}

impl Divisible for Groups {
    fn slice(&self, units: Range<usize>) -> Self {
        let start = units
            .start
            .checked_sub(1)
            .map_or(0, |before| self.ends[before]);
        let ends = &self.ends[units.clone()];
        Groups {
            continues: self.continues && units.end == self.ends.len(),
            values: self
                .values
                .select(start as usize..ends[ends.len() - 1] as usize),
            ends: ends.iter().map(|end| end - start).collect(),
            keys: self.keys.select(units),
        }
    }
}

/// Numbers the units of successive batches.
#[derive(Default)]
pub(super) struct Numbering {
    next: u64,
}

impl Numbering {
    pub(super) fn number(&mut self, batch: &impl Units) -> Range<u64> {
        let numbers = self.next..self.next + batch.count() as u64;
        self.next = numbers.end - batch.continues() as u64;
        numbers
    }

    pub(super) fn total(&self) -> u64 {
        self.next
    }
}

pub(super) struct Feed<'a, U> {
    suspects: &'a Suspects,
    /// How many bad ones there may be before the guest is stopped.
    allowed: u64,
    pub numbering: Numbering,
    /// The numbers in the latest batch from the source.
    batch: Range<u64>,
    /// Those among them that the host could not parse, in order.
    misfits: Vec<u64>,
    /// That batch if it is being cut up, and the first number not yet handed out.
    rest: Option<(U, u64)>,
    trail: Trail,
}

/// What is known about an attempt when it ends.
pub(super) struct Trail {
    pub position: Position,
    /// What the guest rejected, with its reasons.
    pub rejected: BTreeMap<u64, String>,
    /// The error that stopped the guest was the host's, and is complete as it is.
    pub host_failed: bool,
    reservation: Reservation,
}

#[derive(Clone)]
pub(super) enum Position {
    SettingUp,
    Holding(Range<u64>),
    Finishing,
}

impl<'a, U: Divisible> Feed<'a, U> {
    pub(super) fn new(suspects: &'a Suspects, allowed: u64, budget: &Arc<Budget>) -> Self {
        Self {
            allowed,
            suspects,
            numbering: Numbering::default(),
            batch: 0..0,
            misfits: Vec::new(),
            rest: None,
            trail: Trail {
                position: Position::SettingUp,
                rejected: BTreeMap::new(),
                host_failed: false,
                reservation: budget.holder("the list of a task's bad records"),
            },
        }
    }

    pub(super) fn next(
        &mut self,
        mut pull: impl FnMut() -> Result<Option<U>>,
    ) -> Result<Option<U>> {
        self.next_fitting(|| Ok(pull()?.map(|batch| (batch, Misfits::new()))))
    }

    /// The misfits count as rejected, and the guest never sees them.
    pub(super) fn next_fitting(
        &mut self,
        mut pull: impl FnMut() -> Result<Option<(U, Misfits)>>,
    ) -> Result<Option<U>> {
        loop {
            if let Some(slice) = self.next_slice() {
                return Ok(Some(slice));
            }
            let Some((batch, misfits)) = self.on_host(pull())? else {
                self.trail.position = Position::Finishing;
                return Ok(None);
            };
            self.batch = self.numbering.number(&batch);
            self.misfits = misfits
                .keys()
                .map(|&row| self.batch.start + row as u64)
                .collect();
            for (row, why) in misfits {
                self.note_bad(self.batch.start + row as u64, why)?;
            }
            let start = self.batch.start.max(self.suspects.search_from);
            if (start..self.run_end(start)) == self.batch {
                self.trail.position = Position::Holding(self.batch.clone());
                return Ok(Some(batch));
            }
            self.rest = Some((batch, start));
        }
    }

    fn next_slice(&mut self) -> Option<U> {
        let (batch, from) = self.rest.take()?;
        let is_bad =
            |number: &u64| self.suspects.skipped.contains_key(number) || self.is_misfit(*number);
        let start = (from..self.batch.end).find(|number| !is_bad(number))?;
        let end = self.run_end(start);
        self.trail.position = Position::Holding(start..end);
        let slice = batch.slice(self.held());
        self.rest = Some((batch, end));
        Some(slice)
    }

    fn is_misfit(&self, number: u64) -> bool {
        self.misfits.binary_search(&number).is_ok()
    }

    /// Where a slice that starts at `start` must end.
    fn run_end(&self, start: u64) -> u64 {
        let later = &self.misfits[self.misfits.partition_point(|&it| it < start)..];
        let end = self.suspects.run_end(start, self.batch.end);
        later.first().map_or(end, |&it| it.min(end))
    }

    /// Where the units that the guest has in hand are in the source's latest batch.
    pub(super) fn held(&self) -> Range<usize> {
        let in_batch = |number: u64| (number - self.batch.start) as usize;
        match &self.trail.position {
            Position::Holding(numbers) => in_batch(numbers.start)..in_batch(numbers.end),
            Position::SettingUp | Position::Finishing => 0..0,
        }
    }

    /// Notes a unit that the guest rejects.
    pub(super) fn reject(&mut self, position: usize, message: String) -> Result<()> {
        if position >= self.held().len() {
            return Err(Error::failed(format!(
                "it rejected position {position}, which is not in its batch: {message}"
            )));
        }
        self.note_bad(
            self.batch.start + (self.held().start + position) as u64,
            message,
        )
    }

    fn note_bad(&mut self, number: u64, message: String) -> Result<()> {
        let reserved = self
            .trail
            .reservation
            .grow(REJECTION_BYTES + message.capacity());
        self.on_host(reserved)?;
        self.trail.rejected.insert(number, message);
        match (self.trail.rejected.len() + self.suspects.skipped.len()) as u64 > self.allowed {
            true => Err(Error::failed("too many bad records")),
            false => Ok(()),
        }
    }

    /// Passes on the result of work that the host did for the guest.
    pub(super) fn on_host<T>(&mut self, result: Result<T>) -> Result<T> {
        self.trail.host_failed |= result.is_err();
        result
    }

    pub(super) fn into_trail(self) -> Trail {
        self.trail
    }
}
