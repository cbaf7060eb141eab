use std::path::Path;

use mrwasm_model::{Error, Result, Size};

const MAX_ITEMS: u64 = 1_000_000;
/// Removing a folder takes a descriptor for each level.
const MAX_DEPTH: usize = 100;

pub(crate) fn check_depth(name: &Path) -> Result<()> {
    match name.iter().count() <= MAX_DEPTH {
        true => Ok(()),
        false => Err(Error::usage(format!(
            "it has folders more than {MAX_DEPTH} deep."
        ))),
    }
}

/// What is left of the size that one side file may have.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    max_bytes: u64,
    bytes: u64,
    items: u64,
}

impl Allowance {
    pub(crate) fn new(max_bytes: u64) -> Self {
        Self {
            max_bytes,
            bytes: 0,
            items: 0,
        }
    }

    /// Counts a file of this size, or a folder or link.
    pub(crate) fn take(&mut self, bytes: u64) -> Result<()> {
        self.items += 1;
        if self.items > MAX_ITEMS {
            return Err(Error::usage(format!(
                "it holds more than {MAX_ITEMS} files and folders. Divide it, or give it as input."
            )));
        }
        self.take_bytes(bytes)
    }

    pub(crate) fn take_bytes(&mut self, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.max_bytes {
            return Err(Error::usage(format!(
                "it comes to more than the {} that the cache may hold. To allow more, run \
                 `mrwasm cache limits --size SIZE`.",
                Size(self.max_bytes as usize)
            )));
        }
        Ok(())
    }
}
