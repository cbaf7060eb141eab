//! Hadoop's compression formats.

mod blocks;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use flate2::write::{GzEncoder, ZlibEncoder};
use mrwasm_model::{Compression, KIB};

use blocks::{BlockReader, BlockWriter, Lz4, Snappy};

const SUFFIXES: [(&str, Compression); 6] = [
    ("bz2", Compression::Bzip2),
    ("deflate", Compression::Deflate),
    ("gz", Compression::Gzip),
    ("lz4", Compression::Lz4),
    ("snappy", Compression::Snappy),
    ("zst", Compression::Zstd),
];

/// As in Hadoop, the name decides and the content does not.
pub(crate) fn of_file(path: &Path) -> Option<Compression> {
    let suffix = path.extension()?;
    let found = SUFFIXES
        .iter()
        .find(|(it, _)| suffix.eq_ignore_ascii_case(it));
    found.map(|&(_, compression)| compression)
}

pub(crate) fn suffix(compression: Compression) -> &'static str {
    let found = SUFFIXES.iter().find(|&&(_, it)| it == compression);
    found.expect("each has one").0
}

/// Reads every member or stream of a file. One that is cut short is an error.
pub(crate) fn decoder(
    compression: Compression,
    file: impl Read + Send + 'static,
) -> io::Result<Box<dyn Read + Send>> {
    let file = BufReader::with_capacity(64 * KIB, file);
    let decoder: Box<dyn Read + Send> = match compression {
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Compression::Deflate => Box::new(MultiZlibDecoder(Some(ZlibDecoder::new(file)))),
        Compression::Gzip => Box::new(MultiGzDecoder::new(file)),
        Compression::Lz4 => Box::new(BlockReader::new(Lz4, file)),
        Compression::Snappy => Box::new(BlockReader::new(Snappy, file)),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(file)?),
    };
    Ok(Box::new(Worded(decoder, compression)))
}

/// `None` after the last stream.
struct MultiZlibDecoder<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for MultiZlibDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let read = stream.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let has_more = !stream.get_mut().fill_buf()?.is_empty();
            let rest = self.0.take().filter(|_| has_more);
            self.0 = rest.map(|it| ZlibDecoder::new(it.into_inner()));
        }
        Ok(0)
    }
}

/// Gives every decoder's complaints one wording, and a kind that is not retried.
struct Worded(Box<dyn Read + Send>, Compression);

impl Read for Worded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let is_ours = error
                .get_ref()
                .is_some_and(|it| it.is::<mrwasm_model::Error>());
            let why = match error.kind() {
                _ if is_ours || error.raw_os_error().is_some() => return error,
                io::ErrorKind::UnexpectedEof => "it is cut short".to_string(),
                _ => format!(
                    "it is damaged, or is not a .{} file: {error}",
                    suffix(self.1)
                ),
            };
            io::Error::new(io::ErrorKind::InvalidData, why)
        })
    }
}

pub(crate) trait Encoder: Write + Send {
    /// Writes the end of the stream.
    fn finish(self: Box<Self>) -> io::Result<File>;
}

pub(crate) fn encoder(compression: Compression, file: File) -> io::Result<Box<dyn Encoder>> {
    Ok(match compression {
        Compression::Bzip2 => Box::new(bzip2::write::BzEncoder::new(file, Default::default())),
        Compression::Deflate => Box::new(ZlibEncoder::new(file, Default::default())),
        Compression::Gzip => Box::new(GzEncoder::new(file, Default::default())),
        Compression::Lz4 => Box::new(BlockWriter::new(Lz4, file)),
        Compression::Snappy => Box::new(BlockWriter::new(Snappy, file)),
        Compression::Zstd => Box::new(zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?),
    })
}

macro_rules! encoders {
    ($($encoder:ty),*) => {$(
        impl Encoder for $encoder {
            fn finish(self: Box<Self>) -> io::Result<File> {
                <$encoder>::finish(*self)
            }
        }
    )*};
}

encoders!(
    bzip2::write::BzEncoder<File>,
    ZlibEncoder<File>,
    GzEncoder<File>,
    BlockWriter<Lz4>,
    BlockWriter<Snappy>,
    zstd::Encoder<'static, File>
);
