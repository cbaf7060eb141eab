/// Is told how a run is going. It is called from many threads.
pub trait Observer: Send + Sync {
    /// A phase begins. It has ended when the result is dropped.
    fn start_phase(&self, phase: &Phase<'_>) -> Box<dyn Progress>;

    /// A guest wrote a line to its stdout or stderr, or the engine is trying a task again.
    fn log(&self, task: &str, line: &str);
}

pub struct Phase<'a> {
    pub step: &'a str,
    /// `map`, `compact`, `reduce` or `load`.
    pub name: &'static str,
    /// How much there is to get through, if that is known.
    pub total_bytes: Option<u64>,
    pub writes_to_stdout: bool,
}

pub trait Progress: Send + Sync {
    fn advance(&self, bytes: u64);
}

/// An observer that does nothing.
pub struct Silent;

impl Observer for Silent {
    fn start_phase(&self, _: &Phase<'_>) -> Box<dyn Progress> {
        Box::new(Silent)
    }

    fn log(&self, _: &str, _: &str) {}
}

impl Progress for Silent {
    fn advance(&self, _: u64) {}
}
