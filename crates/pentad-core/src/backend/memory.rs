//! How much of the host's memory this process holds, and how much it can still take.

use crate::{Error, Result};
use std::fs::read_to_string;
use std::path::Path;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// The memory that one rank needs, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// On the host.
    pub host: u64,
    /// On the GPU.
    pub gpu: u64,
}

impl Memory {
    /// Fails, with no remedy yet, if less than this is free. `what` is the subject and its verb, as in "the case needs".
    pub fn require(self, free: Self, what: &str) -> Result<()> {
        let kinds = [("GPU memory", self.gpu, free.gpu), ("memory", self.host, free.host)];
        kinds.into_iter().find(|(_, need, free)| need > free).map_or(Ok(()), |(kind, need, free)| {
            let [need, free] = [need, free].map(crate::report::binary_size);
            Err(Error::input(format!("{what} {need} of {kind}, but {free} is free")))
        })
    }
}

/// The names that one version of Linux's control groups gives to the memory controller's files.
struct Controller {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` that count page cache, which the kernel drops before it kills.
    reclaimable: [&'static str; 2],
}

const VERSION_1: Controller = Controller {
    mount: "memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: ["total_active_file", "total_inactive_file"],
};

const VERSION_2: Controller = Controller {
    mount: "",
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: ["active_file", "inactive_file"],
};

/// The bytes that can be had without swapping or passing the limit of a container or batch job.
pub(super) fn free_bytes() -> u64 {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram());
    let system = System::new_with_specifics(wanted).ok().filter(|system| system.total_memory() > 0);
    // A system that reports nothing must not make every case too large.
    let machine = system.map_or(u64::MAX, |system| system.available_memory());
    let groups = read_to_string("/proc/self/cgroup").unwrap_or_default();
    machine.min(room_in_groups(&groups, Path::new("/sys/fs/cgroup")))
}

/// The bytes that this process holds, if the system tells.
pub fn resident_bytes() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let wanted = ProcessRefreshKind::nothing().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, wanted);
    Some(system.process(own)?.memory())
}

/// The least room in the `groups` of `/proc/self/cgroup` and in their ancestors.
fn room_in_groups(groups: &str, root: &Path) -> u64 {
    let rooms = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let controller = match controllers {
            "" => &VERSION_2,
            _ if controllers.split(',').any(|name| name == "memory") => &VERSION_1,
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        groups.filter_map(|group| controller.room(&root.join(controller.mount).join(group))).min()
    });
    rooms.min().unwrap_or(u64::MAX)
}

impl Controller {
    /// The room under the limit of the group in `folder`, if it has one.
    fn room(&self, folder: &Path) -> Option<u64> {
        let number = |file| read_to_string(folder.join(file)).ok()?.trim().parse::<u64>().ok();
        let (limit, usage) = (number(self.limit)?, number(self.usage)?);
        let statistics = read_to_string(folder.join("memory.stat")).unwrap_or_default();
        let reclaimable: u64 = (statistics.lines())
            .filter_map(|line| line.split_once(' '))
            .filter(|(name, _)| self.reclaimable.contains(name))
            .filter_map(|(_, bytes)| bytes.parse::<u64>().ok())
            .sum();
        Some(limit.saturating_sub(usage.saturating_sub(reclaimable)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_group(root: &Path, controller: &Controller, group: &str, limit: &str) {
        let folder = root.join(controller.mount).join(group);
        let [active, inactive] = controller.reclaimable;
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join(controller.limit), format!("{limit}\n")).unwrap();
        std::fs::write(folder.join(controller.usage), "900\n").unwrap();
        std::fs::write(folder.join("memory.stat"), format!("anon 400\n{active} 200\n{inactive} 300\n"))
            .unwrap();
    }

    #[test]
    fn the_tightest_ancestor_counts_and_page_cache_is_free() {
        for (controller, groups) in [(VERSION_1, "5:cpu:/\n4:memory:/job/step"), (VERSION_2, "0::/job/step")]
        {
            let root = tempfile::tempdir().unwrap();
            assert_eq!(room_in_groups(groups, root.path()), u64::MAX);
            // A container sees its own group at the root, under whatever name.
            write_group(root.path(), &controller, "", "5000");
            assert_eq!(room_in_groups(groups, root.path()), 4600);
            write_group(root.path(), &controller, "job", "1000");
            write_group(root.path(), &controller, "job/step", "max");
            assert_eq!(room_in_groups(groups, root.path()), 600);
        }
    }
}
