use sysinfo::{MemoryRefreshKind, System};

/// The bytes that the machine, the container and `ulimit -v` allow this process.
pub(crate) fn usable_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let installed = match system.total_memory() {
        0 => u64::MAX,
        total => system.cgroup_limits().map_or(total, |container| container.total_memory),
    };
    installed.min(address_space())
}

#[cfg(unix)]
#[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
fn address_space() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: it writes one `rlimit`, or nothing.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    limit.rlim_cur as u64
}

#[cfg(not(unix))]
fn address_space() -> u64 {
    u64::MAX
}
