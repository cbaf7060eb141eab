use crate::Progress;

/// Shows progress within a task, so that a long one does not look stuck.
pub(super) struct Meter<'a> {
    progress: &'a dyn Progress,
    total: u64,
    done: u64,
    /// The furthest that any attempt has got.
    shown: &'a mut u64,
}

impl<'a> Meter<'a> {
    pub(super) fn new(progress: &'a dyn Progress, total: u64, shown: &'a mut u64) -> Self {
        Self {
            progress,
            total,
            done: 0,
            shown,
        }
    }

    /// `None` is the end. A batch's size need only be roughly that of its share of the total.
    pub(super) fn add(&mut self, batch_bytes: Option<usize>) {
        self.done =
            batch_bytes.map_or(self.total, |bytes| self.total.min(self.done + bytes as u64));
        if self.done > *self.shown {
            self.progress
                .advance(self.done - std::mem::replace(self.shown, self.done));
        }
    }
}
