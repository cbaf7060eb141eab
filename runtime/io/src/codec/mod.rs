//! Compression formats. As in Hadoop, a file's name decides and its content does not.

mod blocks;
mod bzip2_blocks;
mod decode;
mod encode;
mod frames;
mod lzop;

use std::path::Path;

use mrwasm_model::Compression;

pub(crate) use decode::{Allowance, decoder, decompressed};
pub(crate) use encode::{compress, compressor_bytes};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Codec {
    Bzip2,
    Deflate,
    Gzip,
    /// In either framing, as is Snappy.
    Lz4,
    Lzop,
    Snappy,
    Xz,
    Zstd,
}

const SUFFIXES: [(&str, Codec); 11] = [
    ("bz2", Codec::Bzip2),
    ("deflate", Codec::Deflate),
    ("gz", Codec::Gzip),
    ("gzip", Codec::Gzip),
    ("lz4", Codec::Lz4),
    ("lzo", Codec::Lzop),
    ("snappy", Codec::Snappy),
    ("sz", Codec::Snappy),
    ("xz", Codec::Xz),
    ("zst", Codec::Zstd),
    ("zstd", Codec::Zstd),
];

impl Codec {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        let suffix = path.extension()?;
        let found = SUFFIXES
            .iter()
            .find(|(it, _)| suffix.eq_ignore_ascii_case(it));
        found.map(|&(_, codec)| codec)
    }

    fn usual_suffix(self) -> &'static str {
        let found = SUFFIXES.iter().find(|&&(_, it)| it == self);
        found.expect("each has one").0
    }
}

/// The file's name, less any codec's suffix.
pub(crate) fn inner_name(path: &Path) -> &Path {
    let name = Codec::of(path).and(path.file_stem()).or(path.file_name());
    Path::new(name.unwrap_or_default())
}

pub(crate) fn suffix(compression: Compression) -> &'static str {
    match compression {
        Compression::Gzip => "gz",
        Compression::Bzip2 => "bz2",
        Compression::Zstd => "zst",
        Compression::Xz => "xz",
        Compression::Deflate => "deflate",
        Compression::Snappy => "snappy",
        Compression::SnappyFrame => "sz",
        Compression::Lz4 | Compression::Lz4Frame => "lz4",
    }
}
