//! `mrwasm new` and `mrwasm build`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use mrwasm_model::{Error, ErrorKind, IoContext, Result};

use crate::files::FileSet;
use crate::{Bundle, Language, python};

/// In a project, where mrwasm keeps the SDK and what it builds along the way.
pub(crate) const OWN_FOLDER: &str = ".mrwasm";
/// What the templates call their project.
const TEMPLATE_NAME: &str = "wordcount";
const SAMPLE: &str = "the quick brown fox\njumps over the lazy dog\n";

/// Writes a project that counts words, in a folder that is new or empty.
pub fn create(folder: &Path, language: Language) -> Result<()> {
    let name = folder
        .file_name()
        .and_then(|it| it.to_str())
        .unwrap_or_default();
    let is_plain = |char: char| char.is_ascii_alphanumeric() || matches!(char, '-' | '_');
    let starts_well = name.starts_with(|it: char| it.is_ascii_alphabetic());
    if !(starts_well && name.chars().all(is_plain)) || name.starts_with("mrwasm") {
        return Err(Error::usage(format!(
            "{name:?} cannot name a project. Start with a letter, but not with mrwasm, and use only \
             letters, digits, - and _."
        )));
    }
    if folder.exists() && !fs::read_dir(folder).is_ok_and(|mut it| it.next().is_none()) {
        return Err(Error::usage(format!(
            "{} already exists. Choose another name.",
            folder.display()
        )));
    }
    let mut files = FileSet::default();
    for (path, text) in language.template() {
        files.add(path, text.replace(TEMPLATE_NAME, name));
    }
    files.add("input/sample.txt", SAMPLE);
    files.add(
        ".gitignore",
        format!("/{name}.wasm\n/target/\n__pycache__/\nnode_modules/\n"),
    );
    files.write(folder)?;
    write_sdk(folder, language)
}

fn write_sdk(project: &Path, language: Language) -> Result<()> {
    let own_folder = project.join(OWN_FOLDER);
    let (name, sdk) = language.sdk();
    sdk.replace(&own_folder.join(name))?;
    fs::write(own_folder.join(".gitignore"), "*\n").cannot(|| format!("write in {OWN_FOLDER}"))
}

/// Builds jobs.
pub struct Workshop<'a> {
    /// Where tools that are installed once are kept, or why there is no such place.
    pub tools: Result<PathBuf>,
    /// Is told of anything slow that happens only once, and of the files that are packed.
    pub notify: &'a dyn Fn(&str),
}

impl Workshop<'_> {
    /// `source` is a project's folder or a Python file. Returns the path of the component, which
    /// by default is named after `source`.
    pub fn build(&self, source: &Path, output: Option<&Path>) -> Result<PathBuf> {
        let full = source.canonicalize();
        let full = full.cannot(|| format!("read {}", source.display()));
        let full = full.map_err(|error| error.with_kind(ErrorKind::Usage))?;
        let (component, usual_output) = if Self::can_run(&full) {
            (self.pack(&full)?, source.with_extension("wasm"))
        } else {
            let language = Language::of_project(source)?;
            // Two builds would work in the same files.
            let locking = || format!("lock {}", source.display());
            let lock = File::open(&full).cannot(locking)?;
            lock.lock().cannot(locking)?;
            write_sdk(&full, language)?;
            let name = full.file_name().unwrap_or("job".as_ref());
            let usual = source.join(name).with_added_extension("wasm");
            (
                language.build(&full, self)?,
                usual.strip_prefix(".").unwrap_or(&usual).into(),
            )
        };
        let output = output.map_or(usual_output, PathBuf::from);
        save(&component, &output).cannot(|| format!("write {}", output.display()))?;
        Ok(output)
    }

    /// Whether `path` is source that runs without a build.
    pub fn can_run(path: &Path) -> bool {
        python::has_suffix(path, "py") && !path.is_dir()
    }

    /// The file of a job that is not compiled, given that file or its project.
    pub fn script_of(source: &Path) -> Option<PathBuf> {
        let in_project = source.join(python::JOB_FILE);
        let mut paths = [source.to_path_buf(), in_project].into_iter();
        paths.find(|it| it.exists() && Self::can_run(it))
    }

    /// For a file that [can run](Self::can_run): its interpreter's path, and what that reads.
    pub fn prepare(&self, source: &Path) -> Result<(PathBuf, Bundle)> {
        let bundle = python::gather(source)?;
        Ok((python::interpreter(self)?, bundle))
    }

    pub(crate) fn pack(&self, source: &Path) -> Result<Vec<u8>> {
        let (interpreter, bundle) = self.prepare(source)?;
        (self.notify)(&format!("packing {}", bundle.outline()));
        let mut component = read_made(&interpreter)?;
        bundle.attach_to(&mut component);
        Ok(component)
    }

    pub(crate) fn tools(&self) -> Result<&Path> {
        self.tools.as_deref().map_err(Clone::clone)
    }
}

pub(crate) fn read_made(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).cannot(|| format!("read {}", path.display()))
}

/// A mistyped `--output` must not cost a source file, and a job that starts meanwhile must not
/// read half of a component.
fn save(component: &[u8], path: &Path) -> io::Result<()> {
    if path.exists() && path.extension() != Some("wasm".as_ref()) {
        return Err(Error::usage(format!(
            "{} exists, and only a file whose name ends in .wasm is replaced.",
            path.display()
        ))
        .into());
    }
    let unfinished = path.with_added_extension(format!("{}.unfinished", std::process::id()));
    let saved = fs::write(&unfinished, component).and_then(|()| fs::rename(&unfinished, path));
    saved.inspect_err(|_| drop(fs::remove_file(&unfinished)))
}
