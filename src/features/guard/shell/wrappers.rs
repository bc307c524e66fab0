//! Programs and built-ins that run another command or change the shell. What they run is judged too.

use super::arguments::{Arg, after_flags, any_flag, listed, operands};
use super::judge::{Input, Judge};
use super::programs::values_of;
use super::{Access, Class, Hazard};
use crate::kernel::config::environment;

const SHELLS: &str = "sh bash dash zsh ksh ash fish";
const ENVIRONMENTS: &str = ".venv/bin/activate venv/bin/activate ./.venv/bin/activate ./venv/bin/activate";
const INTERPRETERS: &str = "python python3 node perl ruby php deno bun";

impl Judge<'_> {
    /// Judges the command if its program is a wrapper, and says whether it was.
    pub fn wrapper(&mut self, name: &str, args: &[Arg]) -> bool {
        let (switches, value_flags) = match name {
            "command" if args.first().is_some_and(|flag| flag.is("-v") || flag.is("-V")) => return true,
            "command" | "builtin" | "exec" | "busybox" => ("-p", ""),
            "time" => ("-p -v", ""),
            "nice" => ("", "-n --adjustment"),
            "stdbuf" => ("", "-i -o -e"),
            "timeout" => ("--foreground --preserve-status -v", "-s -k --signal --kill-after"),
            "nohup" | "setsid" | "watch" | "npx" | "bunx" | "uvx" | "corepack" | "sudo" | "doas" => {
                ("-y --yes --no-install -E -f", "-n -u -p --package")
            }
            _ => return self.special_wrapper(name, args),
        };
        match name {
            "sudo" | "doas" => self.endanger(Hazard::ReachesOut, format!("`{name}` runs with another user's rights")),
            "setsid" => self.raise(Class::Dangerous, "`setsid` starts a process that outlives the step"),
            "nohup" | "watch" | "npx" | "bunx" | "uvx" | "corepack" => {
                self.raise(Class::Changes, format!("`{name}` with these arguments is not read-only"))
            }
            _ => {}
        }
        match (name, after_flags(args, switches, value_flags)) {
            ("timeout", Some([duration, command @ ..])) if duration.literal().is_some() => self.run(command),
            ("timeout", _) | (_, None) => self.unclear_wrapper(name),
            ("watch", Some(command)) => self.joined(name, command),
            ("sudo" | "doas", Some(command)) => {
                // What another user throws away is more than the tree shows.
                let was_unknown = std::mem::replace(&mut self.is_folder_unknown, true);
                self.run(command);
                self.is_folder_unknown = was_unknown;
            }
            (_, Some(command)) => self.run(command),
        }
        true
    }

    fn special_wrapper(&mut self, name: &str, args: &[Arg]) -> bool {
        match name {
            "env" => self.env(args),
            "xargs" => self.xargs(args),
            "find" => self.find(args),
            "fd" | "fdfind" => self.fd(args),
            "eval" => self.joined(name, args),
            "trap" => self.joined(name, &args[..args.len().min(1)]),
            "cd" | "pushd" => {
                self.change_folder(operands(args, "").first().copied().unwrap_or(&Arg::known(self.setting.home)))
            }
            "set" => self.set(args),
            "export" | "unset" | "read" => self.variables(name, args),
            "alias" => self.unclear_wrapper(name),
            "popd" => self.change_folder(&Arg::known("-")),
            "npm" | "pnpm" | "yarn" => return self.package_manager(name, args),
            "uv" | "poetry" | "bundle" if args.first().is_some_and(|verb| verb.is("run") || verb.is("exec")) => {
                self.raise(Class::Changes, format!("`{name}` with these arguments is not read-only"));
                self.run(&args[1 + args[1..].iter().take_while(|arg| arg.is_flag()).count()..]);
            }
            "source" | "." if matches!(args, [file] if listed(ENVIRONMENTS, &file.text) && file.is_known) => {
                self.raise(Class::Check, "a virtual environment runs the project's code");
            }
            "bash" | "sh" if matches!(args, [flag, file] if flag.is("-n") && file.literal().is_some_and(|it| !it.starts_with(['-', '+']))) => {
                self.read_operands(args)
            }
            _ if (listed(SHELLS, name) || listed("source .", name))
                && !args.first().is_some_and(|flag| flag.is("--version")) =>
            {
                self.shell(name, args)
            }
            _ if listed(INTERPRETERS, name) => {
                let runs_its_input = operands(args, "")
                    .first()
                    .is_none_or(|script| script.is("-") || script.is("/dev/stdin") || !script.is_known);
                if self.input == Input::Download && runs_its_input {
                    self.raise(Class::Dangerous, "it runs a download");
                }
                return name == "bun" && self.package_manager(name, args);
            }
            _ => return false,
        }
        true
    }

    fn unclear_wrapper(&mut self, name: &str) {
        self.unclear(format!("what `{name}` would run cannot be told from these arguments"));
    }

    /// Arguments that a shell joins and parses again.
    fn joined(&mut self, name: &str, args: &[Arg]) {
        self.raise(Class::Changes, format!("`{name}` is not read-only"));
        match args.iter().map(Arg::literal).collect::<Option<Vec<_>>>() {
            Some(words) => self.source(&words.join(" ")),
            None => self.unclear_wrapper(name),
        }
    }

    fn shell(&mut self, name: &str, args: &[Arg]) {
        // Other shells have syntax that this parser would misread, and other flags load start-up files.
        let flags =
            args.iter().take_while(|arg| arg.is_flag() || listed("pipefail errexit nounset", &arg.text)).count();
        let (flags, rest) = args.split_at(flags);
        let is_plain =
            |flag: &Arg| !flag.is_flag() || flag.text.chars().skip(1).all(|letter| "ceuxol".contains(letter));
        if !listed("sh bash dash", name) || !flags.iter().all(is_plain) {
            self.raise(Class::Changes, format!("`{name}` with these arguments is not read-only"));
        }
        let source = match (rest.first(), &self.input) {
            (Some(source), _) if any_flag(flags, "c", "") => source.literal().map(str::to_owned),
            (Some(script), _) if !any_flag(flags, "s", "") && !script.is("/dev/stdin") && !script.is("-") => {
                self.raise(Class::Changes, format!("the script {} is not known to be read-only", script.text));
                self.note_unknown_program(name, name, rest);
                return self.read_operands(rest);
            }
            (_, Input::Text(source)) => {
                let source = source.clone();
                self.raise(Class::Changes, "a script on standard input is not known to be read-only");
                Some(source)
            }
            (_, Input::Download) => return self.raise(Class::Dangerous, "it pipes a download to a shell"),
            _ => None,
        };
        let Some(source) = source else { return self.unclear_wrapper(name) };
        // dash reads `$'`, `&>` and `[[` in other ways than bash, and `sh` is often dash.
        if name != "bash" && ["$'", "&>", "[["].iter().any(|bashism| source.contains(bashism)) {
            self.raise(Class::Changes, format!("`{name}` may read this differently than bash"));
        }
        self.read_operands(rest.get(1..).unwrap_or_default());
        self.subshell(|judge| {
            judge.variables.clear();
            judge.source(&source);
        });
    }

    fn env(&mut self, args: &[Arg]) {
        if values_of(args, "-u --unset").iter().any(|name| name.is(environment::CHILD)) {
            self.forbid_another_pi();
        }
        let Some(mut command) = after_flags(args, "-i --ignore-environment", "-u --unset") else {
            return self.unclear_wrapper("env");
        };
        while let Some((first, rest)) = command.split_first() {
            if first.may_split || first.has_wildcard {
                break;
            }
            let Some((name, value)) = first.text.split_once('=') else { break };
            self.assign(name, &Arg { text: value.into(), ..first.clone() }, true);
            command = rest;
        }
        if command.is_empty() {
            self.list_environment();
        }
        self.run(command);
    }

    fn list_environment(&mut self) {
        self.verdict.filters_environment |= self.output_is_used;
        self.verdict.shows_secrets |= !self.output_is_used;
    }

    fn set(&mut self, args: &[Arg]) {
        self.verdict.shows_secrets |= args.is_empty();
        let is_strictness = |text: &str| {
            text.strip_prefix(['-', '+']).map_or(listed("pipefail errexit nounset", text), |letters| {
                letters.chars().all(|it| "euxo".contains(it))
            })
        };
        if !args.iter().all(|arg| arg.literal().is_some_and(is_strictness)) {
            self.raise(Class::Changes, "`set` with these arguments changes how the shell reads commands");
        }
    }

    fn variables(&mut self, name: &str, args: &[Arg]) {
        self.verdict.shows_secrets |= name == "export" && args.iter().all(Arg::is_flag);
        for arg in args.iter().filter(|arg| !arg.is("-r")) {
            let (variable, value) = arg.text.split_once('=').unwrap_or((&arg.text, "…"));
            if arg.may_split || arg.has_wildcard {
                self.raise(Class::Changes, format!("what `{name}` would set is known only when it runs"));
            }
            self.assign(variable, &Arg { text: value.into(), ..arg.clone() }, name == "export");
        }
    }

    fn xargs(&mut self, args: &[Arg]) {
        let Some(command) = after_flags(
            args,
            "-0 -r -t -0r -r0 --null --no-run-if-empty",
            "-n -P -L -d -I --max-args --max-procs --delimiter",
        ) else {
            return self.unclear_wrapper("xargs");
        };
        let flags = &args[..args.len() - command.len()];
        let attached = flags.iter().filter_map(|flag| flag.text.strip_prefix("-I")).filter(|mark| !mark.is_empty());
        let marks: Vec<&str> =
            values_of(flags, "-I").into_iter().map(|mark| mark.text.as_str()).chain(attached).collect();
        let filled = command
            .iter()
            .map(|arg| if marks.iter().any(|mark| arg.text.contains(mark)) { Arg::unknown() } else { arg.clone() });
        // `-n` and `-L` after `-I` cancel it, so more arguments may always follow.
        if !command.is_empty() {
            self.run(&filled.chain([Arg::unknown()]).collect::<Vec<_>>());
        }
    }

    fn find(&mut self, args: &[Arg]) {
        self.unless_flags("find", args, "", "");
        let starts = args
            .iter()
            .skip_while(|arg| listed("-H -L -P", &arg.text))
            .take_while(|arg| !arg.is_flag() && !arg.is("(") && !arg.is("!"));
        let starts: Vec<&Arg> = starts.collect();
        starts.iter().for_each(|start| self.use_path(start, Access::List));
        // With one of these flags before its folders, `find` may follow links out of them.
        let has_link_flag = args.first().is_some_and(|arg| listed("-H -L -P", &arg.text));
        let tests_from = if has_link_flag { None } else { Some(starts.len()) };
        let removal = |judge: &mut Self, at: usize| match tests_from.and_then(|from| args.get(from..at)) {
            Some(tests) if !tests.iter().any(|test| test.is("-follow")) => judge.removal_of_found(&starts, tests),
            _ => Hazard::Other,
        };
        // Any word that could be an action is taken for one, even where it is only a test's value.
        for (at, arg) in args.iter().enumerate() {
            let rest = &args[at + 1..];
            match arg.text.as_str() {
                "-delete" => {
                    let hazard = removal(self, at);
                    self.endanger(hazard, "`find -delete` deletes recursively");
                }
                "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                    self.use_path(rest.first().unwrap_or(&Arg::unknown()), Access::Write)
                }
                "-files0-from" => self.raise(Class::Changes, "`find -files0-from` takes its folders from a file"),
                "-exec" | "-execdir" | "-ok" | "-okdir" if self.spend(rest.len()) => {
                    let ends =
                        |at: &usize| rest[*at].is(";") || (rest[*at].is("+") && *at > 0 && rest[*at - 1].is("{}"));
                    let command = &rest[..(0..rest.len()).find(ends).unwrap_or(rest.len())];
                    let before = self.verdict.dangers.len();
                    self.run_on_found(command, false);
                    if matches!(command, [program, flags @ .., found] if program.is("rm") && flags.iter().all(Arg::is_flag) && found.is("{}"))
                    {
                        self.verdict.dangers.truncate(before);
                        let hazard = removal(self, at);
                        self.endanger(hazard, "it deletes whatever the search finds");
                    }
                }
                _ => {}
            }
        }
    }

    fn fd(&mut self, args: &[Arg]) {
        let (own, command) = args
            .split_at(args.iter().position(|arg| listed("-x -X --exec --exec-batch", &arg.text)).unwrap_or(args.len()));
        self.unless_flags("fd", own, "xX", "exec exec-batch");
        operands(own, "-e -t -d -E --extension --type --max-depth --exclude")
            .into_iter()
            .skip(1)
            .for_each(|at| self.use_path(at, Access::List));
        // After a `;`, fd's own flags go on.
        if command.iter().any(|arg| arg.is(";") || !arg.is_known) {
            self.unclear_wrapper("fd");
        }
        self.run_on_found(command.get(1..).unwrap_or_default(), true);
    }

    /// Runs a command on found files. A whole path starts with its folder, so it is never a flag.
    fn run_on_found(&mut self, command: &[Arg], is_fd: bool) {
        let found = || Arg { text: "…".into(), may_hide_flag: is_fd, ..Arg::default() };
        let fill = |arg: &Arg| match arg.text.as_str() {
            "{}" => vec![found(), found()],
            text if text.contains("{}") || (is_fd && text.contains('{')) => vec![Arg::unknown()],
            _ => vec![arg.clone()],
        };
        let Some(program) = command.first() else { return };
        if listed("rm unlink shred", crate::base::path::file_name(&program.text)) {
            self.raise(Class::Dangerous, "it deletes whatever the search finds");
        }
        self.subshell(|judge| judge.run(&command.iter().flat_map(fill).chain(is_fd.then(found)).collect::<Vec<_>>()));
    }
}
