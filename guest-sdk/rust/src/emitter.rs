use std::any::Any;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::rc::Rc;

use crate::columns::Columns;
use crate::host::{self, context, input, output};
use crate::{Data, Outcome, Put};

/// Rows are sent between records once there are this many bytes.
const BATCH_BYTES: usize = 128 << 10;
/// They are sent in the middle of a record only past this, since then they cannot be taken back.
const MAX_BATCH_BYTES: usize = 768 << 10;

/// Takes the rows that a mapper or reducer makes, each a key `K` and a value `V`.
pub struct Emitter<K: Data, V: Data = ()> {
    columns: (K::Columns, V::Columns),
    /// The index of the named output that this feeds, if it is not the main one.
    output: Option<u32>,
    input: Input,
    /// How many rows are from earlier records; `None` once some of this record's have been sent.
    settled_rows: Option<usize>,
    /// The current record's or group's position in its batch.
    position: usize,
    /// The batch's file and offsets, fetched when first wanted.
    origin: Rc<OnceCell<(Rc<str>, Vec<u64>)>>,
    counters: BTreeMap<String, i64>,
    named: Vec<(&'static str, Box<dyn AnyEmitter>)>,
}

/// The text being mapped, which most emitted text is a piece of.
struct Input {
    _owner: Rc<Vec<u8>>,
    /// Saves following two pointers for each row.
    bytes: *const [u8],
}

impl Input {
    fn new(owner: Rc<Vec<u8>>) -> Self {
        Self {
            bytes: owner.as_slice(),
            _owner: owner,
        }
    }

    #[inline(always)]
    fn bytes(&self) -> &[u8] {
        // SAFETY: the owner keeps them alive and, being shared, unchanged.
        unsafe { &*self.bytes }
    }
}

/// An output beside the main one, written to a folder of its name.
///
/// Declare it with [`Job::with_output`](crate::Job::with_output), and write to it through
/// [`Emitter::to`].
pub struct Output<K, V = ()> {
    pub(crate) name: &'static str,
    rows: PhantomData<(K, V)>,
}

impl<K: Data, V: Data> Output<K, V> {
    pub const fn named(name: &'static str) -> Self {
        let rows = PhantomData;
        Self { name, rows }
    }
}

/// Makes the emitter for the named output with some index.
pub(crate) type NamedEmitter = (&'static str, fn(u32) -> Box<dyn AnyEmitter>);

impl<K: Data, V: Data> Emitter<K, V> {
    #[inline(always)]
    pub fn emit(&mut self, key: impl Put<K>, value: impl Put<V>) {
        key.put(&mut self.columns.0, self.input.bytes());
        value.put(&mut self.columns.1, self.input.bytes());
        if self.columns.bytes() > MAX_BATCH_BYTES {
            self.send();
            self.settled_rows = None;
        }
    }

    /// The emitter of a named output.
    pub fn to<K2: Data, V2: Data>(&mut self, output: &Output<K2, V2>) -> &mut Emitter<K2, V2> {
        let name = output.name;
        if !host::IS_PRESENT && self.named.iter().all(|(known, _)| *known != name) {
            self.named.push((name, Emitter::<K2, V2>::for_output(0)));
        }
        let found = self.named.iter_mut().find(|(known, _)| *known == name);
        let named: &mut Emitter<K2, V2> = found
            .and_then(|(_, emitter)| (emitter.as_mut() as &mut dyn Any).downcast_mut())
            .unwrap_or_else(|| panic!("the output {name} was not declared by `with_output`"));
        named.position = self.position;
        named.origin.clone_from(&self.origin);
        named
    }

    /// Adds to a counter, which the summary and the report show.
    pub fn count(&mut self, name: &str, amount: i64) {
        match self.counters.get_mut(name) {
            Some(total) => {
                *total = total
                    .checked_add(amount)
                    .expect("a counter fits in 64 bits")
            }
            None => drop(self.counters.insert(name.to_string(), amount)),
        }
    }

    /// In a mapper, the path of the file that the record is from.
    pub fn file(&self) -> Rc<str> {
        self.origin().0.clone()
    }

    /// In a mapper, the byte offset at which the record starts in its file.
    pub fn offset(&self) -> u64 {
        self.origin().1[self.position]
    }

    fn origin(&self) -> &(Rc<str>, Vec<u64>) {
        self.origin.get_or_init(|| {
            let origin = input::records_origin();
            (origin.file.into(), origin.offsets)
        })
    }
}

impl<K: Data> Emitter<K> {
    /// Emits a row that is all key.
    #[inline(always)]
    pub fn emit_row(&mut self, row: impl Put<K>) {
        self.emit(row, ());
    }
}

/// For unit tests, which run natively.
impl<K: Data, V: Data> Emitter<K, V> {
    /// The rows that `test` emits. It panics if `test` returns an error.
    pub fn collect<R: Outcome>(test: impl FnOnce(&mut Self) -> R) -> Vec<(K, V)> {
        let mut emitter = Self::for_record_at("", 0);
        if let Err(message) = test(&mut emitter).into_result() {
            panic!("{message}");
        }
        emitter.rows()
    }

    /// An emitter that keeps its rows, for a record that seems to come from `file` at `offset`.
    pub fn for_record_at(file: &str, offset: u64) -> Self {
        let origin = Rc::new((file.into(), vec![offset]).into());
        Self {
            origin,
            ..Self::new(&[])
        }
    }

    /// The rows emitted so far.
    pub fn rows(&self) -> Vec<(K, V)> {
        let rows = 0..self.columns.rows();
        rows.map(|row| Data::read(&self.columns, row)).collect()
    }

    /// What has been added to a counter so far.
    pub fn counted(&self, name: &str) -> i64 {
        self.counters.get(name).copied().unwrap_or(0)
    }
}

impl<K: Data, V: Data> Emitter<K, V> {
    pub(crate) fn new(named: &[NamedEmitter]) -> Self {
        let named = named.iter().zip(0..);
        Self {
            columns: Default::default(),
            output: None,
            input: Input::new(Rc::default()),
            settled_rows: Some(0),
            position: 0,
            origin: Rc::default(),
            counters: BTreeMap::new(),
            named: named
                .map(|((name, new), index)| (*name, new(index)))
                .collect(),
        }
    }

    pub(crate) fn for_output(index: u32) -> Box<dyn AnyEmitter> {
        let output = Some(index);
        Box::new(Self {
            output,
            ..Self::new(&[])
        })
    }

    pub(crate) fn start_batch(&mut self, input: Rc<Vec<u8>>) {
        self.input = Input::new(input);
        self.origin = Rc::default();
    }

    /// Runs a job's function on one record or group. On an error, it takes back that call's rows
    /// and returns the message, for [`input::reject`].
    #[inline(always)]
    pub(crate) fn attempt<R: Outcome>(
        &mut self,
        position: usize,
        call: impl FnOnce(&mut Self) -> R,
    ) -> Result<(), String> {
        self.position = position;
        if let Err(message) = call(self).into_result() {
            if !self.take_back() {
                context::abort(&message);
            }
            return Err(message);
        }
        if R::CAN_FAIL || self.columns.bytes() >= BATCH_BYTES {
            self.settle();
        }
        Ok(())
    }

    #[cold]
    fn send(&mut self) {
        if !host::IS_PRESENT || self.columns.rows() == 0 {
            return;
        }
        let mut batch = Vec::new();
        self.columns.move_to(&mut batch);
        match self.output {
            None => output::emit(&batch),
            Some(index) => output::emit_to(index, &batch),
        }
        self.columns = Columns::from_batch(&mut batch.into_iter());
        self.columns.truncate(0);
    }
}

/// What an emitter does whatever its types.
pub(crate) trait AnyEmitter: Any {
    /// The record is done with, and its rows stay.
    fn settle(&mut self);

    /// Drops the record's rows. Returns false if it is too late for that.
    fn take_back(&mut self) -> bool;

    /// Sends all that is left.
    fn finish(&mut self);
}

impl<K: Data, V: Data> AnyEmitter for Emitter<K, V> {
    #[inline]
    fn settle(&mut self) {
        if self.columns.bytes() >= BATCH_BYTES {
            self.send();
        }
        self.settled_rows = Some(self.columns.rows());
        self.named.iter_mut().for_each(|(_, named)| named.settle());
    }

    fn take_back(&mut self) -> bool {
        let Some(rows) = self.settled_rows else {
            return false;
        };
        self.columns.truncate(rows);
        self.named.iter_mut().all(|(_, named)| named.take_back())
    }

    fn finish(&mut self) {
        self.send();
        self.named.iter_mut().for_each(|(_, named)| named.finish());
        for (name, amount) in std::mem::take(&mut self.counters) {
            context::count(&name, amount);
        }
    }
}
