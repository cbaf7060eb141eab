//! Decides what a guest's failure means for its task, and points at the record.
//!
//! No copy of the input is kept for this. The task's input is read again when it is needed.

use std::collections::BTreeMap;
use std::ops::Range;

use mrwasm_model::{Error, ErrorKind, Result};
use mrwasm_shuffle::{Spool, SpoolWriter};
use serde_json::{Map, Value, json};

use super::feed::{Position, Suspects, Trail};
use crate::step::StepRun;

/// A task's input, read again to show some of its records or groups.
pub(super) trait Evidence {
    /// "mapper" or "reducer".
    const ROLE: &'static str;

    /// Completes "the mapper failed …" for a guest that had these in hand.
    fn describe(&self, numbers: Range<u64>) -> Result<String>;

    /// Gives `found` each of `numbers`, which are in order, as fields for the bad records file.
    fn extract(
        &self,
        numbers: &mut dyn Iterator<Item = u64>,
        found: &mut dyn FnMut(Map<String, Value>) -> Result<()>,
    ) -> Result<()>;
}

pub(super) struct Inquiry<'a, E> {
    pub step: &'a StepRun<'a>,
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
        match error.kind() {
            ErrorKind::Crashed if held.end - held.start == 1 => {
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
            // A guest that is only slow makes progress with each record, and a stuck one shows which.
            ErrorKind::Transient => {
                suspects.one_by_one = held.start..u64::MAX;
                self.blame(held, error)
            }
            ErrorKind::Cancelled | ErrorKind::OutOfMemory => Ok(self.failure("", error)),
            _ => self.blame(held, error),
        }
    }

    fn check_allowance(&self, bad: &BTreeMap<u64, String>) -> Result<()> {
        let allowed = self.step.job.skips_left();
        let Some((&number, message)) = bad.iter().nth(allowed as usize) else {
            return Ok(());
        };
        let advice = self.step.job.skip_advice();
        Err(self.blame(
            number..number + 1,
            Error::failed(format!("{message}\n{advice}")),
        )?)
    }

    fn blame(&self, numbers: Range<u64>, error: Error) -> Result<Error> {
        Ok(self.failure(&self.evidence.describe(numbers)?, error))
    }

    fn failure(&self, when: &str, error: Error) -> Error {
        self.step.failure(E::ROLE, when, error)
    }

    fn set_aside(&self, bad: &BTreeMap<u64, String>) -> Result<Option<SetAside>> {
        if bad.is_empty() {
            return Ok(None);
        }
        let mut lines = SpoolWriter::new(&self.step.job.resources.scratch)?;
        let mut messages = bad.values();
        self.evidence
            .extract(&mut bad.keys().copied(), &mut |mut fields| {
                fields.insert("step".into(), json!(self.step.plan.name));
                fields.insert("error".into(), json!(messages.next()));
                lines.write(format!("{}\n", Value::Object(fields)).as_bytes())
            })?;
        Ok(Some(SetAside {
            count: bad.len() as u64,
            lines: lines.finish()?,
        }))
    }
}

/// For an input that did not read the same twice.
pub(super) fn vanished() -> Error {
    Error::failed("an input changed while the job was reading it. Run the job again.")
}
