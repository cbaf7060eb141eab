//! WASI preview 1, for commands that are core modules.
//!
//! They are not wrapped in the usual adapter. It takes pages of their memory for itself, and the
//! allocators of older C libraries then hand out the same pages.
//!
//! The calls that take a path are sent through [`SideFiles`](crate::SideFiles), and sleeps can be
//! ended. Each is WASI's own call, made on a scratch copy of its arguments and results.

use std::pin::pin;

use wasmtime::{Caller, Linker, bail};
use wasmtime_wasi::filesystem::{Descriptor, Dir};
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p1::types::{Fd, Rights};
use wasmtime_wasi::p1::wasi_snapshot_preview1::{self as stock, WasiSnapshotPreview1};
use wasmtime_wasi::runtime::in_tokio;
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtxBuilder};
use wiggle::GuestMemory;

use crate::clock::CHECK_INTERVAL;
use crate::side_files::{ROOT_NAMES, Route};
use crate::store::State;

const MODULE: &str = "wasi_snapshot_preview1";
const FIRST_PREOPEN: i32 = 3;
const MAX_PATH_BYTES: i32 = 4096;
const MAX_SUBSCRIPTIONS: i32 = 10_000;
const SUBSCRIPTION_BYTES: i32 = 48;
const EVENT_BYTES: i32 = 32;
const FILESTAT_BYTES: i32 = 64;
const NAME_TOO_LONG: i32 = 37;

// Where things are in scratch memory. A result that is a number or a struct comes first.
const BUFFER: i32 = FILESTAT_BYTES;
const PATH: i32 = BUFFER + MAX_PATH_BYTES;

type Guest<'a> = Caller<'a, State>;
type Errno = wasmtime::Result<i32>;

pub(crate) fn add_to(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p1::add_to_linker_sync(linker, |state| &mut state.wasi)?;
    linker.allow_shadowing(true);
    linker.func_wrap(MODULE, "path_open", path_open)?;
    linker.func_wrap(MODULE, "path_filestat_get", path_filestat_get)?;
    linker.func_wrap(MODULE, "path_readlink", path_readlink)?;
    linker.func_wrap(MODULE, "poll_oneoff", poll_oneoff)?;
    // The stock one takes a status above 125 for a fault.
    let exit = |status: i32| wasmtime::Result::<()>::Err(I32Exit(status).into());
    linker.func_wrap(MODULE, "proc_exit", exit)?;
    Ok(())
}

/// WASI takes preopens only by path, so these are of an empty folder until [`adopt_root`].
pub(crate) fn add_preopens(wasi: &mut WasiCtxBuilder) -> wasmtime::Result<()> {
    let empty = tempfile::tempdir()?;
    for name in ROOT_NAMES {
        wasi.preopened_dir(empty.path(), name, FsPerms::ReadOnly)?;
    }
    Ok(())
}

/// Returns the number by which the guest knows the root's inode.
pub(crate) fn adopt_root(state: &mut State) -> Option<u64> {
    // The first call makes the descriptors.
    inode_of(state, FIRST_PREOPEN);
    let root = state.environment.side_files.root.clone()?;
    replace_folders(state, |_| true, &root);
    inode_of(state, FIRST_PREOPEN)
}

fn inode_of(state: &mut State, fd: i32) -> Option<u64> {
    let nothing = &mut GuestMemory::Unshared(&mut []);
    Some(
        in_tokio(state.wasi.fd_filestat_get(nothing, Fd::from(fd)))
            .ok()?
            .ino,
    )
}

fn replace_folders(state: &mut State, is_wanted: impl Fn(&Dir) -> bool, by: &Dir) {
    for handle in state.table().iter_mut() {
        match handle.downcast_mut() {
            Some(Descriptor::Dir(folder)) if is_wanted(folder) => *folder = by.clone(),
            _ => {}
        }
    }
}

#[expect(clippy::too_many_arguments, reason = "they are WASI's")]
fn path_open(
    mut guest: Guest<'_>,
    fd: i32,
    follow: i32,
    path: i32,
    len: i32,
    how: i32,
    rights: i64,
    inherited: i64,
    flags: i32,
    result: i32,
) -> Errno {
    let errno = at(
        &mut guest,
        fd,
        (path, len),
        &[(0, result, 4)],
        |wasi, memory, len| {
            in_tokio(stock::path_open(
                wasi, memory, fd, follow, PATH, len, how, rights, inherited, flags, 0,
            ))
        },
    )?;
    if errno != 0 && Rights::from_bits_truncate(rights as u64).contains(Rights::FD_WRITE) {
        let path = String::from_utf8_lossy(bytes_at(&mut guest, path, len)?).into_owned();
        guest.data_mut().note_refused_write(&path);
    }
    Ok(errno)
}

fn path_filestat_get(
    mut guest: Guest<'_>,
    fd: i32,
    follow: i32,
    path: i32,
    len: i32,
    result: i32,
) -> Errno {
    let results = [(0, result, FILESTAT_BYTES)];
    at(
        &mut guest,
        fd,
        (path, len),
        &results,
        |wasi, memory, len| {
            in_tokio(stock::path_filestat_get(
                wasi, memory, fd, follow, PATH, len, 0,
            ))
        },
    )
}

fn path_readlink(
    mut guest: Guest<'_>,
    fd: i32,
    path: i32,
    len: i32,
    buffer: i32,
    room: i32,
    result: i32,
) -> Errno {
    let room = room.clamp(0, MAX_PATH_BYTES);
    let results = [(0, result, 4), (BUFFER, buffer, room)];
    at(
        &mut guest,
        fd,
        (path, len),
        &results,
        |wasi, memory, len| {
            in_tokio(stock::path_readlink(
                wasi, memory, fd, PATH, len, BUFFER, room, 0,
            ))
        },
    )
}

/// Makes `call` with the path that the guest's stands for, whose length it is given.
///
/// Each of `results` is a place in scratch memory, one in the guest's, and a length.
fn at(
    guest: &mut Guest<'_>,
    fd: i32,
    (path, len): (i32, i32),
    results: &[(i32, i32, i32)],
    call: impl FnOnce(&mut WasiP1Ctx, &mut GuestMemory<'_>, i32) -> Errno,
) -> Errno {
    if !(0..MAX_PATH_BYTES).contains(&len) {
        return Ok(NAME_TOO_LONG);
    }
    let mut path = String::from_utf8_lossy(bytes_at(guest, path, len)?).into_owned();
    let state = guest.data_mut();
    let environment = state.environment.clone();
    let side_files = &environment.side_files;
    let is_root = state.root_inode.is_some() && inode_of(state, fd) == state.root_inode;
    let mut lent = None;
    match is_root.then(|| side_files.route(&path)) {
        None | Some(Route::Stay) => {}
        Some(Route::Outside) => state.note_refused_read(&path),
        Some(Route::Into(folder, rest)) => {
            // A handle of its own, by which it is known again below.
            let folder = lent.insert(Dir::new(
                folder.dir.try_clone()?,
                folder.perms,
                folder.open_mode,
                true,
            ));
            replace_folders(state, |it| side_files.is_root(it), folder);
            path = rest;
        }
    }

    let mut scratch = [&[0; PATH as usize], path.as_bytes()].concat();
    state.wasi.set_hostcall_fuel(2 * scratch.len());
    let errno = call(
        &mut state.wasi,
        &mut GuestMemory::Unshared(&mut scratch),
        path.len() as i32,
    );
    if let Some((lent, root)) = lent.zip(side_files.root.as_ref()) {
        replace_folders(state, |it| std::sync::Arc::ptr_eq(&it.dir, &lent.dir), root);
    }
    if let Ok(0) = errno {
        for &(from, to, len) in results {
            bytes_at(guest, to, len)?.copy_from_slice(&scratch[from as usize..][..len as usize]);
        }
    }
    errno
}

fn poll_oneoff(
    mut guest: Guest<'_>,
    subscriptions: i32,
    events: i32,
    count: i32,
    result: i32,
) -> Errno {
    if !(0..=MAX_SUBSCRIPTIONS).contains(&count) {
        bail!("it waited for more than {MAX_SUBSCRIPTIONS} events at once");
    }
    // With only one, WASI would block the thread. The same twice is a future that can be dropped.
    let copies = if count == 1 { 2 } else { 1 };
    let wanted =
        bytes_at(&mut guest, subscriptions, count * SUBSCRIPTION_BYTES)?.repeat(copies as usize);
    let events_at = BUFFER + wanted.len() as i32;
    let mut scratch = [&[0; BUFFER as usize], &wanted[..], &vec![0; wanted.len()]].concat();

    let State { wasi, watchdog, .. } = guest.data_mut();
    wasi.set_hostcall_fuel(usize::MAX);
    let memory = &mut GuestMemory::Unshared(&mut scratch);
    let errno = in_tokio(async {
        let mut poll = pin!(stock::poll_oneoff(
            wasi,
            memory,
            BUFFER,
            events_at,
            copies * count,
            0
        ));
        loop {
            match tokio::time::timeout(CHECK_INTERVAL, &mut poll).await {
                Ok(errno) => return errno,
                Err(_) => watchdog.check()?,
            }
        }
    })?;
    let ready = i32::from_le_bytes(*scratch.first_chunk().expect("it is longer")).min(count);
    let happened = &scratch[events_at as usize..][..(ready * EVENT_BYTES) as usize];
    bytes_at(&mut guest, events, ready * EVENT_BYTES)?.copy_from_slice(happened);
    bytes_at(&mut guest, result, 4)?.copy_from_slice(&ready.to_le_bytes());
    Ok(errno)
}

fn bytes_at<'a>(guest: &'a mut Guest<'_>, start: i32, len: i32) -> wasmtime::Result<&'a mut [u8]> {
    let Some(memory) = guest.get_export("memory").and_then(|it| it.into_memory()) else {
        bail!("it exports no memory");
    };
    let start = start as u32 as usize;
    match memory
        .data_mut(guest)
        .get_mut(start..start + len as u32 as usize)
    {
        Some(bytes) => Ok(bytes),
        None => bail!("it gave WASI a pointer outside its memory"),
    }
}
