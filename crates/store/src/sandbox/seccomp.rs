//! What Landlock does not cover, on Linux: sockets, processes, signals and the attributes of files.
//!
//! Each kind of refusal has an error number of its own, so that a caller can say what was stopped.

use std::collections::BTreeMap;

use libc::c_long;
use seccompiler::{
    BackendError, BpfProgram, Error, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

use super::Sandbox;

/// An argument's position, and a test of its low 32 bits.
type Test = (u8, SeccompCmpOp, u64);
/// A system call, which is refused if every test holds.
type Refused = (c_long, Vec<Test>);

/// Numbers that are the same on every architecture, and that `libc` lacks on some.
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const F_SETOWN_EX: u64 = 15;
const FIOSETOWN: u64 = 0x8901;
const SIOCSPGRP: u64 = 0x8902;
const TIOCSTI: u64 = 0x5412;
const TIOCLINUX: u64 = 0x541c;

pub(super) fn apply(sandbox: &Sandbox) -> Result<(), Error> {
    let filters = [
        (libc::ENOSYS, unfilterable()),
        (libc::ENETDOWN, sockets(sandbox.network)),
        (libc::EAGAIN, if sandbox.alone { new_processes() } else { Vec::new() }),
        (libc::EPERM, escapes()),
        (libc::EPERM, if sandbox.alone { reaching_out() } else { Vec::new() }),
    ];
    for (errno, refused) in filters.into_iter().filter(|(_, refused)| !refused.is_empty()) {
        seccompiler::apply_filter(&compile(errno, refused)?)?;
    }
    seccompiler::apply_filter(&refuse_x32())
}

fn always(calls: &[c_long]) -> Vec<Refused> {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

/// Their arguments lie behind a pointer. Told that they do not exist, programs use the older calls.
fn unfilterable() -> Vec<Refused> {
    always(&[libc::SYS_clone3, libc::SYS_openat2, libc::SYS_io_uring_setup])
}

fn sockets(network: bool) -> Vec<Refused> {
    let internet = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let others = internet.into_iter().filter(|_| network).map(|family| (0, Ne, family as u64));
    // Half of a datagram pair can send to any named socket.
    let pair = |kind: i32| (libc::SYS_socketpair, vec![(1, MaskedEq(0xf), kind as u64)]);
    vec![(libc::SYS_socket, others.collect()), pair(libc::SOCK_DGRAM), pair(libc::SOCK_RAW)]
}

/// A limit on the number of processes counts all of the user's, and root ignores it.
fn new_processes() -> Vec<Refused> {
    vec![
        (libc::SYS_clone, vec![(0, MaskedEq(libc::CLONE_THREAD as u64), 0)]),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_fork, Vec::new()),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_vfork, Vec::new()),
    ]
}

/// Ways to outlive a deadline, type at the owner's terminal, or harm a file that cannot be written.
fn escapes() -> Vec<Refused> {
    let truncating = |flags| {
        vec![(flags, MaskedEq((libc::O_TRUNC | libc::O_ACCMODE) as u64), libc::O_TRUNC as u64)]
    };
    let mut refused = always(&[
        libc::SYS_setsid,
        libc::SYS_setpgid,
        libc::SYS_truncate,
        libc::SYS_ptrace,
        libc::SYS_unshare,
        libc::SYS_setns,
        libc::SYS_bpf,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
        libc::SYS_fchmodat,
        FCHMODAT2,
    ]);
    refused.push((libc::SYS_openat, truncating(2)));
    refused.extend([TIOCSTI, TIOCLINUX].map(|ask| (libc::SYS_ioctl, vec![(1, Eq, ask)])));
    #[cfg(target_arch = "x86_64")]
    refused.extend([(libc::SYS_open, truncating(1)), (libc::SYS_chmod, Vec::new())]);
    refused
}

/// Ways to touch another process or a file's attributes, or to hold memory outside the limit.
fn reaching_out() -> Vec<Refused> {
    let own = u64::from(std::process::id());
    let mut refused = always(&[
        libc::SYS_tkill,
        libc::SYS_pidfd_open,
        libc::SYS_pidfd_send_signal,
        libc::SYS_setpriority,
        libc::SYS_fchmod,
        libc::SYS_fchown,
        libc::SYS_fchownat,
        libc::SYS_utimensat,
        libc::SYS_setxattr,
        libc::SYS_lsetxattr,
        libc::SYS_fsetxattr,
        libc::SYS_removexattr,
        libc::SYS_lremovexattr,
        libc::SYS_fremovexattr,
        SETXATTRAT,
        REMOVEXATTRAT,
        libc::SYS_fallocate,
        libc::SYS_memfd_create,
        libc::SYS_shmget,
        libc::SYS_shmat,
        libc::SYS_msgget,
        libc::SYS_semget,
        libc::SYS_mq_open,
    ]);
    let signals =
        [libc::SYS_kill, libc::SYS_tgkill, libc::SYS_rt_sigqueueinfo, libc::SYS_rt_tgsigqueueinfo];
    refused.extend(signals.map(|call| (call, vec![(0, Ne, own)])));
    refused.push((libc::SYS_prlimit64, vec![(0, Ne, 0), (0, Ne, own)]));
    // These name a process to be signalled when a file is ready.
    refused.extend(
        [libc::F_SETOWN as u64, F_SETOWN_EX].map(|ask| (libc::SYS_fcntl, vec![(1, Eq, ask)])),
    );
    refused.extend([FIOSETOWN, SIOCSPGRP].map(|ask| (libc::SYS_ioctl, vec![(1, Eq, ask)])));
    #[cfg(target_arch = "x86_64")]
    refused.extend(always(&[
        libc::SYS_chown,
        libc::SYS_lchown,
        libc::SYS_utime,
        libc::SYS_utimes,
        libc::SYS_futimesat,
    ]));
    refused
}

fn compile(errno: i32, refused: Vec<Refused>) -> Result<BpfProgram, BackendError> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for (call, tests) in refused {
        let condition =
            |(at, test, value)| SeccompCondition::new(at, SeccompCmpArgLen::Dword, test, value);
        let conditions = tests.into_iter().map(condition).collect::<Result<Vec<_>, _>>()?;
        // A call with no rules always matches.
        let rule = (!conditions.is_empty()).then(|| SeccompRule::new(conditions)).transpose()?;
        rules.entry(call).or_default().extend(rule);
    }
    let (refuse, machine) =
        (SeccompAction::Errno(errno as u32), std::env::consts::ARCH.try_into()?);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, machine)?.try_into()
}

/// On x86-64 every call has a second number, with bit 30 set, which the filters above would miss.
fn refuse_x32() -> [sock_filter; 4] {
    use libc::{BPF_ABS, BPF_JGE, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, skip_if_false, k| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGE, 1, 1 << 30),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ]
}
