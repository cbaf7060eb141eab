use std::mem::take;

use crate::columns::Columns;
use crate::data::reread;
use crate::host::{input, types};
use crate::job::{Lifecycle, Role, row_of};
use crate::{Data, Emitter, Outcome, Put};

/// The values of one key: sorted by the rest of the key under a secondary sort, and otherwise in
/// input order. They are fetched as they are read, so there can be more than fit in memory.
///
/// In a unit test, make one with `Values::from_iter([1, 2, 3])`.
pub struct Values<V: Data> {
    columns: V::Columns,
    next_row: usize,
    /// The current group's position in its batch, and where it ends there.
    group: usize,
    end: usize,
    ends: Vec<u32>,
    continues: bool,
    /// The keys of a batch that has been fetched, until the reducer's loop takes them.
    keys: Option<types::Batch>,
    slot: Option<V>,
}

impl<V: Data> Values<V> {
    /// Like `next`, but lends the value, and so allocates nothing for its text.
    #[inline]
    pub fn next_ref(&mut self) -> Option<&V> {
        let row = self.take_row()?;
        Some(reread(&mut self.slot, &self.columns, row))
    }

    fn new(columns: V::Columns, rows: usize) -> Self {
        Self {
            columns,
            next_row: 0,
            group: 0,
            end: rows,
            ends: Vec::new(),
            continues: false,
            keys: None,
            slot: None,
        }
    }

    #[inline(always)]
    fn take_row(&mut self) -> Option<usize> {
        if self.next_row == self.end && !(self.goes_on() && self.fetch()) {
            return None;
        }
        self.next_row += 1;
        Some(self.next_row - 1)
    }

    #[inline(always)]
    fn goes_on(&self) -> bool {
        self.continues && self.group + 1 == self.ends.len()
    }

    /// Moves to the first group of the next batch, if there is one.
    #[cold]
    fn fetch(&mut self) -> bool {
        drop(take(&mut self.columns));
        let Some(groups) = input::next_groups() else {
            return false;
        };
        self.columns = Columns::from_batch(&mut groups.values.into_iter());
        (self.next_row, self.group, self.end) = (0, 0, groups.ends[0] as usize);
        (self.ends, self.continues) = (groups.ends, groups.continues);
        self.keys = Some(groups.keys);
        true
    }

    /// Passes over the values that the reducer left unread.
    #[inline(always)]
    fn finish_group(&mut self) {
        while self.goes_on() && self.fetch() {}
        self.next_row = self.end;
    }

    #[inline(always)]
    fn next_group(&mut self) -> bool {
        self.group += 1;
        match self.ends.get(self.group) {
            Some(&end) => self.end = end as usize,
            None => return self.fetch(),
        }
        true
    }
}

impl<V: Data> Iterator for Values<V> {
    type Item = V;

    #[inline(always)]
    fn next(&mut self) -> Option<V> {
        let row = self.take_row()?;
        Some(V::read(&self.columns, row))
    }
}

impl<V: Data, P: Put<V>> FromIterator<P> for Values<V> {
    fn from_iter<I: IntoIterator<Item = P>>(values: I) -> Self {
        let mut columns = V::Columns::default();
        let put = |value: P| value.put(&mut columns, &[]);
        let rows = values.into_iter().map(put).count();
        Self::new(columns, rows)
    }
}

pub(crate) fn role<S: 'static, K: Data, V: Data, K2: Data, V2: Data, R: Outcome>(
    lifecycle: Lifecycle<S, K2, V2>,
    each: impl Fn(&mut S, &K, &mut Values<V>, &mut Emitter<K2, V2>) -> R + 'static,
) -> Role {
    lifecycle.into_role(row_of::<K, V>(), move |state, out| {
        let mut values = Values::<V>::new(Default::default(), 0);
        let mut keys = K::Columns::default();
        let mut slot = None;
        while values.next_group() {
            if let Some(batch) = values.keys.take() {
                keys = Columns::from_batch(&mut batch.into_iter());
            }
            let key = reread(&mut slot, &keys, values.group);
            let outcome = out.attempt(values.group, |out| each(state, key, &mut values, out));
            values.finish_group();
            if let Err(message) = outcome {
                input::reject(values.group as u32, &message);
            }
        }
    })
}
