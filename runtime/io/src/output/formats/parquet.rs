//! Parquet. Each task encodes its own row groups, and a file's footer says where they came to lie.

use std::io;

use arrow_schema::SchemaRef;
use mrwasm_model::{Batch, Compression, Error, Field, Result};
use parquet::arrow::arrow_writer::{ArrowWriter, ArrowWriterOptions};
use parquet::basic::Compression as Codec;
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData,
};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use crate::columns::arrow;

const MAGIC: &[u8] = b"PAR1";

pub(in crate::output) struct Parquet {
    schema: SchemaRef,
    properties: WriterProperties,
}

/// Its offsets count from its own start.
pub(in crate::output) struct RowGroup(RowGroupMetaData);

impl Parquet {
    pub(in crate::output) fn new(fields: &[Field], codec: Option<Compression>) -> Result<Self> {
        let codec = match codec {
            None | Some(Compression::Snappy) => Codec::SNAPPY,
            Some(Compression::Gzip) => Codec::GZIP(Default::default()),
            Some(Compression::Lz4) => Codec::LZ4_RAW,
            Some(Compression::Zstd) => Codec::ZSTD(Default::default()),
            Some(other) => {
                return Err(Error::usage(format!(
                    "Parquet's pages cannot be compressed with {other}. Use snappy, zstd, gzip \
                     or lz4."
                )));
            }
        };
        let properties = WriterProperties::builder()
            .set_compression(codec)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .build();
        let schema = arrow::schema_of(fields);
        Ok(Self { schema, properties })
    }

    pub(in crate::output) fn header(&self) -> Vec<u8> {
        MAGIC.to_vec()
    }

    fn writer(&self) -> io::Result<ArrowWriter<Vec<u8>>> {
        let options = ArrowWriterOptions::new()
            .with_properties(self.properties.clone())
            .with_skip_arrow_metadata(true);
        Ok(ArrowWriter::try_new_with_options(
            Vec::new(),
            self.schema.clone(),
            options,
        )?)
    }

    /// Adds the row groups' bytes to `output`.
    pub(in crate::output) fn write(
        &self,
        batches: Vec<Batch>,
        output: &mut Vec<u8>,
    ) -> io::Result<Vec<RowGroup>> {
        let mut writer = self.writer()?;
        for batch in batches {
            writer.write(&arrow::from_batch(&batch, &self.schema).map_err(io::Error::other)?)?;
        }
        let (mut groups, mut offset) = (Vec::new(), MAGIC.len() as i64);
        for group in writer.finish()?.row_groups() {
            groups.push(RowGroup(moved(group.clone(), -offset, 0)?));
            offset += group.compressed_size();
        }
        output.extend_from_slice(&writer.inner()[MAGIC.len()..offset as usize]);
        Ok(groups)
    }

    pub(in crate::output) fn footer(&self, groups: Vec<RowGroup>) -> io::Result<Vec<u8>> {
        let (mut placed, mut offset) = (Vec::new(), MAGIC.len() as i64);
        for (RowGroup(group), number) in groups.into_iter().zip(0..) {
            let len = group.compressed_size();
            placed.push(moved(group, offset, number)?);
            offset += len;
        }
        let empty = self.writer()?.finish()?;
        let about = empty.file_metadata();
        let about = FileMetaData::new(
            about.version(),
            placed.iter().map(RowGroupMetaData::num_rows).sum(),
            about.created_by().map(String::from),
            None,
            about.schema_descr_ptr(),
            about.column_orders().cloned(),
        );
        let metadata = ParquetMetaData::new(about, placed);
        let mut footer = Vec::new();
        ParquetMetaDataWriter::new(&mut footer, &metadata).finish()?;
        Ok(footer)
    }
}

impl RowGroup {
    /// As measured. Each has its own copy of the schema.
    pub(in crate::output) fn memory(&self) -> usize {
        1500 * self.0.num_columns()
    }
}

fn moved(group: RowGroupMetaData, by: i64, ordinal: i32) -> io::Result<RowGroupMetaData> {
    let start = group.file_offset().unwrap_or(0) + by;
    let mut group = group
        .into_builder()
        .set_file_offset(start)
        .set_ordinal(ordinal);
    for column in group.take_columns() {
        let data = column.data_page_offset() + by;
        let dictionary = column.dictionary_page_offset().map(|it| it + by);
        let column = column.into_builder().set_data_page_offset(data);
        group = group.add_column_metadata(column.set_dictionary_page_offset(dictionary).build()?);
    }
    Ok(group.build()?)
}
