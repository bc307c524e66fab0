//! Programs that only read, and the flags by which they would write or run something after all.

use super::arguments::{Arg, after_flags, any_flag, listed, operands};
use super::judge::Judge;
use super::{Access, Class, text_scripts};
use crate::kernel::context::redact::is_secret_name;

/// No argument makes these write or run anything. They take no files.
const NO_FILES: &str = ": true false pwd exit wait break continue basename dirname tr seq sleep expr whoami id uname arch \
    nproc uptime free locale which type";
/// Likewise, and they show only the names and sizes of files.
const LISTERS: &str = "ls stat du df realpath readlink";
/// Likewise, and they show what files hold.
const VIEWERS: &str = "cat head tail wc cut nl tac rev paste join comm cmp diff column fold fmt expand unexpand od hexdump \
    strings zcat cksum md5sum sha1sum sha256sum sha512sum shasum";
const PRINT_THEIR_VERSION: &str = "node npm python python3 pip pip3 rustc cargo gcc g++ clang java ruby perl make cmake bash pnpm yarn bun deno uv docker php dotnet";

impl Judge<'_> {
    /// Judges the command if its program is one of the readers, and says whether it was.
    pub fn reader(&mut self, name: &str, args: &[Arg]) -> bool {
        match name {
            _ if listed(NO_FILES, name) => {}
            _ if listed(LISTERS, name) => args.iter().for_each(|arg| self.use_argument(arg, Access::List)),
            _ if listed(VIEWERS, name) => {
                operands(args, "-d").into_iter().for_each(|file| self.use_path(file, Access::Read))
            }
            "pip" | "pip3" if matches!(args, [verb] if listed("list freeze", &verb.text)) => {}
            "shellcheck" => self.read_operands(args),
            _ if listed(PRINT_THEIR_VERSION, name) => {
                return matches!(args, [only] if only.is("--version") || only.is(short_version_flag(name)));
            }
            "go" => return matches!(args, [only] if only.is("version")),
            "hostname" => return args.is_empty(),
            "echo" => self.printed(args),
            "printf" => {
                self.refuse_if(
                    name,
                    args.first()
                        .is_some_and(|first| first.may_hide_flag || first.has_flag("v", "") || sets_a_variable(first)),
                );
                self.printed(args);
            }
            "test" | "[" | "[[" => self.test(name, args),
            "printenv" => {
                self.verdict.shows_secrets |= args.is_empty()
                    || args
                        .iter()
                        .any(|it| it.literal().is_none_or(|name| name.starts_with('-') || is_secret_name(name)))
            }
            "ps" => {
                self.verdict.shows_secrets |=
                    args.first().is_some_and(|style| !style.is_flag() && style.text.contains('e'))
            }
            "grep" | "egrep" | "fgrep" => self.search(args, "-A -B -C -m --include --exclude --exclude-dir"),
            "jq" => {
                let words = || {
                    args.iter().flat_map(|arg| arg.text.split(|it: char| !it.is_alphanumeric() && !"._".contains(it)))
                };
                self.verdict.shows_secrets |= words().any(|word| matches!(word.split('.').next(), Some("env" | "ENV")));
                self.search(args, "--indent");
            }
            "rg" => {
                self.unless_flags(name, args, "", "pre hostname-bin");
                self.search(args, "-A -B -C -m -g -t -T -r --glob --iglob --type --type-not --replace --max-depth");
            }
            "sort" | "tree" | "base64" | "file" | "date" => self.with_writing_flags(name, args),
            "uniq" => self.with_output_operand(name, args, "-f -s -w"),
            "xxd" => self.with_output_operand(name, args, "-c -g -l -s"),
            "tee" => operands(args, "").into_iter().for_each(|file| self.use_path(file, Access::Write)),
            "sed" => self.sed(args),
            "awk" | "gawk" | "mawk" => self.awk(name, args),
            "tar" | "unzip" => {
                let listing = if name == "tar" { "tf tvf tzf tzvf -tf -tvf -tzf -tzvf" } else { "-l" };
                let [mode, archive] = args else { return false };
                // GNU tar takes `host:file` for an archive on another machine.
                if !listed(listing, &mode.text)
                    || archive.literal().is_none_or(|file| file.contains(':') || file.starts_with('-'))
                {
                    return false;
                }
                self.use_path(archive, Access::Read);
            }
            _ => return false,
        }
        true
    }

    fn refuse_if(&mut self, name: &str, may_write: bool) {
        if may_write {
            self.raise(Class::Changes, format!("`{name}` with these arguments can write files or run programs"));
        }
    }

    /// The program only reads unless it has one of these flags, or an argument that may become one.
    pub fn unless_flags(&mut self, name: &str, args: &[Arg], letters: &str, long_names: &str) {
        if let Some(flag) = args.iter().find(|arg| arg.has_flag(letters, long_names)) {
            self.raise(Class::Changes, format!("`{name} {}` can write files or run programs", flag.flag_name()));
        }
        if args.iter().any(|arg| arg.may_hide_flag) {
            self.raise(
                Class::Changes,
                format!(
                    "an argument of `{name}` is known only when it runs, and could be a flag that writes; spell it out"
                ),
            );
        }
        // A file's name can be a flag as well, which shows when the wildcard is expanded.
        args.iter().filter(|arg| arg.has_wildcard).for_each(|arg| self.use_path(arg, Access::List));
    }

    /// What is printed into a pipe or a substitution may be used as a path.
    fn printed(&mut self, args: &[Arg]) {
        if self.output_is_used {
            self.read_operands(args);
        }
    }

    /// Bash evaluates the subscript in `-v 'a[$(…)]'`, and both sides of `-eq` inside `[[`.
    fn test(&mut self, name: &str, args: &[Arg]) {
        let may_hold_code = |arg: &Arg| arg.literal().is_none_or(|text| text.contains('['));
        let is_number = |arg: &Arg| arg.literal().is_some_and(|text| text.parse::<i64>().is_ok());
        let tests_variable =
            args.windows(2).any(|pair| (pair[0].may_hide_flag || pair[0].is("-v")) && may_hold_code(&pair[1]));
        let compares = |three: &[Arg]| {
            listed("-eq -ne -lt -le -gt -ge", &three[1].text) && !(is_number(&three[0]) && is_number(&three[2]))
        };
        let evaluates = if name == "[[" { args.windows(3).any(compares) } else { args.iter().any(|arg| arg.may_split) };
        self.refuse_if(name, tests_variable || evaluates);
        args.iter().filter(|arg| arg.has_wildcard && name != "[[").for_each(|arg| self.use_path(arg, Access::List));
    }

    /// A program whose first operand is a pattern, unless a flag gave it one.
    fn search(&mut self, args: &[Arg], value_flags: &str) {
        let has_pattern_flag = any_flag(args, "ef", "regexp file files from-file");
        let files = operands(args, &format!("{value_flags} -e --regexp"));
        files.into_iter().skip(usize::from(!has_pattern_flag)).for_each(|file| self.use_path(file, Access::Read));
        args.iter().filter(|arg| arg.has_flag("f", "file")).for_each(|flag| self.use_argument(flag, Access::Read));
    }

    fn with_writing_flags(&mut self, name: &str, args: &[Arg]) {
        let (letters, long_names, value_flags) = match name {
            "sort" => ("oT", "output compress-program temporary-directory", "-t -k"),
            "tree" => ("oR", "", "-I -P -L"),
            "base64" => ("o", "output", ""),
            "file" => ("C", "compile", ""),
            _ => ("s", "set", "-d -r --date"),
        };
        // The letters after `-I` in `date -Iseconds` are its value.
        let args: Vec<Arg> =
            args.iter().filter(|arg| name != "date" || arg.may_split || !arg.text.starts_with("-I")).cloned().collect();
        self.unless_flags(name, &args, letters, long_names);
        let operands = operands(&args, value_flags);
        self.refuse_if(name, name == "date" && operands.iter().any(|format| !format.text.starts_with('+')));
        operands
            .into_iter()
            .for_each(|file| self.use_path(file, if name == "tree" { Access::List } else { Access::Read }));
        self.output_flags(&args, "o");
    }

    /// A program that writes to its second operand.
    fn with_output_operand(&mut self, name: &str, args: &[Arg], value_flags: &str) {
        let switches = "-c -d -D -u -i -z -cd -dc -ci -ic --count --repeated --unique --ignore-case -p -b -a";
        match after_flags(args, switches, value_flags) {
            Some([]) => {}
            Some([input]) if !input.may_split && !input.has_wildcard => self.use_path(input, Access::Read),
            rest => {
                self.refuse_if(name, true);
                rest.into_iter().flatten().skip(1).for_each(|file| self.use_path(file, Access::Write));
            }
        }
    }

    fn sed(&mut self, args: &[Arg]) {
        let is_switch = |arg: &Arg| {
            let letters = arg
                .text
                .strip_prefix('-')
                .is_some_and(|letters| letters.chars().all(|letter| "nrEszu".contains(letter)));
            letters || listed("--quiet --silent --regexp-extended --null-data", &arg.text)
        };
        let mut scripts = Vec::new();
        let mut files = Vec::new();
        let mut has_other_flag = false;
        let mut rest = args.iter();
        while let Some(arg) = rest.next() {
            match arg.text.as_str() {
                "-e" | "-ne" | "-Ee" | "-re" | "--expression" => scripts.extend(rest.next()),
                // The empty suffix of macOS's `-i ''`.
                "" if has_other_flag => {}
                _ if arg.is_flag() => has_other_flag |= !is_switch(arg),
                _ => files.push(arg),
            }
        }
        if scripts.is_empty() && !files.is_empty() {
            scripts.push(files.remove(0));
        }
        self.unless_flags("sed", args, "", "");
        self.refuse_if(
            "sed",
            has_other_flag || !scripts.iter().all(|script| script.literal().is_some_and(text_scripts::sed_only_prints)),
        );
        let access = if any_flag(args, "i", "in-place") { Access::Write } else { Access::Read };
        files.into_iter().for_each(|file| self.use_path(file, access));
    }

    fn awk(&mut self, name: &str, args: &[Arg]) {
        let Some((program, files)) = after_flags(args, "", "-F -v").and_then(<[Arg]>::split_first) else {
            self.refuse_if(name, true);
            return self.read_operands(args);
        };
        // gawk takes a file under /inet for a connection.
        let has_odd_file = files.iter().any(|file| file.is_flag() || file.text.starts_with("/inet"));
        self.refuse_if(name, has_odd_file || !program.literal().is_some_and(text_scripts::awk_only_prints));
        self.read_operands(files);
    }
}

fn short_version_flag(program: &str) -> &'static str {
    match program {
        "python" | "python3" | "pip" | "pip3" | "rustc" | "cargo" | "uv" => "-V",
        "java" => "-version",
        "node" | "npm" | "pnpm" | "yarn" | "ruby" | "php" => "-v",
        _ => "--version",
    }
}

/// Whether a `printf` format has `%n`, which assigns to the variable that an argument names.
fn sets_a_variable(format: &Arg) -> bool {
    let mut conversions = format.text.split('%').skip(1);
    !format.is_known
        || conversions.any(|rest| {
            rest.trim_start_matches(|it: char| !it.is_ascii_alphabetic() || "hjlLtz".contains(it)).starts_with('n')
        })
}
