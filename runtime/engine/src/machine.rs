//! Defaults that come from the machine.

use std::env;
use std::path::{Path, PathBuf};

use mrwasm_model::GIB;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Half of what the machine or this process's cgroup has. The rest is for the page cache, which
/// input, spills and output all pass through, and for other programs.
pub(crate) fn default_memory() -> usize {
    let available = || {
        let (mut system, pid) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
        system.refresh_memory();
        let this_process = ProcessesToUpdate::Some(&[pid]);
        let nothing = ProcessRefreshKind::nothing().without_tasks();
        let _ = system.refresh_processes_specifics(this_process, false, nothing);
        let own_cgroup = system.process(pid).and_then(|it| it.cgroup_limits());
        let cgroup = own_cgroup.or_else(|| system.cgroup_limits());
        Some(cgroup.map_or(system.total_memory(), |it| it.total_memory))
    };
    available().map_or(GIB, |bytes| bytes as usize / 2)
}

/// The first usual place for temporary files that is on a disk: spilling to memory saves none.
pub(crate) fn default_temp_folder(home: Option<PathBuf>) -> PathBuf {
    let usual = [Some(env::temp_dir()), Some("/var/tmp".into()), home];
    let on_disk = usual
        .into_iter()
        .flatten()
        .find(|folder| is_writable_disk(folder));
    on_disk.unwrap_or_else(|| ".".into())
}

fn is_writable_disk(folder: &Path) -> bool {
    const TMPFS: u32 = 0x0102_1994;
    const RAMFS: u32 = 0x8584_58F6;
    let on_disk = |it: rustix::fs::StatFs| !matches!(it.f_type as u32, TMPFS | RAMFS);
    rustix::fs::statfs(folder).is_ok_and(on_disk)
        && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()
}

/// The most memory that this process has had resident, where the system says.
pub(crate) fn peak_memory() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
