//! Gives each part file its header and footer, and joins pieces that are too small on their own.

use std::collections::BTreeMap;

use mrwasm_io::{Framing, Segment};
use mrwasm_model::{MIB, Reservation, Result};

use super::{Destination, Encoders};
use crate::job::Job;

const MAX_TAIL_BYTES: usize = 8 * MIB;

pub(super) struct PartFiles {
    destination: Destination,
    /// By name.
    files: BTreeMap<String, PartFile>,
    bytes_written: u64,
    for_footers: Reservation,
    for_tails: Reservation,
    max_for_tails: usize,
}

#[derive(Default)]
struct PartFile {
    folder: String,
    is_started: bool,
    framing: Framing,
    /// The rows that come next, and are not yet encoded.
    tail: Segment,
}

impl PartFiles {
    pub(super) fn new(destination: Destination, job: &Job<'_>) -> Self {
        let budget = &job.resources.budget;
        Self {
            destination,
            files: BTreeMap::new(),
            bytes_written: 0,
            for_footers: budget.holder("the Parquet files' footers"),
            for_tails: budget.holder("output"),
            max_for_tails: job.memory_per_thread() / 2,
        }
    }

    /// Returns its name.
    fn open(&mut self, encoders: &Encoders, folder: &str, part: u16) -> String {
        let name = encoders.file_name(folder, part);
        self.files.entry(name.clone()).or_insert_with(|| PartFile {
            folder: folder.to_string(),
            ..PartFile::default()
        });
        name
    }

    fn file(&mut self, name: &str) -> &mut PartFile {
        self.files.get_mut(name).expect("it was opened")
    }

    pub(super) fn append(
        &mut self,
        encoders: &Encoders,
        folder: &str,
        part: u16,
        bytes: &[u8],
    ) -> Result<()> {
        let name = self.open(encoders, folder, part);
        self.write_tail(encoders, &name)?;
        self.write(encoders, &name, bytes)
    }

    /// Takes all that is left of a finished segment.
    pub(super) fn add_segment(
        &mut self,
        encoders: &Encoders,
        folder: &str,
        part: u16,
        segment: &mut Segment,
    ) -> Result<()> {
        if !segment.bytes.is_empty() {
            self.append(encoders, folder, part, &segment.bytes)?;
            segment.bytes.clear();
        }
        let (name, waiting) = (self.open(encoders, folder, part), segment.memory());
        let memory = self.file(&name).framing.add(segment);
        self.for_footers.grow(memory)?;
        if waiting == 0 {
            return Ok(());
        }
        if self.for_tails.bytes() + waiting > self.max_for_tails {
            self.write_larger_tails(encoders)?;
        }
        self.for_tails.grow(waiting)?;
        let tail = &mut self.file(&name).tail;
        tail.take_rows(segment);
        match tail.memory() > MAX_TAIL_BYTES {
            true => self.write_tail(encoders, &name),
            false => Ok(()),
        }
    }

    fn write_larger_tails(&mut self, encoders: &Encoders) -> Result<()> {
        let average = self.for_tails.bytes() / self.files.len();
        let larger = self.files.iter().filter(|it| it.1.tail.memory() >= average);
        let names: Vec<_> = larger.map(|it| it.0.clone()).collect();
        names
            .iter()
            .try_for_each(|name| self.write_tail(encoders, name))
    }

    fn write_tail(&mut self, encoders: &Encoders, name: &str) -> Result<()> {
        let mut tail = std::mem::take(&mut self.file(name).tail);
        let freed = tail.memory();
        if freed == 0 {
            return Ok(());
        }
        encoders
            .of(&self.file(name).folder)
            .encoder
            .seal(&mut tail)?;
        self.for_tails
            .shrink_to(self.for_tails.bytes().saturating_sub(freed));
        let memory = self.file(name).framing.add(&mut tail);
        self.for_footers.grow(memory)?;
        self.write(encoders, name, &tail.bytes)
    }

    /// Adds the files that got no rows. Also returns the number of bytes in them all.
    pub(super) fn finish(mut self, encoders: &Encoders) -> Result<(Destination, u64)> {
        for (folder, part) in encoders.usual_files() {
            self.open(encoders, folder, part);
        }
        for name in Vec::from_iter(self.files.keys().cloned()) {
            self.write_tail(encoders, &name)?;
            let file = self.file(&name);
            let framing = std::mem::take(&mut file.framing);
            let footer = encoders.of(&file.folder).encoder.footer(framing)?;
            if !footer.is_empty() || !file.is_started {
                self.write(encoders, &name, &footer)?;
            }
        }
        Ok((self.destination, self.bytes_written))
    }

    fn write(&mut self, encoders: &Encoders, name: &str, bytes: &[u8]) -> Result<()> {
        let file = self.file(name);
        let encoding = encoders.of(&file.folder);
        if !std::mem::replace(&mut file.is_started, true)
            && (bytes.is_empty() || !encoding.encoder.is_header_optional())
        {
            self.bytes_written += encoding.header.len() as u64;
            self.destination.append(name, &encoding.header)?;
        }
        self.bytes_written += bytes.len() as u64;
        self.destination.append(name, bytes)
    }
}
