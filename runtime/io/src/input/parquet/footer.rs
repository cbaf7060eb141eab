//! What a Parquet file says of its columns and row groups.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use mrwasm_model::{Error, Field, Result};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::file::metadata::{FooterTail, ParquetMetaDataReader};

use super::partitions::Partitions;
use super::{damaged, guarded};
use crate::columns::arrow::natural_field;
use crate::input::Reader;
use crate::input::handle::Handle;

/// The footer's length, and `PAR1`.
const TAIL_BYTES: u64 = 8;

#[derive(Default)]
pub(in crate::input) struct Footer {
    /// `None` for an empty file.
    pub(super) layout: Option<Layout>,
    pub(super) groups: Vec<Group>,
}

pub(super) struct Layout {
    pub metadata: ArrowReaderMetadata,
    /// The columns that are read.
    pub projection: ProjectionMask,
    /// The columns that follow those.
    pub partitions: Partitions,
    /// Where each named column is among them all.
    pub places: Vec<usize>,
}

pub(super) struct Group {
    /// About where it is in the file. It belongs to the split that has this.
    pub offset: u64,
    pub rows_before: u64,
}

impl Footer {
    pub(in crate::input) fn read(handle: &Handle, reader: &Reader) -> Result<Self> {
        let Some(len) = handle.file.size().filter(|&it| it > 0) else {
            return Ok(Self::default());
        };
        let metadata = read_metadata(handle, len, reader)?;
        let own = metadata.schema().fields().iter();
        let own: Vec<_> = own.map(|it| it.name().as_str()).collect();
        let partitions = Partitions::of(handle.file.path(), &own);
        let names: Vec<_> = own.iter().copied().chain(partitions.names()).collect();
        let places = reader.wanted.locate(&names);
        let places = places.map_err(|it| it.at(handle.file.path().display()))?;
        let is_read = |it: &usize| reader.wanted.others.is_some() || places.contains(it);
        let read: Vec<_> = (0..own.len()).filter(is_read).collect();
        let among_read = |&place: &usize| {
            read.partition_point(|&it| it < place) + place.saturating_sub(own.len())
        };
        let places = places.iter().map(among_read).collect();

        let (mut groups, mut offset, mut rows_before) = (Vec::new(), 0u64, 0u64);
        for group in metadata.metadata().row_groups() {
            groups.push(Group {
                offset: offset.min(len - 1),
                rows_before,
            });
            let sizes = group.columns().iter().map(|it| it.compressed_size() as u64);
            offset = sizes.fold(offset, u64::saturating_add);
            rows_before = rows_before.saturating_add(group.num_rows() as u64);
        }
        let layout = Some(Layout {
            places,
            partitions,
            projection: ProjectionMask::roots(metadata.parquet_schema(), read),
            metadata,
        });
        Ok(Self { layout, groups })
    }

    pub(in crate::input) fn columns(&self) -> Vec<Field> {
        let Some(layout) = &self.layout else {
            return Vec::new();
        };
        let own = layout
            .metadata
            .schema()
            .fields()
            .iter()
            .map(|it| natural_field(it));
        own.chain(layout.partitions.names().map(Field::nullable_text))
            .collect()
    }

    /// The numbers of the row groups that belong to a range.
    pub(super) fn groups_in(&self, range: Range<u64>) -> Range<usize> {
        let first_from = |offset| self.groups.partition_point(|it| it.offset < offset);
        first_from(range.start)..first_from(range.end)
    }

    pub(in crate::input) fn end_of_split(&self, range: Range<u64>) -> u64 {
        let next = self.groups.get(self.groups_in(range).end);
        next.map_or(u64::MAX, |it| it.offset)
    }
}

fn read_metadata(handle: &Handle, len: u64, reader: &Reader) -> Result<ArrowReaderMetadata> {
    let read = |range: Range<u64>| Ok::<_, Error>(handle.read_ranges(&[range])?.remove(0));
    let tail = read(len.saturating_sub(TAIL_BYTES)..len)?;
    let footer_len = FooterTail::try_from(&tail[..]).map(|it| it.metadata_length() as u64);
    let start = footer_len
        .ok()
        .and_then(|it| len.checked_sub(TAIL_BYTES + it));
    let start = start.ok_or_else(|| damaged(handle, "it does not end as one does"))?;
    let budget = &reader.limits.budget;
    let _reservation = budget.reserve("a Parquet file's footer", (len - start) as usize)?;
    let footer = read(start..len - TAIL_BYTES)?;

    guarded(handle, || {
        let metadata = Arc::new(ParquetMetaDataReader::decode_metadata(&footer)?);
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let plain = ArrowReaderMetadata::try_new(metadata.clone(), options.clone())?;
        let leaves = &mut plain
            .parquet_schema()
            .columns()
            .iter()
            .map(|it| it.physical_type());
        let fields: Vec<_> = plain
            .schema()
            .fields()
            .iter()
            .map(|it| as_read(it, leaves))
            .collect();
        ArrowReaderMetadata::try_new(metadata, options.with_schema(Schema::new(fields).into()))
    })
}

/// `leaves` has how each column that is not nested is stored, in order.
fn as_read(field: &FieldRef, leaves: &mut dyn Iterator<Item = Type>) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::List(item) => DataType::List(as_read(item, leaves)),
        DataType::Map(entries, is_sorted) => DataType::Map(as_read(entries, leaves), *is_sorted),
        DataType::Struct(parts) => {
            DataType::Struct(parts.iter().map(|it| as_read(it, leaves)).collect())
        }
        leaf => match (leaves.next(), leaf) {
            // Spark's times. In nanoseconds, those after the year 2262 would wrap around.
            (Some(Type::INT96), _) => DataType::Timestamp(TimeUnit::Microsecond, None),
            // Views point into a page or a dictionary, so a repeated value is not copied yet.
            (_, DataType::Utf8) => DataType::Utf8View,
            (_, DataType::Binary) => DataType::BinaryView,
            _ => leaf.clone(),
        },
    };
    field.as_ref().clone().with_data_type(data_type).into()
}
