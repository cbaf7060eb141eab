//! Local disks, S3 and HDFS behind one blocking interface.
//!
//! A path chooses its [`Store`]. Remote stores take their settings from the environment, as their
//! own tools do, and are connected to once in each process.

mod data;
mod download;
mod glob;
mod hdfs;
mod local;
mod network;
mod resolve;
mod s3;
mod store;
mod transfer;

pub use data::data_files;
pub use download::{Download, check_readable, fetch_ranges};
pub use glob::{expand, is_hidden, is_pattern};
pub use resolve::resolve;
pub use s3::CLAIM;
pub use store::{Entry, Publication, Remote, SUCCESS, Store, Upload, part_bytes, remote, store_of};
pub use transfer::{FOLDER_MARK, copy, copy_from, open, rename};
