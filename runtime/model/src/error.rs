use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the user: it names the cause and, where there is one, the way out.
#[derive(Debug, Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// What the scheduler and the caller should do about an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The request was wrong, and nothing ran.
    Usage,
    /// Another attempt would fail in the same way.
    Failed,
    /// A guest trapped, panicked or returned an error. The record at fault can be looked for.
    Crashed,
    /// Another attempt may succeed.
    Transient,
    /// The budget ran out. The task may fit once fewer run beside it.
    OutOfMemory,
    Cancelled,
    /// Whoever was reading the results has stopped, as `head` does.
    OutputClosed,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub fn cancelled() -> Self {
        Self::new(ErrorKind::Cancelled, "the job was cancelled")
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Says where the failure happened, ahead of what it was.
    pub fn at(self, place: impl fmt::Display) -> Self {
        match self.kind {
            ErrorKind::Cancelled | ErrorKind::OutputClosed => self,
            kind => Self::new(kind, format!("{place}: {}", self.message)),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Lets an [`Error`] pass through `io::Read` and `io::Write`; [`IoContext`] takes it out again.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}

/// Turns the system's errors into ours.
pub trait IoContext<T> {
    /// `action` completes "cannot …", as in `read in/a.txt`.
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T>;

    /// For a write; `if_full` is the advice to give when the disk is full.
    fn cannot_write(self, target: impl FnOnce() -> String, if_full: &str) -> Result<T>;
}

impl<T, E: Into<io::Error>> IoContext<T> for Result<T, E> {
    fn cannot(self, action: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| match error.into().downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) => Error::new(classify(&error), format!("cannot {}: {error}", action())),
        })
    }

    fn cannot_write(self, target: impl FnOnce() -> String, if_full: &str) -> Result<T> {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        match self.map_err(Into::into) {
            Err(error) if matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge) => {
                let target = target();
                Err(Error::failed(format!(
                    "cannot write {target}: {error}. {if_full}"
                )))
            }
            other => other.cannot(|| format!("write {}", target())),
        }
    }
}

fn classify(error: &io::Error) -> ErrorKind {
    use io::ErrorKind::*;
    match error.kind() {
        BrokenPipe => ErrorKind::OutputClosed,
        NotFound | PermissionDenied | AlreadyExists | NotADirectory | IsADirectory
        | ReadOnlyFilesystem | InvalidInput | InvalidData | Unsupported => ErrorKind::Failed,
        _ => ErrorKind::Transient,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_errors_that_may_pass_are_tried_again() {
        let kind_of = |kind: io::ErrorKind| {
            let result = Err::<(), _>(io::Error::from(kind));
            result.cannot_write(String::new, "").unwrap_err().kind()
        };
        assert_eq!(kind_of(io::ErrorKind::TimedOut), ErrorKind::Transient);
        assert_eq!(
            kind_of(io::ErrorKind::StaleNetworkFileHandle),
            ErrorKind::Transient
        );
        assert_eq!(kind_of(io::ErrorKind::NotFound), ErrorKind::Failed);
        assert_eq!(kind_of(io::ErrorKind::StorageFull), ErrorKind::Failed);
    }
}
