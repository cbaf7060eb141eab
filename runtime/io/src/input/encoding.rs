use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use mrwasm_model::KIB;

const LONGEST_BOM: u64 = 3;

/// The start of a file, and what it says about the encoding.
pub(super) struct Start {
    pub encoding: &'static Encoding,
    pub bom_len: usize,
    after_bom: Vec<u8>,
}

impl Start {
    pub(super) fn read(source: &mut impl Read, default: &'static Encoding) -> io::Result<Self> {
        let mut bytes = Vec::new();
        source.take(LONGEST_BOM).read_to_end(&mut bytes)?;
        let (encoding, bom_len) = Encoding::for_bom(&bytes).unwrap_or((default, 0));
        Ok(Self {
            encoding,
            bom_len,
            after_bom: bytes.split_off(bom_len),
        })
    }

    /// The whole file after its byte order mark, as UTF-8 that is yet to be validated.
    pub(super) fn decode(self, rest: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        let bytes = io::Cursor::new(self.after_bom).chain(rest);
        if self.encoding == UTF_8 {
            return Box::new(bytes);
        }
        let transcoder = Transcoder {
            source: BufReader::with_capacity(32 * KIB, bytes),
            decoder: Some(self.encoding.new_decoder_without_bom_handling()),
        };
        // Decoding needs room for a whole character, which a caller's buffer may not have.
        Box::new(BufReader::with_capacity(KIB, transcoder))
    }
}

/// Turns bytes that do not decode into a byte that is not UTF-8 either. So every encoding's
/// errors are found, with their lines, by the one check that UTF-8 input gets.
struct Transcoder<R> {
    source: BufReader<R>,
    /// `None` after the end.
    decoder: Option<Decoder>,
}

impl<R: Read> Read for Transcoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const NEVER_IN_UTF8: u8 = 0xFF;
        let room = buffer.len() - 1;
        while let Some(decoder) = &mut self.decoder {
            let bytes = self.source.fill_buf()?;
            let at_end = bytes.is_empty();
            let (result, read, mut written) =
                decoder.decode_to_utf8_without_replacement(bytes, &mut buffer[..room], at_end);
            self.source.consume(read);
            match result {
                DecoderResult::Malformed(..) => {
                    buffer[written] = NEVER_IN_UTF8;
                    written += 1;
                }
                DecoderResult::InputEmpty if at_end => self.decoder = None,
                DecoderResult::InputEmpty | DecoderResult::OutputFull => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}
