//! Decides what a guest's failure means for its task, and points at the record.

use std::collections::BTreeMap;
use std::ops::Range;

use mrwasm_model::{Error, ErrorKind, Result};
use mrwasm_shuffle::{Spool, SpoolWriter};
use serde_json::json;

use super::evidence::Evidence;
use super::feed::{Position, Suspects, Trail, Units};
use crate::step::StepRun;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Culprit {
    Mapper,
    /// It sees an arbitrary part of a key's values, so its keys are never skipped: the result
    /// would differ from run to run.
    Combiner,
    Reducer,
}

pub(super) struct Inquiry<'a, E> {
    pub step: &'a StepRun<'a>,
    pub role: Culprit,
    pub is_independent: bool,
    pub evidence: E,
    pub suspects: &'a mut Suspects,
}

/// The records that a successful attempt left out.
pub(super) struct SetAside {
    pub count: u64,
    pub lines: Spool,
}

impl<E: Evidence> Inquiry<'_, E> {
    /// An error of kind `Crashed` from this asks for a replay.
    pub(super) fn conclude(
        mut self,
        outcome: Result<()>,
        trail: Trail,
    ) -> Result<Option<SetAside>> {
        let mut bad = trail.rejected;
        bad.extend(self.suspects.skipped.clone());
        self.check_allowance(&bad)?;
        match outcome {
            Err(error) if trail.host_failed => Err(error),
            Err(error) => Err(self.follow_up(error, trail.position, bad)?),
            Ok(()) => match self.suspects.expected.take() {
                Some(crash) => Err(self.blame(self.suspects.one_by_one.clone(), crash)?),
                None if std::mem::take(&mut self.suspects.search_from) > 0 => {
                    Err(Error::new(ErrorKind::Crashed, "the search is over"))
                }
                None => self.set_aside(&bad),
            },
        }
    }

    fn follow_up(
        &mut self,
        error: Error,
        position: Position,
        mut bad: BTreeMap<u64, String>,
    ) -> Result<Error> {
        let held = match position {
            Position::Holding(held) => held,
            Position::SettingUp => return Ok(self.failure("before its first record", error)),
            Position::Finishing => return Ok(self.failure("after its last record", error)),
        };
        let suspects = &mut *self.suspects;
        // What came before cannot matter to an independent guest, so the search need not repeat it.
        if error.kind() == ErrorKind::Crashed && self.is_independent {
            suspects.search_from = held.start;
        }
        match error.kind() {
            ErrorKind::Crashed if suspects.one_by_one.contains(&held.start) => {
                suspects.expected = None;
                suspects.one_by_one.start = held.end;
                suspects.skipped.insert(held.start, error.to_string());
                bad.insert(held.start, error.to_string());
                self.check_allowance(&bad)?;
                Ok(error)
            }
            ErrorKind::Crashed => match suspects.expected.take() {
                // The first crash did not come again, so no one record is at fault.
                Some(first) => self.blame(self.suspects.one_by_one.clone(), first),
                None => {
                    (suspects.one_by_one, suspects.expected) = (held, Some(error.clone()));
                    Ok(error)
                }
            },
            // A guest that is only slow makes progress with each record, and a stuck one shows
            // which.
            ErrorKind::Transient => {
                suspects.one_by_one = held.start..u64::MAX;
                self.blame(held, error)
            }
            ErrorKind::Cancelled | ErrorKind::OutOfMemory => Ok(self.failure("", error)),
            _ => self.blame(held, error),
        }
    }

    fn check_allowance(&self, bad: &BTreeMap<u64, String>) -> Result<()> {
        let job = self.step.job;
        let (allowed, advice) = match self.role {
            Culprit::Combiner => (0, String::new()),
            Culprit::Mapper | Culprit::Reducer => {
                (job.skips_left(), format!("\n{}", job.skip_advice()))
            }
        };
        match bad.iter().nth(allowed as usize) {
            Some((&number, message)) => Err(self.blame(
                number..number + 1,
                Error::failed(format!("{message}{advice}")),
            )?),
            None => Ok(()),
        }
    }

    fn blame(&self, numbers: Range<u64>, error: Error) -> Result<Error> {
        let mut description = String::new();
        self.evidence.find([numbers.start], |batch, first| {
            let count = (numbers.end - numbers.start).min((batch.count() - first) as u64);
            description = self
                .evidence
                .describe(batch, first..first + count as usize)?;
            Ok(())
        })?;
        Ok(self.failure(&description, error))
    }

    fn failure(&self, when: &str, error: Error) -> Error {
        let role = match self.role {
            Culprit::Mapper => "mapper",
            Culprit::Combiner => "combiner",
            Culprit::Reducer => "reducer",
        };
        self.step.failure(role, when, error)
    }

    fn set_aside(&self, bad: &BTreeMap<u64, String>) -> Result<Option<SetAside>> {
        if bad.is_empty() {
            return Ok(None);
        }
        let mut lines = SpoolWriter::new(&self.step.job.resources.scratch)?;
        let mut messages = bad.values();
        self.evidence.find(bad.keys().copied(), |batch, unit| {
            let mut entry = self.evidence.extract(batch, unit);
            entry["step"] = json!(self.step.plan.name);
            entry["error"] = json!(messages.next());
            lines.write(format!("{entry}\n").as_bytes())
        })?;
        Ok(Some(SetAside {
            count: bad.len() as u64,
            lines: lines.finish()?,
        }))
    }
}
