//! Flag values that clap has no parser for.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use clap::builder::{OsStringValueParser, PathBufValueParser, TypedValueParser};
use mrwasm_model::{InputSpec, SideFileSpec, Size, Target, local_path};

pub(crate) fn input() -> impl TypedValueParser<Value = InputSpec> {
    OsStringValueParser::new().map(InputSpec::parse)
}

pub(crate) fn target() -> impl TypedValueParser<Value = Target> {
    PathBufValueParser::new().map(Target::from)
}

pub(crate) fn location() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().map(local_path)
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

pub(crate) fn escaped(text: &str) -> Vec<u8> {
    <Vec<u8> as bstr::ByteVec>::unescape_bytes(text)
}

/// A level of zstd, or none.
#[derive(Clone)]
pub(crate) struct Level(pub Option<i32>);

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.parse() {
            _ if text == "off" => Ok(Self(None)),
            Ok(level @ -7..=19) => Ok(Self(Some(level))),
            _ => Err("expected a number from -7 to 19, or off"),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(level) => level.fmt(f),
            None => f.write_str("off"),
        }
    }
}
