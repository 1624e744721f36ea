//! Which files the common programs read, write and remove.

use std::fs;

use super::{
    Check, brokers, forbid,
    places::Access,
    programs::{Arguments, base_name},
    shell::{Shell, Stream},
    words::UNKNOWN,
};

/// Options whose value is a pattern to leave out, or a number, and never a file to open.
const NOT_FILES: [&str; 7] =
    ["--exclude", "--exclude-dir", "--ignore", "--glob", "--message", "--title", "--body"];
const SEARCH_OPTIONS: [&str; 14] = [
    "-e",
    "--regexp",
    "-A",
    "-B",
    "-C",
    "-m",
    "-g",
    "-t",
    "--type",
    "--glob",
    "--include",
    "--exclude",
    "--exclude-dir",
    "--max-count",
];
const PATCH_HEADINGS: [&str; 6] =
    ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:", "+++ ", "--- a/"];

/// The files that a patch changes, in Codex's format or as a unified diff.
pub(super) fn patched(patch: &str) -> impl Iterator<Item = &str> {
    let is_codex = patch.contains("*** Begin Patch");
    patch.lines().filter_map(move |line| {
        let mut headings =
            PATCH_HEADINGS.iter().filter(|heading| !is_codex || heading.starts_with('*'));
        let path = headings.find_map(|heading| line.trim_start().strip_prefix(heading))?.trim();
        if is_codex { Some(path) } else { path.trim_start_matches("b/").split('\t').next() }
    })
}

impl Shell<'_> {
    /// For a path that may also be a device or, to Bash, a socket.
    pub(super) fn open(&self, path: &str, access: Access) -> Check {
        let is_disk = ["/dev/sd", "/dev/nvme", "/dev/disk", "/dev/rdisk", "/dev/vd"]
            .iter()
            .any(|disk| path.starts_with(disk));
        forbid(is_disk && access >= Access::Write, "it would erase a disk")?;
        path.strip_prefix("/dev/tcp/")
            .map_or(Ok(()), |socket| brokers::address(&socket.replace('/', ":")))?;
        self.touch(path, access)
    }

    pub(super) fn each<'p>(
        &self,
        paths: impl IntoIterator<Item = &'p str>,
        access: Access,
    ) -> Check {
        paths.into_iter().try_for_each(|path| self.open(path, access))
    }

    /// Takes each argument for a file that may be read, as in `--file=X` and curl's `@X` too.
    pub(super) fn mention(&self, arguments: Arguments<'_>) -> Check {
        let before = [""].into_iter().chain(arguments.all());
        let is_file = |(word, before): &(&str, &str)| {
            !NOT_FILES.contains(before)
                && !NOT_FILES.contains(&word.split('=').next().unwrap_or(word))
        };
        arguments.all().zip(before).filter(is_file).try_for_each(|(word, _)| {
            let path = word.rsplit(['=', '@']).next().unwrap_or(word).trim_start_matches("file://");
            if path.starts_with('-') {
                Ok(())
            } else {
                self.touch(&self.untilde(path), Access::Mention)
            }
        })
    }

    /// `None` for a program that may do more than work on files.
    pub(super) fn files(
        &mut self,
        name: &str,
        arguments: Arguments<'_>,
        input: &Stream,
    ) -> Option<Check> {
        let operands = || arguments.operands(&[]);
        let is_recursive = arguments.has("rR", &["recursive"]);
        Some(match name {
            "ls" | "stat" | "du" | "tree" | "realpath" | "readlink" => {
                self.each(operands(), Access::List)
            }
            "cat" | "head" | "tail" | "less" | "more" | "bat" | "nl" | "tac" | "strings" | "od"
            | "hexdump" => self.each(operands(), Access::Read),
            "tee" | "sponge" | "touch" | "truncate" | "mkdir" | "mkfifo" | "rmdir" | "unlink"
            | "shred" | "gzip" | "gunzip" | "bzip2" | "xz" | "dos2unix" | "vi" | "vim" | "nvim"
            | "nano" | "ed" | "ex" | "emacs" => {
                self.each(arguments.operands(&["-r", "-s"]), Access::Write)
            }
            "rm" | "trash" | "chmod" | "chown" | "chgrp" | "chattr" | "chflags" | "rename" => {
                self.remove(&operands(), is_recursive || name == "trash")
            }
            "cp" | "mv" | "ln" | "link" | "install" | "rsync" | "scp" | "ditto" => {
                self.copy(name, arguments)
            }
            "dd" => self
                .each(
                    arguments.values(&["of"]).map(|path| path.trim_start_matches('=')),
                    Access::Write,
                )
                .and_then(|()| self.mention(arguments)),
            "grep" | "egrep" | "fgrep" | "rg" | "ag" => {
                let access = if is_recursive || !name.ends_with("grep") {
                    Access::ReadAll
                } else {
                    Access::Read
                };
                let skipped = usize::from(!arguments.has("ef", &["regexp", "file", "files"]));
                let paths = arguments.operands(&SEARCH_OPTIONS);
                let here = (is_recursive && paths.len() <= skipped).then_some(".");
                self.each(paths.into_iter().skip(skipped).chain(here), access)
            }
            "sed" | "gsed" | "awk" | "gawk" | "jq" | "yq" => self.filter(name, arguments),
            "find" => self.find(arguments),
            "tar" | "zip" | "unzip" | "7z" => self.archive(name, arguments),
            "patch" | "apply_patch" | "applypatch" => {
                let patches = arguments.all().chain([input.text.as_str()]);
                self.each(
                    patches.flat_map(patched).chain(operands().into_iter().take(1)),
                    Access::Write,
                )
            }
            _ => return None,
        })
    }

    /// The files that a program is told to write by an option.
    pub(super) fn outputs(&self, name: &str, arguments: Arguments<'_>) -> Check {
        let options: &[_] = if name == "wget" {
            &["-O", "--output-document", "-P"]
        } else {
            &["-o", "--output", "--out", "-out"]
        };
        self.each(arguments.values(options), Access::Write)?;
        if name == "wget" || (name == "curl" && arguments.has("O", &["remote-name"])) {
            self.each(
                arguments.all().filter(|word| word.contains("://")).map(base_name),
                Access::Write,
            )?;
        }
        let in_place = if matches!(name, "perl" | "ruby") { "i" } else { "" };
        if arguments.has(in_place, &["write", "fix", "in-place"]) {
            let is_code = |word: &&str| word.contains([' ', ';']) || word.starts_with("s/");
            self.each(
                arguments.operands(&["-e", "-pe"]).into_iter().filter(|word| !is_code(word)),
                Access::Write,
            )?;
        }
        Ok(())
    }

    /// All that is in a folder is as good as the folder.
    fn remove(&self, paths: &[&str], is_recursive: bool) -> Check {
        if !is_recursive {
            return self.each(paths.iter().copied(), Access::Write);
        }
        let emptied =
            paths.iter().filter(|path| base_name(path) == "*").map(|path| format!("{path}/.."));
        emptied.into_iter().try_for_each(|folder| self.touch(&folder, Access::Remove))?;
        self.each(paths.iter().copied(), Access::Remove)
    }

    fn copy(&self, name: &str, arguments: Arguments<'_>) -> Check {
        let valued: &[_] = if name == "rsync" {
            &["--exclude", "--include", "-e"]
        } else {
            &["-t", "--target-directory", "-m", "-S"]
        };
        let mut sources = arguments.operands(valued);
        let named =
            arguments.values(&["-t", "--target-directory"]).next().filter(|_| name != "rsync");
        let target =
            named.or_else(|| (sources.len() > 1).then(|| sources.pop()).flatten()).unwrap_or(".");
        // A link is another name by which its file can be written.
        let links = name.starts_with('l')
            || (name == "cp" && arguments.has("ls", &["link", "symbolic-link"]));
        self.each(
            sources.iter().copied(),
            if links || name == "mv" { Access::Remove } else { Access::ReadAll },
        )?;
        self.touch(
            target,
            if arguments.has("", &["delete"]) { Access::Remove } else { Access::Write },
        )?;
        for source in sources {
            let spills = source.ends_with("/.") || (name == "rsync" && source.ends_with('/'));
            let inside = spills.then(|| fs::read_dir(self.folder.join(source)).ok()).flatten();
            let inside = inside
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name().to_string_lossy().into_owned());
            let arrives = |name: String| self.touch(&format!("{target}/{name}"), Access::Write);
            if self.folder.join(target).is_dir() {
                inside.chain([base_name(source).into()]).try_for_each(arrives)?;
            }
        }
        Ok(())
    }

    /// A program whose first operand is a script.
    fn filter(&mut self, name: &str, arguments: Arguments<'_>) -> Check {
        let mut operands = arguments.operands(&["-e", "--expression", "-F", "-v"]);
        operands.retain(|operand| !operand.is_empty());
        let is_given = name.ends_with("sed") && arguments.has("e", &["expression"]);
        let script = (!is_given && !operands.is_empty()).then(|| operands.remove(0));
        if name.ends_with("awk") {
            script.map_or(Ok(()), |script| self.code(script))?;
        }
        if name.ends_with("sed") {
            let scripts = script.into_iter().chain(arguments.values(&["-e", "--expression"]));
            let written = scripts.filter_map(|script| Some(script.rsplit_once("w ")?.1.trim()));
            self.each(
                written.filter(|path| !path.contains('/') || self.folder.join(path).exists()),
                Access::Write,
            )?;
        }
        let in_place = arguments.has("i", &["in-place", "inplace"]);
        let is_setting = |operand: &&str| {
            name.ends_with('q')
                && !self.folder.join(operand).exists()
                && !operand.ends_with(".json")
        };
        self.each(
            operands.into_iter().filter(|operand| !is_setting(operand)),
            if in_place { Access::Write } else { Access::Read },
        )
    }

    /// What is found is known only by the names that are asked for. With none, it is everything.
    fn find(&mut self, arguments: Arguments<'_>) -> Check {
        let is_root = |word: &&str| !word.starts_with(['-', '(', '!']);
        let mut roots: Vec<_> = arguments
            .all()
            .skip_while(|word| matches!(*word, "-L" | "-H"))
            .take_while(is_root)
            .collect();
        roots.extend(roots.is_empty().then_some("."));
        self.each(roots.iter().copied(), Access::List)?;
        let names: Vec<_> =
            arguments.values(&["-name", "-iname"]).filter(|&name| name != "*").collect();
        let is_narrowed = arguments.all().any(|word| {
            matches!(word, "-path" | "-regex" | "-empty" | "-mtime" | "-mmin" | "-size" | "-newer")
        });
        let mut found = Vec::new();
        for root in roots {
            for name in &names {
                let path = format!("{root}/{name}");
                found.extend(self.matches(&path)?.into_iter().chain([path]));
            }
            found.extend(
                names
                    .is_empty()
                    .then(|| if is_narrowed { format!("{root}/{UNKNOWN}") } else { root.into() }),
            );
        }
        if arguments.all().any(|word| word == "-delete") {
            self.each(found.iter().map(String::as_str), Access::Remove)?;
        }
        let actions =
            arguments.0.split(|word| matches!(word.as_str(), "-exec" | "-execdir" | "-ok")).skip(1);
        for action in
            actions.filter_map(|action| action.split(|word| word == ";" || word == "+").next())
        {
            found.iter().try_for_each(|path| self.run_with(action, "{}", path))?;
        }
        Ok(())
    }

    fn archive(&self, name: &str, arguments: Arguments<'_>) -> Check {
        let mode = arguments.all().next().unwrap_or_default();
        let extracts = name == "unzip"
            || arguments.has("", &["extract"])
            || (name != "zip" && !mode.starts_with("--") && mode.contains('x'));
        if extracts {
            let members = arguments.operands(&["--exclude"]).into_iter().skip(1);
            return self.each(members.chain(arguments.values(&["--directory"])), Access::Write);
        }
        let kept =
            arguments.0.split(|word| name == "zip" && word == "-x").next().unwrap_or_default();
        self.each(Arguments(kept).operands(&["--exclude"]), Access::ReadAll)
    }
}
