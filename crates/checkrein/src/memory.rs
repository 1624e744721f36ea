//! The allocator, and when it may use huge pages.
//!
//! They spare a long history most of its page faults. They also add megabytes to what an idle server
//! keeps resident, so only the commands that read such histories get them.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Applies to memory that is first touched from now on. A refusal costs only speed or memory.
#[cfg(target_os = "linux")]
pub(crate) fn use_huge_pages(wanted: bool) {
    let _ = rustix::thread::disable_transparent_huge_pages(!wanted);
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn use_huge_pages(_: bool) {}
