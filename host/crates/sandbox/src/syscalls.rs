//! The seccomp filters that close what Landlock leaves open: sockets and the kernel's keyrings.

use std::collections::BTreeMap;

use libc::{c_int, c_long};
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// The kinds of socket that something else keeps in bounds, or that the user allows.
pub struct Sockets {
    pub internet: bool,
    pub unix: bool,
}

/// x86-64 takes each call under a second number too, with this bit set.
const X32: c_long = 0x4000_0000;

pub fn filters(sockets: Sockets) -> Result<Vec<BpfProgram>, BackendError> {
    let argument = |index, test, value: c_int| {
        SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64)
    };
    let mut allowed = vec![libc::AF_NETLINK];
    if sockets.internet {
        allowed.extend([libc::AF_INET, libc::AF_INET6]);
    }
    if sockets.unix {
        allowed.push(libc::AF_UNIX);
    }
    let other_family = allowed
        .into_iter()
        .map(|family| argument(0, SeccompCmpOp::Ne, family))
        .collect::<Result<_, _>>()?;
    let mut network = vec![(libc::SYS_socket, vec![SeccompRule::new(other_family)?])];
    if !sockets.unix {
        // One end of a datagram pair can still send to any named socket. The kernel takes RAW to
        // mean the same.
        let is = |kind| SeccompRule::new(vec![argument(1, SeccompCmpOp::MaskedEq(0xf), kind)?]);
        network.push((
            libc::SYS_socketpair,
            vec![is(libc::SOCK_DGRAM)?, is(libc::SOCK_RAW)?],
        ));
    }
    // io_uring opens sockets without a system call that a filter could see.
    let absent = [
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ];
    Ok(vec![
        refuse(network, libc::ENETUNREACH)?,
        refuse(absent.map(|call| (call, Vec::new())).into(), libc::ENOSYS)?,
    ])
}

fn refuse(
    calls: Vec<(c_long, Vec<SeccompRule>)>,
    error: c_int,
) -> Result<BpfProgram, BackendError> {
    let both_numbers = calls
        .into_iter()
        .flat_map(|(call, rules)| [(call | X32, rules.clone()), (call, rules)]);
    let rules: BTreeMap<_, _> = both_numbers.collect();
    let architecture = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(error as u32),
        architecture,
    )?
    .try_into()
}
