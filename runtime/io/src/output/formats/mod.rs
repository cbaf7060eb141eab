//! How each output format writes rows.

mod csv;
mod jsonl;
mod parquet;
mod text;
mod verbatim;

pub(super) use self::parquet::{Parquet, RowGroup};
pub(super) use csv::Csv;
pub(super) use jsonl::JsonLines;
pub use jsonl::row_as_json;
pub(super) use text::Text;
pub(crate) use text::write_plain;
pub(super) use verbatim::Verbatim;

use mrwasm_model::{Batch, Result};

/// A format in which each row's bytes stand alone.
pub(super) trait Render: Send + Sync {
    fn render(&self, batch: &Batch, output: &mut Vec<u8>) -> Result<()>;

    /// How many bytes one can become.
    fn growth(&self) -> usize {
        1
    }

    /// What every file starts with.
    fn header(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Of its files' names, with the dot.
    fn suffix(&self) -> &'static str {
        ""
    }
}
