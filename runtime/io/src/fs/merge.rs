use std::io::{self, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use mrwasm_model::{BATCH_BYTES, Cancel, Error, IoContext, Result};

use super::{Entry, data_files, has_suffix, open, reading, write_file};
use crate::codec::Codec;
use crate::columns::csv::Dialect;
use crate::input::Delimiter;

/// Joins files into one. They are decompressed, unless `to` is named for their codec. CSV and TSV
/// keep one header.
pub fn merge(patterns: &[PathBuf], to: &Path, force: bool, cancel: &Cancel) -> Result<()> {
    let files = data_files(patterns)?;
    let has_headers = files.iter().any(|it| has_suffix(&it.path, &["csv", "tsv"]));
    let codec = Codec::of(to);
    let why = if files.iter().any(|it| has_suffix(&it.path, &["parquet"])) {
        "Parquet files cannot be joined end to end. Have the job write one, with --reducers 1."
    } else if codec.is_some()
        && (has_headers || files.iter().any(|it| Codec::of(&it.path) != codec))
    {
        "these files can only be joined as plain text. Name the result without a codec's suffix."
    } else {
        let merged = Merged {
            files: files.into_iter(),
            current: None,
            decompress: codec.is_none(),
            has_headers,
            header: None,
            last_byte: b'\n',
            cancel,
        };
        return write_file(merged, to, force, cancel);
    };
    Err(Error::usage(why))
}

struct Merged<'a> {
    files: std::vec::IntoIter<Entry>,
    current: Option<(Entry, Box<dyn Read>)>,
    decompress: bool,
    has_headers: bool,
    /// The first file's.
    header: Option<Vec<u8>>,
    last_byte: u8,
    cancel: &'a Cancel,
}

impl Merged<'_> {
    fn open(&mut self, file: &Entry) -> Result<Box<dyn Read>> {
        let mut rest = open(file, self.decompress, self.cancel)?;
        if !self.has_headers {
            return Ok(rest);
        }
        let mut start = Vec::new();
        let read = (&mut rest).take(BATCH_BYTES as u64).read_to_end(&mut start);
        read.cannot(|| reading(file))?;
        let len = first_row_len(&start);
        let header = crate::columns::without_ending(&start[..len]);
        match &self.header {
            _ if start.is_empty() => {}
            None => self.header = Some(header.to_vec()),
            Some(first) if first == header => {
                let ending = (!b"\r\n".contains(&self.last_byte)).then_some(b'\n');
                start.splice(..len, ending);
            }
            Some(_) => {
                let path = file.path.display();
                return Err(Error::failed(format!(
                    "{path} has another header than the first file."
                )));
            }
        }
        Ok(Box::new(io::Cursor::new(start).chain(rest)))
    }
}

/// With its ending.
fn first_row_len(text: &[u8]) -> usize {
    let mut len = text.len();
    Delimiter::RowEnding(Dialect::USUAL).find_each(text, false, |ending| {
        len = ending.end;
        ControlFlow::Break(())
    });
    len
}

impl Read for Merged<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some((file, content)) = &mut self.current {
                let read = content.read(buffer).cannot(|| reading(file))?;
                if read > 0 || buffer.is_empty() {
                    self.last_byte = buffer[..read].last().map_or(self.last_byte, |&it| it);
                    return Ok(read);
                }
            }
            let Some(file) = self.files.next() else {
                return Ok(0);
            };
            self.current = Some((file.clone(), self.open(&file)?));
        }
    }
}
