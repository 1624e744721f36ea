//! The profile for `sandbox-exec`, on macOS.

use std::{ffi::OsString, path::PathBuf};

use super::Sandbox;

/// The last rule that matches decides.
const BASE: &str = r#"(version 1)
(deny default)
(allow process-exec file-map-executable sysctl-read file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow file-read-data (literal "/"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
"#;
const PROCESSES: &str = "(allow process-fork ipc-posix-sem)\n";
const NETWORK: &str = r#"(allow system-socket)
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent" "com.apple.SystemConfiguration.configd"))
"#;

/// Paths travel as parameters, so that no name can be read as a rule.
pub(super) fn arguments(sandbox: &Sandbox) -> Vec<OsString> {
    let (mut profile, mut arguments) = (BASE.to_owned(), Vec::<OsString>::new());
    profile.extend((!sandbox.alone).then_some(PROCESSES));
    profile.extend(sandbox.network.then_some(NETWORK));
    let rules: [(&str, &[PathBuf]); 3] = [
        ("allow file-read*", &sandbox.readable),
        ("allow file-read* file-write*", &sandbox.writable),
        ("deny file-read* file-write*", &sandbox.hidden),
    ];
    for (rule, paths) in rules {
        for path in paths {
            let name = format!("PATH{}", arguments.len());
            profile.push_str(&format!("({rule} (subpath (param \"{name}\")))\n"));
            let mut parameter = OsString::from(format!("-D{name}="));
            parameter.push(path);
            arguments.push(parameter);
        }
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_profile_hides_the_home_last_and_quotes_no_path() {
        let sandbox = Sandbox::sealed("/no\")(allow default".as_ref()).writing("/out");

        let arguments = arguments(&sandbox);

        let profile = arguments.last().unwrap().to_str().unwrap();
        assert!(profile.lines().last().unwrap().starts_with("(deny file-read* file-write*"));
        for absent in ["allow default", "network", "process-fork"] {
            assert!(!profile.contains(absent), "{profile}");
        }
    }
}
