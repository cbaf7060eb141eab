//! The vocabulary that mrwasm's crates share: rows, job descriptions, memory and errors.

mod attachments;
mod batch;
mod cancel;
mod counters;
mod error;
mod hash;
mod input;
mod location;
mod memory;
mod output;
mod packed;
mod schema;
mod size;
mod span;
mod spec;
mod step;

pub use attachments::{Attachments, SideFileSpec, Visibility};
pub use batch::{BATCH_BYTES, Batch, Column, Groups, Value, Values};
pub use cancel::Cancel;
pub use counters::{Counter, Counters};
pub use error::{Error, ErrorKind, IoContext, Result};
pub use hash::HadoopHash;
pub use input::{InputFormat, InputSpec, ReadingSpec};
pub use location::{Url, local_path, relative_to};
pub use memory::{Budget, Reclaim, Reservation};
pub use output::{Compression, DatabaseUrl, OutputFormat, OutputSpec, TableSpec, Target};
pub use packed::Packed;
pub use schema::{Field, Kind, ORIGINAL_RECORD, OTHER_COLUMNS, signature};
pub use size::{GIB, KIB, MIB, Size};
pub use span::{Span, prefetch};
pub use spec::{JobSpec, Limits, Partitioning, PipelineSpec, RoleFiles, StreamingSpec};
pub use step::{Fold, MapperRole, NamedOutput, Order, PartitionerRole, Role, Shuffle, Step};
