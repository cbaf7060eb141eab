//! WASI's file calls that take a path, sent through [`SideFiles`](crate::SideFiles).

use std::sync::Arc;

use wasmtime::StoreContextMut;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    DescriptorFlags, ErrorCode, Host, HostDescriptor, OpenFlags, PathFlags,
};

use crate::failure::one_line;
use crate::side_files::Route;
use crate::store::State;

const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
/// Languages differ in which of these a relative path, or an absolute one, is looked up under.
const ROOT_NAMES: [&str; 3] = ["/cache", ".", "/"];
/// Where a program finds the files that came with it.
const OWN_FILES: &str = "/.mrwasm";

type Folder = Resource<Descriptor>;
type Context<'a> = StoreContextMut<'a, State>;

/// The last thing that a guest was not let do with a file.
pub(crate) enum Refusal {
    Read(String),
    Write(String),
}

pub(crate) fn replace_in(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    preopens::add_to_linker::<_, HasSelf<State>>(linker, |state| state)?;
    let mut types = linker.instance(INTERFACE)?;
    types.func_wrap("[method]descriptor.open-at", open_at)?;
    types.func_wrap(
        "[method]descriptor.stat-at",
        |mut store: Context<'_>, (folder, flags, path): (Folder, PathFlags, String)| {
            let state = store.data_mut();
            state.at(folder, path, |wasi, at, path| wasi.stat_at(at, flags, path))
        },
    )?;
    types.func_wrap(
        "[method]descriptor.metadata-hash-at",
        |mut store: Context<'_>, (folder, flags, path): (Folder, PathFlags, String)| {
            let state = store.data_mut();
            state.at(folder, path, |wasi, at, path| {
                wasi.metadata_hash_at(at, flags, path)
            })
        },
    )?;
    types.func_wrap(
        "[method]descriptor.readlink-at",
        |mut store: Context<'_>, (folder, path): (Folder, String)| {
            let state = store.data_mut();
            state.at(folder, path, |wasi, at, path| wasi.readlink_at(at, path))
        },
    )
}

fn open_at(
    mut store: Context<'_>,
    (folder, follow, path, how, access): (Folder, PathFlags, String, OpenFlags, DescriptorFlags),
) -> wasmtime::Result<(Result<Resource<Descriptor>, ErrorCode>,)> {
    let state = store.data_mut();
    let environment = state.environment.clone();
    let is_root =
        state.is_root(&folder)? && matches!(environment.side_files.route(&path), Route::Root);
    let (opened,) = state.at(folder, path.clone(), |wasi, at, path| {
        wasi.open_at(at, follow, path, how, access)
    })?;
    match (&opened, &environment.side_files.root) {
        // So that paths beneath the new handle are sent on too.
        (Ok(handle), Some(root)) if is_root => {
            *state.table.get_mut(handle)? = Descriptor::Dir(root.clone());
        }
        (Err(_), _) if access.contains(DescriptorFlags::WRITE) => {
            state.refusal = Some(Refusal::Write(one_line(&path)));
        }
        _ => {}
    }
    Ok((opened,))
}

impl State {
    fn is_root(&self, folder: &Folder) -> wasmtime::Result<bool> {
        Ok(
            match (self.table.get(folder)?, &self.environment.side_files.root) {
                (Descriptor::Dir(folder), Some(root)) => Arc::ptr_eq(&folder.dir, &root.dir),
                _ => false,
            },
        )
    }

    /// Makes WASI's own `call`, at the folder and path that the guest's stand for.
    fn at<T>(
        &mut self,
        folder: Folder,
        path: String,
        call: impl FnOnce(&mut WasiFilesystemCtxView<'_>, Folder, String) -> FsResult<T>,
    ) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
        let environment = self.environment.clone();
        let route = self
            .is_root(&folder)?
            .then(|| environment.side_files.route(&path));
        let result = match route {
            None => call(&mut self.filesystem(), folder, path),
            Some(Route::BeneathFile) => return Ok((Err(ErrorCode::NotDirectory),)),
            Some(Route::Root) => call(&mut self.filesystem(), folder, ".".to_string()),
            Some(Route::Nowhere) => {
                self.refusal = Some(Refusal::Read(one_line(&path)));
                call(&mut self.filesystem(), folder, path)
            }
            Some(Route::Into(mounted, path)) => {
                let handle = self.table.push(Descriptor::Dir(mounted.clone()))?;
                let result = call(
                    &mut self.filesystem(),
                    Resource::new_borrow(handle.rep()),
                    path,
                );
                self.table.delete(handle)?;
                result
            }
        };
        Ok((match result {
            Ok(value) => Ok(value),
            Err(error) => Err(self.filesystem().convert_error_code(error)?),
        },))
    }

    /// What to add to the guest's failure, if a file may be behind it.
    pub(crate) fn file_hint(&self) -> Option<String> {
        Some(match self.refusal.as_ref()? {
            Refusal::Write(path) => format!(
                "It had tried to write to {path:?}, but a job can only read files. Emit rows \
                 instead, to a named output if they belong apart."
            ),
            Refusal::Read(path) => {
                let name = path
                    .trim_end_matches('/')
                    .rsplit('/')
                    .next()
                    .unwrap_or(path);
                let given: Vec<_> = self.environment.side_files.aliases().take(10).collect();
                let given = match given.is_empty() {
                    true => String::new(),
                    false => format!(" It was given {given:?}."),
                };
                let then = if name == path {
                    ""
                } else {
                    ", and open it by that name alone"
                };
                format!(
                    "It had looked for {path:?}, which is outside the sandbox: a job sees only \
                     its side files. Pass it with --file PATH#{name}{then}.{given}"
                )
            }
        })
    }
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let root = self.environment.side_files.root.iter();
        let roots = root.flat_map(|root| ROOT_NAMES.map(|name| (root, name)));
        let own = self.own_files.iter().map(|folder| (folder, OWN_FILES));
        let mut opened = Vec::new();
        for (folder, name) in roots.chain(own) {
            opened.push((
                self.table.push(Descriptor::Dir(folder.clone()))?,
                name.into(),
            ));
        }
        Ok(opened)
    }
}
