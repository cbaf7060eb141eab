use std::path::{Component, Path, PathBuf};

use mrwasm_model::{IoContext, Result, Url};

/// One spelling for each place, so that paths can be compared. A local path becomes absolute, with
/// links followed, although its last components may not exist.
pub fn resolve(path: &Path) -> Result<PathBuf> {
    if let Some(mut url) = Url::of(path) {
        crate::remote(path)?;
        if url.scheme == "s3a" {
            url.scheme = "s3";
        }
        return Ok(url.with_key(url.key));
    }
    if let Ok(resolved) = path.canonicalize() {
        return Ok(resolved);
    }
    let absolute = std::path::absolute(path).cannot(|| format!("use the path {path:?}"))?;
    let mut resolved = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}
