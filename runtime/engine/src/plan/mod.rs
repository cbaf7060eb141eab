//! Turns what components say about themselves into steps that are known to fit together.

mod check;
mod load;
mod mix;

use std::path::Path;
use std::sync::Arc;

use mrwasm_model::{
    Error, ErrorKind, Field, JobSpec, MapperRole, NamedOutput, PartitionerRole, Partitioning,
    Result, Role, Shuffle, Step, StreamingSpec,
};
use mrwasm_sandbox::{Environment, Export, Guest, Pass, Program, WasmFile};
use mrwasm_streaming::Streaming;

use crate::job::Run;

pub(crate) use check::check_takes;

/// What runs a role.
#[derive(Clone)]
pub(crate) enum Code {
    Component(Program),
    Streaming(Arc<Streaming>),
}

impl Code {
    fn require(&self, export: Export) -> Result<()> {
        match self {
            Code::Component(program) => program.require(export),
            Code::Streaming(_) => Ok(()),
        }
    }
}

/// A role, with the code that has it.
#[derive(Clone)]
pub(crate) struct Bound<R> {
    pub code: Code,
    /// The index of the role's step in that component.
    pub step: u32,
    pub role: R,
}

pub(crate) struct PlannedStep {
    pub name: String,
    pub mappers: Vec<Bound<MapperRole>>,
    pub shuffle: Option<Shuffle>,
    pub combiner: Option<Bound<Role>>,
    /// What its component has the combiner as, which may be a reducer.
    pub combiner_pass: Pass,
    pub reducer: Option<Bound<Role>>,
    pub partitioner: Option<Bound<PartitionerRole>>,
    pub parts: u16,
    /// Whether keys go to parts by hash, if there is no partitioner.
    pub by_hash: bool,
}

impl PlannedStep {
    fn new(code: &Code, index: usize, step: Step) -> Self {
        fn bind<R>(code: &Code, index: usize) -> impl Fn(R) -> Bound<R> {
            move |role| Bound {
                code: code.clone(),
                step: index as u32,
                role,
            }
        }
        Self {
            name: step.name,
            mappers: step.mappers.into_iter().map(bind(code, index)).collect(),
            shuffle: step.shuffle,
            combiner: step.combiner.map(bind(code, index)),
            combiner_pass: Pass::Combine,
            reducer: step.reducer.map(bind(code, index)),
            partitioner: step.partitioner.map(bind(code, index)),
            parts: 1,
            by_hash: false,
        }
    }

    /// The columns of the mappers' rows. One is nullable if any mapper says so.
    pub(crate) fn mapped_fields(&self) -> Vec<Field> {
        let mut fields = self.mappers[0].role.role.emits.clone();
        for mapper in &self.mappers {
            for (field, emitted) in fields.iter_mut().zip(&mapper.role.role.emits) {
                field.nullable |= emitted.nullable;
            }
        }
        fields
    }

    pub(crate) fn output_fields(&self) -> Vec<Field> {
        let reduced = self.reducer.as_ref().map(|it| it.role.emits.clone());
        reduced.unwrap_or_else(|| self.mapped_fields())
    }

    pub(crate) fn named_outputs(&self) -> &[NamedOutput] {
        let last_role = self.reducer.as_ref().map(|it| &it.role);
        &last_role
            .unwrap_or(&self.mappers[0].role.role)
            .named_outputs
    }

    pub(crate) fn has_stateful_reducer(&self) -> bool {
        self.reducer.as_ref().is_some_and(|it| !it.role.independent)
    }

    /// Whether each row is given its part as it is mapped, rather than by ranges chosen after.
    pub(crate) fn is_partitioned(&self) -> bool {
        self.parts > 1
            && (self.partitioner.is_some() || self.by_hash || self.has_stateful_reducer())
    }

    /// The mapper that reads inputs of this name.
    pub(crate) fn mapper_for(&self, input_name: Option<&str>) -> Option<usize> {
        let reads = |name| {
            self.mappers
                .iter()
                .position(|it| it.role.input.as_deref() == name)
        };
        reads(input_name).or_else(|| reads(None))
    }

    fn divide_into_parts(&mut self, spec: &JobSpec) -> Result<()> {
        self.by_hash = spec.partitioning == Partitioning::Hash;
        match spec.reducers {
            None => {}
            Some(0) => {
                self.shuffle = None;
                (self.combiner, self.reducer, self.partitioner) = (None, None, None);
            }
            Some(parts) if self.shuffle.is_some() => self.parts = parts,
            Some(_) => {
                return Err(Error::usage(format!(
                    "{} is map-only: it has no keys to divide among reducers. Leave out \
                     --reducers.",
                    self.name
                )));
            }
        }
        Ok(())
    }
}

/// Loads components and asks them for their steps.
pub(crate) struct Planner<'a> {
    run: Run<'a>,
    environment: &'a Arc<Environment>,
    libs: Vec<WasmFile>,
}

impl<'a> Planner<'a> {
    pub(crate) fn new(
        run: Run<'a>,
        spec: &JobSpec,
        environment: &'a Arc<Environment>,
    ) -> Result<Self> {
        let libs = spec.attachments.libs.iter();
        Ok(Self {
            run,
            environment,
            libs: libs
                .map(|it| load::read_lib(run, it))
                .collect::<Result<_>>()?,
        })
    }

    /// There is at least one step in the result.
    pub(crate) fn plan(&self, spec: &JobSpec) -> Result<Vec<PlannedStep>> {
        let mut steps = match &spec.streaming {
            Some(commands) => vec![self.streaming_step(commands)?],
            None => self.steps_of(&spec.job)?,
        };
        if let Some(name) = &spec.step {
            steps = vec![select(steps, name, &spec.job)?];
        }
        mix::take_roles(self, &mut steps, &spec.roles)?;
        check::check_steps(&steps)?;
        let last = steps.last_mut().expect("the steps were checked");
        last.divide_into_parts(spec)?;
        check::check_last_step(last)?;
        Ok(steps)
    }

    pub(crate) fn describe(&self, path: &Path) -> Result<(Program, Vec<Step>)> {
        let program = load::load(self.run, path, &self.libs)?;
        let described = Guest::new(&program, self.environment, "describe")
            .and_then(|mut guest| guest.describe());
        let mut steps = described.map_err(|error| match error.kind() {
            ErrorKind::Cancelled | ErrorKind::OutOfMemory => error,
            ErrorKind::Crashed | ErrorKind::Usage => {
                error.at(path.display()).with_kind(ErrorKind::Usage)
            }
            _ => error
                .at(format_args!("{} could not describe itself", path.display()))
                .with_kind(ErrorKind::Failed),
        })?;
        check::check_size(&steps).map_err(|error| error.at(path.display()))?;

        let (job, is_alone) = (job_name(path), steps.len() == 1);
        for (step, number) in steps.iter_mut().zip(1..) {
            step.name = match step.name.as_str() {
                "" if is_alone => job.clone(),
                "" => format!("{job} step {number}"),
                name => name.escape_debug().to_string(),
            };
        }
        Ok((program, steps))
    }

    fn streaming_step(&self, commands: &StreamingSpec) -> Result<PlannedStep> {
        let streaming = Streaming::new(commands, self.run.sandbox, self.environment)?;
        let step = streaming.describe();
        Ok(PlannedStep::new(
            &Code::Streaming(streaming.into()),
            0,
            step,
        ))
    }

    fn steps_of(&self, path: &Path) -> Result<Vec<PlannedStep>> {
        let (program, steps) = self.describe(path)?;
        let (code, steps) = (Code::Component(program), steps.into_iter().enumerate());
        Ok(steps
            .map(|(index, step)| PlannedStep::new(&code, index, step))
            .collect())
    }
}

pub(crate) fn job_name(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn select(steps: Vec<PlannedStep>, name: &str, job: &Path) -> Result<PlannedStep> {
    let names: Vec<_> = steps.iter().map(|step| step.name.clone()).collect();
    steps
        .into_iter()
        .find(|step| step.name == name)
        .ok_or_else(|| {
            let (job, names) = (job.display(), names.join(", "));
            Error::usage(format!(
                "{job} has no step called {name}. Its steps are: {names}."
            ))
        })
}
