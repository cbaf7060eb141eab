use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};
use mrwasm_model::{Error, GIB, KIB, Size};

use super::blocks::{BlockReader, Lz4, Snappy};
use super::bzip2_blocks::ParallelDecoder;
use super::frames::{self, LZ4_MAGIC, SNAPPY_MAGIC};
use super::{Codec, lzop};

/// What a decoder may use.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    /// For the text that xz and zstd refer back to.
    pub window_bytes: usize,
    /// For bzip2's blocks.
    pub threads: usize,
}

type Bytes = Box<dyn Read + Send>;

/// The content of the file at `path`, decompressed if its name says so.
pub(crate) fn decompressed(path: &Path, file: Bytes) -> io::Result<Bytes> {
    let allowance = Allowance {
        window_bytes: 2 * GIB,
        threads: std::thread::available_parallelism()?.get(),
    };
    match Codec::of(path) {
        Some(codec) => decoder(codec, file, allowance),
        None => Ok(file),
    }
}

/// Reads every member or stream of a file. One that is cut short is an error.
pub(crate) fn decoder(codec: Codec, mut file: Bytes, allowance: Allowance) -> io::Result<Bytes> {
    let mut magic = Vec::new();
    (&mut file).take(4).read_to_end(&mut magic)?;
    let file = BufReader::with_capacity(64 * KIB, io::Cursor::new(magic.clone()).chain(file));
    let decoder: Bytes = match codec {
        // As in Hadoop, an empty file is empty whatever its name.
        _ if magic.is_empty() => Box::new(io::empty()),
        Codec::Bzip2 if allowance.threads > 1 => {
            Box::new(ParallelDecoder::new(file, allowance.threads)?)
        }
        Codec::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(file)),
        Codec::Deflate => Box::new(MultiZlibDecoder(Some(ZlibDecoder::new(file)))),
        Codec::Gzip => Box::new(MultiGzDecoder::new(file)),
        Codec::Lz4 if magic == LZ4_MAGIC => Box::new(frames::lz4(file)),
        Codec::Lz4 => Box::new(BlockReader::new(Lz4, file)),
        Codec::Lzop => Box::new(lzop::Decoder::new(file)),
        Codec::Snappy if magic == SNAPPY_MAGIC => Box::new(frames::snappy(file)),
        Codec::Snappy => Box::new(BlockReader::new(Snappy, file)),
        Codec::Xz => {
            let with_tables = allowance.window_bytes + 256 * KIB;
            let stream = Stream::new_stream_decoder(with_tables as u64, CONCATENATED)?;
            Box::new(XzDecoder::new_stream(file, stream))
        }
        Codec::Zstd => {
            let mut decoder = zstd::Decoder::with_buffer(file)?;
            decoder.window_log_max(allowance.window_bytes.ilog2().min(31))?;
            Box::new(decoder)
        }
    };
    Ok(Box::new(Worded {
        decoder,
        codec,
        allowance,
    }))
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
struct Worded {
    decoder: Bytes,
    codec: Codec,
    allowance: Allowance,
}

impl Worded {
    fn explain(&self, error: io::Error) -> io::Error {
        let is_ours = error.get_ref().is_some_and(|it| it.is::<Error>());
        let text = error.to_string();
        let why = match error.kind() {
            _ if is_ours || error.raw_os_error().is_some() => return error,
            io::ErrorKind::UnexpectedEof | frames::CUT_SHORT => "it is cut short".to_string(),
            _ if text.contains("memory") => format!(
                "it takes more than {} to decompress, which is a thread's share of the memory. \
                 Raise --memory, or lower --threads.",
                Size(self.allowance.window_bytes)
            ),
            _ => {
                let suffix = self.codec.usual_suffix();
                format!("it is damaged, or is not a .{suffix} file: {text}")
            }
        };
        io::Error::new(io::ErrorKind::InvalidData, why)
    }
}

impl Read for Worded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.decoder.read(buffer).map_err(|it| self.explain(it))
    }
}
