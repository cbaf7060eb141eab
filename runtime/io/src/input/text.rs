//! Reads part of a file as records of checked text: lines, CSV rows, or the whole of it.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use mrwasm_model::{
    BATCH_BYTES, Error, InputFormat, IoContext, Kind, MIB, Packed, Result, Size, Url,
};

use super::delimiter::{Delimiter, count_line_endings};
use super::encoding::Start;
use super::framer::{Framer, Frames, FramingError};
use super::handle::Handle;
use super::reader::{Form, Source};
use super::{InputFile, Origin, Reader, Records};
use crate::codec::{self, Allowance};
use crate::columns::csv::Header;

const MAX_HEADER_BYTES: usize = 4 * MIB;

pub(super) struct TextReader {
    pub source: Arc<Source>,
    handle: Handle,
    /// What the text was decoded from, unless it is left as bytes.
    encoding: Option<&'static Encoding>,
    framer: Framer,
    /// Unknown when reading began in the middle of the file.
    lines_read: Option<u64>,
}

/// A file that is to be read from its top.
pub(super) struct Opening {
    handle: Handle,
    reader: Arc<Reader>,
    bytes: Box<dyn Read + Send>,
    /// Where the wanted records start. It is all of a file that is compressed or transcoded.
    wanted: Range<u64>,
}

impl Opening {
    pub(super) fn new(handle: Handle, reader: &Arc<Reader>, wanted: Range<u64>) -> Self {
        Self {
            bytes: handle.read(wanted.clone(), reader),
            reader: reader.clone(),
            handle,
            wanted,
        }
    }

    pub(super) fn at_top(self, threads: usize) -> Result<TextReader> {
        let (handle, reader) = (self.handle, self.reader);
        let (mut bytes, mut wanted) = (self.bytes, self.wanted);
        let (file, format) = (handle.file.clone(), reader.format_of(&handle.file));
        if let Some(codec) = file.codec() {
            let allowance = Allowance {
                window_bytes: reader.memory_per_thread() / 2,
                threads,
            };
            bytes = codec::decoder(codec, bytes, allowance).cannot(|| file.reading())?;
            wanted = 0..u64::MAX;
        }
        let (mut encoding, mut has_bom) = (None, false);
        if is_decoded(&reader, format) {
            let start = Start::read(&mut bytes, reader.encoding).cannot(|| file.reading())?;
            (encoding, has_bom) = (Some(start.encoding), start.bom_len > 0);
            wanted = match start.encoding == UTF_8 {
                // The first line belongs to the first split, even one that ends in the mark.
                true => start.bom_len as u64..wanted.end.max(start.bom_len as u64 + 1),
                false => 0..u64::MAX,
            };
            bytes = start.decode(bytes);
        }

        let mut framer = new_framer(&reader, bytes, wanted);
        let (form, lines_read) = read_form(&reader, format, &mut framer, has_bom, &handle)?;
        frame_as(&form, &reader, &mut framer);
        Ok(TextReader {
            source: Arc::new(Source { file, reader, form }),
            handle,
            encoding,
            framer,
            lines_read: Some(lines_read),
        })
    }
}

fn is_decoded(reader: &Reader, format: InputFormat) -> bool {
    let is_one_value = matches!(format, InputFormat::Lines | InputFormat::Whole);
    !is_one_value || reader.wanted.fields[0].kind == Kind::Text
}

fn line_delimiter(reader: &Reader) -> Delimiter {
    let chosen = reader.spec.delimiter.clone();
    chosen.map_or(Delimiter::LineEnding, Delimiter::Bytes)
}

fn delimiter_of(form: &Form, reader: &Reader) -> Delimiter {
    match form {
        Form::Lines => line_delimiter(reader),
        Form::Csv(header) => Delimiter::RowEnding(header.dialect),
        Form::Json => Delimiter::LineEnding,
        Form::Whole | Form::Parquet(_) => Delimiter::EndOfFile,
    }
}

fn new_framer(reader: &Reader, bytes: Box<dyn Read + Send>, wanted: Range<u64>) -> Framer {
    let max_len = reader.limits.max_record_size.0;
    let reservation = reader.limits.budget.holder("a long record");
    Framer::new(bytes, wanted, max_len, reservation)
}

/// Moves past any header. Also returns the number of lines in that.
fn read_form(
    reader: &Reader,
    format: InputFormat,
    framer: &mut Framer,
    has_bom: bool,
    handle: &Handle,
) -> Result<(Form, u64)> {
    match format {
        InputFormat::Lines => return Ok((Form::Lines, 0)),
        InputFormat::Jsonl => return Ok((Form::Json, 0)),
        InputFormat::Whole | InputFormat::Parquet => return Ok((Form::Whole, 0)),
        InputFormat::Csv | InputFormat::Tsv => {}
    }
    let mut header = find_header(reader, format, framer, &handle.file)?;
    let lines = count_line_endings(&header.preamble);
    framer.consume(header.preamble.len());
    if has_bom {
        header.preamble.splice(..0, "\u{FEFF}".bytes());
    }
    Ok((Form::Csv(header.into()), lines))
}

fn find_header(
    reader: &Reader,
    format: InputFormat,
    framer: &mut Framer,
    file: &InputFile,
) -> Result<Header> {
    let (path, limit) = (file.path().display(), reader.limits.max_record_size);
    // Decoding can triple a file's size.
    let size = file.size().filter(|_| file.codec().is_none());
    let mut len = size.map_or(BATCH_BYTES, |it| BATCH_BYTES.min(3 * it as usize + 1));
    loop {
        let (text, more_follows) = framer.peek(len).cannot(|| file.reading())?;
        let found = Header::find(text, more_follows, format, &reader.spec, &reader.wanted);
        match found.map_err(|it| it.at(&path))? {
            Some(header) => return Ok(header),
            None if len < MAX_HEADER_BYTES.min(limit.0) => len *= 2,
            None => {
                return Err(Error::failed(format!(
                    "{path} has no whole row in its first {}. A quote may be left open.",
                    Size(len)
                )));
            }
        }
    }
}

impl TextReader {
    /// The file must be UTF-8, and not compressed.
    pub(super) fn in_middle(
        handle: Handle,
        source: &Arc<Source>,
        range: Range<u64>,
    ) -> Result<Self> {
        let (reader, file) = (&source.reader, &source.file);
        let delimiter = delimiter_of(&source.form, reader);
        let look_behind = delimiter.look_behind() as u64;
        let wanted = range.start.saturating_sub(look_behind)..range.end;
        let bytes = handle.read(wanted.clone(), reader);
        let mut framer = new_framer(reader, bytes, wanted);
        frame_as(&source.form, reader, &mut framer);
        if look_behind > 0 {
            framer.skip_partial_record().cannot(|| file.reading())?;
        }
        Ok(Self {
            source: source.clone(),
            encoding: is_decoded(reader, reader.format_of(file)).then_some(UTF_8),
            handle,
            framer,
            lines_read: None,
        })
    }

    pub(super) fn can_split(&self) -> bool {
        let file = &self.source.file;
        let can_seek = file.codec().is_none() && self.encoding.is_none_or(|it| it == UTF_8);
        match self.source.form {
            // Finding its splits would be a second download.
            Form::Csv(_) => can_seek && Url::of(file.path()).is_none(),
            _ => can_seek && self.framer.delimiter.can_start_anywhere(),
        }
    }

    /// How far into the file, or into its decoded text, the records so far reach.
    pub(super) fn offset(&self) -> u64 {
        self.framer.offset()
    }

    pub(super) fn next(&mut self) -> Result<Option<Records>> {
        let lines_before = self.lines_read;
        let Some(frames) = self.next_frames()? else {
            self.handle.check_unchanged()?;
            return Ok(None);
        };
        let origin = Origin::new(&self.source, lines_before, frames.offset, frames.starts);
        let is_checked = |it: &&Encoding| *it != UTF_8 || !self.source.reader.is_for_command;
        if let Some(encoding) = self.encoding.filter(is_checked)
            && let Some(row) = frames.records.first_invalid_utf8()
        {
            self.handle.check_unchanged()?;
            return Err(Error::failed(format!(
                "{} is not valid {}. If the file is text, name its encoding with --encoding, as \
                 in --encoding latin1 or --encoding gbk.",
                origin.with_text(frames.records).place(row..row + 1)?,
                encoding.name(),
            )));
        }
        Ok(Some(Records::new(frames.records.into(), origin)))
    }

    /// Returns the offset after the wanted records.
    pub(super) fn skip_all(mut self) -> Result<u64> {
        self.lines_read = None;
        self.framer
            .skip_most()
            .cannot(|| self.source.file.reading())?;
        while self.next_frames()?.is_some() {}
        Ok(self.offset())
    }

    /// For one that was opened at the top.
    pub(super) fn count_lines(mut self) -> Result<u64> {
        while self.next_frames()?.is_some() {}
        Ok(self.lines_read.unwrap_or(0))
    }

    fn next_frames(&mut self) -> Result<Option<Frames>> {
        let frames = match self.framer.next() {
            Ok(None) if matches!(self.source.form, Form::Whole) && self.lines_read == Some(0) => {
                Some(Frames::of_empty_file())
            }
            Ok(frames) => frames,
            Err(FramingError::Io(error)) => {
                return Err(error).cannot(|| self.source.file.reading());
            }
            Err(FramingError::TooLong) => return Err(self.too_long()?),
        };
        if let Some((lines, frames)) = self.lines_read.as_mut().zip(frames.as_ref()) {
            *lines += lines_in(&self.source.form, &frames.records);
        }
        Ok(frames)
    }

    fn too_long(&self) -> Result<Error> {
        let origin = Origin::new(&self.source, self.lines_read, self.offset(), vec![0]);
        let other_way = match self.source.form {
            Form::Lines => " or, if records do not end at line breaks, set --delimiter",
            Form::Csv(_) => " or, if a quote there is never closed, mend it or pass --no-quotes",
            _ => "",
        };
        Ok(Error::failed(format!(
            "{} is longer than the limit of {} for a record. Raise --max-record-size{other_way}.",
            origin.place(0..1)?,
            self.source.reader.limits.max_record_size,
        )))
    }
}

fn frame_as(form: &Form, reader: &Reader, framer: &mut Framer) {
    framer.delimiter = delimiter_of(form, reader);
    framer.keeps_delimiters = matches!(form, Form::Csv(_) | Form::Json);
}

fn lines_in(form: &Form, records: &Packed) -> u64 {
    match form {
        Form::Csv(_) if memchr::memchr(b'"', &records.data).is_some() => {
            count_line_endings(&records.data)
        }
        _ => records.len() as u64,
    }
}
