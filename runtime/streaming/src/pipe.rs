//! Joins a task's channel to a command's stdin, stdout and stderr.

use bytes::Bytes;
use mrwasm_model::{BATCH_BYTES, Batch, Counters, Error, Groups, Reservation, Result, Size, Span};
use mrwasm_sandbox::{Channel, Console, Environment, Remark};

use crate::rows::{Cutter, Rows, Shape, last_column};

/// What a role is given on stdin. Each has what goes between a key and its value.
pub(crate) enum Feeding {
    Lines,
    /// The key is the line's offset.
    NumberedLines(Vec<u8>),
    Pairs(Vec<u8>),
}

/// How a role's lines are made and read.
pub(crate) struct Protocol {
    pub feeding: Feeding,
    pub cutter: Cutter,
    pub shape: Shape,
}

pub(crate) struct Pipe<'a> {
    channel: &'a mut dyn Channel,
    protocol: &'a Protocol,
    unread: Bytes,
    /// Groups that are partly fed, with the next group and row. A long key may be in many rows.
    groups: Option<(Groups, usize, usize)>,
    /// Output that has not been cut into rows, and how much of it is known to hold no line end.
    written: Vec<u8>,
    searched: usize,
    reservation: Reservation,
    max_line: Size,
    rows: Rows<'a>,
    counters: Counters,
}

impl<'a> Pipe<'a> {
    pub(crate) fn new(
        channel: &'a mut dyn Channel,
        protocol: &'a Protocol,
        environment: &Environment,
    ) -> Self {
        Self {
            channel,
            protocol,
            unread: Bytes::new(),
            groups: None,
            written: Vec::new(),
            searched: 0,
            reservation: environment.budget.holder("a command's long line"),
            max_line: environment.max_batch_size,
            rows: Rows::new(&protocol.shape),
            counters: Counters::default(),
        }
    }

    /// Emits the last rows, and returns what the command counted.
    pub(crate) fn finish(mut self) -> Result<Counters> {
        if self.written.last().is_some_and(|&byte| byte != b'\n') {
            self.written.push(b'\n');
        }
        self.emit_whole_lines()?;
        self.rows.emit(self.channel)?;
        Ok(self.counters)
    }

    fn refill(&mut self) -> Result<bool> {
        let mut text = Vec::with_capacity(2 * BATCH_BYTES);
        match &self.protocol.feeding {
            Feeding::Pairs(separator) => self.render_pairs(separator, &mut text)?,
            _ => {
                if let Some(lines) = self.channel.next_records()? {
                    self.render_lines(&lines, &mut text)?;
                }
            }
        }
        self.unread = text.into();
        Ok(!self.unread.is_empty())
    }

    fn render_lines(&mut self, lines: &Batch, text: &mut Vec<u8>) -> Result<()> {
        let numbering = match &self.protocol.feeding {
            Feeding::NumberedLines(separator) => Some((self.channel.records_origin()?, separator)),
            Feeding::Lines | Feeding::Pairs(_) => None,
        };
        for (row, line) in last_column(lines).iter().enumerate() {
            if let Some((origin, separator)) = &numbering {
                text.extend_from_slice(origin.offsets[row].to_string().as_bytes());
                text.extend_from_slice(separator);
            }
            line.append_to(text);
            text.push(b'\n');
        }
        Ok(())
    }

    fn render_pairs(&mut self, separator: &[u8], text: &mut Vec<u8>) -> Result<()> {
        if self.groups.is_none() {
            self.groups = self.channel.next_groups()?.map(|groups| (groups, 0, 0));
        }
        let Some((groups, group, row)) = &mut self.groups else {
            return Ok(());
        };
        let (keys, values) = (last_column(&groups.keys), last_column(&groups.values));
        let separator = Span::from(separator);
        while *row < values.len() && text.len() < BATCH_BYTES {
            keys.get(*group).append_to(text);
            match *separator {
                [byte] => text.push(byte),
                _ => separator.append_to(text),
            }
            values.get(*row).append_to(text);
            text.push(b'\n');
            *row += 1;
            *group += usize::from(*row == groups.ends[*group] as usize);
        }
        if *row == values.len() {
            self.groups = None;
        }
        Ok(())
    }

    /// A line ends at LF, CRLF or CR. A CR at the very end is kept until its next byte is known.
    fn emit_whole_lines(&mut self) -> Result<()> {
        let text = self.written.as_slice();
        let known = text.strip_suffix(b"\r").unwrap_or(text).len();
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', &text[self.searched..known]) {
            let end = self.searched + end;
            if end >= start {
                self.rows.push_line(&self.protocol.cutter, text, start, end);
                self.rows.emit_if_full(self.channel)?;
                start = end
                    + if text[end..].starts_with(b"\r\n") {
                        2
                    } else {
                        1
                    };
            }
        }
        self.searched = known.saturating_sub(start);
        self.written.drain(..start);
        Ok(())
    }
}

impl Console for Pipe<'_> {
    fn read(&mut self, most: usize) -> Result<Option<Bytes>> {
        let has_more = !self.unread.is_empty() || self.refill()?;
        Ok(has_more.then(|| self.unread.split_to(most.min(self.unread.len()))))
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let len = self.written.len() + bytes.len();
        if len > BATCH_BYTES {
            self.reservation.grow_to(2 * len)?;
        }
        self.written.extend_from_slice(bytes);
        Ok(())
    }

    fn digest(&mut self) -> Result<bool> {
        if self.written.len() - self.searched < BATCH_BYTES / 2 {
            return Ok(false);
        }
        self.emit_whole_lines()?;
        match self.written.len() <= self.max_line.0 {
            true => Ok(true),
            false => Err(Error::failed(format!(
                "it wrote a line of more than {}. End each row with a line feed or, for rows that \
                 large, raise --max-record-size and --memory.",
                self.max_line
            ))),
        }
    }

    fn report(&mut self, line: &[u8]) -> Result<Remark> {
        let Some(report) = line.strip_prefix(b"reporter:") else {
            return Ok(Remark::Chatter);
        };
        let report = String::from_utf8_lossy(report);
        if let Some(status) = report.strip_prefix("status:") {
            return Ok(Remark::Progress(Some(format!("status: {}", status.trim()))));
        }
        let Some((name, amount)) = report.strip_prefix("counter:").and_then(parse_counter) else {
            let expected = "reporter:counter:GROUP,NAME,AMOUNT or reporter:status:TEXT";
            let warning = format!("warning: reporter:{report} is not {expected}");
            return Ok(Remark::Progress(Some(warning)));
        };
        self.counters.add_custom(&name, amount)?;
        Ok(Remark::Progress(None))
    }
}

fn parse_counter(text: &str) -> Option<(String, i64)> {
    let [group, name, amount] = text.trim().split(',').collect::<Vec<_>>()[..] else {
        return None;
    };
    let name = format!("{group}.{name}").replace(char::is_control, " ");
    Some((name, amount.parse().ok()?))
}
