//! Random schemas and rows go through the shuffle, and must come out as a plain sort gives them.

use std::cmp::Ordering;

use fastrand::Rng;
use mrwasm_model::{
    Batch, Budget, Cancel, Field, Fold, KIB, Kind, MIB, Order, Shuffle, Value, Values,
};
use mrwasm_shuffle::{Collector, Division, Grouper, Layout, RunStore, Scratch, Table, TableWriter};

#[derive(Debug, Clone, PartialEq, PartialOrd)]
enum Cell {
    Null,
    Bytes(Vec<u8>),
    Int(i64),
    Float(f64),
    Bool(bool),
}

type Row = Vec<Cell>;

struct Case {
    fields: Vec<Field>,
    shuffle: Shuffle,
    tasks: Vec<Vec<Row>>,
    parts: u16,
    partitioned: bool,
}

fn random_cell(random: &mut Rng, field: &Field, variety: u32, is_summed: bool) -> Cell {
    if field.nullable && random.u8(..4) == 0 {
        return Cell::Null;
    }
    let mut pick = Rng::with_seed(random.u32(..variety).into());
    match field.kind {
        Kind::Text | Kind::Bytes => {
            let prefix = pick.choice([0, 0, 6, 7, 14, 15, 40, 200, 1020]).unwrap();
            let tail: Vec<_> = (0..pick.usize(..10))
                .map(|_| pick.choice(*b"\0\x01\x02ab\xFF").unwrap())
                .collect();
            Cell::Bytes([vec![b'a'; prefix], tail].concat())
        }
        Kind::Int if is_summed => Cell::Int(pick.i64(-1 << 40..1 << 40)),
        Kind::Int => Cell::Int(pick.i64(..) >> pick.u8(..64)),
        // Quarters, so that sums are exact in any order.
        Kind::Float => Cell::Float(pick.i32(-1000..1000) as f64 / 4.0),
        Kind::Bool => Cell::Bool(pick.bool()),
    }
}

fn random_case(random: &mut Rng) -> Case {
    let kinds = [Kind::Bytes, Kind::Bytes, Kind::Int, Kind::Float, Kind::Bool];
    let keys = random.usize(1..=3);
    let fields: Vec<_> = (0..keys + random.usize(..=3))
        .map(|_| Field {
            nullable: random.u8(..3) == 0,
            ..Field::new("column", random.choice(kinds).unwrap())
        })
        .collect();
    let folds = random.bool().then(|| {
        let fold = |field: &Field| {
            let choices = 3 + matches!(field.kind, Kind::Int | Kind::Float) as usize;
            [Fold::Min, Fold::Max, Fold::First, Fold::Sum][random.usize(..choices)]
        };
        fields[keys..].iter().map(fold).collect::<Vec<_>>()
    });
    let is_summed = |column: usize| {
        column >= keys
            && folds
                .as_ref()
                .is_some_and(|it| it[column - keys] == Fold::Sum)
    };
    let variety = random.choice([1, 3, 50, 100_000]).unwrap();
    let most_rows = random.choice([2, 40, 3000]).unwrap();
    let mut tasks = vec![Vec::new(); random.usize(..12)];
    for task in &mut tasks {
        for _ in 0..random.usize(..most_rows) {
            let cell = |(column, field)| random_cell(random, field, variety, is_summed(column));
            task.push(fields.iter().enumerate().map(cell).collect());
        }
    }
    let orders = (0..keys).map(|_| {
        random
            .choice([Order::Ascending, Order::Descending])
            .unwrap()
    });
    let shuffle = Shuffle {
        keys: orders.collect(),
        group_by: random.usize(1..=keys),
        folds,
    };
    let parts = random.choice([1, 2, 7, 300]).unwrap();
    Case {
        fields,
        shuffle,
        tasks,
        parts,
        partitioned: parts > 1 && random.bool(),
    }
}

fn to_batch(rows: &[Row], fields: &[Field]) -> Batch {
    let mut batch = Batch::empty(fields);
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        batch.columns[column].push(match cell {
            Cell::Null => Value::Null,
            Cell::Bytes(bytes) => Value::Bytes(bytes.as_slice().into()),
            Cell::Int(int) => Value::Int(*int),
            Cell::Float(float) => Value::Float(*float),
            Cell::Bool(flag) => Value::Bool(*flag),
        });
    }
    batch
}

fn row_of(batch: &Batch, row: usize) -> Row {
    let cell = |value| match value {
        Value::Null => Cell::Null,
        Value::Bytes(bytes) => Cell::Bytes(bytes.to_vec()),
        Value::Int(int) => Cell::Int(int),
        Value::Float(float) => Cell::Float(float),
        Value::Bool(flag) => Cell::Bool(flag),
    };
    batch
        .columns
        .iter()
        .map(|column| cell(column.get(row)))
        .collect()
}

fn rows_of(batch: &Batch) -> impl Iterator<Item = Row> {
    (0..batch.rows()).map(|row| row_of(batch, row))
}

/// Adds each group to `all`, as its rows. `continued` says that the first goes on from before.
fn add_groups(groups: &mrwasm_model::Groups, continued: &mut bool, all: &mut Vec<Vec<Row>>) {
    let mut start = 0;
    for (group, &end) in groups.ends.iter().enumerate() {
        if !std::mem::take(continued) {
            all.push(Vec::new());
        }
        let row = |row| [row_of(&groups.keys, group), row_of(&groups.values, row)].concat();
        all.last_mut()
            .unwrap()
            .extend((start..end as usize).map(row));
        start = end as usize;
    }
    *continued = groups.continues;
}

impl Case {
    fn compare(&self, a: &Row, b: &Row) -> Ordering {
        let by_column = self.shuffle.keys.iter().enumerate().map(|(column, order)| {
            let ascending = a[column].partial_cmp(&b[column]).unwrap();
            if *order == Order::Descending {
                ascending.reverse()
            } else {
                ascending
            }
        });
        by_column.fold(Ordering::Equal, Ordering::then)
    }

    fn partition(&self, row: &Row) -> u16 {
        let group = format!("{:?}", &row[..self.shuffle.group_by]);
        let hash = group
            .bytes()
            .fold(0u16, |hash, byte| hash.wrapping_mul(31) ^ byte as u16);
        if self.partitioned {
            hash % self.parts
        } else {
            0
        }
    }

    fn expected(&self) -> Vec<Row> {
        let mut rows = self.tasks.concat();
        rows.sort_by(|a, b| self.compare(a, b));
        rows.sort_by_cached_key(|row| self.partition(row));
        let Some(folds) = &self.shuffle.folds else {
            return rows;
        };
        rows.dedup_by(|later, folded| {
            let is_same_key = self.compare(later, folded).is_eq();
            for (&fold, column) in folds
                .iter()
                .zip(self.shuffle.keys.len()..)
                .filter(|_| is_same_key)
            {
                folded[column] = fold_cells(fold, folded[column].clone(), later[column].clone());
            }
            is_same_key
        });
        rows
    }

    /// Spreads the tasks over two collectors, and throws away some of their work on the way.
    fn collect(&self, store: &RunStore, random: &mut Rng) {
        let memory = random.choice([KIB, 60 * KIB, MIB]).unwrap();
        let mut collectors = [(); 2].map(|()| (Collector::new(store, memory).unwrap(), Vec::new()));
        let mut waiting: Vec<_> = (0..self.tasks.len()).rev().collect();
        let mut chosen = 0;
        while let Some(task) = waiting.pop() {
            let (collector, uncommitted) = &mut collectors[chosen];
            let stays = random.bool();
            chosen = if stays { chosen } else { 1 - chosen };
            collector.start_task(task);
            for rows in self.tasks[task].chunks(random.usize(1..1000)) {
                let partitions: Vec<_> = rows.iter().map(|row| self.partition(row)).collect();
                collector
                    .push(&to_batch(rows, &self.fields), &partitions)
                    .unwrap();
            }
            uncommitted.push(task);
            if random.u8(..6) == 0 {
                *collector = Collector::new(store, memory).unwrap();
                waiting.extend(uncommitted.drain(..).rev());
            } else if !collector.can_span_tasks(stays && waiting.last() == Some(&(task + 1))) {
                collector.commit().unwrap();
                uncommitted.clear();
            }
        }
        collectors
            .iter_mut()
            .for_each(|(collector, _)| collector.commit().unwrap());
    }
}

fn fold_cells(fold: Fold, earlier: Cell, later: Cell) -> Cell {
    match (fold, earlier, later) {
        (_, Cell::Null, cell) | (_, cell, Cell::Null) => cell,
        (Fold::Sum, Cell::Int(a), Cell::Int(b)) => Cell::Int(a + b),
        (Fold::Sum, Cell::Float(a), Cell::Float(b)) => Cell::Float(a + b),
        (Fold::Min, a, b) if b < a => b,
        (Fold::Max, a, b) if b > a => b,
        (_, earlier, _) => earlier,
    }
}

#[test]
fn every_way_through_the_shuffle_gives_the_sorted_rows() {
    let scratch = Scratch::new(std::env::temp_dir(), Some(-4));
    let mut passes = 0;
    for seed in 0..400 {
        let random = &mut Rng::with_seed(seed);
        let case = random_case(random);
        let budget = Budget::new(random.choice([4 * MIB, 64 * MIB]).unwrap());
        let layout = Layout::new(&case.fields, &case.shuffle, case.partitioned);
        let store = RunStore::new(layout, budget.clone(), scratch.clone(), Cancel::default());
        case.collect(&store, random);

        let mut merge = store
            .merge(random.choice([2 * MIB, usize::MAX]).unwrap())
            .unwrap();
        let merge_memory = random.choice([30 * KIB, MIB]).unwrap();
        while let pass = merge.plan_pass(merge_memory, 2)
            && !pass.is_empty()
        {
            pass.into_iter()
                .rev()
                .for_each(|runs| merge.compact(runs).unwrap());
            merge.finish_pass();
            passes += 1;
        }

        let in_groups = random.bool();
        let division = Division {
            parts: case.parts,
            range_bytes: random.choice([1, 20_000, u64::MAX]).unwrap(),
            within_keys: !in_groups,
        };
        let (mut rows, mut parts, mut groups, mut counted) =
            (Vec::new(), Vec::new(), Vec::new(), 0);
        for range in merge.ranges(division).unwrap() {
            let range = range.unwrap();
            let mut reader = merge.read(&range).unwrap();
            let (groups_before, mut continued) = (groups.len(), false);
            while in_groups && let Some(batch) = reader.next_groups().unwrap() {
                add_groups(&batch, &mut continued, &mut groups);
            }
            rows.extend(groups[groups_before..].concat());
            while let Some(batch) = reader.next_batch().unwrap() {
                rows.extend(rows_of(&batch));
            }
            parts.resize(rows.len(), range.part);
            counted += reader.tally().groups;
            drop(reader);
            merge.retire(range);
        }

        let expected = case.expected();
        assert!(rows == expected, "seed {seed}");
        let same_group =
            |a: &Row, b: &Row| a[..case.shuffle.group_by] == b[..case.shuffle.group_by];
        assert_eq!(
            counted,
            expected.chunk_by(same_group).count() as u64,
            "seed {seed}"
        );
        assert!(
            !in_groups || groups.iter().eq(expected.chunk_by(same_group)),
            "seed {seed}"
        );
        for at in 1..rows.len() {
            let is_cut = parts[at] != parts[at - 1];
            assert!(
                !(is_cut && same_group(&rows[at], &rows[at - 1])),
                "seed {seed}"
            );
        }
        let mut placed = rows.iter().zip(&parts);
        assert!(
            !case.partitioned || placed.all(|(row, &part)| case.partition(row) == part),
            "seed {seed}"
        );
        drop(merge);
        assert_eq!(budget.free(), budget.limit(), "seed {seed}");
    }
    assert!(passes > 50 && scratch.bytes_written() > 0);
}

#[test]
fn a_grouper_keeps_each_keys_rows_in_order() {
    for seed in 0..100 {
        let case = random_case(&mut Rng::with_seed(seed));
        let (rows, keys) = (case.tasks.concat(), case.shuffle.keys.len());
        let layout = Layout::new(&case.fields, &case.shuffle, false);
        let mut grouper = Grouper::new(&layout, &Budget::new(256 * MIB), 128 * MIB).unwrap();
        assert_eq!(
            grouper.push(&to_batch(&rows, &case.fields), 0).unwrap(),
            rows.len()
        );

        let (mut groups, mut continued) = (Vec::new(), false);
        grouper
            .groups()
            .for_each(|batch| add_groups(&batch, &mut continued, &mut groups));
        groups.sort_by(|a, b| case.compare(&a[0], &b[0]));
        let mut expected = rows;
        expected.sort_by(|a, b| case.compare(a, b));
        assert!(
            groups
                .iter()
                .eq(expected.chunk_by(|a, b| a[..keys] == b[..keys])),
            "seed {seed}"
        );
    }
}

#[test]
fn a_table_gives_back_any_stretch_of_its_rows() {
    let scratch = Scratch::new(std::env::temp_dir(), Some(-4));
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let case = random_case(random);
        let mut table = Table::empty(&case.fields);
        for task in &case.tasks {
            let mut writer = TableWriter::new(&scratch).unwrap();
            task.chunks(700)
                .for_each(|rows| writer.write(&to_batch(rows, &case.fields)).unwrap());
            table.append(writer.finish(&case.fields, 0).unwrap());
        }
        let end = random.u64(..=table.rows());
        let start = random.u64(..=end);
        let (mut reader, mut rows) = (table.read(start..end), Vec::new());
        while let Some(batch) = reader.next_batch().unwrap() {
            rows.extend(rows_of(&batch));
        }
        assert!(
            rows == case.tasks.concat()[start as usize..end as usize],
            "seed {seed}"
        );
    }
}

#[test]
fn odd_floats_are_sound_keys() {
    let floats = [
        f64::NAN,
        0.0,
        f64::INFINITY,
        -f64::NAN,
        -0.0,
        f64::NEG_INFINITY,
        f64::MIN_POSITIVE,
    ];
    let fields = [Field::new("key", Kind::Float)];
    let shuffle = Shuffle {
        keys: vec![Order::Ascending],
        group_by: 1,
        folds: Some(Vec::new()),
    };
    let (layout, scratch) = (
        Layout::new(&fields, &shuffle, false),
        Scratch::new(std::env::temp_dir(), Some(-4)),
    );
    let store = RunStore::new(layout, Budget::new(8 * MIB), scratch, Cancel::default());
    let mut collector = Collector::new(&store, MIB).unwrap();
    collector
        .push(
            &to_batch(&floats.map(|it| vec![Cell::Float(it)]), &fields),
            &[],
        )
        .unwrap();
    collector.commit().unwrap();

    let merge = store.merge(0).unwrap();
    let division = Division {
        parts: 1,
        range_bytes: u64::MAX,
        within_keys: false,
    };
    let range = merge.ranges(division).unwrap().next().unwrap().unwrap();
    let batch = merge.read(&range).unwrap().next_batch().unwrap().unwrap();
    let keys: Vec<_> = (0..batch.rows()).map(|row| batch.show_row(row)).collect();
    assert_eq!(
        keys,
        ["-inf", "0.0", "2.2250738585072014e-308", "inf", "NaN"]
    );
}

#[test]
fn one_text_key_is_hashed_as_in_hadoop() {
    let fields = [Field::new("key", Kind::Text)];
    let shuffle = Shuffle {
        keys: vec![Order::Ascending],
        group_by: 1,
        folds: None,
    };
    let keys = ["e.9", "f.8", "d.1", "e.5", "a.7", "é"].map(|it| vec![Cell::Bytes(it.into())]);
    let partitions =
        Layout::new(&fields, &shuffle, true).hash_partitions(&to_batch(&keys, &fields), 5);
    assert_eq!(partitions, [0, 0, 1, 1, 4, ((-1017 & i32::MAX) % 5) as u16]);
}

/// A reducer makes one call to the host for each `next_groups`.
#[test]
fn ten_million_groups_of_one_value_come_thousands_at_a_time() {
    const GROUPS: i64 = 10_000_000;
    let fields = [Field::new("key", Kind::Int), Field::new("value", Kind::Int)];
    let shuffle = Shuffle {
        keys: vec![Order::Ascending],
        group_by: 1,
        folds: None,
    };
    let layout = Layout::new(&fields, &shuffle, false);
    let scratch = Scratch::new(std::env::temp_dir(), Some(-4));
    let store = RunStore::new(layout, Budget::new(512 * MIB), scratch, Cancel::default());
    let mut collector = Collector::new(&store, 64 * MIB).unwrap();
    for start in (0..GROUPS).step_by(10_000) {
        let column = Values::Ints((start..start + 10_000).collect());
        collector
            .push(
                &Batch {
                    columns: vec![column.into(); 2],
                },
                &[],
            )
            .unwrap();
    }
    collector.commit().unwrap();

    let merge = store.merge(0).unwrap();
    let division = Division {
        parts: 1,
        range_bytes: merge.good_range_bytes(),
        within_keys: false,
    };
    let (mut groups, mut calls) = (0, 0);
    for range in merge.ranges(division).unwrap().map(Result::unwrap) {
        let mut rows = merge.read(&range).unwrap();
        while let Some(batch) = rows.next_groups().unwrap() {
            (groups, calls) = (groups + batch.ends.len() as i64, calls + 1);
        }
    }
    assert_eq!(groups, GROUPS);
    assert!(calls < GROUPS / 2000, "{calls}");
}
