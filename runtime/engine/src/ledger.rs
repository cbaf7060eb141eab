//! What committed tasks have counted and set aside. Failed attempts never reach it.

use std::collections::BTreeMap;

use mrwasm_model::{Counters, Result};
use mrwasm_shuffle::{HEAVIEST_KEPT, Spool};

use crate::report::{HeavyKey, HeavyPart, StepReport};

/// The totals of one task, of a worker's uncommitted tasks, or of a step.
#[derive(Default)]
pub(crate) struct Ledger {
    pub counters: Counters,
    /// Lines of JSON, by whether they are from the reduce phase and then by task.
    pub bad_records: BTreeMap<(bool, usize), Spool>,
    pub heavy_keys: Vec<mrwasm_shuffle::HeavyKey>,
    pub part_bytes: BTreeMap<u16, u64>,
}

impl Ledger {
    pub(crate) fn merge(&mut self, other: Ledger) -> Result<()> {
        self.bad_records.extend(other.bad_records);
        for (part, bytes) in other.part_bytes {
            *self.part_bytes.entry(part).or_default() += bytes;
        }
        // One key's rows can be spread over several tasks if nothing reduces them.
        for heavy in other.heavy_keys {
            match self.heavy_keys.iter_mut().find(|it| it.id == heavy.id) {
                Some(known) => known.rows += heavy.rows,
                None => self.heavy_keys.push(heavy),
            }
        }
        self.heavy_keys
            .sort_by(|a, b| b.rows.cmp(&a.rows).then(a.id.cmp(&b.id)));
        self.heavy_keys.truncate(10 * HEAVIEST_KEPT);
        self.counters.merge(other.counters)
    }

    /// Returns the bad records, in order.
    pub(crate) fn close(self, report: &mut StepReport) -> Vec<Spool> {
        let keys = self.heavy_keys.into_iter().take(HEAVIEST_KEPT);
        report.heaviest_keys = keys
            .map(|it| HeavyKey {
                key: it.key,
                rows: it.rows,
            })
            .collect();
        let parts = self.part_bytes.into_iter();
        report.heaviest_parts = parts
            .map(|(part, bytes)| HeavyPart { part, bytes })
            .collect();
        report
            .heaviest_parts
            .sort_by_key(|part| std::cmp::Reverse(part.bytes));
        report.heaviest_parts.truncate(HEAVIEST_KEPT);
        report.counters = self.counters;
        self.bad_records.into_values().collect()
    }
}
