use std::rc::Rc;

use crate::columns::{Columns, Declared, Packed};
use crate::data::{as_text, declared, reread};
use crate::emitter::Emitter;
use crate::host::{context, input, types};
use crate::job::{Lifecycle, Role};
use crate::{Data, Outcome, Result, Step};

/// Starts a step with a function of one record.
///
/// The record is a line, as `&str` or `&[u8]`. In a later step it is a row of the step before, as
/// a reference to any [`Data`] with the same columns, such as `&(String, i64)`.
pub fn map<I, K, V, R>(each: impl Fn(&I, &mut Emitter<K, V>) -> R + 'static) -> Step<K, V>
where
    I: Record + ?Sized,
    K: Data,
    V: Data,
    R: Outcome,
{
    map_with(|| Ok(()), move |_, record, out| each(record, out))
}

/// Like [`map`], with something that is slow to build and then only read, such as a lookup table.
/// `set_up` runs once on each thread.
pub fn map_with<S, I, K, V, R>(
    set_up: impl Fn() -> Result<S> + 'static,
    each: impl Fn(&S, &I, &mut Emitter<K, V>) -> R + 'static,
) -> Step<K, V>
where
    S: 'static,
    I: Record + ?Sized,
    K: Data,
    V: Data,
    R: Outcome,
{
    let each = move |state: &mut S, record: &I, out: &mut _| each(state, record, out);
    Step::new(role(Lifecycle::independent(set_up), each))
}

/// Like [`map`], with state that changes from record to record. Each task starts with `set_up`
/// and ends with `finish`, which can emit too.
pub fn map_stateful<S, I, K, V, R, F>(
    set_up: impl Fn() -> Result<S> + 'static,
    each: impl Fn(&mut S, &I, &mut Emitter<K, V>) -> R + 'static,
    finish: impl Fn(S, &mut Emitter<K, V>) -> F + 'static,
) -> Step<K, V>
where
    S: 'static,
    I: Record + ?Sized,
    K: Data,
    V: Data,
    R: Outcome,
    F: Outcome,
{
    Step::new(role(Lifecycle::stateful(set_up, finish), each))
}

/// Like [`map_with`], with some thousands of lines in each call, so that work such as lookups in a
/// large table can overlap.
///
/// The result must not depend on which lines come together. [`Emitter::offset`] is the first
/// line's. An error costs as much as a panic, since the host must search for the line at fault.
pub fn map_batches<S: 'static, K: Data, V: Data, R: Outcome>(
    set_up: impl Fn() -> Result<S> + 'static,
    each: impl Fn(&S, &[&str], &mut Emitter<K, V>) -> R + 'static,
) -> Step<K, V> {
    let read_all = move |state: &mut S, out: &mut Emitter<K, V>| {
        while let Some(batch) = input::next_records() {
            with_lines(batch, out, |data, ends, out| {
                let lines: Vec<_> = lines_in(data, ends).map(as_text).collect();
                if let Err(message) = out.attempt(0, |out| each(state, &lines, out)) {
                    context::abort(&message);
                }
            });
        }
    };
    Step::new(Lifecycle::independent(set_up).into_role(str::declare(), read_all))
}

fn role<S: 'static, I: Record + ?Sized, K: Data, V: Data, R: Outcome>(
    lifecycle: Lifecycle<S, K, V>,
    each: impl Fn(&mut S, &I, &mut Emitter<K, V>) -> R + 'static,
) -> Role {
    lifecycle.into_role(I::declare(), move |state, out| {
        while let Some(batch) = input::next_records() {
            I::for_each(batch, out, |position, record, out| {
                if let Err(message) = out.attempt(position, |out| each(state, record, out)) {
                    input::reject(position as u32, &message);
                }
            });
        }
    })
}

/// What a mapper can take: `str`, `[u8]` or any [`Data`].
pub trait Record: 'static {
    #[doc(hidden)]
    fn declare() -> Vec<Declared>;

    #[doc(hidden)]
    fn for_each<K: Data, V: Data>(
        batch: types::Batch,
        out: &mut Emitter<K, V>,
        each: impl FnMut(usize, &Self, &mut Emitter<K, V>),
    );
}

impl Record for [u8] {
    fn declare() -> Vec<Declared> {
        declared::<Vec<u8>>("line")
    }

    #[inline(always)]
    fn for_each<K: Data, V: Data>(
        batch: types::Batch,
        out: &mut Emitter<K, V>,
        mut each: impl FnMut(usize, &[u8], &mut Emitter<K, V>),
    ) {
        with_lines(batch, out, |data, ends, out| {
            for (position, line) in lines_in(data, ends).enumerate() {
                each(position, line, out);
            }
        });
    }
}

#[inline(always)]
fn with_lines<K: Data, V: Data>(
    batch: types::Batch,
    out: &mut Emitter<K, V>,
    read: impl FnOnce(&[u8], &[u32], &mut Emitter<K, V>),
) {
    let Packed { data, ends } = Packed::from_batch(&mut batch.into_iter());
    let data = Rc::new(data);
    out.start_batch(data.clone());
    read(&data, &ends, out);
    // So that the next batch can take this one's place in memory, which is cached.
    out.start_batch(Rc::default());
}

#[inline(always)]
fn lines_in<'a>(data: &'a [u8], ends: &[u32]) -> impl Iterator<Item = &'a [u8]> {
    let mut start = 0;
    ends.iter()
        .map(move |&end| &data[std::mem::replace(&mut start, end as usize)..end as usize])
}

impl Record for str {
    fn declare() -> Vec<Declared> {
        declared::<String>("line")
    }

    #[inline(always)]
    fn for_each<K: Data, V: Data>(
        batch: types::Batch,
        out: &mut Emitter<K, V>,
        mut each: impl FnMut(usize, &str, &mut Emitter<K, V>),
    ) {
        <[u8]>::for_each(batch, out, |position, line, out| {
            each(position, as_text(line), out)
        });
    }
}

impl<T: Data> Record for T {
    fn declare() -> Vec<Declared> {
        declared::<T>("column")
    }

    #[inline(always)]
    fn for_each<K: Data, V: Data>(
        batch: types::Batch,
        out: &mut Emitter<K, V>,
        mut each: impl FnMut(usize, &T, &mut Emitter<K, V>),
    ) {
        let columns = T::Columns::from_batch(&mut batch.into_iter());
        out.start_batch(Rc::default());
        let mut record = None;
        for row in 0..columns.rows() {
            each(row, reread(&mut record, &columns, row), out);
        }
    }
}
