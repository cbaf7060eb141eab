//! The `lzop` tool's format, which hadoop-lzo also writes: a header, then blocks of LZO1X, then a
//! length of zero. Numbers are big-endian.

use std::io::{self, BufRead, Read};

use mrwasm_model::MIB;

const MAGIC: [u8; 9] = *b"\x89LZO\0\r\n\x1A\n";
/// From this version on, the header has three more fields.
const LONGER_HEADER: u16 = 0x0940;
/// The format allows 64 MiB. The tool writes 256 KiB.
const MAX_BLOCK_BYTES: usize = 16 * MIB;

const ADLER32_OF_PLAIN: u32 = 0x0001;
const ADLER32_OF_STORED: u32 = 0x0002;
const HAS_EXTRA_FIELD: u32 = 0x0040;
const CRC32_OF_PLAIN: u32 = 0x0100;
const CRC32_OF_STORED: u32 = 0x0200;
const IS_MULTIPART: u32 = 0x0400;
const HAS_FILTER: u32 = 0x0800;
const CRC32_OF_HEADER: u32 = 0x1000;

pub(super) struct Decoder<R> {
    file: R,
    /// `None` between members.
    flags: Option<u32>,
    plain: io::Cursor<Vec<u8>>,
}

fn ensure(holds: bool, otherwise: &str) -> io::Result<()> {
    holds
        .then_some(())
        .ok_or_else(|| io::Error::other(otherwise))
}

fn adler32(bytes: &[u8]) -> u32 {
    simd_adler32::adler32(&bytes)
}

impl<R: BufRead> Decoder<R> {
    pub(super) fn new(file: R) -> Self {
        Self {
            file,
            flags: None,
            plain: io::Cursor::default(),
        }
    }

    fn bytes(&mut self, len: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; len];
        self.file.read_exact(&mut bytes).and(Ok(bytes))
    }

    fn number(&mut self) -> io::Result<u32> {
        let mut bytes = [0; 4];
        self.file.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes))
    }

    /// Returns the flags.
    fn read_header(&mut self) -> io::Result<u32> {
        ensure(self.bytes(MAGIC.len())? == MAGIC, "it has no lzop header")?;
        let mut header = self.bytes(2)?;
        let is_longer = u16::from_be_bytes([header[0], header[1]]) >= LONGER_HEADER;
        // Versions, the method and the level.
        header.extend(self.bytes(if is_longer { 6 } else { 3 })?);
        let flags = self.number()?;
        header.extend(flags.to_be_bytes());
        let is_plain = flags & (HAS_EXTRA_FIELD | IS_MULTIPART | HAS_FILTER) == 0;
        ensure(is_plain, "filters and extra fields are not supported")?;
        // The mode, the time and the length of the name.
        header.extend(self.bytes(if is_longer { 13 } else { 9 })?);
        let name_len = header[header.len() - 1];
        header.extend(self.bytes(name_len.into())?);
        let checksum = match flags & CRC32_OF_HEADER {
            0 => adler32(&header),
            _ => crc32fast::hash(&header),
        };
        ensure(self.number()? == checksum, "its header's checksum is wrong")?;
        Ok(flags)
    }

    /// `None` at the end of a member.
    fn read_block(&mut self, flags: u32) -> io::Result<Option<Vec<u8>>> {
        let plain_len = self.number()? as usize;
        if plain_len == 0 {
            return Ok(None);
        }
        let stored_len = self.number()? as usize;
        let is_sound = stored_len <= plain_len && plain_len <= MAX_BLOCK_BYTES;
        ensure(is_sound, "a block's length is wrong")?;
        let is_compressed = stored_len < plain_len;
        let mut checksum = |flag| (flags & flag != 0).then(|| self.number()).transpose();
        let (adler, crc) = (checksum(ADLER32_OF_PLAIN)?, checksum(CRC32_OF_PLAIN)?);
        if is_compressed {
            checksum(ADLER32_OF_STORED).and(checksum(CRC32_OF_STORED))?;
        }

        let mut plain = self.bytes(stored_len)?;
        if is_compressed {
            let stored = std::mem::replace(&mut plain, vec![0; plain_len]);
            let len = lzokay::decompress::decompress(&stored, &mut plain);
            ensure(len.is_ok_and(|it| it == plain_len), "a block is not LZO1X")?;
        }
        let is_intact = adler.is_none_or(|it| it == adler32(&plain))
            && crc.is_none_or(|it| it == crc32fast::hash(&plain));
        ensure(is_intact, "a block's checksum is wrong")?;
        Ok(Some(plain))
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.plain.fill_buf()?.is_empty() {
            match self.flags {
                None if self.file.fill_buf()?.is_empty() => break,
                None => self.flags = Some(self.read_header()?),
                Some(flags) => match self.read_block(flags)? {
                    Some(plain) => self.plain = io::Cursor::new(plain),
                    None => self.flags = None,
                },
            }
        }
        self.plain.read(buffer)
    }
}
