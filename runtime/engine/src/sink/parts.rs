//! Gives each part file its header and footer.

use std::collections::BTreeMap;

use mrwasm_io::{Framing, Segment};
use mrwasm_model::Result;

use super::{Destination, Encoders};

pub(super) struct PartFiles {
    destination: Destination,
    /// Those that have been started, by name, each with its subfolder.
    files: BTreeMap<String, (String, Framing)>,
    bytes_written: u64,
}

impl PartFiles {
    pub(super) fn new(destination: Destination) -> Self {
        Self {
            destination,
            files: BTreeMap::new(),
            bytes_written: 0,
        }
    }

    pub(super) fn append(
        &mut self,
        encoders: &Encoders,
        folder: &str,
        part: u16,
        bytes: &[u8],
    ) -> Result<()> {
        let (name, encoding) = (encoders.file_name(folder, part), encoders.of(folder));
        if !self.files.contains_key(&name) {
            self.files
                .insert(name.clone(), (folder.into(), Framing::default()));
            if bytes.is_empty() || !encoding.encoder.is_header_optional() {
                self.write(&name, &encoding.header)?;
            }
        }
        match bytes {
            [] => Ok(()),
            _ => self.write(&name, bytes),
        }
    }

    /// Writes what is left of a sealed segment, and empties it.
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
        if let Some((_, framing)) = self.files.get_mut(&encoders.file_name(folder, part)) {
            framing.add(segment);
        }
        Ok(())
    }

    /// Adds the files that got no rows. Also returns the number of bytes in them all.
    pub(super) fn finish(mut self, encoders: &Encoders) -> Result<(Destination, u64)> {
        for (folder, part) in encoders.usual_files() {
            self.append(encoders, folder, part, &[])?;
        }
        for (name, (folder, framing)) in std::mem::take(&mut self.files) {
            let footer = encoders.of(&folder).encoder.footer(framing)?;
            if !footer.is_empty() {
                self.write(&name, &footer)?;
            }
        }
        Ok((self.destination, self.bytes_written))
    }

    fn write(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.bytes_written += bytes.len() as u64;
        self.destination.append(name, bytes)
    }
}
