//! Code that is given on a command line. It is not parsed: its quoted strings are taken for paths
//! and commands, if it has a call that would use them so.

use super::{
    Check, brokers,
    places::Access,
    programs::Arguments,
    shell::{self, Shell, Stream},
};

const INTERPRETERS: [&str; 9] =
    ["python", "node", "deno", "bun", "perl", "ruby", "php", "lua", "rscript"];
const WRITING_CALLS: [&str; 16] = [
    "write_text",
    "write_bytes",
    "writeFile",
    "appendFile",
    "createWriteStream",
    "File.write",
    "file_put_contents",
    "unlink",
    "os.remove",
    "rmtree",
    "rmSync",
    "os.rename",
    "os.replace",
    "shutil.",
    "copyFile",
    "symlink",
];
const WRITING_MODES: [&str; 13] =
    ["w", "a", "x", "wb", "ab", "wt", "at", "w+", "a+", "r+", "r+b", ">", ">>"];
const RUNNING_CALLS: [&str; 6] =
    ["system", "subprocess", "popen", "execSync", "child_process", "spawn"];

/// The code that an interpreter is handed, and whether it was downloaded.
pub(super) fn inline<'a>(
    name: &str,
    arguments: Arguments<'a>,
    input: &'a Stream,
) -> Option<(&'a str, bool)> {
    let language = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if !INTERPRETERS.contains(&language) {
        return None;
    }
    let given = arguments
        .values(&["-c", "-e", "-E", "--eval"])
        .chain(arguments.values(&["-p", "-r", "eval"]))
        .next();
    let reads_input = arguments.all().any(|word| word == "-") || arguments.operands(&[]).is_empty();
    given.map(|code| (code, false)).or(reads_input.then_some((&input.text, input.is_foreign)))
}

impl Shell<'_> {
    pub(super) fn code(&mut self, code: &str) -> Check {
        brokers::address(code).and_then(|()| brokers::library_call(code))?;
        let (strings, has_any) =
            (strings(code), |calls: &[&str]| calls.iter().any(|call| code.contains(call)));
        let opens_to_write =
            code.contains("open") && strings.iter().any(|(_, text)| WRITING_MODES.contains(text));
        let writes = opens_to_write || has_any(&WRITING_CALLS);
        for (before, text) in &strings {
            self.step()?;
            let path = self.untilde(text.trim_start_matches(['>', '<']));
            let is_redirected = before.trim_end().ends_with('>') || text.starts_with('>');
            // A key or a method, as in `row[".key"]`, is a file only if there is one.
            let is_file =
                self.touch(&path, Access::Read).is_ok() || self.folder.join(&path).exists();
            self.touch(
                &path,
                if (writes || is_redirected) && is_file { Access::Write } else { Access::Mention },
            )?;
        }
        if has_any(&RUNNING_CALLS) {
            let words: Vec<_> = strings.iter().map(|&(_, text)| text.to_owned()).collect();
            for lists in words.iter().filter_map(|text| shell::parse(text).ok()) {
                self.apart(|shell| shell.lists(&lists, &Stream::default()))?;
            }
            let listed = strings
                .iter()
                .position(|(before, _)| RUNNING_CALLS.iter().any(|call| before.contains(call)));
            self.apart(|shell| {
                shell.run(
                    words.get(listed.unwrap_or_default()..).unwrap_or_default(),
                    &Stream::default(),
                )
            })?;
        }
        Ok(())
    }
}

/// Each quoted string, with the code that leads up to it. A stray quote spoils only its own line.
fn strings(code: &str) -> Vec<(&str, &str)> {
    let mut found = Vec::new();
    for mut rest in code.lines() {
        while let Some(at) = rest.find(['"', '\'', '`'])
            && let (before, quoted) = rest.split_at(at)
            && let (quote, after) = quoted.split_at(1)
            && let Some((text, after)) = after.split_once(quote)
        {
            found.push((before, text));
            rest = after;
        }
    }
    found
}
