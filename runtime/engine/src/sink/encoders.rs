//! Which file each row goes to, and how it is written there.

use mrwasm_io::{Encoder, FolderSplitter, part_name};
use mrwasm_model::{Field, OutputSpec, Result};

use crate::job::Job;

pub(crate) struct Encoders {
    /// The main output's, then each named output's.
    outputs: Vec<Encoding>,
    pub(super) splitter: Option<FolderSplitter>,
    spec: OutputSpec,
    is_reduced: bool,
    parts: u16,
}

pub(super) struct Encoding {
    /// Empty for the main output.
    pub folder: String,
    pub encoder: Encoder,
    pub header: Vec<u8>,
}

impl Encoders {
    pub(crate) fn new(job: &Job<'_>) -> Result<Self> {
        let (spec, step) = (&job.spec.output, job.last_step());
        let encoding = |folder: &str, fields: &[Field]| {
            let encoder = Encoder::new(spec, fields, &job.upstream, job.resources.budget.clone())?;
            Ok(Encoding {
                folder: folder.to_string(),
                header: encoder.header()?,
                encoder,
            })
        };
        let fields = step.output_fields();
        let named = step.named_outputs().iter();
        let named = named.map(|it| encoding(&it.name, &it.fields));
        let splitter = spec.folder_by.as_ref();
        Ok(Self {
            splitter: splitter
                .map(|it| FolderSplitter::new(it, &fields))
                .transpose()?,
            outputs: [encoding("", &fields)]
                .into_iter()
                .chain(named)
                .collect::<Result<_>>()?,
            spec: spec.clone(),
            is_reduced: step.shuffle.is_some(),
            parts: step.parts,
        })
    }

    /// The output whose rows go to this subfolder.
    pub(super) fn of(&self, folder: &str) -> &Encoding {
        let named = self.outputs.iter().find(|it| it.folder == folder);
        named.unwrap_or(&self.outputs[0])
    }

    /// The main output, or the named one with this index.
    pub(super) fn get(&self, output: Option<usize>) -> &Encoding {
        &self.outputs[output.map_or(0, |named| named + 1)]
    }

    pub(super) fn is_stdout(&self) -> bool {
        self.spec.target.is_none()
    }

    /// The subfolder and part of each file that is written even if it gets no rows.
    pub(super) fn usual_files(&self) -> impl Iterator<Item = (&str, u16)> {
        let outputs = self.outputs.iter().skip(self.splitter.is_some().into());
        outputs.flat_map(|it| (0..self.parts).map(|part| (it.folder.as_str(), part)))
    }

    /// On stdout, all of the parts are one file.
    pub(super) fn file_name(&self, folder: &str, part: u16) -> String {
        let part = if self.is_stdout() { 0 } else { part };
        let name = part_name(&self.spec, self.is_reduced, part) + &self.of(folder).encoder.suffix();
        match folder {
            "" => name,
            _ => format!("{folder}/{name}"),
        }
    }
}
