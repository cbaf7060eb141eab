//! What is kept from run to run, and for whom.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use mrwasm_cache::{ADMIN, Cache};
use mrwasm_model::{Cancel, Error, Result};
use mrwasm_toolchain::Workshop;

#[derive(Debug, Clone)]
pub struct Home {
    /// `None` if the account has no home to keep anything in.
    pub folder: Option<PathBuf>,
    /// Whose entries and pools in the cache are used.
    pub user: String,
}

impl Home {
    /// From `MRWASM_HOME` or else the account's cache folder, and from `MRWASM_USER`.
    pub fn from_environment() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let usual = || Some(dirs::cache_dir()?.join("mrwasm"));
        let user = variable("MRWASM_USER").unwrap_or(ADMIN.into());
        Self {
            folder: variable("MRWASM_HOME").map(PathBuf::from).or_else(usual),
            user: user.to_string_lossy().into_owned(),
        }
    }

    pub fn open_cache(&self, cancel: &Cancel) -> Result<Cache> {
        Cache::open(&self.part("files")?, &self.user, cancel)
    }

    /// `notify` is told of anything slow that happens only once.
    pub fn workshop<'a>(&self, notify: &'a dyn Fn(&str)) -> Workshop<'a> {
        let tools = self.part("tools");
        Workshop { tools, notify }
    }

    /// The path of one of its folders.
    fn part(&self, name: &str) -> Result<PathBuf> {
        let homeless = || Error::usage("there is no cache folder. Set MRWASM_HOME to one.");
        Ok(self.folder.as_ref().ok_or_else(homeless)?.join(name))
    }

    /// Compiled components are native code, so a folder that others can write to is not used.
    pub(crate) fn compiled_folder(&self) -> Option<PathBuf> {
        let folder = self.part("compiled").ok()?;
        mrwasm_io::make_private(&folder).ok().and(Some(folder))
    }
}

/// One run's use of a [`Home`]. A run that needs no cache never opens it.
pub(crate) struct Visit<'a> {
    pub home: &'a Home,
    cancel: &'a Cancel,
    cache: OnceLock<Result<Cache>>,
}

impl<'a> Visit<'a> {
    pub(crate) fn new(home: &'a Home, cancel: &'a Cancel) -> Self {
        let cache = OnceLock::new();
        Self {
            home,
            cancel,
            cache,
        }
    }

    pub(crate) fn cache(&self) -> Result<&Cache> {
        let cache = self.cache.get_or_init(|| self.home.open_cache(self.cancel));
        cache.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn has_cache(&self) -> bool {
        self.home.part("files").is_ok_and(|it| Cache::exists(&it))
    }
}
