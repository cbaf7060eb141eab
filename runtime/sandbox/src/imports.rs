//! The host's side of `wit/host.wit`.

use std::ptr::NonNull;

use mrwasm_model::{Error, MIB, Role, signature};

use crate::bindings::{context, input, output, plan, types};
use crate::store::State;
use crate::{Channel, convert, failure};

/// Smaller batches are part of what every worker is allowed.
const LARGE_BATCH_BYTES: usize = MIB;

/// The role that a guest is running, and the channel lent to it for that call.
pub(crate) struct Running {
    channel: NonNull<dyn Channel>,
    role: Role,
    pub input_ended: bool,
}

// SAFETY: wasmtime wants a store's data to be `Send`, but a `Running` exists only during one
// synchronous call, which has the store to itself and never leaves its thread.
unsafe impl Send for Running {}

impl Running {
    /// # Safety
    ///
    /// The result must not be used once the borrow of `channel` has ended. A store's data must be
    /// `'static`, and this is what lets tasks lend it their local state.
    pub(crate) unsafe fn new<'a>(channel: &'a mut (dyn Channel + 'a), role: &Role) -> Self {
        let channel = NonNull::from(channel);
        Self {
            // SAFETY: only the lifetime changes, and the caller answers for that.
            channel: unsafe {
                std::mem::transmute::<NonNull<dyn Channel + 'a>, NonNull<dyn Channel>>(channel)
            },
            role: role.clone(),
            input_ended: false,
        }
    }

    fn channel(&mut self) -> &mut dyn Channel {
        // SAFETY: by the contract of `new`, the exclusive borrow that this came from still lasts.
        unsafe { self.channel.as_mut() }
    }
}

impl State {
    fn running(&mut self) -> Result<&mut Running, Error> {
        let outside_run = || Error::failed("it read input or emitted rows outside `run`");
        self.running.as_mut().ok_or_else(outside_run)
    }

    fn note_input<T>(&mut self, input: Option<T>) -> wasmtime::Result<Option<T>> {
        let was_ended = std::mem::replace(&mut self.running()?.input_ended, input.is_none());
        if !was_ended {
            self.watchdog.note_progress();
        }
        Ok(input)
    }

    fn emit_rows(&mut self, output: Option<usize>, rows: types::Batch) -> wasmtime::Result<()> {
        let budget = self.environment.budget.clone();
        let running = self.running()?;
        let fields = match output {
            None => &running.role.emits,
            Some(index) => match running.role.named_outputs.get(index) {
                Some(output) => &output.fields,
                None => {
                    let message = format!("it emitted to output {index}, which it did not declare");
                    return Err(Error::failed(message).into());
                }
            },
        };
        let batch = convert::batch_from_guest(rows, fields).map_err(|fault| {
            Error::failed(format!(
                "it emitted a batch that does not match the columns that it declared, {}: \
                 {fault}. Fix the job or its SDK; wit/types.wit has the rules.",
                signature(fields)
            ))
        })?;
        if batch.rows() == 0 {
            return Ok(());
        }
        let is_large = batch.bytes() > LARGE_BATCH_BYTES;
        let _reservation = budget.reserve("a large batch", is_large as usize * batch.bytes())?;
        running.channel().emit(output, batch)?;
        self.watchdog.note_progress();
        Ok(())
    }
}

impl types::Host for State {}

impl plan::Host for State {}

impl input::Host for State {
    fn next_records(&mut self) -> wasmtime::Result<Option<types::Batch>> {
        let running = self.running()?;
        let batch = running.channel().next_records()?;
        let role = &running.role;
        let batch = batch.map(|it| convert::batch_to_guest(it, &role.takes, role.wants_strings));
        self.note_input(batch)
    }

    fn next_groups(&mut self) -> wasmtime::Result<Option<types::Groups>> {
        let running = self.running()?;
        let groups = running.channel().next_groups()?;
        let groups = groups.map(|groups| convert::groups_to_guest(groups, &running.role));
        self.note_input(groups)
    }

    fn records_origin(&mut self) -> wasmtime::Result<input::Origin> {
        let origin = self.running()?.channel().records_origin()?;
        Ok(input::Origin {
            file: origin.file,
            offsets: origin.offsets,
        })
    }

    fn reject(&mut self, position: u32, message: String) -> wasmtime::Result<()> {
        let message = self.crashed(&message).to_string();
        self.refusal = None;
        Ok(self
            .running()?
            .channel()
            .reject(position as usize, message)?)
    }
}

impl output::Host for State {
    fn emit(&mut self, rows: types::Batch) -> wasmtime::Result<()> {
        self.emit_rows(None, rows)
    }

    fn emit_to(&mut self, output: u32, rows: types::Batch) -> wasmtime::Result<()> {
        self.emit_rows(Some(output as usize), rows)
    }
}

impl context::Host for State {
    fn parameter(&mut self, key: String) -> wasmtime::Result<Option<String>> {
        Ok(self.environment.parameters.get(&key))
    }

    fn parameters(&mut self) -> wasmtime::Result<Vec<(String, String)>> {
        Ok(self.environment.parameters.all())
    }

    fn count(&mut self, name: String, amount: i64) -> wasmtime::Result<()> {
        Ok(self
            .counters
            .add_custom(&failure::one_line(&name), amount)?)
    }

    fn abort(&mut self, message: String) -> wasmtime::Result<()> {
        Err(failure::crashed(&message).into())
    }
}
