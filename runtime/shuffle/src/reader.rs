use mrwasm_model::{BATCH_BYTES, Batch, Groups, Result};

use crate::record::{Record, Records, SAME_KEY};
use crate::{Layout, Tally};

/// What a row is assumed to add to a batch for each column, beyond its encoded bytes.
const COLUMN_OVERHEAD: usize = 8;

/// Rows in key order, read either as they are or in groups.
pub trait SortedRows {
    fn next_batch(&mut self) -> Result<Option<Batch>>;

    fn next_groups(&mut self) -> Result<Option<Groups>>;

    fn tally(&self) -> &Tally;
}

/// Decodes records into batches.
pub(crate) struct Reader<'a, S> {
    records: S,
    layout: &'a Layout,
    grouping: Grouping,
}

struct Grouping {
    /// Under a secondary sort, the encoded start that the current group's keys share.
    prefix: Vec<u8>,
    /// The first record is of a group that an earlier range has counted.
    resumes: bool,
    tally: Tally,
}

impl Grouping {
    #[inline(always)]
    fn is_new(&self, record: Record<'_>) -> bool {
        record.divergence != SAME_KEY
            && (self.prefix.is_empty() || !record.key.starts_with(&self.prefix))
    }

    #[inline(always)]
    fn add(&mut self, record: Record<'_>, is_new: bool, layout: &Layout) {
        if !layout.groups_on_whole_key() && is_new {
            self.prefix.clear();
            record
                .key
                .take(layout.group_len(record.key))
                .append_to(&mut self.prefix);
        }
        self.tally.add_row(record.key, is_new, layout);
    }
}

impl<'a, S: Records> Reader<'a, S> {
    /// `resumed_key` is a key whose first rows, if it has any here, came before `records`.
    pub(crate) fn new(records: S, layout: &'a Layout, resumed_key: Option<&[u8]>) -> Self {
        let first_key = records.current().map(|record| record.key.bytes());
        let grouping = Grouping {
            prefix: Vec::new(),
            resumes: first_key.is_some() && first_key == resumed_key,
            tally: Tally::new(),
        };
        Self {
            records,
            layout,
            grouping,
        }
    }
}

#[inline(always)]
fn decoded_bytes(record: Record<'_>, layout: &Layout) -> usize {
    record.key.len() + record.value.len() + COLUMN_OVERHEAD * layout.fields.len()
}

impl<S: Records> SortedRows for Reader<'_, S> {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let layout = self.layout;
        let mut batch = Batch::with_room(&layout.fields);
        let (keys, values) = batch.columns.split_at_mut(layout.key.len());
        let mut resumes = std::mem::take(&mut self.grouping.resumes);
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(record) = self.records.current()
        {
            bytes += decoded_bytes(record, layout);
            let is_new = self.grouping.is_new(record) & !std::mem::take(&mut resumes);
            self.grouping.add(record, is_new, layout);
            layout
                .key
                .decode(record.key.skip(layout.prefix_len()), keys);
            layout.value.decode(record.value, values);
            self.records.advance()?;
        }
        Ok((bytes > 0).then_some(batch))
    }

    fn next_groups(&mut self) -> Result<Option<Groups>> {
        let layout = self.layout;
        let (keys, values) = layout.fields.split_at(layout.group.len());
        let mut groups = Groups {
            keys: Batch::with_room(keys),
            values: Batch::with_room(values),
            ends: Vec::new(),
            continues: false,
        };
        let (rest_of_key, values) = groups.values.columns.split_at_mut(layout.rest_of_key.len());
        let (mut rows, mut bytes) = (0, 0);
        while let Some(record) = self.records.current() {
            let is_new = self.grouping.is_new(record);
            if bytes >= BATCH_BYTES {
                groups.continues = !is_new;
                break;
            }
            bytes += decoded_bytes(record, layout);
            self.grouping.add(record, is_new, layout);
            if is_new || rows == 0 {
                groups.ends.extend((rows > 0).then_some(rows));
                let group = record.key.skip(layout.prefix_len());
                layout.group.decode(group, &mut groups.keys.columns);
            }
            layout
                .rest_of_key
                .decode(record.key.skip(self.grouping.prefix.len()), rest_of_key);
            layout.value.decode(record.value, values);
            rows += 1;
            self.records.advance()?;
        }
        groups.ends.push(rows);
        Ok((rows > 0).then_some(groups))
    }

    fn tally(&self) -> &Tally {
        &self.grouping.tally
    }
}
