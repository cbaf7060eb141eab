//! How one mapper's files are read: in which format, and as which columns.

use std::ops::Range;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use mrwasm_model::{
    Budget, Cancel, Error, Field, InputFormat, Kind, ReadingSpec, Result, Size, signature,
};

use super::handle::Handle;
use super::parquet::{Footer, RowGroupReader};
use super::text::{Opening, TextReader};
use super::{InputFile, Records};
use crate::codec;
use crate::columns::csv::Header;
use crate::columns::{Wanted, json};

/// Who the records are for.
#[derive(Clone, Copy)]
pub enum Taker<'a> {
    /// A mapper, with the columns that it takes.
    Mapper(&'a [Field]),
    /// A Streaming command. A byte order mark is heeded, other bytes are not checked, and a task
    /// never has more than one file.
    Command,
}

pub struct ReadLimits {
    pub max_record_size: Size,
    pub budget: Arc<Budget>,
    pub threads: usize,
    pub cancel: Cancel,
}

pub struct Reader {
    pub spec: ReadingSpec,
    pub(crate) wanted: Wanted,
    pub(super) is_for_command: bool,
    /// Of files without a byte order mark.
    pub(super) encoding: &'static Encoding,
    pub(super) limits: ReadLimits,
}

/// A file, with what its start or its footer says about the rest.
pub(super) struct Source {
    pub file: Arc<InputFile>,
    pub reader: Arc<Reader>,
    pub form: Form,
}

pub(super) enum Form {
    Lines,
    Whole,
    Csv(Box<Header>),
    Json,
    Parquet(Box<Footer>),
}

/// What a file says of its columns.
pub(crate) struct Heading {
    pub format: InputFormat,
    pub columns: Vec<Field>,
    /// For CSV and TSV.
    pub separator: Option<u8>,
    /// All that comes before its first record.
    pub preamble: Vec<u8>,
}

pub(super) enum FileReader {
    Text(Box<TextReader>),
    Parquet(Box<RowGroupReader>),
}

const SUFFIXES: [(&str, InputFormat); 8] = [
    ("csv", InputFormat::Csv),
    ("json", InputFormat::Jsonl),
    ("jsonl", InputFormat::Jsonl),
    ("ndjson", InputFormat::Jsonl),
    ("parq", InputFormat::Parquet),
    ("parquet", InputFormat::Parquet),
    ("tab", InputFormat::Tsv),
    ("tsv", InputFormat::Tsv),
];

impl Reader {
    pub fn new(spec: ReadingSpec, taker: Taker<'_>, limits: ReadLimits) -> Result<Arc<Self>> {
        if spec.delimiter.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::usage(
                "--delimiter is empty. Give it at least one character.",
            ));
        }
        let line = [Field::new("line", Kind::Text)];
        Ok(Arc::new(Self {
            wanted: Wanted::new(match taker {
                Taker::Mapper(fields) => fields,
                Taker::Command => &line,
            }),
            is_for_command: matches!(taker, Taker::Command),
            encoding: spec.encoding.as_deref().map_or(Ok(UTF_8), encoding_named)?,
            spec,
            limits,
        }))
    }

    /// Fails if the file's format cannot give the mapper what it takes.
    pub fn check(&self, file: &InputFile) -> Result<()> {
        let (takes, path) = (&self.wanted.fields, file.path().display());
        let why = match (self.format_of(file), &takes[..]) {
            (InputFormat::Lines | InputFormat::Whole, [only]) if only.kind.is_packed() => {
                if only.kind == Kind::Text || self.spec.encoding.is_none() {
                    return Ok(());
                }
                "its mapper takes bytes, which are never decoded. Leave out --encoding.".into()
            }
            (InputFormat::Lines | InputFormat::Whole, _) => format!(
                "its mapper takes {}, but {path} would be read as one column of text or bytes. \
                 Say what it holds with --input-format: csv, tsv, jsonl or parquet.",
                signature(takes)
            ),
            (InputFormat::Parquet, _) if file.is_pipe() || file.codec().is_some() => format!(
                "Parquet is read from its end, so {path} cannot be a pipe or compressed as a \
                 whole. Save it as a .parquet file."
            ),
            (format, _) => return self.wanted.check(format),
        };
        Err(Error::usage(why))
    }

    pub(crate) fn format_of(&self, file: &InputFile) -> InputFormat {
        let suffix = codec::inner_name(file.path()).extension();
        let by_suffix = SUFFIXES
            .iter()
            .find(|(it, _)| suffix.is_some_and(|suffix| suffix.eq_ignore_ascii_case(it)));
        match (self.spec.format, by_suffix.map(|it| it.1)) {
            (Some(InputFormat::Jsonl), _) if self.wanted.is_line() => InputFormat::Lines,
            (Some(format), _) | (None, Some(format @ InputFormat::Parquet)) => format,
            (None, Some(format)) if !self.wanted.is_line() => format,
            (None, _) => InputFormat::Lines,
        }
    }

    /// Opens a file at its start. Nothing is read yet, although a download begins.
    pub(super) fn begin(self: &Arc<Self>, file: &Arc<InputFile>, end: u64) -> Result<Begun> {
        self.begin_with(Handle::open(file, &self.limits.cancel)?, end)
    }

    fn begin_with(self: &Arc<Self>, handle: Handle, end: u64) -> Result<Begun> {
        Ok(match self.format_of(&handle.file) {
            InputFormat::Parquet => Begun::Parquet(handle, self.clone(), end),
            _ => Begun::Text(Opening::new(handle, self, 0..end)),
        })
    }

    /// Opens a file only to learn what it is, so a pipe loses nothing.
    pub(super) fn peek(self: &Arc<Self>, file: &Arc<InputFile>) -> Result<FileReader> {
        let mut handle = Handle::open(file, &self.limits.cancel)?;
        handle.is_peeking = true;
        self.begin_with(handle, mrwasm_model::BATCH_BYTES as u64)?
            .open(1)
    }

    /// JSON Lines has no header, so its columns are the keys in its first batch of records.
    pub(crate) fn heading(self: &Arc<Self>, file: &Arc<InputFile>) -> Result<Heading> {
        let mut opened = self.peek(file)?;
        let mut heading = Heading {
            format: self.format_of(file),
            columns: Vec::new(),
            separator: None,
            preamble: Vec::new(),
        };
        match &opened.source().clone().form {
            Form::Lines | Form::Whole => {}
            Form::Csv(header) => {
                heading.columns = header.names().map(Field::nullable_text).collect();
                heading.separator = Some(header.dialect.separator);
                heading.preamble = header.preamble.clone();
            }
            Form::Json => {
                let records = opened.next()?.and_then(Records::into_text);
                let keys = json::keys_in(&records.unwrap_or_default());
                heading.columns = keys.iter().map(|it| Field::nullable_text(it)).collect();
            }
            Form::Parquet(footer) => heading.columns = footer.columns(),
        }
        Ok(heading)
    }

    /// How much one task may fetch ahead.
    pub(super) fn download_bytes(&self) -> usize {
        mrwasm_storage::Download::MOST_MEMORY.min(self.memory_per_thread() / 8)
    }

    pub(super) fn memory_per_thread(&self) -> usize {
        self.limits.budget.limit() / self.limits.threads
    }
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::usage(format!(
            "--encoding {label} is not known. Use a WHATWG label such as utf-8, utf-16le, \
             latin1, gbk or shift_jis."
        ))
    })
}

/// A file whose records, up to some offset, are about to be read.
pub(super) enum Begun {
    Text(Opening),
    Parquet(Handle, Arc<Reader>, u64),
}

impl Begun {
    /// A codec may use `threads`.
    pub(super) fn open(self, threads: usize) -> Result<FileReader> {
        match self {
            Begun::Text(opening) => Ok(FileReader::Text(opening.at_top(threads)?.into())),
            Begun::Parquet(handle, reader, end) => {
                let form = Form::Parquet(Footer::read(&handle, &reader)?.into());
                let file = handle.file.clone();
                let source = Arc::new(Source { file, reader, form });
                let groups = RowGroupReader::new(handle, source, 0..end);
                Ok(FileReader::Parquet(groups.into()))
            }
        }
    }
}

impl Source {
    /// Reads the records, or the row groups, that start within `range`.
    pub(super) fn open(self: &Arc<Self>, range: Range<u64>) -> Result<FileReader> {
        let handle = Handle::open(&self.file, &self.reader.limits.cancel)?;
        if let Form::Parquet(_) = self.form {
            let groups = RowGroupReader::new(handle, self.clone(), range);
            return Ok(FileReader::Parquet(groups.into()));
        }
        let text = match range.start {
            0 => Opening::new(handle, &self.reader, range).at_top(1)?,
            _ => TextReader::in_middle(handle, self, range)?,
        };
        Ok(FileReader::Text(text.into()))
    }

    /// Where a split must end that starts at `range.start` and would end at `range.end`.
    pub(super) fn end_of_split(self: &Arc<Self>, range: Range<u64>) -> Result<u64> {
        match &self.form {
            Form::Parquet(footer) => Ok(footer.end_of_split(range)),
            // Whether a place is inside quotes can be told only from all that comes before it.
            Form::Csv(_) => match self.open(range.clone())? {
                FileReader::Text(rows) => Ok(rows.skip_all()?.max(range.end)),
                FileReader::Parquet(_) => unreachable!("CSV is text"),
            },
            Form::Lines | Form::Whole | Form::Json => Ok(range.end),
        }
    }
}

impl FileReader {
    pub(super) fn next(&mut self) -> Result<Option<Records>> {
        match self {
            FileReader::Text(text) => text.next(),
            FileReader::Parquet(groups) => groups.next(),
        }
    }

    pub(super) fn source(&self) -> &Arc<Source> {
        match self {
            FileReader::Text(text) => &text.source,
            FileReader::Parquet(groups) => &groups.source,
        }
    }

    /// Whether the file can also be read from the middle.
    pub(super) fn can_split(&self) -> bool {
        match self {
            FileReader::Text(text) => text.can_split(),
            FileReader::Parquet(_) => true,
        }
    }
}
