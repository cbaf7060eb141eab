use std::hash::{DefaultHasher, Hasher};

use mrwasm_model::Span;

use crate::Layout;

pub const HEAVIEST_KEPT: usize = 5;

/// What has been read of a range, by group.
pub struct Tally {
    pub groups: u64,
    /// The largest groups of more than one row, and perhaps one more, in no order.
    pub heaviest: Vec<HeavyKey>,
    rows_in_group: u64,
    /// The size at which a group joins `heaviest`.
    heavy_rows: u64,
    /// The value of `groups` while the last of `heaviest` was being read.
    last_heavy_group: Option<u64>,
}

#[derive(Debug, Clone)]
pub struct HeavyKey {
    /// As messages show it, which for a long key is cut short.
    pub key: String,
    /// A hash of the whole key.
    pub id: u64,
    pub rows: u64,
}

impl Tally {
    pub(crate) fn new() -> Self {
        Self {
            groups: 0,
            heaviest: Vec::new(),
            rows_in_group: 0,
            heavy_rows: 2,
            last_heavy_group: None,
        }
    }

    #[inline(always)]
    pub(crate) fn add_row(&mut self, key: Span<'_>, starts_group: bool, layout: &Layout) {
        self.groups += starts_group as u64;
        self.rows_in_group = self.rows_in_group * !starts_group as u64 + 1;
        if self.rows_in_group >= self.heavy_rows {
            match self.heaviest.last_mut() {
                Some(heavy) if self.last_heavy_group == Some(self.groups) => {
                    heavy.rows = self.rows_in_group;
                }
                _ => self.add_heavy_key(key, layout),
            }
        }
    }

    #[cold]
    fn add_heavy_key(&mut self, key: Span<'_>, layout: &Layout) {
        self.heaviest
            .sort_by_key(|heavy| std::cmp::Reverse(heavy.rows));
        self.heaviest.truncate(HEAVIEST_KEPT);
        if let Some(lightest) = self.heaviest.get(HEAVIEST_KEPT - 1) {
            self.heavy_rows = lightest.rows + 1;
        }
        if self.rows_in_group < self.heavy_rows {
            return;
        }
        let mut id = DefaultHasher::new();
        id.write(&key[..layout.group_len(key)]);
        self.heaviest.push(HeavyKey {
            key: layout.show(&layout.group, key),
            id: id.finish(),
            rows: self.rows_in_group,
        });
        self.last_heavy_group = Some(self.groups);
    }
}
