//! Finds the files that a Python job is made of, without running any of it.
//!
//! Of what lies beside the job, only the modules and packages that it imports are taken: that
//! folder may be someone's home, and the job someone else's.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use mrwasm_model::{Error, ErrorKind, IoContext, MIB, Result, Size};
use regex::Regex;
use walkdir::{DirEntry, WalkDir};

use crate::Bundle;
use crate::files::FileSet;

/// Holds the name of the job's own file.
const ENTRY: &str = ".entry";
const DEPENDENCIES: &str = "deps";
const MAX_SIZE: Size = Size(200 * MIB);

pub(crate) fn gather(job: &Path) -> Result<Bundle> {
    let gathered = || {
        // As for Python itself, what is beside a link's target counts.
        let job = job
            .canonicalize()
            .cannot(|| format!("read {}", job.display()))?;
        let mut gathering = Gathering {
            folder: job.parent().expect("it is a file"),
            files: FileSet::default(),
            bytes: 0,
            wanted: Vec::new(),
        };
        gathering.add_job(job.file_name().expect("it is a file").as_ref())?;
        Ok::<_, Error>(Bundle(gathering.files))
    };
    gathered().map_err(|error| error.with_kind(ErrorKind::Usage))
}

struct Gathering<'a> {
    folder: &'a Path,
    files: FileSet,
    bytes: u64,
    /// Top-level names that the files so far import.
    wanted: Vec<String>,
}

impl Gathering<'_> {
    fn add_job(&mut self, name: &Path) -> Result<()> {
        self.files.add(ENTRY, name.as_os_str().as_encoded_bytes());
        self.add_file(name)?;
        let mut seen = HashSet::new();
        while let Some(module) = self.wanted.pop() {
            if seen.insert(module.clone()) {
                self.add_module(&module)?;
            }
        }
        let dependencies = self.folder.join(DEPENDENCIES);
        match dependencies.is_dir() {
            true if self.leads_outside(&dependencies) => Err(bad_link(&dependencies)),
            true => self.add_folder(DEPENDENCIES, true),
            false => Ok(()),
        }
    }

    fn leads_outside(&self, path: &Path) -> bool {
        !path
            .canonicalize()
            .is_ok_and(|it| it.starts_with(self.folder))
    }

    fn add_module(&mut self, name: &str) -> Result<()> {
        let (folder, file) = (self.folder.join(name), PathBuf::from(format!("{name}.py")));
        if self.folder.join(&file).is_file() {
            self.add_file(&file)?;
        }
        // Any folder can be imported, but only one that says it is a package has its data.
        let has_data = folder.join("__init__.py").is_file() && !self.leads_outside(&folder);
        match folder.is_dir() {
            true => self.add_folder(name, has_data),
            false => Ok(()),
        }
    }

    fn add_folder(&mut self, name: &str, with_data: bool) -> Result<()> {
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name();
            !name.as_encoded_bytes().starts_with(b".") && name != "__pycache__"
        };
        let walk = WalkDir::new(self.folder.join(name)).into_iter();
        for entry in walk.filter_entry(is_wanted) {
            let entry = entry.cannot(|| format!("read the folder {name}"))?;
            let path = entry
                .path()
                .strip_prefix(self.folder)
                .expect("it is inside");
            let is_data = with_data && entry.file_type().is_file();
            if is_data || has_suffix(path, "py") && entry.path().is_file() {
                self.add_file(path)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, name: &Path) -> Result<()> {
        // That it is there is enough for the interpreter to say why it cannot be imported.
        if has_suffix(name, "so") {
            self.files.add(name, []);
            return Ok(());
        }
        let path = self.folder.join(name);
        let reading = || format!("read {}", path.display());
        let target = path.canonicalize().cannot(reading)?;
        if !target.starts_with(self.folder) && !has_suffix(&target, "py") {
            return Err(bad_link(&path));
        }
        self.bytes += path.metadata().cannot(reading)?.len();
        if self.bytes > MAX_SIZE.0 as u64 {
            return Err(Error::usage(format!(
                "with {}, the job's source and packages come to more than {MAX_SIZE}. Pass data \
                 with --file.",
                path.display()
            )));
        }
        let content = fs::read(&path).cannot(reading)?;
        if has_suffix(name, "py") && !name.starts_with(DEPENDENCIES) {
            self.wanted
                .extend(imports(&String::from_utf8_lossy(&content)));
        }
        self.files.add(name, content);
        Ok(())
    }
}

/// A job that someone else wrote must not get at other files by pointing at them.
fn bad_link(path: &Path) -> Error {
    Error::usage(format!(
        "{} is a link that leads out of the job's folder, and not to Python source. Put a copy in \
         its place.",
        path.display()
    ))
}

pub(crate) fn has_suffix(path: &Path, suffix: &str) -> bool {
    path.extension()
        .is_some_and(|it| it.eq_ignore_ascii_case(suffix))
}

static COMMENT_OR_STRING: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        r"#[^\r\n]*",
        r#""""(\\.|[^\\])*?""""#,
        r"'''(\\.|[^\\])*?'''",
        r#""(\\.|[^"\\\r\n])*""#,
        r"'(\\.|[^'\\\r\n])*'",
    ];
    Regex::new(&kinds.join("|")).expect("it is valid")
});

/// The top-level names in a file's import statements.
fn imports(source: &str) -> Vec<String> {
    let joined = source.replace("\\\r\n", " ").replace("\\\n", " ");
    let code = COMMENT_OR_STRING.replace_all(joined.trim_start_matches('\u{FEFF}'), "");
    let mut names = Vec::new();
    for statement in code.split(['\n', '\r', ';', ':']) {
        let modules = match statement.trim().split_once([' ', '\t']) {
            Some(("import", modules)) => modules,
            Some(("from", rest)) if rest.contains("import") => {
                rest.split(',').next().unwrap_or(rest)
            }
            _ => continue,
        };
        for module in modules.split(',') {
            let is_in_name = |char: char| char.is_alphanumeric() || char == '_';
            let name = module.trim_start().split(|it| !is_in_name(it)).next();
            names.extend(name.filter(|it| !it.is_empty()).map(String::from));
        }
    }
    names
}

#[test]
fn imports_are_found_in_every_form() {
    let source = "\u{FEFF}import a.b as c, d\r\nfrom e.f import g, h\ntry: import i; import \\\n j\n\
                  def f():\n    from k import (l,\n m)\nfrom . import n\n# import o\nimportant = 1\n\
                  '''It's \\'''\nimport p\n'''\nx = \"#\"; import q";
    assert_eq!(imports(source), ["a", "d", "e", "i", "j", "k", "q"]);
}
