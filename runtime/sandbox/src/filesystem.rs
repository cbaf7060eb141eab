//! WASI 0.2's file calls that take a path, sent through [`SideFiles`](crate::SideFiles).

use wasmtime::StoreContextMut;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    DescriptorFlags, ErrorCode, Host, HostDescriptor, OpenFlags, PathFlags,
};

use crate::side_files::{ROOT_NAMES, Route};
use crate::store::State;

const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
/// Where a program finds the files that came with it.
const OWN_FILES: &str = "/.mrwasm";

type Folder = Resource<Descriptor>;
type Context<'a> = StoreContextMut<'a, State>;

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
    let (opened,) = state.at(folder, path.clone(), |wasi, at, path| {
        wasi.open_at(at, follow, path, how, access)
    })?;
    if opened.is_err() && access.contains(DescriptorFlags::WRITE) {
        state.note_refused_write(&path);
    }
    Ok((opened,))
}

impl State {
    /// Makes WASI's own `call`, at the folder and path that the guest's stand for.
    fn at<T>(
        &mut self,
        folder: Folder,
        path: String,
        call: impl FnOnce(&mut WasiFilesystemCtxView<'_>, Folder, String) -> FsResult<T>,
    ) -> wasmtime::Result<(Result<T, ErrorCode>,)> {
        let environment = self.environment.clone();
        let side_files = &environment.side_files;
        let is_root =
            matches!(self.table().get(&folder)?, Descriptor::Dir(it) if side_files.is_root(it));
        let result = match is_root.then(|| side_files.route(&path)) {
            None | Some(Route::Stay) => call(&mut self.filesystem(), folder, path),
            Some(Route::Outside) => {
                self.note_refused_read(&path);
                call(&mut self.filesystem(), folder, path)
            }
            Some(Route::Into(mounted, path)) => {
                let handle = self.table().push(Descriptor::Dir(mounted.clone()))?;
                let result = call(
                    &mut self.filesystem(),
                    Resource::new_borrow(handle.rep()),
                    path,
                );
                self.table().delete(handle)?;
                result
            }
        };
        Ok((match result {
            Ok(value) => Ok(value),
            Err(error) => Err(self.filesystem().convert_error_code(error)?),
        },))
    }
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Resource<Descriptor>, String)>> {
        let root = self.environment.side_files.root.clone().into_iter();
        let roots = root.flat_map(|root| ROOT_NAMES.map(|name| (root.clone(), name)));
        let own = self.own_files.clone().map(|folder| (folder, OWN_FILES));
        let mut opened = Vec::new();
        for (folder, name) in roots.chain(own) {
            opened.push((self.table().push(Descriptor::Dir(folder))?, name.into()));
        }
        Ok(opened)
    }
}
