// Natively there is no host, so nothing reads a job's description or runs its roles.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

use crate::columns::Declared;
use crate::data::declared;
use crate::emitter::{AnyEmitter, NamedEmitter};
use crate::host::plan::{self, NamedOutput, Shuffle};
use crate::host::types::{Batch, Field};
use crate::{Data, Emitter, Outcome, Output, Result, Step};

/// One finished step, or several in a row. Its methods apply to the last.
pub struct Job {
    pub(crate) steps: Vec<Roles>,
}

impl<K, V> From<Step<K, V>> for Job {
    fn from(step: Step<K, V>) -> Self {
        let steps = vec![step.roles];
        Self { steps }
    }
}

impl Job {
    /// Adds steps that map this one's rows.
    pub fn then(mut self, next: impl Into<Job>) -> Self {
        self.steps.extend(next.into().steps);
        self
    }

    /// Names the step, for progress and errors.
    pub fn named(mut self, name: &str) -> Self {
        self.last_step().name = name.to_string();
        self
    }

    /// Names the output's columns. By default a struct's have the names of its fields, and others
    /// are `key` and `value`, with numbers where there are several.
    #[track_caller]
    pub fn columns<const N: usize>(mut self, names: [&str; N]) -> Self {
        for role in self.last_step().last_roles() {
            let columns = &mut role.plan.emits;
            let found: Vec<_> = columns.iter().map(|column| &column.name).collect();
            assert!(
                found.len() == N,
                "`columns` needs one name for each of {found:?}"
            );
            for (column, name) in columns.iter_mut().zip(names) {
                column.name = name.to_string();
            }
        }
        self
    }

    /// Declares a named output of the reducer or, in a map-only step, of the mappers.
    pub fn with_output<K: Data, V: Data>(mut self, output: &Output<K, V>) -> Self {
        for role in self.last_step().last_roles() {
            role.plan.named_outputs.push(NamedOutput {
                name: output.name.to_string(),
                fields: fields(row_of::<K, V>()),
            });
            role.named_emitters
                .push((output.name, Emitter::<K, V>::for_output));
        }
        self
    }

    fn last_step(&mut self) -> &mut Roles {
        self.steps.last_mut().expect("a job has a step")
    }
}

/// A step, with its types erased.
#[derive(Default)]
pub(crate) struct Roles {
    pub name: String,
    pub mappers: Vec<(Option<String>, Role)>,
    pub shuffle: Option<Shuffle>,
    pub combiner: Option<Role>,
    pub reducer: Option<Role>,
    pub partitioner: Option<Partitioner>,
}

pub(crate) struct Partitioner {
    pub takes: Vec<Declared>,
    pub run: Box<dyn Fn(Batch, u32) -> Vec<u32>>,
}

impl Roles {
    fn last_roles(&mut self) -> Vec<&mut Role> {
        match &mut self.reducer {
            Some(reducer) => vec![reducer],
            None => self.mappers.iter_mut().map(|(_, role)| role).collect(),
        }
    }

    pub(crate) fn describe(&self) -> plan::Step {
        let mapper = |(input, role): &(Option<String>, Role)| plan::MapperRole {
            input: input.clone(),
            role: role.plan.clone(),
        };
        plan::Step {
            name: self.name.clone(),
            mappers: self.mappers.iter().map(mapper).collect(),
            shuffle: self.shuffle.clone(),
            combiner: self.combiner.as_ref().map(|role| role.plan.clone()),
            reducer: self.reducer.as_ref().map(|role| role.plan.clone()),
            partitioner: self.partitioner.as_ref().map(|it| plan::PartitionerRole {
                takes: fields(it.takes.clone()),
                wants_strings: false,
            }),
        }
    }
}

type RunTask = dyn FnMut(&[NamedEmitter]) -> Result<(), String>;

pub(crate) struct Role {
    plan: plan::Role,
    named_emitters: Vec<NamedEmitter>,
    run_task: Box<RunTask>,
}

impl Role {
    pub(crate) fn run(&mut self) -> Result<(), String> {
        (self.run_task)(&self.named_emitters)
    }
}

type Finish<S, K, V> = dyn Fn(S, &mut Emitter<K, V>) -> Result<(), String>;

/// What happens before and after a role's loop.
pub(crate) struct Lifecycle<S, K: Data, V: Data> {
    set_up: Box<dyn Fn() -> Result<S>>,
    /// Without it, the state lasts from task to task.
    finish: Option<Box<Finish<S, K, V>>>,
}

impl<S: 'static, K: Data, V: Data> Lifecycle<S, K, V> {
    pub(crate) fn independent(set_up: impl Fn() -> Result<S> + 'static) -> Self {
        Self {
            set_up: Box::new(set_up),
            finish: None,
        }
    }

    pub(crate) fn stateful<F: Outcome>(
        set_up: impl Fn() -> Result<S> + 'static,
        finish: impl Fn(S, &mut Emitter<K, V>) -> F + 'static,
    ) -> Self {
        Self {
            set_up: Box::new(set_up),
            finish: Some(Box::new(move |state, out| finish(state, out).into_result())),
        }
    }

    pub(crate) fn into_role(
        self,
        takes: Vec<Declared>,
        read_all: impl Fn(&mut S, &mut Emitter<K, V>) + 'static,
    ) -> Role {
        let plan = plan::Role {
            takes: fields(takes),
            emits: fields(row_of::<K, V>()),
            named_outputs: Vec::new(),
            independent: self.finish.is_none(),
            wants_strings: false,
        };
        let mut kept = None;
        let run_task = move |named: &[NamedEmitter]| {
            let set_up = || (self.set_up)().map_err(|error| error.to_string());
            let mut state = kept.take().map_or_else(set_up, Ok)?;
            let mut out = Emitter::new(named);
            read_all(&mut state, &mut out);
            match &self.finish {
                Some(finish) => finish(state, &mut out)?,
                None => kept = Some(state),
            }
            out.finish();
            Ok(())
        };
        Role {
            plan,
            named_emitters: Vec::new(),
            run_task: Box::new(run_task),
        }
    }
}

pub(crate) fn row_of<K: Data, V: Data>() -> Vec<Declared> {
    [declared::<K>("key"), declared::<V>("value")].concat()
}

/// Numbers the columns that share a name.
fn fields(columns: Vec<Declared>) -> Vec<Field> {
    let field = |(index, column): (usize, &Declared)| {
        let mut field = column.field.clone();
        let is_namesake = |other: &&Declared| other.field.name == column.field.name;
        if columns.iter().filter(is_namesake).count() > 1 {
            let number = columns[..=index].iter().filter(is_namesake).count();
            field.name = format!("{}_{number}", field.name);
        }
        field
    };
    columns.iter().enumerate().map(field).collect()
}
