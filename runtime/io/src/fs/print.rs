use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{
    BATCH_BYTES, Budget, Cancel, Error, Field, GIB, IoContext, Kind, Limits, OTHER_COLUMNS,
    ReadingSpec, Result, Size, Values,
};

use super::{data_files, has_suffix, open, reading};
use crate::{Input, ReadLimits, Reader, Splits, Taker};

/// `as_text` decompresses, and shows Parquet as JSON Lines.
pub fn print(
    patterns: &[PathBuf],
    as_text: bool,
    out: &mut dyn Write,
    cancel: &Cancel,
) -> Result<()> {
    for file in data_files(patterns)? {
        if as_text && has_suffix(&file.path, &["parquet"]) {
            print_rows(&file.path, out, cancel)?;
        } else {
            let mut content =
                io::BufReader::with_capacity(BATCH_BYTES, open(&file, as_text, cancel)?);
            io::copy(&mut content, out).cannot(|| reading(&file))?;
        }
    }
    Ok(())
}

fn print_rows(path: &Path, out: &mut dyn Write, cancel: &Cancel) -> Result<()> {
    let limits = ReadLimits {
        max_record_size: Limits::default().max_record_size,
        budget: Budget::new(usize::MAX),
        threads: 1,
        cancel: cancel.clone(),
    };
    let all_columns = [Field::new(OTHER_COLUMNS, Kind::Text)];
    let reader = Reader::new(ReadingSpec::default(), Taker::Mapper(&all_columns), limits)?;
    let files: Vec<_> = crate::list(path, &|_| Ok(()))?
        .into_iter()
        .map(Arc::new)
        .collect();
    files.iter().try_for_each(|file| reader.check(file))?;
    let mut out = io::BufWriter::new(out);
    let writing = || "write to stdout".to_string();
    for split in Splits::new(Input { files, reader }, Size(GIB)) {
        let split = split?;
        let mut batches = split.read();
        while let Some(records) = batches.next_records()? {
            if let Some((&row, why)) = records.misfits.first_key_value() {
                return Err(Error::failed(why).at(records.origin.place(row..row + 1)?));
            }
            if let Values::Packed(objects) = &records.batch.columns[0].values {
                let mut lines = objects.iter().flat_map(|it| [it.bytes(), b"\n"]);
                lines.try_for_each(|it| out.write_all(it)).cannot(writing)?;
            }
        }
    }
    out.flush().cannot(writing)
}
