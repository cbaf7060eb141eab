//! Flag values that clap has no parser for.

use std::path::{Path, PathBuf};

use clap::builder::{OsStringValueParser, PathBufValueParser, TypedValueParser};
use mrwasm_model::{InputSpec, SideFileSpec, Size};

pub(crate) fn input() -> impl TypedValueParser<Value = InputSpec> {
    OsStringValueParser::new().map(InputSpec::parse)
}

pub(crate) fn side_file(unpack: bool) -> impl TypedValueParser<Value = SideFileSpec> {
    OsStringValueParser::new().map(move |text| SideFileSpec::parse(text, unpack))
}

/// A file that is written after the job. A mistyped path is better caught before it.
pub(crate) fn new_file() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let folder = Path::new(".").join(path.parent().unwrap_or(&path));
        let is_file = path
            .symlink_metadata()
            .is_ok_and(|it| it.is_file() && it.len() > 0);
        if !folder.is_dir() || path.is_dir() {
            Err("it must name a file in a folder that exists")
        } else if is_file && path.extension().is_none_or(|it| it != "json") {
            Err("that file exists, and only one whose name ends in .json is replaced")
        } else {
            Ok(path)
        }
    })
}

pub(crate) fn parameter(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_string(), value.to_string()))
}

pub(crate) fn positive_size(text: &str) -> Result<Size, String> {
    match text.parse()? {
        Size(0) => Err("it must be at least 1".to_string()),
        size => Ok(size),
    }
}

pub(crate) fn escaped(text: &str) -> Result<Box<[u8]>, std::convert::Infallible> {
    Ok(<Vec<u8> as bstr::ByteVec>::unescape_bytes(text).into())
}
