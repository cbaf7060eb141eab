use mrwasm_model::{Batch, Error, Groups, Result};

/// The host's side of a running mapper, combiner or reducer.
///
/// An error from any method stops the guest at once, and is returned unchanged by the call that
/// ran it. Time spent in these methods does not count towards the guest's timeout.
pub trait Channel {
    /// A mapper's next records; `None` at the end, as often as it is asked.
    fn next_records(&mut self) -> Result<Option<Batch>> {
        Err(only_for("next-records", "mappers"))
    }

    /// Where the latest records came from.
    fn records_origin(&mut self) -> Result<RecordsOrigin> {
        Err(only_for("records-origin", "mappers"))
    }

    /// A reducer's next groups; `None` at the end, as often as it is asked.
    fn next_groups(&mut self) -> Result<Option<Groups>> {
        Err(only_for("next-groups", "reducers and combiners"))
    }

    /// Takes rows for the main output, or for the named output with this index. They have been
    /// checked against its fields, and there is at least one.
    fn emit(&mut self, output: Option<usize>, batch: Batch) -> Result<()>;

    /// The guest could not handle the record or group at `position` in its latest batch.
    /// Returning `Ok` lets it go on without that one.
    fn reject(&mut self, position: usize, message: String) -> Result<()>;
}

#[derive(Default)]
pub struct RecordsOrigin {
    pub file: String,
    pub offsets: Vec<u64>,
}

fn only_for(function: &str, roles: &str) -> Error {
    Error::failed(format!(
        "it called input.{function}, which is only for {roles}"
    ))
}
