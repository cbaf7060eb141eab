use std::collections::BTreeMap;

use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const MAX_CUSTOM_COUNTERS: usize = 1000;
const MAX_NAME_BYTES: usize = 256;

/// What the host counts for every job. The names are Hadoop's, where it has the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Counter {
    BytesRead,
    MapInputRecords,
    MapOutputRecords,
    MapOutputBytes,
    CombineInputRecords,
    CombineOutputRecords,
    ReduceShuffleBytes,
    ReduceInputGroups,
    ReduceInputRecords,
    ReduceOutputRecords,
    SpilledRecords,
    MapSkippedRecords,
    ReduceSkippedGroups,
    BytesWritten,
    TotalLaunchedMaps,
    TotalLaunchedReduces,
    NumFailedMaps,
    NumFailedReduces,
}

impl Counter {
    /// The counter that reports call `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(StrDeserializer::<NameError>::new(name)).ok()
    }
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Counters {
    pub standard: BTreeMap<Counter, u64>,
    /// The job's own.
    pub custom: BTreeMap<String, i64>,
}

impl Counters {
    pub fn get(&self, counter: Counter) -> u64 {
        self.standard.get(&counter).copied().unwrap_or(0)
    }

    /// Bad records and keys that were set aside.
    pub fn skipped(&self) -> u64 {
        self.get(Counter::MapSkippedRecords) + self.get(Counter::ReduceSkippedGroups)
    }

    pub fn add(&mut self, counter: Counter, amount: u64) {
        *self.standard.entry(counter).or_default() += amount;
    }

    pub fn add_custom(&mut self, name: &str, amount: i64) -> Result<()> {
        if let Some(total) = self.custom.get_mut(name) {
            let overflow = || Error::failed(format!("the counter {name:?} overflows 64 bits"));
            *total = total.checked_add(amount).ok_or_else(overflow)?;
        } else if self.custom.len() < MAX_CUSTOM_COUNTERS && name.len() <= MAX_NAME_BYTES {
            self.custom.insert(name.to_string(), amount);
        } else {
            return Err(Error::failed(format!(
                "a job can have {MAX_CUSTOM_COUNTERS} counters with names of up to \
                 {MAX_NAME_BYTES} bytes, and \"{name:.40}\" goes past that. To count by a value \
                 from the data, emit it as a key."
            )));
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Counters) -> Result<()> {
        for (counter, amount) in other.standard {
            self.add(counter, amount);
        }
        let mut custom = other.custom.into_iter();
        custom.try_for_each(|(name, amount)| self.add_custom(&name, amount))
    }
}
