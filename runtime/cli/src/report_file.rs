use std::fs;
use std::path::{Path, PathBuf};

use mrwasm_engine::Report;
use mrwasm_model::{Error, IoContext, Result};

/// Where `--report` goes.
pub(crate) struct ReportFile(PathBuf);

impl ReportFile {
    /// Catches a mistyped path before the job runs, rather than after.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        if path.is_dir() || !folder.is_dir() {
            let path = path.display();
            return Err(Error::usage(format!(
                "--report {path} must name a file in a folder that exists."
            )));
        }
        Ok(Self(path.to_path_buf()))
    }

    pub(crate) fn write(self, report: &Report) -> Result<()> {
        let json = serde_json::to_string_pretty(report).map_err(std::io::Error::from);
        json.and_then(|json| fs::write(&self.0, json + "\n"))
            .cannot(|| format!("write the report {}", self.0.display()))
    }
}
