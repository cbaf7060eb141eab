//! A Streaming job's roles, as the engine runs them.

use std::sync::Arc;

use mrwasm_model::{
    BATCH_BYTES, Batch, Counters, Error, Field, HadoopHash, Kind, MapperRole, PartitionerRole,
    Result, Role, Step, StreamingSpec,
};
use mrwasm_sandbox::{Channel, Console, Environment, Exit, Launch, Pass, Sandbox, run_command};

use crate::aggregate;
use crate::commands::{Command, Flag};
use crate::key_fields::KeyFields;
use crate::pipe::{Feeding, Pipe, Protocol};
use crate::properties::{self as names, Properties};
use crate::rows::{self, Cutter, Rows, Shape, last_column};
use crate::variables::{self, TaskPlace};

pub struct Streaming {
    spec: StreamingSpec,
    environment: Arc<Environment>,
    mapper: Stage,
    /// `None` for a job that is map-only.
    reduction: Option<Reduction>,
    allows_failure: bool,
}

struct Reduction {
    comparator: Arc<KeyFields>,
    /// `None` is `HashPartitioner`.
    partitioner: Option<KeyFields>,
    combiner: Option<Stage>,
    reducer: Stage,
}

struct Stage {
    command: Command,
    protocol: Protocol,
}

impl Streaming {
    pub fn new(
        spec: &StreamingSpec,
        sandbox: &Sandbox,
        environment: &Arc<Environment>,
    ) -> Result<Self> {
        let properties = Properties(&spec.properties);
        let load = |flag, line: &str| Command::load(flag, line, sandbox, &environment.side_files);
        let output = Shape::Output(properties.separator(names::OUTPUT_SEPARATOR)?);
        let mapper = load(Flag::Mapper, &spec.mapper)?;
        let reduction = match properties.parsed::<u16>(names::REDUCES)? {
            Some(0) => None,
            _ => Some(Reduction::new(spec, &output, load)?),
        };
        let shuffled = reduction
            .as_ref()
            .map(|it| Shape::Shuffled(it.comparator.clone()));
        Ok(Self {
            spec: spec.clone(),
            environment: environment.clone(),
            mapper: Stage::of_map(mapper, properties, shuffled.unwrap_or(output))?,
            reduction,
            allows_failure: properties.parsed("stream.non.zero.exit.is.failure")? == Some(false),
        })
    }

    /// The job's one step, as a component would describe it.
    pub fn describe(&self) -> Step {
        let mapped = self.mapper.protocol.shape.fields();
        let name = Properties(&self.spec.properties).text(names::JOB_NAME);
        let reduction = self.reduction.as_ref();
        Step {
            name: name.unwrap_or("streaming").escape_debug().to_string(),
            mappers: vec![MapperRole {
                input: None,
                role: self.mapper.role(&[Field::new("line", Kind::Bytes)]),
            }],
            shuffle: reduction.map(|it| rows::shuffle(&it.comparator)),
            combiner: reduction.and_then(|it| Some(it.combiner.as_ref()?.role(&mapped))),
            reducer: reduction.map(|it| it.reducer.role(&mapped)),
            partitioner: reduction.map(|_| PartitionerRole {
                takes: mapped[..mapped.len() - 1].to_vec(),
                wants_strings: false,
            }),
        }
    }

    pub fn map(&self, task: TaskPlace<'_>, channel: &mut dyn Channel) -> Result<Counters> {
        self.run(&self.mapper, task, channel)
    }

    pub fn reduce(
        &self,
        pass: Pass,
        task: TaskPlace<'_>,
        channel: &mut dyn Channel,
    ) -> Result<Counters> {
        let reduction = self.reduction.as_ref().expect("it was described");
        let combiner = reduction
            .combiner
            .as_ref()
            .filter(|_| pass == Pass::Combine);
        self.run(combiner.unwrap_or(&reduction.reducer), task, channel)
    }

    pub fn partition(&self, keys: &Batch, parts: u16) -> Vec<u16> {
        let hash = |key: &[u8]| match self
            .reduction
            .as_ref()
            .and_then(|it| it.partitioner.as_ref())
        {
            Some(fields) => fields.hash(key),
            None => HadoopHash::OF_TEXT.with_bytes(key),
        };
        last_column(keys)
            .iter()
            .map(|key| hash(&key).part(parts))
            .collect()
    }

    fn run(
        &self,
        stage: &Stage,
        task: TaskPlace<'_>,
        channel: &mut dyn Channel,
    ) -> Result<Counters> {
        let (environment, protocol) = (&self.environment, &stage.protocol);
        let (command, arguments) = match &stage.command {
            Command::Wasm { command, arguments } => (command, arguments),
            Command::Cat => return cat(Pipe::new(channel, protocol, environment), environment),
            Command::Identity => return pass_on(&protocol.shape, channel, environment),
            Command::Aggregate => return aggregate::run(&protocol.shape, channel, environment),
        };
        let launch = Launch {
            command,
            arguments,
            variables: &variables::for_task(&self.spec, task),
            task: task.tag,
        };
        let mut pipe = Pipe::new(channel, protocol, environment);
        match run_command(&launch, environment, &mut pipe)? {
            Exit::Failure(error) if !self.allows_failure => return Err(error.at(&arguments[0])),
            Exit::Failure(_) | Exit::Success => {}
        }
        if pipe.read(1)?.is_some() {
            return Err(Error::failed(format!(
                "{} exited before it had read all of stdin, and the rest would be lost. Have it \
                 read to the end.",
                arguments[0]
            )));
        }
        pipe.finish()
    }
}

impl Reduction {
    fn new(
        spec: &StreamingSpec,
        output: &Shape,
        load: impl Fn(Flag, &str) -> Result<Command>,
    ) -> Result<Self> {
        let properties = Properties(&spec.properties);
        let comparator = Arc::new(comparator(properties)?);
        let load = |flag, line: &Option<String>| line.as_ref().map(|it| load(flag, it)).transpose();
        let mut combiner = load(Flag::Combiner, &spec.combiner)?;
        // A combiner may be run any number of times, and only a last time over all of a key's
        // values makes the result independent of the threads.
        let reducer = load(Flag::Reducer, &spec.reducer)?.or(combiner.clone());
        let reducer = reducer.unwrap_or(Command::Identity);
        if let Command::Aggregate = reducer {
            combiner = Some(Command::Aggregate);
        }
        let shuffled = Shape::Shuffled(comparator.clone());
        Ok(Self {
            comparator,
            partitioner: partitioner(properties)?,
            combiner: combiner
                .map(|it| Stage::of_reduce(it, properties, shuffled))
                .transpose()?,
            reducer: Stage::of_reduce(reducer, properties, output.clone())?,
        })
    }
}

fn comparator(properties: Properties<'_>) -> Result<KeyFields> {
    match properties.class(names::COMPARATOR) {
        None => Ok(KeyFields::none()),
        Some("KeyFieldBasedComparator") => KeyFields::new(properties, names::COMPARATOR_OPTIONS),
        Some(_) => Err(properties.invalid(
            names::COMPARATOR,
            "only KeyFieldBasedComparator is supported",
        )),
    }
}

fn partitioner(properties: Properties<'_>) -> Result<Option<KeyFields>> {
    match properties.class(names::PARTITIONER) {
        None | Some("HashPartitioner") => Ok(None),
        Some("KeyFieldBasedPartitioner") => {
            let mut fields = KeyFields::new(properties, names::PARTITIONER_OPTIONS)?;
            if let Some(count) = properties.parsed("num.key.fields.for.partition")? {
                fields.select_leading(count);
            }
            Ok(Some(fields))
        }
        Some(class) => Err(Error::usage(format!(
            "-partitioner {class} is not supported: only HashPartitioner and \
             KeyFieldBasedPartitioner are."
        ))),
    }
}

impl Stage {
    fn of_map(command: Command, properties: Properties<'_>, shape: Shape) -> Result<Self> {
        let feeding = match properties.parsed("stream.map.input.ignoreKey")? {
            Some(false) => {
                Feeding::NumberedLines(properties.separator("stream.map.input.field.separator")?)
            }
            _ => Feeding::Lines,
        };
        let cutter = Cutter::new(properties, "map")?;
        let protocol = Protocol {
            feeding,
            cutter,
            shape,
        };
        Ok(Self { command, protocol })
    }

    /// A combiner has the reducer's settings, as in Hadoop.
    fn of_reduce(command: Command, properties: Properties<'_>, shape: Shape) -> Result<Self> {
        let feeding = Feeding::Pairs(properties.separator("stream.reduce.input.field.separator")?);
        let cutter = Cutter::new(properties, "reduce")?;
        let protocol = Protocol {
            feeding,
            cutter,
            shape,
        };
        Ok(Self { command, protocol })
    }

    fn role(&self, takes: &[Field]) -> Role {
        Role {
            takes: takes.to_vec(),
            emits: self.protocol.shape.fields(),
            named_outputs: Vec::new(),
            independent: !matches!(self.command, Command::Wasm { .. }),
            wants_strings: false,
        }
    }
}

fn cat(mut pipe: Pipe<'_>, environment: &Environment) -> Result<Counters> {
    while let Some(bytes) = pipe.read(BATCH_BYTES)? {
        environment.cancel.check()?;
        pipe.write(&bytes)?;
        pipe.digest()?;
    }
    pipe.finish()
}

fn pass_on(
    shape: &Shape,
    channel: &mut dyn Channel,
    environment: &Environment,
) -> Result<Counters> {
    let mut rows = Rows::new(shape);
    while let Some(groups) = channel.next_groups()? {
        environment.cancel.check()?;
        for (key, values) in rows::pairs(&groups) {
            for value in values {
                rows.push(key, value);
                rows.emit_if_full(channel)?;
            }
        }
    }
    rows.emit(channel).map(|()| Counters::default())
}
