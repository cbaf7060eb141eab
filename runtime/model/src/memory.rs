use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{Error, ErrorKind, Result, Size};

/// The `--memory` limit, which the host's buffers and the guests' memories share.
pub struct Budget {
    limit: usize,
    used: AtomicUsize,
    reclaimers: Mutex<Vec<Weak<dyn Reclaim>>>,
}

/// A holder of memory that can move its data to disk when another needs the room.
pub trait Reclaim: Send + Sync {
    /// Frees some memory. Returns false if there was none to free.
    fn reclaim(&self) -> Result<bool>;
}

impl Budget {
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
            reclaimers: Mutex::default(),
        })
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn free(&self) -> usize {
        self.limit.saturating_sub(self.used.load(Relaxed))
    }

    /// Starts an empty reservation. `holder` names it in errors, as in "the sort buffer".
    pub fn holder(self: &Arc<Self>, holder: &'static str) -> Reservation {
        Reservation {
            budget: self.clone(),
            holder,
            bytes: 0,
        }
    }

    /// Reserves memory that the work cannot go on without. See [`Reservation::grow`].
    pub fn reserve(self: &Arc<Self>, holder: &'static str, bytes: usize) -> Result<Reservation> {
        let mut reservation = self.holder(holder);
        reservation.grow(bytes)?;
        Ok(reservation)
    }

    pub fn register(&self, reclaimer: Weak<dyn Reclaim>) {
        let mut reclaimers = self.reclaimers.lock();
        reclaimers.retain(|known| known.strong_count() > 0);
        reclaimers.push(reclaimer);
    }

    /// Has one holder spill something. Returns false if none could.
    pub fn reclaim(&self) -> Result<bool> {
        let reclaimers = self.reclaimers.lock().clone();
        for reclaimer in reclaimers.iter().filter_map(Weak::upgrade) {
            if reclaimer.reclaim()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn take(&self, bytes: usize, ceiling: usize) -> bool {
        let add = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= ceiling);
        self.used.fetch_update(Relaxed, Relaxed, add).is_ok()
    }
}

/// A part of the [`Budget`], given back when dropped.
pub struct Reservation {
    budget: Arc<Budget>,
    holder: &'static str,
    bytes: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes memory that is merely useful; refused, the holder should spill. An eighth of the
    /// budget is kept back for those who have no such choice.
    #[must_use]
    pub fn try_grow(&mut self, bytes: usize) -> bool {
        let granted = self.budget.take(bytes, self.budget.limit / 8 * 7);
        if granted {
            self.bytes += bytes;
        }
        granted
    }

    /// Takes memory that is needed, making others spill for it if it must.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        let limit = self.budget.limit;
        let mut more_to_reclaim = bytes <= limit;
        while !self.budget.take(bytes, limit) {
            if !more_to_reclaim {
                return Err(self.refusal(bytes));
            }
            more_to_reclaim = self.budget.reclaim()?;
        }
        self.bytes += bytes;
        Ok(())
    }

    pub fn grow_to(&mut self, bytes: usize) -> Result<()> {
        self.grow(bytes.saturating_sub(self.bytes))
    }

    pub fn shrink_to(&mut self, bytes: usize) {
        let released = self.bytes.saturating_sub(bytes);
        self.bytes -= released;
        self.budget.used.fetch_sub(released, Relaxed);
    }

    fn refusal(&self, wanted: usize) -> Error {
        let message = format!(
            "out of memory: {} holds {} and needs {} more, but only {} of {} is left. \
             Raise --memory.",
            self.holder,
            Size(self.bytes),
            Size(wanted),
            Size(self.budget.free()),
            Size(self.budget.limit),
        );
        Error::new(ErrorKind::OutOfMemory, message)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Spillable(Mutex<Option<Reservation>>);

    impl Reclaim for Spillable {
        fn reclaim(&self) -> Result<bool> {
            Ok(self.0.lock().take().is_some())
        }
    }

    #[test]
    fn optional_growth_leaves_headroom_for_needed_growth() {
        let budget = Budget::new(800);
        let mut cache = budget.holder("a cache");
        assert!(cache.try_grow(700));
        assert!(!cache.try_grow(1));
        let needed = budget.reserve("a guest", 100).unwrap();
        assert_eq!(budget.free(), 0);
        drop((cache, needed));
        assert_eq!(budget.free(), 800);
    }

    #[test]
    fn needed_growth_forces_a_spill_and_then_fails_with_figures() {
        let budget = Budget::new(800);
        let runs = budget.reserve("runs", 600).unwrap();
        let spillable = Arc::new(Spillable(Mutex::new(Some(runs))));
        budget.register(Arc::downgrade(&spillable) as Weak<dyn Reclaim>);

        let mut guest = budget.reserve("a guest", 500).unwrap();
        assert!(spillable.0.lock().is_none());

        let error = guest.grow(400).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_eq!(
            error.to_string(),
            "out of memory: a guest holds 500 B and needs 400 B more, but only 300 B of 800 B \
             is left. Raise --memory."
        );
    }
}
