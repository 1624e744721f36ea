//! The sandbox that a desk's programs get, which has all but the homes.

use std::fs;

use checkrein_store::Sandbox;

use crate::support::{Machine, Ran, run};

/// The binary under test stands in for the one that is running.
fn shell(machine: &Machine, sandbox: &Sandbox, script: &str) -> Ran {
    let confined = sandbox.command("sh").unwrap();
    run(machine.command("").args(confined.get_args()).args(["-c", script]))
}

#[test]
fn a_program_reads_all_but_the_home_and_writes_only_where_it_may() {
    let machine = Machine::with_prices(&[]);
    let home = machine.home();
    machine.write("out/old", "");
    std::os::unix::fs::symlink(&home, machine.path("shortcut")).unwrap();
    let sandbox = Sandbox::without_homes(&home).writing(machine.path("out"));

    let allowed = shell(&machine, &sandbox, "cat bars.csv | head -1 > out/new");

    assert_eq!(allowed.code, 0, "{allowed:?}");
    assert!(fs::read_to_string(machine.path("out/new")).unwrap().starts_with("time,"));
    for script in [
        "cat shortcut/mandate.toml",
        "ls shortcut/",
        "rm -f shortcut/running",
        "chmod 0 shortcut/running",
        "echo >> bars.csv",
    ] {
        assert_ne!(shell(&machine, &sandbox, script).code, 0, "{script}");
        let wide = sandbox.clone().writing("/");
        assert_eq!(shell(&machine, &wide, script).code == 0, script.contains("bars"), "{script}");
    }
}
