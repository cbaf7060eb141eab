use std::borrow::Cow;

use mrwasm_model::{Batch, Field, Fold, HadoopHash, Packed, Shuffle, Span};

use crate::codec::RowCodec;
use crate::fold::Accumulator;

/// How a step's rows are laid out as records.
///
/// A key is the partition number if there is one, the columns that are grouped on, then the other
/// key columns. So one sort orders everything, and a partition or a group is a range of keys.
pub struct Layout {
    pub(crate) fields: Vec<Field>,
    pub(crate) key: RowCodec,
    pub(crate) group: RowCodec,
    pub(crate) rest_of_key: RowCodec,
    pub(crate) value: RowCodec,
    pub(crate) accumulators: Option<Vec<Accumulator>>,
    pub(crate) partitioned: bool,
    /// Whether the result shows the order in which rows with equal keys arrived.
    pub order_matters: bool,
}

impl Layout {
    /// `shuffle` must be valid for `fields`. If `partitioned`, every row comes with a partition.
    pub fn new(fields: &[Field], shuffle: &Shuffle, partitioned: bool) -> Self {
        let (keys, values) = fields.split_at(shuffle.keys.len());
        let key = RowCodec::for_keys(keys, &shuffle.keys);
        let (group, rest_of_key) = key.split_at(shuffle.group_by);
        let accumulators = shuffle.folds.as_ref().map(|folds| {
            let folds = folds.iter().zip(values);
            folds.map(|(&fold, field)| Accumulator::new(fold, field.kind))
        });
        Self {
            fields: fields.to_vec(),
            key,
            group,
            rest_of_key,
            value: RowCodec::for_values(values),
            accumulators: accumulators.map(Iterator::collect),
            partitioned,
            order_matters: match &shuffle.folds {
                Some(folds) => folds.contains(&Fold::First),
                None => !values.is_empty(),
            },
        }
    }

    /// Hadoop's `HashPartitioner` over each row's encoded group. For one text column, that sends a
    /// key where Hadoop would.
    pub fn hash_partitions(&self, batch: &Batch, partitions: u16) -> Vec<u16> {
        let groups = &batch.columns[..self.group.len()];
        let partition = |group: Span<'_>| HadoopHash::OF_TEXT.with_bytes(&group).part(partitions);
        let encoded = self.group.encode(groups, batch.rows());
        encoded.iter().map(partition).collect()
    }

    pub(crate) fn encode_keys<'a>(&self, batch: &'a Batch, partitions: &[u16]) -> Cow<'a, Packed> {
        let columns = &batch.columns[..self.key.len()];
        if !self.partitioned {
            return self.key.encode(columns, batch.rows());
        }
        let prefix = |row, key: &mut Vec<u8>| key.extend(partition_prefix(partitions[row]));
        Cow::Owned(self.key.encode_with(columns, batch.rows(), prefix))
    }

    /// The leading columns of `key` that `codec` covers, as messages show them.
    pub(crate) fn show(&self, codec: &RowCodec, key: Span<'_>) -> String {
        let mut row = Batch::empty(&self.fields[..codec.len()]);
        codec.decode(key.skip(self.prefix_len()), &mut row.columns);
        row.show_row(0)
    }

    /// The length of what comes before a key's columns.
    #[inline]
    pub(crate) fn prefix_len(&self) -> usize {
        if self.partitioned {
            size_of::<u16>()
        } else {
            0
        }
    }

    #[inline]
    pub(crate) fn groups_on_whole_key(&self) -> bool {
        self.rest_of_key.len() == 0
    }

    /// How many of the key's bytes its whole group shares.
    pub(crate) fn group_len(&self, key: Span<'_>) -> usize {
        if self.groups_on_whole_key() {
            return key.len();
        }
        self.prefix_len() + self.group.encoded_len(key.skip(self.prefix_len()))
    }
}

pub(crate) fn partition_prefix(partition: u16) -> [u8; 2] {
    partition.to_be_bytes()
}
