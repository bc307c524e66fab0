//! Judges one simple command, by handing it to the rules for its program.

use super::arguments::{Arg, any_flag, listed, operands};
use super::judge::{Input, Judge};
use super::{Access, Class, Danger, Hazard, checks, dangers, patterns, services};
use crate::base::{path, text};

const ARGUMENT_WORK: usize = 20;
/// These change the files that they name, and run nothing.
const FILE_TOOLS: &str = "rm rmdir unlink mv cp ln touch mkdir chmod";
pub(super) const PACKAGE_MANAGERS: &str =
    "pip pip3 pipx uv uvx poetry pdm pipenv hatch tox conda go cargo composer bundle gem";
/// These take no value, and change little of what a command does.
const PLAIN_FLAGS: &str = "-q --quiet --verbose --set-upstream";
const SYSTEM_FOLDERS: &str = "/bin /usr/bin /usr/local/bin /opt/homebrew/bin";

impl Judge<'_> {
    pub fn run(&mut self, command: &[Arg]) {
        let Some((program, args)) = command.split_first() else { return };
        if !self.spend(command.len() * ARGUMENT_WORK) {
            return;
        }
        let Some(written) = program.literal() else {
            self.note_rewriting("", args);
            return self.unclear("the program that it runs is known only when it runs");
        };
        let safety = self.setting.safety;
        if let Some(pattern) = patterns::first_denying(&safety.deny_commands, command, self.setting.home) {
            return self.raise(Class::Forbidden, format!("the setting safety.denyCommands lists \"{pattern}\""));
        }
        let name = program_name(written);
        if listed("pi pi-coding-agent", name) {
            return self.forbid_another_pi();
        }

        let before = (self.verdict.class, self.verdict.reason.clone());
        let dangers_before = self.verdict.dangers.len();
        let other_code_before = self.verdict.runs_other_code;
        let uses_before = self.verdict.service_uses.len();
        self.nested(|judge| judge.program(written, name, args));
        let reaches_out =
            self.verdict.dangers[dangers_before..].iter().any(|it| matches!(it.hazard, Hazard::ReachesOut));
        if !reaches_out && let Some(reason) = services::needed_by(name, args) {
            self.verdict.service_uses.push(Danger { hazard: Hazard::ReachesOut, reason, subject: String::new() });
        }
        // Those of a command that it wraps have their subjects already.
        let found =
            self.verdict.dangers[dangers_before..].iter_mut().chain(&mut self.verdict.service_uses[uses_before..]);
        for danger in found.filter(|it| it.subject.is_empty()) {
            let words: Vec<&str> = if matches!(danger.hazard, Hazard::ReachesOut) {
                self.verdict.runs_other_code = other_code_before;
                // After a flag, the first operands may be its values and say nothing of what is done.
                let words = command.iter().map(|arg| arg.text.as_str()).filter(|word| !listed(PLAIN_FLAGS, word));
                let verbs = words.clone().take_while(|word| !word.starts_with('-')).take(3).count();
                words.take(if verbs == 3 { 3 } else { usize::MAX }).collect()
            } else {
                command.iter().map(|arg| arg.text.as_str()).collect()
            };
            danger.subject = words.join(" ");
        }
        // The user's word replaces ours, but for what is forbidden inside a wrapper.
        let vouched = [(&safety.allow_commands, Class::Reads), (&safety.check_commands, Class::Check)];
        if let Some((_, class)) =
            vouched.iter().find(|(list, _)| patterns::begins_with(list, command, self.setting.home))
            && self.verdict.class != Class::Forbidden
        {
            let judged = self.verdict.class;
            self.verdict.is_vouched_for = true;
            (self.verdict.class, self.verdict.reason) = before;
            self.verdict.dangers.truncate(dangers_before);
            self.verdict.runs_other_code = other_code_before;
            if *class == Class::Reads {
                self.verdict.is_allowed_by_name = true;
                self.verdict.service_uses.truncate(uses_before);
            }
            self.raise(judged.min(*class), format!("`{name}` is one of the project's checks"));
        }
    }

    fn program(&mut self, written: &str, name: &str, args: &[Arg]) {
        // `./ls` is whatever the project put there, though it may well be as dangerous as its name.
        let is_system_program = written.rsplit_once('/').is_none_or(|(folder, _)| listed(SYSTEM_FOLDERS, folder));
        self.note_intent(name, args);
        let module = args.iter().skip_while(|arg| !arg.is("-m")).nth(1).map_or("", |arg| &arg.text);
        self.verdict.fetches_packages |= listed(PACKAGE_MANAGERS, name) || listed(PACKAGE_MANAGERS, module);
        self.note_rewriting(name, args);
        if self.is_routine_in_script(name, args) {
            return;
        }
        if !self.recipes_object(name, args) && checks::is_check(self.setting.manifests, name, args) {
            self.raise(Class::Check, format!("`{name}` runs the project's code"));
            return self.read_operands(args);
        }
        if !is_system_program {
            self.raise(Class::Changes, format!("`{written}` is not known to be read-only"));
        }
        if name == "git" {
            return self.git(args);
        }
        if self.wrapper(name, args) || self.reader(name, args) {
            return;
        }
        if let Some((hazard, danger)) = dangers::of(self, name, args) {
            self.endanger(hazard, format!("`{name}` {danger}"));
        }
        if listed("curl wget", name) {
            self.input = Input::Download;
        }
        let reason = self.why_no_check(name, args);
        if listed(FILE_TOOLS, name) {
            self.classify(Class::Changes, reason);
        } else {
            self.raise(Class::Changes, reason);
        }
        self.note_unknown_program(written, name, args);
        self.file_operands(name, args);
    }

    /// Names the word that keeps the command from being a check, if it begins as one.
    fn why_no_check(&self, name: &str, args: &[Arg]) -> String {
        const MOST_TRIED: usize = 32;
        let shown =
            |args: &[Arg]| text::one_line(&args.iter().fold(name.to_owned(), |all, it| all + " " + &it.text), 80);
        let is_check = |length: &usize| checks::is_check(self.setting.manifests, name, &args[..*length]);
        match (0..args.len().min(MOST_TRIED)).rfind(is_check) {
            Some(length) => checks::blame(&args[length], &shown(&args[..length])),
            None => format!("`{}` is neither read-only nor one of the project's checks", shown(args)),
        }
    }

    /// Notes which arguments of a program that changes things are the files that it writes.
    fn file_operands(&mut self, name: &str, args: &[Arg]) {
        let all = || operands(args, "");
        let written = match name {
            "rm" | "rmdir" | "unlink" | "mv" | "touch" | "mkdir" | "truncate" | "chmod" | "chown" | "chgrp"
            | "shred" => all(),
            "cp" | "ln" | "install" | "rsync" if any_flag(args, "t", "target-directory") => all(),
            "cp" | "ln" | "install" | "rsync" => all().pop().into_iter().collect(),
            "perl" if any_flag(args, "i", "") => operands(args, "-e -E -pe -ne"),
            "tar" if args.first().is_some_and(|mode| !mode.text.starts_with("--") && mode.text.contains('c')) => {
                args.get(1).into_iter().collect()
            }
            _ => Vec::new(),
        };
        let output_letters = match name {
            "wget" => "oOP",
            "tar" => "C",
            "unzip" => "d",
            _ => "o",
        };
        self.output_flags(args, output_letters);
        for arg in args {
            if name == "dd"
                && let Some(file) = arg.text.strip_prefix("of=")
            {
                self.use_path(&Arg { text: file.into(), ..arg.clone() }, Access::Write);
            } else if written.iter().any(|file| std::ptr::eq(*file, arg)) {
                self.use_path(arg, Access::Write);
            } else {
                self.read_operands(std::slice::from_ref(arg));
            }
        }
    }

    /// Takes the values of `--output` and its kin, and of flags that end in one of `letters`, for written files.
    pub fn output_flags(&mut self, args: &[Arg], letters: &str) {
        const NAMES: &str = "--output --out --outfile --outdir --out-dir --outDir --output-document --directory-prefix";
        for (at, flag) in args.iter().enumerate().filter(|(_, arg)| arg.is_flag()) {
            let is_short = !flag.text.starts_with("--") && flag.text.ends_with(|last| letters.contains(last));
            match (flag.text.split_once('='), args.get(at + 1)) {
                (Some((name, file)), _) if listed(NAMES, name) => {
                    self.use_path(&Arg { text: file.into(), ..flag.clone() }, Access::Write)
                }
                (None, Some(file)) if is_short || listed(NAMES, &flag.text) => self.use_path(file, Access::Write),
                _ => {}
            }
        }
    }

    /// Takes every argument, and every value in a flag, for a file that may be read.
    pub fn read_operands(&mut self, args: &[Arg]) {
        args.iter().for_each(|arg| self.use_argument(arg, Access::Read));
    }

    pub fn use_argument(&mut self, arg: &Arg, access: Access) {
        let value = match arg.text.split_once('=') {
            _ if !arg.is_flag() => Some(arg.text.strip_prefix('@').unwrap_or(&arg.text)),
            Some((flag, _)) if flag.contains("exclude") && !flag.contains("from") => None,
            // A lone slash in a flag is the root of a site far more often than of the disk.
            Some((_, value)) => Some(value).filter(|value| *value != "/"),
            None => arg.text.get(2..).filter(|value| value.contains('/') || value.starts_with('.')),
        };
        if let Some(value) = value {
            self.use_path(
                &Arg { text: value.into(), has_wildcard: arg.has_wildcard && !arg.is_flag(), ..arg.clone() },
                access,
            );
        }
    }
}

/// `vercel` for `vercel@latest`, and `python3` for `/usr/bin/python3.12`.
fn program_name(written: &str) -> &str {
    let name = path::file_name(written).trim_end_matches(".exe").trim_end_matches(".cmd");
    let name = name.split('@').next().unwrap_or(name);
    if name.strip_prefix("python3.").is_some_and(|minor| minor.parse::<u8>().is_ok()) { "python3" } else { name }
}

pub fn values_of<'a>(args: &'a [Arg], flags: &str) -> Vec<&'a Arg> {
    args.windows(2).filter(|pair| listed(flags, &pair[0].text)).map(|pair| &pair[1]).collect()
}
