use mrwasm_model::{Error, ErrorKind, Reservation, Size};
use wasmtime::ResourceLimiter;

/// Counts all of a guest's memories and tables together, against its own limit and the budget.
///
/// A refusal stops the guest. Were it only told no, it would abort in words that do not name the
/// limit, or behave differently depending on what else is running.
pub(crate) struct Limiter {
    pub reservation: Reservation,
    pub limit: Size,
}

impl Limiter {
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let total = self.reservation.bytes().saturating_add(bytes);
        if total > self.limit.0 {
            let message = format!(
                "it asked for {} of memory, and a guest may have {}. If it really needs more, \
                 raise --guest-memory.",
                Size(total),
                self.limit
            );
            return Err(Error::new(ErrorKind::Crashed, message).into());
        }
        self.reservation.grow(bytes)?;
        Ok(true)
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let beyond_own_maximum = max.is_some_and(|max| to > max) && to <= self.limit.0;
        Ok(!beyond_own_maximum && self.grow(to - from)?)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        max: Option<usize>,
    ) -> wasmtime::Result<bool> {
        let bytes = (to - from).saturating_mul(size_of::<usize>());
        Ok(max.is_none_or(|max| to <= max) && self.grow(bytes)?)
    }

    fn instances(&self) -> usize {
        1000
    }

    fn tables(&self) -> usize {
        1000
    }

    /// Each takes several gigabytes of address space.
    fn memories(&self) -> usize {
        16
    }
}
