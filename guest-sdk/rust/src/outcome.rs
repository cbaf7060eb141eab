use std::fmt::Display;

/// Any error. `?` converts to it, and so does `"a message".into()`.
pub type Error = Box<dyn std::error::Error>;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// What a job's functions may return: nothing, or a `Result` of nothing.
///
/// An error drops the rows that the call emitted and marks its record or key as bad. That fails
/// the job, unless it is run with `--skip-bad-records`.
pub trait Outcome {
    #[doc(hidden)]
    const CAN_FAIL: bool;

    #[doc(hidden)]
    fn into_result(self) -> Result<(), String>;
}

impl Outcome for () {
    const CAN_FAIL: bool = false;

    #[inline]
    fn into_result(self) -> Result<(), String> {
        Ok(())
    }
}

impl<E: Display> Outcome for Result<(), E> {
    const CAN_FAIL: bool = true;

    #[inline]
    fn into_result(self) -> Result<(), String> {
        self.map_err(|error| format!("{error:#}"))
    }
}
