//! Chooses where to cut the merged order, by walking the runs' indexes in key order.
//!
//! When the walk reaches a key, only the latest block that it has passed in each run can lie on
//! both sides of that key. So a range is a stretch of blocks from each run, trimmed at both ends.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;
use std::ops::Range;

use mrwasm_model::{Reservation, Result};

use crate::Layout;
use crate::layout::partition_prefix;
use crate::record::Records;
use crate::run::{Cursor, IndexEntry, IsBefore, Run};

/// How to divide the keys.
#[derive(Debug, Clone, Copy)]
pub struct Division {
    /// The layout's partitions or, without any, the number of parts of even size to make.
    pub parts: u16,
    /// A range ends at the first place that it may after this many bytes.
    pub range_bytes: u64,
    /// Whether one key's rows may go to several ranges of a part, as they can if nothing
    /// reduces them.
    pub within_keys: bool,
}

/// Some consecutive rows of the merged order.
pub struct KeyRange {
    pub part: u16,
    /// About how much it holds. All ranges add up to [`Merge::bytes`](super::Merge::bytes).
    pub bytes: u64,
    pub(super) number: usize,
    start: Option<Cut>,
    end: Option<Cut>,
    stretches: Vec<(usize, Range<u64>)>,
}

/// A point in the merged order.
#[derive(Clone)]
struct Cut {
    key: Vec<u8>,
    /// For a cut among rows with that key: the run in which it falls, between two blocks.
    within_run: Option<usize>,
}

impl Cut {
    fn before(key: &[u8]) -> Self {
        Self {
            key: key.to_vec(),
            within_run: None,
        }
    }

    /// Tells which of a run's keys come before this cut, unless its stretch ends exactly here.
    fn in_run(&self, run: usize) -> Option<IsBefore<'_>> {
        match self.within_run.map(|cut_run| run.cmp(&cut_run)) {
            Some(Ordering::Equal) => None,
            Some(Ordering::Less) => Some(Box::new(|key| *key <= *self.key)),
            Some(Ordering::Greater) | None => Some(Box::new(|key| *key < *self.key)),
        }
    }
}

impl KeyRange {
    /// The key among whose rows the range starts, if it does.
    pub(super) fn resumed_key(&self) -> Option<&[u8]> {
        let start = self.start.as_ref()?;
        start.within_run.and(Some(&start.key))
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = usize> + Clone {
        self.stretches.iter().map(|(run, _)| *run)
    }

    /// Where it starts in each run that it reads.
    pub(super) fn starts(&self) -> impl Iterator<Item = (usize, u64)> {
        self.stretches
            .iter()
            .map(|(run, stretch)| (*run, stretch.start))
    }

    pub(super) fn cursors<'a>(&'a self, runs: &'a [Run]) -> Result<Vec<Cursor<'a>>> {
        let cursor = |(run, stretch): &(usize, Range<u64>)| {
            let start = self.start.as_ref().and_then(|cut| cut.in_run(*run));
            let end = self.end.as_ref().and_then(|cut| cut.in_run(*run));
            Cursor::new(&runs[*run].data, stretch.clone(), start, end)
        };
        self.stretches.iter().map(cursor).collect()
    }
}

/// The walk's place in one run.
struct Lane<'a> {
    index: Cursor<'a>,
    /// Where the open range's stretch starts.
    from: u64,
    latest_block: Range<u64>,
}

pub(super) struct Ranges<'a> {
    division: Division,
    partitioned: bool,
    lanes: Vec<Lane<'a>>,
    /// The next index key of each lane.
    upcoming: BinaryHeap<Reverse<(Vec<u8>, usize)>>,
    latest_key: Vec<u8>,
    latest_lane: usize,
    /// The range being filled; `None` after the last.
    open: Option<KeyRange>,
    part_bytes: u64,
    /// The bytes of this part and all after it.
    bytes_left: u64,
    _reservation: Reservation,
}

impl<'a> Ranges<'a> {
    pub(super) fn new(
        runs: &'a [Run],
        layout: &Layout,
        mut division: Division,
        reservation: Reservation,
    ) -> Result<Self> {
        division.within_keys &= layout.groups_on_whole_key() && layout.accumulators.is_none();
        let mut ranges = Self {
            division,
            partitioned: layout.partitioned,
            lanes: Vec::new(),
            upcoming: BinaryHeap::new(),
            latest_key: Vec::new(),
            latest_lane: 0,
            open: Some(empty_range(0, 0, None)),
            part_bytes: 0,
            bytes_left: runs.iter().map(|run| run.sizes.bytes).sum(),
            _reservation: reservation,
        };
        for (lane, run) in runs.iter().enumerate() {
            ranges.lanes.push(Lane {
                index: Cursor::whole(&run.index)?,
                from: 0,
                latest_block: 0..0,
            });
            ranges.enqueue(lane, Vec::new());
        }
        Ok(ranges)
    }

    fn enqueue(&mut self, lane: usize, mut buffer: Vec<u8>) {
        if let Some(record) = self.lanes[lane].index.current() {
            record.key.bytes().clone_into(&mut buffer);
            self.upcoming.push(Reverse((buffer, lane)));
        }
    }

    fn fill(&mut self, mut range: KeyRange) -> Result<KeyRange> {
        loop {
            if let Some((cut, next_part)) = self.cut_here(&range) {
                if next_part != range.part {
                    self.bytes_left -= std::mem::take(&mut self.part_bytes);
                }
                self.open = Some(empty_range(range.number + 1, next_part, Some(cut.clone())));
                range.end = Some(cut);
                break;
            }
            let Some(Reverse((key, lane))) = self.upcoming.pop() else {
                break;
            };
            let index = &mut self.lanes[lane].index;
            let record = index.current().expect("a queued lane has an entry");
            let entry: IndexEntry = bytemuck::pod_read_unaligned(&record.value);
            index.advance()?;
            self.lanes[lane].latest_block = entry.stretch();
            range.bytes += entry.bytes;
            self.part_bytes += entry.bytes;
            let spare_buffer = std::mem::replace(&mut self.latest_key, key);
            self.latest_lane = lane;
            self.enqueue(lane, spare_buffer);
        }
        self.take_stretches(&mut range);
        Ok(range)
    }

    /// The cut to end `range` with before the next index entry, if any, and the part after it.
    fn cut_here(&self, range: &KeyRange) -> Option<(Cut, u16)> {
        let upcoming = self.upcoming.peek().map(|Reverse(entry)| entry);
        let parts_left = self.division.parts - range.part;
        if self.partitioned && parts_left > 1 {
            let boundary = partition_prefix(range.part + 1);
            if upcoming.is_none_or(|(key, _)| **key >= boundary[..]) {
                return Some((Cut::before(&boundary), range.part + 1));
            }
        }

        let (key, lane) = upcoming?;
        let part_is_full = !self.partitioned
            && parts_left > 1
            && self.part_bytes >= self.bytes_left.div_ceil(parts_left as u64);
        let range_is_full = range.bytes >= self.division.range_bytes;
        if range.bytes == 0 || !(part_is_full || range_is_full) {
            return None;
        }
        if *key > self.latest_key {
            return Some((Cut::before(key), range.part + part_is_full as u16));
        }
        // Only when one run repeats an index key is it sure to be a whole key, with rows before.
        let is_within_key = *lane == self.latest_lane;
        (self.division.within_keys && range_is_full && is_within_key).then(|| {
            let key = key.clone();
            let within_run = Some(*lane);
            (Cut { key, within_run }, range.part)
        })
    }

    fn take_stretches(&mut self, range: &mut KeyRange) {
        let cut_run = range.end.as_ref().and_then(|cut| cut.within_run);
        for (run, lane) in self.lanes.iter_mut().enumerate() {
            if lane.from < lane.latest_block.end {
                range
                    .stretches
                    .push((run, lane.from..lane.latest_block.end));
            }
            if cut_run == Some(run) {
                lane.latest_block.start = lane.latest_block.end;
            }
            lane.from = lane.latest_block.start;
        }
    }
}

fn empty_range(number: usize, part: u16, start: Option<Cut>) -> KeyRange {
    KeyRange {
        part,
        bytes: 0,
        number,
        start,
        end: None,
        stretches: Vec::new(),
    }
}

impl Iterator for Ranges<'_> {
    type Item = Result<KeyRange>;

    fn next(&mut self) -> Option<Self::Item> {
        let range = self.open.take()?;
        Some(self.fill(range))
    }
}
