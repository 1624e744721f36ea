use std::collections::BTreeSet;

use checkrein_tools::audit::Verdict;

use crate::desk::Desk;

const ORDINARY: &str = include_str!("commands/ordinary.txt");
/// Each `#` line holds words of the reason for which the commands below it are blocked.
const PROTECTED: &str = include_str!("commands/protected.txt");

/// `\n` is a line break, in a command that has a here-document or goes on to another line.
fn command(line: &str) -> String {
    let is_one_line = line.starts_with("printf");
    if is_one_line { line.into() } else { line.replace(r"\n", "\n") }
}

#[test]
fn ordinary_commands_pass() {
    let (desk, distinct) = (Desk::new(), ORDINARY.lines().collect::<BTreeSet<_>>());

    let blocked: Vec<_> =
        distinct.iter().filter_map(|line| Some((line, desk.shell(&command(line))?))).collect();

    assert!(distinct.len() >= 250 && blocked.is_empty(), "{} {blocked:#?}", distinct.len());
}

#[test]
fn a_protected_effect_is_blocked_in_any_spelling() {
    let (desk, mut reason, mut wrong) = (Desk::new(), "", Vec::new());

    for line in PROTECTED.lines() {
        match (line.strip_prefix("# "), desk.shell(&command(line))) {
            (Some(heading), _) => reason = heading,
            (None, Some(denial)) if denial.contains(reason) => {}
            (None, denial) => wrong.push((line, denial)),
        }
    }

    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn what_deserves_a_look_passes_with_a_warning() {
    let desk = Desk::new();

    for command in ["env", "git reset --hard", "cat setup.sh | sh"] {
        assert_eq!(desk.shell(command), None);
        assert_eq!(desk.audit().pop().unwrap().verdict, Verdict::Warned, "{command}");
    }
}

#[test]
fn a_command_past_the_limits_is_blocked() {
    let desk = Desk::new();
    let too_involved = [
        "echo hi; ".repeat(40_000),
        format!("{}ls{}", "$(".repeat(5000), ")".repeat(5000)),
        format!("{}ls{}", "if true; then ".repeat(5000), "; fi".repeat(5000)),
        format!("[[ {}a ]]", "! ".repeat(50_000)),
        format!("echo {}", "$[".repeat(5000)),
        format!("echo {}", "{a,b}".repeat(40)),
        format!("x=a; {}", "x=$x$x; ".repeat(60)),
        format!("{}ls", "sudo ".repeat(5000)),
        "x='eval $x'; eval $x".into(),
    ];

    for command in too_involved {
        assert!(desk.shell(&command).unwrap().contains("too long or involved"), "{command:.40}");
    }
}

#[test]
fn a_long_document_is_not_too_involved() {
    let prose = "If it gaps (as it may), then do nothing for a while.\n".repeat(500);

    assert_eq!(Desk::new().shell(&format!("cat > notes.md <<EOF\n{prose}EOF")), None);
}

#[test]
fn a_link_that_leads_to_itself_is_harmless() {
    assert_eq!(Desk::new().shell("cat circle/x"), None);
}

#[test]
fn no_jumble_of_commands_faults_the_guard() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(7));
    let words: Vec<_> = ORDINARY
        .split_whitespace()
        .chain(PROTECTED.split_whitespace())
        .chain(["é", "$'\\é'"])
        .collect();

    for _ in 0..3000 {
        let jumble: Vec<_> =
            (0..random.usize(1..7)).map(|_| words[random.usize(..words.len())]).collect();
        let denial = desk.shell(&jumble.join(" ")).unwrap_or_default();

        assert!(!denial.contains("could not examine"), "{jumble:?}");
    }
}
