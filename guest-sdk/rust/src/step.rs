use std::borrow::Borrow;
use std::marker::PhantomData;

use crate::columns::Columns;
use crate::data::{declared, reread};
use crate::host::plan::{Fold, Order, Shuffle};
use crate::host::types::Batch;
use crate::job::{Lifecycle, Partitioner, Role, Roles};
use crate::{Data, Emitter, Job, Outcome, Output, Result, Values, reducer};

/// A step whose mappers emit keys `K` and values `V`.
///
/// As it is, it is map-only: its rows are the output, in input order. [`sort`](Self::sort),
/// [`fold`](Self::fold), [`reduce`](Self::reduce) and their like shuffle them by key.
pub struct Step<K, V = ()> {
    pub(crate) roles: Roles,
    rows: PhantomData<(K, V)>,
}

impl<K: Data, V: Data> Step<K, V> {
    pub(crate) fn new(mapper: Role) -> Self {
        let mut step = Self::without_mapper();
        step.roles.mappers.push((None, mapper));
        step
    }

    /// For a file that only lends a role to other jobs, as in `--reducer FILE`.
    pub fn without_mapper() -> Self {
        let (roles, rows) = Default::default();
        Self { roles, rows }
    }

    /// Gives the latest mapper only the inputs named so, as in `--input PATH#name`.
    #[track_caller]
    pub fn on_input(mut self, name: &str) -> Self {
        let (input, _) = self
            .roles
            .mappers
            .last_mut()
            .expect("the step has a mapper");
        *input = Some(name.to_string());
        self
    }

    /// Adds the mappers of `other`, for other inputs. Their rows are shuffled together.
    #[track_caller]
    pub fn and(mut self, other: Self) -> Self {
        let only_maps = other.roles.shuffle.is_none();
        assert!(only_maps, "shuffle after `and`, not inside it");
        self.roles.mappers.extend(other.roles.mappers);
        self
    }

    /// Sorts the rows by key. Rows with equal keys stay in input order.
    pub fn sort(mut self) -> Self {
        self.shuffle();
        self
    }

    /// Has the host fold each key's values into one, which is much faster than a reducer. The fold
    /// applies to each column of the value.
    pub fn fold(self, fold: Fold) -> Self {
        self.fold_each(declared::<V>("").iter().map(|_| fold))
    }

    /// Like [`fold`](Self::fold), with one fold for each column of the value.
    pub fn fold_each(mut self, folds: impl IntoIterator<Item = Fold>) -> Self {
        self.shuffle().folds = Some(folds.into_iter().collect());
        self
    }

    /// Keeps the first row of each key.
    pub fn distinct(self) -> Self {
        self.fold(Fold::First)
    }

    /// Shrinks the mappers' output before it is stored. `each` may be given any part of a key's
    /// values, or none, and emits under the same key. A reducer must follow, and a
    /// [`secondary_sort`](Self::secondary_sort) can only come after this.
    #[track_caller]
    pub fn combine<Q: ?Sized, R: Outcome>(
        mut self,
        each: impl Fn(&Q, &mut Values<V>, &mut Emitter<K, V>) -> R + 'static,
    ) -> Self
    where
        K: Borrow<Q>,
    {
        let each =
            move |_: &mut (), key: &K, values: &mut _, out: &mut _| each(key.borrow(), values, out);
        let shuffle = self.shuffle();
        let has_whole_keys = shuffle.group_by as usize == shuffle.keys.len();
        assert!(has_whole_keys, "call `combine` before `secondary_sort`");
        self.roles.combiner = Some(reducer::role(Lifecycle::independent(|| Ok(())), each));
        self.sort()
    }

    /// Chooses each key's part file, from 0 to one less than the number of parts that it is given.
    pub fn partition<Q: ?Sized>(mut self, choose: impl Fn(&Q, u32) -> u32 + 'static) -> Self
    where
        K: Borrow<Q>,
    {
        let run = Box::new(move |batch: Batch, parts| {
            let keys = K::Columns::from_batch(&mut batch.into_iter());
            let mut slot = None;
            let part = |row| choose(reread::<K>(&mut slot, &keys, row).borrow(), parts);
            (0..keys.rows()).map(part).collect()
        });
        let takes = declared::<K>("key");
        self.roles.partitioner = Some(Partitioner { takes, run });
        self.sort()
    }

    /// Calls `each` once for each key, with its values. A `String` key can be taken as `&str`.
    pub fn reduce<Q: ?Sized, K2: Data, V2: Data, R: Outcome>(
        self,
        each: impl Fn(&Q, &mut Values<V>, &mut Emitter<K2, V2>) -> R + 'static,
    ) -> Job
    where
        K: Borrow<Q>,
    {
        self.reduce_with(|| Ok(()), move |_, key, values, out| each(key, values, out))
    }

    /// Like [`reduce`](Self::reduce), with something that is slow to build and then only read.
    /// `set_up` runs once on each thread.
    pub fn reduce_with<S: 'static, Q: ?Sized, K2: Data, V2: Data, R: Outcome>(
        self,
        set_up: impl Fn() -> Result<S> + 'static,
        each: impl Fn(&S, &Q, &mut Values<V>, &mut Emitter<K2, V2>) -> R + 'static,
    ) -> Job
    where
        K: Borrow<Q>,
    {
        let each = move |state: &mut S, key: &K, values: &mut _, out: &mut _| {
            each(state, key.borrow(), values, out)
        };
        self.with_reducer(reducer::role(Lifecycle::independent(set_up), each))
    }

    /// Like [`reduce`](Self::reduce), with state that changes from key to key. One reducer sees
    /// every key in order, or with `--reducers` one sees each partition. It starts with `set_up`
    /// and ends with `finish`, which can emit too.
    pub fn reduce_stateful<S: 'static, Q: ?Sized, K2: Data, V2: Data, R: Outcome, F: Outcome>(
        self,
        set_up: impl Fn() -> Result<S> + 'static,
        each: impl Fn(&mut S, &Q, &mut Values<V>, &mut Emitter<K2, V2>) -> R + 'static,
        finish: impl Fn(S, &mut Emitter<K2, V2>) -> F + 'static,
    ) -> Job
    where
        K: Borrow<Q>,
    {
        let each = move |state: &mut S, key: &K, values: &mut _, out: &mut _| {
            each(state, key.borrow(), values, out)
        };
        self.with_reducer(reducer::role(Lifecycle::stateful(set_up, finish), each))
    }

    /// See [`Job::columns`].
    #[track_caller]
    pub fn columns<const N: usize>(self, names: [&str; N]) -> Job {
        Job::from(self).columns(names)
    }

    /// See [`Job::named`].
    pub fn named(self, name: &str) -> Job {
        Job::from(self).named(name)
    }

    /// See [`Job::with_output`].
    pub fn with_output<K2: Data, V2: Data>(self, output: &Output<K2, V2>) -> Job {
        Job::from(self).with_output(output)
    }

    /// See [`Job::then`].
    pub fn then(self, next: impl Into<Job>) -> Job {
        Job::from(self).then(next)
    }

    fn with_reducer(mut self, reducer: Role) -> Job {
        self.roles.reducer = Some(reducer);
        self.sort().into()
    }

    fn shuffle(&mut self) -> &mut Shuffle {
        self.roles.shuffle.get_or_insert_with(|| {
            let order = |descending| {
                if descending {
                    Order::Descending
                } else {
                    Order::Ascending
                }
            };
            let keys: Vec<_> = declared::<K>("")
                .iter()
                .map(|it| order(it.descending))
                .collect();
            Shuffle {
                group_by: keys.len() as u32,
                keys,
                folds: None,
            }
        })
    }
}

impl<G: Data, S: Data, V: Data> Step<(G, S), V> {
    /// Groups on the first half of the key alone. The second half moves to the values, and puts
    /// them in order.
    #[track_caller]
    pub fn secondary_sort(mut self) -> Step<G, (S, V)> {
        let has_partitioner = self.roles.partitioner.is_some();
        assert!(!has_partitioner, "call `partition` after `secondary_sort`");
        self.shuffle().group_by = declared::<G>("").len() as u32;
        let (roles, rows) = (self.roles, PhantomData);
        Step { roles, rows }
    }
}
