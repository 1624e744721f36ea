//! What a program does with its arguments. One that is not known here is taken to read them.

use super::{
    Check, brokers, forbid, owner, passed_on,
    places::{Access, resolve},
    shell::{Ran, Shell, Stream},
    words::{SECRET, UNKNOWN, is_secret_variable, unescape},
};

const CREDENTIALS: &str = "it would print credentials, which are not for agents";
const FOREIGN_CODE: &str =
    "it would run downloaded or decoded text; save it to a file and read it first";

/// Programs that run the rest of their arguments, each with its options that take a value.
const WRAPPERS: [(&str, &[&str]); 16] = [
    ("sudo", &["-u", "-g", "-C", "-h", "-p"]),
    ("doas", &["-u"]),
    ("env", &["-u"]),
    ("command", &[]),
    ("builtin", &[]),
    ("exec", &["-a"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("busybox", &[]),
    ("caffeinate", &["-t", "-w"]),
    ("time", &["-f", "-o"]),
    ("nice", &["-n"]),
    ("ionice", &["-c", "-n"]),
    ("stdbuf", &["-i", "-o", "-e"]),
    ("timeout", &["-s", "-k"]),
    ("unbuffer", &[]),
];

/// A program's arguments.
#[derive(Debug, Clone, Copy)]
pub(super) struct Arguments<'a>(pub(super) &'a [String]);

impl<'a> Arguments<'a> {
    pub(super) fn all(self) -> impl Iterator<Item = &'a str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether there is one of these options: letters, which may be run together, or long names.
    pub(super) fn has(self, letters: &str, names: &[&str]) -> bool {
        self.all().take_while(|&word| word != "--").any(|word| match word.strip_prefix("--") {
            Some(long) => names.contains(&long.split('=').next().unwrap_or(long)),
            None => word.strip_prefix('-').is_some_and(|run| {
                run.chars()
                    .take_while(char::is_ascii_alphanumeric)
                    .any(|letter| letters.contains(letter))
            }),
        })
    }

    /// The values of these options, however they are joined to them.
    pub(super) fn values(self, options: &'a [&str]) -> impl Iterator<Item = &'a str> {
        self.all().enumerate().filter_map(move |(at, word)| {
            let next = self.0.get(at + 1).map(String::as_str);
            options.iter().find_map(|option| {
                match (word.strip_prefix(option), option.strip_prefix('-')) {
                    (Some(""), _) => next,
                    (Some(joined), _) if option.len() == 2 => Some(joined),
                    (Some(joined), _) => joined.strip_prefix('='),
                    (None, Some(letter))
                        if letter.len() == 1 && is_run(word) && word.ends_with(letter) =>
                    {
                        next
                    }
                    _ => None,
                }
            })
        })
    }

    /// What is neither an option nor the value of one of `valued`.
    pub(super) fn operands(self, valued: &[&str]) -> Vec<&'a str> {
        let (mut operands, mut words) = (Vec::new(), self.all());
        while let Some(word) = words.next() {
            match word {
                "--" => operands.extend(words.by_ref()),
                _ if valued.contains(&word) => drop(words.next()),
                _ if word.starts_with('-') => {}
                _ => operands.push(word),
            }
        }
        operands
    }

    /// All from the first operand on.
    pub(super) fn after_options(self, valued: &[&str]) -> &'a [String] {
        let mut rest = self.0;
        while let [word, after @ ..] = rest
            && word.starts_with('-')
        {
            rest = after.get(usize::from(valued.contains(&word.as_str()))..).unwrap_or_default();
        }
        rest
    }
}

/// Whether it is options run together, as in `-sSLo`.
fn is_run(word: &str) -> bool {
    word.strip_prefix('-')
        .is_some_and(|letters| letters.chars().all(|letter| letter.is_ascii_alphabetic()))
}

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

impl Shell<'_> {
    pub(super) fn run(&mut self, words: &[String], input: &Stream) -> Ran {
        let [program, rest @ ..] = words else { return Ok(Stream::default()) };
        let (name, arguments) = (base_name(program).to_lowercase(), Arguments(rest));
        self.step()?;
        if let Some(text) = self.builtin(&name, arguments)? {
            return Ok(Stream { text, is_foreign: self.has_foreign_word });
        }
        forbid(self.has_foreign_word && program.starts_with(UNKNOWN), FOREIGN_CODE)?;
        if let Some((_, valued)) = WRAPPERS.iter().find(|(wrapper, _)| *wrapper == name) {
            return self.apart(|shell| shell.wrapped(&name, arguments, valued, input));
        }
        match name.as_str() {
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "fish" | "su" | "script" | "flock"
            | "source" | "." => {
                return self.apart(|shell| shell.inner_shell(arguments, input));
            }
            "eval" | "trap" | "watch" => {
                return self
                    .evaluate(&arguments.after_options(&["-n"]).join(" "), self.has_foreign_word);
            }
            "cat" if rest.is_empty() => return Ok(input.clone()),
            "xargs" => self.xargs(arguments, input)?,
            "uv" | "poetry" | "pipenv" | "conda"
                if rest.first().is_some_and(|verb| verb == "run") =>
            {
                let inner = Arguments(rest.get(1..).unwrap_or_default())
                    .after_options(&["--with", "--python", "-n"]);
                self.nested(|shell| shell.run(inner, input))?;
            }
            "checkrein" => owner::check(arguments)?,
            "git" => {
                drop(self.apart(|shell| shell.git(arguments, input).map(|()| Stream::default()))?)
            }
            _ => {
                system(&name, arguments)?;
                self.program(&name, arguments, input)?;
            }
        }
        let fetches = matches!(name.as_str(), "curl" | "wget" | "base64" | "xxd" | "nc");
        Ok(Stream { text: UNKNOWN.into(), is_foreign: fetches || input.is_foreign })
    }

    /// What it prints, if it is a command that opens no file.
    fn builtin(
        &mut self,
        name: &str,
        arguments: Arguments<'_>,
    ) -> Result<Option<String>, super::Blocked> {
        let operands = arguments.after_options(&[]);
        let first = operands.first().map(String::as_str);
        let text = match name {
            "echo" | "printf" => {
                forbid(arguments.all().any(|word| word.contains(SECRET)), CREDENTIALS)?;
                let is_format = |word: &&String| name == "printf" && word.contains('%');
                let printed: Vec<_> = operands
                    .iter()
                    .filter(|word| !is_format(word))
                    .map(|word| unescape(word))
                    .collect();
                printed.join(" ") + "\n"
            }
            "pwd" => self.variable("PWD").unwrap_or_default(),
            "which" | "type" => format!("/{UNKNOWN}/{}", first.unwrap_or_default()),
            "command"
                if arguments.0.first().is_some_and(|option| option.eq_ignore_ascii_case("-v")) =>
            {
                format!("/{UNKNOWN}/{}", first.unwrap_or_default())
            }
            "mktemp" => format!("/{UNKNOWN}"),
            "cd" | "pushd" | "popd" => {
                let goes_back = name == "popd" || arguments.all().eq(["-"]);
                let folder = first
                    .map(String::from)
                    .or_else(|| self.variable(if goes_back { "OLDPWD" } else { "HOME" }));
                self.enter(folder.as_deref().unwrap_or("."));
                self.touch(".", Access::List).map(|()| String::new())?
            }
            "printenv" | "env" | "set" | "export" if arguments.0.is_empty() => {
                self.warn("it prints the environment, which may hold credentials");
                UNKNOWN.into()
            }
            "printenv" => forbid(arguments.all().any(is_secret_variable), CREDENTIALS)
                .map(|()| UNKNOWN.into())?,
            "test" | "[" | ":" | "true" | "false" | "export" | "local" | "declare" | "readonly"
            | "unset" | "set" => String::new(),
            "basename" | "dirname" | "man" => UNKNOWN.into(),
            _ => return Ok(None),
        };
        Ok(Some(text))
    }

    fn wrapped(
        &mut self,
        name: &str,
        arguments: Arguments<'_>,
        valued: &[&str],
        input: &Stream,
    ) -> Ran {
        let mut inner = arguments.after_options(valued);
        if name == "env" {
            let own =
                Arguments(arguments.0.get(..=arguments.0.len() - inner.len()).unwrap_or_default());
            if let Some(line) = own.values(&["-S"]).next() {
                return self.script(line);
            }
            own.values(&["-C", "--chdir"]).for_each(|folder| self.enter(folder));
            inner = arguments.after_options(&["-u", "-C", "--chdir"]);
        }
        let settings = inner.iter().take_while(|word| word.contains('=')).count();
        self.run(inner.get(settings + usize::from(name == "timeout")..).unwrap_or_default(), input)
    }

    fn inner_shell(&mut self, arguments: Arguments<'_>, input: &Stream) -> Ran {
        let is_inline = |word: &String| word == "--command" || (is_run(word) && word.contains('c'));
        if let Some(at) = arguments.0.iter().position(is_inline) {
            let mut words =
                Arguments(arguments.0.get(at..).unwrap_or_default()).after_options(&["-o"]).iter();
            let script = words.next().map_or("", String::as_str);
            self.variables
                .extend(words.enumerate().map(|(number, word)| (number.to_string(), word.clone())));
            return self.evaluate(script, self.has_foreign_word);
        }
        match arguments.operands(&["-o"]).first().filter(|_| !arguments.has("s", &[])) {
            None | Some(&"/dev/stdin") => self.evaluate(&input.text, input.is_foreign),
            Some(_) => self.mention(arguments).map(|()| Stream::known(UNKNOWN)),
        }
    }

    fn evaluate(&mut self, script: &str, is_foreign: bool) -> Ran {
        forbid(is_foreign, FOREIGN_CODE)?;
        if script.trim_start().starts_with(UNKNOWN) {
            self.warn("it runs text that the guard cannot read");
        }
        self.nested(|shell| shell.script(script))
    }

    fn xargs(&mut self, arguments: Arguments<'_>, input: &Stream) -> Check {
        let template = arguments.after_options(&["-I", "-n", "-P", "-d", "-L", "-s", "-E", "-a"]);
        let own =
            Arguments(arguments.0.get(..arguments.0.len() - template.len()).unwrap_or_default());
        let items: Vec<_> = input.text.split_whitespace().map(String::from).collect();
        match own.values(&["-I"]).next() {
            Some(mark) => items.iter().try_for_each(|item| self.run_with(template, mark, item)),
            None if template.is_empty() => Ok(()),
            None => self
                .apart(|shell| shell.run(&[template, &items].concat(), &Stream::default()))
                .map(drop),
        }
    }

    /// Runs `template` with `item` in place of `mark`.
    pub(super) fn run_with(&mut self, template: &[String], mark: &str, item: &str) -> Check {
        let words: Vec<_> = template.iter().map(|word| word.replace(mark, item)).collect();
        self.apart(|shell| shell.run(&words, &Stream::default())).map(drop)
    }

    fn program(&mut self, name: &str, arguments: Arguments<'_>, input: &Stream) -> Check {
        if name == "mkdir" {
            let made = arguments
                .operands(&["-m"])
                .into_iter()
                .map(|folder| resolve(&self.folder.join(folder), 0));
            self.made.extend(made.collect::<Vec<_>>());
        }
        if let Some(checked) = self.files(name, arguments, input) {
            return checked;
        }
        arguments
            .all()
            .try_for_each(|word| brokers::address(word).and_then(|()| passed_on(word)))?;
        if let Some((code, is_foreign)) = super::code::inline(name, arguments, input) {
            forbid(is_foreign, FOREIGN_CODE)?;
            self.code(code)?;
        }
        self.outputs(name, arguments)?;
        self.mention(arguments)
    }
}

/// What harms the machine, or reaches a keychain or a socket, whatever files it names.
fn system(name: &str, arguments: Arguments<'_>) -> Check {
    let says = |word: &str| arguments.all().any(|one| one.contains(word));
    match name {
        "shutdown" | "reboot" | "poweroff" | "halt" | "wipefs" | "fdisk" => {
            forbid(true, "it would harm this machine")
        }
        _ if name.starts_with("mkfs") => forbid(true, "it would erase a disk"),
        "pkill" | "killall" => {
            forbid(says("checkrein"), "it would stop the watcher, which minds open positions")
        }
        "crontab" => forbid(
            !arguments.has("l", &[]),
            "a scheduled job runs outside the sandbox, so only the owner changes them",
        ),
        "chmod" => {
            let is_open = |mode: &str| {
                (mode.len() <= 4 && mode.ends_with("777"))
                    || matches!(mode, "a+rwx" | "a=rwx" | "ugo+rwx")
            };
            forbid(
                arguments.all().any(is_open),
                "mode 777 lets anyone change the file; give a narrower one",
            )
        }
        "nc" | "ncat" | "telnet" => brokers::address(&arguments.operands(&[]).join(":")),
        "security" => forbid(says("-password") || says("dump-keychain"), CREDENTIALS),
        "secret-tool" => forbid(says("lookup") || says("search"), CREDENTIALS),
        "gh" | "gcloud" => {
            forbid(arguments.all().next() == Some("auth") && says("token"), CREDENTIALS)
        }
        _ => Ok(()),
    }
}
