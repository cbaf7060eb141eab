//! Gathers what a job may read, under the names that it is to know them by.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mrwasm_model::{Attachments, Error, ErrorKind, IoContext, Result, SideFileSpec};
use mrwasm_sandbox::SideFiles;

use crate::job::Run;

const MAX_ALIAS_BYTES: usize = 255;
const MAX_SIDE_FILES: usize = 500;

/// `made` has the paths, by alias, of files that earlier jobs of the run made.
pub(crate) fn gather(
    run: Run<'_>,
    attachments: &Attachments,
    mut made: BTreeMap<String, PathBuf>,
) -> Result<SideFiles> {
    let named = by_alias(&attachments.files, made.keys())?;
    for (alias, file) in named {
        let cache = run.visit.cache()?;
        let copy = cache.side_file(&file.path, file.unpack, attachments.visibility)?;
        made.insert(alias, copy);
    }
    if made.is_empty() {
        return Ok(SideFiles::none());
    }
    let stand_ins = Arc::new(run.resources.temporary_folder()?);
    SideFiles::new(made, stand_ins).cannot(|| "open the side files".to_string())
}

/// Checks all that can be checked before anything is fetched.
fn by_alias<'a, 'b>(
    files: &'a [SideFileSpec],
    taken: impl Iterator<Item = &'b String> + Clone,
) -> Result<BTreeMap<String, &'a SideFileSpec>> {
    if files.len() > MAX_SIDE_FILES {
        return Err(Error::usage(format!(
            "a job can have {MAX_SIDE_FILES} side files. Put them in a folder, and pass that."
        )));
    }
    let mut named = BTreeMap::new();
    for file in files {
        let path = file.path.display();
        check_exists(&file.path)?;
        let alias = file.alias.clone().or_else(|| own_name(&file.path));
        let alias = alias.unwrap_or_default();
        check_alias(&alias).map_err(|why| Error::usage(format!("{path}: {why}.")))?;
        let other = match named.insert(alias.clone(), file) {
            Some(other) => other.path.display().to_string(),
            None if taken.clone().any(|it| *it == alias) => "a job's output".to_string(),
            None => continue,
        };
        return Err(Error::usage(format!(
            "{other} and {path} would both be called {alias:?}. Give one another name, as \
             PATH#ALIAS."
        )));
    }
    Ok(named)
}

fn check_exists(path: &Path) -> Result<()> {
    let shown = path.display();
    let found = mrwasm_storage::store_of(path)?.stat(path);
    match found.cannot(|| format!("read the side file {shown}")) {
        Ok(Some(_)) => Ok(()),
        Ok(None) => Err(Error::usage(format!(
            "the side file {shown} does not exist. Give the path of a file or folder, as PATH or \
             PATH#ALIAS."
        ))),
        Err(error) => Err(error.with_kind(ErrorKind::Usage)),
    }
}

fn own_name(path: &Path) -> Option<String> {
    let name = |path: &Path| Some(path.file_name()?.to_str()?.to_string());
    name(path).or_else(|| name(&path.canonicalize().ok()?))
}

pub(crate) fn check_alias(alias: &str) -> Result<(), String> {
    let why = match alias {
        // The C library cannot tell `cache/x` from `/cache/x`.
        "cache" | ".mrwasm" => "the sandbox has a folder of that name",
        _ if matches!(alias, "" | "." | "..") || alias.contains(['/', '\0']) => {
            "an alias is one plain name, which cannot lead to another folder"
        }
        _ if alias.len() > MAX_ALIAS_BYTES => "it is too long for a file name",
        _ => return Ok(()),
    };
    Err(format!(
        "{alias:?} cannot name a side file: {why}. Choose another alias"
    ))
}
