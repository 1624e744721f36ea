//! The files and programs that the manual supposes its reader to have.

use std::{
    fmt::{Display, Write as _},
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use checkrein_market::{Duration, Time};

use crate::support::{Machine, time};

const HEADER: &str = "time,open,high,low,close,volume\n";

/// The reader's `PATH` is `bin` alone, so no example can start an agent's host or a scheduler.
pub(super) fn furnish(machine: &Machine) {
    let parallel = r#"job=$1; shift 2; for n; do
        /bin/sh -ec "$(echo "$job" | PATH=/usr/bin:/bin sed "s/{}/$n/g")" || exit; done"#;
    program(machine, "parallel", parallel);
    program(machine, "seq", r#"PATH=/usr/bin:/bin exec seq "$@""#);
    program(machine, "python", r#"echo '{"advancing": 0.6}'"#);
    symlink(env!("CARGO_BIN_EXE_checkrein"), machine.path("bin/checkrein")).unwrap();

    machine.write("nq.csv", &intraday_bars(6));
    for (seed, symbol) in (1..).zip(["AAPL", "SPY"]) {
        machine.write(&format!("daily-bars/{symbol}.csv"), &daily_bars(seed));
    }
}

pub(super) fn program(machine: &Machine, name: &str, script: &str) {
    let path = format!("bin/{name}");
    machine.write(&path, &format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(machine.path(&path), fs::Permissions::from_mode(0o755)).unwrap();
}

/// Three-minute bars of New York's mornings, from 24 February 2025.
pub(super) fn intraday_bars(days: i64) -> String {
    let days = weekdays("2025-02-24T14:30:00Z", days);
    let times = days.flat_map(|open| (0..40).map(move |bar| open + Duration::minutes(3 * bar)));
    random_walk(0, 20_000.0, times)
}

/// The last 70 weeks of 2024.
fn daily_bars(seed: u64) -> String {
    random_walk(seed, 500.0, weekdays("2023-08-28T14:30:00Z", 350).map(|day| day.utc_date()))
}

fn weekdays(monday: &str, count: i64) -> impl Iterator<Item = Time> + use<> {
    let monday = time(monday);
    (0..count).map(move |day| monday + Duration::hours(24 * (day / 5 * 7 + day % 5)))
}

fn random_walk(seed: u64, first: f64, times: impl Iterator<Item: Display>) -> String {
    let (mut random, mut close, mut text) =
        (fastrand::Rng::with_seed(seed), first, HEADER.to_owned());
    for time in times {
        let open = close;
        close += f64::from(random.i32(-20..=20)) / 4.0;
        let (high, low) = (open.max(close) + 1.0, open.min(close) - 1.0);
        writeln!(text, "{time},{open},{high},{low},{close},{}", random.u32(100..1000)).unwrap();
    }
    text
}
