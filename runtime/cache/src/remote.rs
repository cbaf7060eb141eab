//! Sources in S3 or HDFS. A file's version is what its store says it is.

use std::path::Path;

use blake3::Hasher;
use mrwasm_model::{Error, IoContext, Result};
use mrwasm_storage::{Entry, FOLDER_MARK, check_readable, resolve, store_of};

use crate::fetch::{Format, check_depth};
use crate::source::{Item, ItemKind, Source, Surveyor};

impl Surveyor<'_> {
    pub(crate) fn survey_remote(self, shown: &Path, format: Option<Format>) -> Result<Source> {
        let (path, store) = (resolve(shown)?, store_of(shown)?);
        let reading = || "read it".to_string();
        let root = store.stat(&path).cannot(reading)?;
        let mut entries = vec![root.ok_or(Error::usage("it does not exist."))?];
        if entries[0].is_folder {
            entries.extend(store.walk(&path).cannot(reading)?);
        }
        let (items, mut allowance) = (entries.iter().map(|it| item(it, &path)), self.allowance);
        let items: Vec<_> = items.collect();
        for item in &items {
            allowance.take(if format.is_none() { item.len() } else { 0 })?;
            check_depth(&item.name)?;
        }
        check_readable(&Vec::from_iter(&entries))?;
        Ok(Source::remote(&path, format, items))
    }
}

impl Source {
    /// One for each file. Fails unless the caller may read them all.
    pub(crate) fn of_each(files: &[&Entry]) -> Result<Vec<Self>> {
        check_readable(files)?;
        let source = |&file: &&Entry| {
            let mut file = file.clone();
            file.path = resolve(&file.path)?;
            Ok(Self::remote(
                &file.path,
                None,
                vec![item(&file, &file.path)],
            ))
        };
        files.iter().map(source).collect()
    }

    fn remote(path: &Path, format: Option<Format>, items: Vec<Item>) -> Self {
        let mut version = Hasher::new();
        items.iter().for_each(|item| item.describe(&mut version));
        Self {
            path: path.to_path_buf(),
            format,
            items,
            version: version.finalize(),
            is_settled: true,
        }
    }
}

fn item(entry: &Entry, root: &Path) -> Item {
    let name = entry.path.strip_prefix(root).expect("it is inside");
    let (name, kind) = match name.parent() {
        Some(folder) if name.ends_with(FOLDER_MARK) => (folder, ItemKind::Folder),
        _ if entry.is_folder => (name, ItemKind::Folder),
        _ => (name, ItemKind::Remote(entry.clone())),
    };
    let name = name.to_path_buf();
    Item { name, kind }
}
