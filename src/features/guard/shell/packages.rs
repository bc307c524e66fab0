//! npm, pnpm, yarn and bun. The text of a package script is judged like any other command, so a
//! script's name alone makes nothing a check.

use super::arguments::{Arg, listed};
use super::judge::Judge;
use super::{Class, Hazard, Verdict, checks, recipes};
use crate::base::path;

/// Options that make a script run in some other package.
const PACKAGE_OPTIONS: &str = "-w --workspace --prefix -C --dir --cwd -F --filter workspace";
const ALL_PACKAGES: &str = "-r --recursive --workspaces -ws";
const QUIET: &str = "-s --silent --if-present";
pub const REWRITING_FLAGS: &str = "--fix --write --apply -u --update --updateSnapshot --update-snapshots";
const BUILD_OUTPUT: &str = "dist build out coverage target tmp temp .tmp .cache .next .nuxt .turbo .nyc_output";

/// A command line of a package manager, without the options that come before its verb or script.
struct Invocation<'a> {
    words: Vec<&'a Arg>,
    /// What follows the script's name.
    rest: &'a [Arg],
    in_other_packages: bool,
    has_unknown_option: bool,
}

impl<'a> Invocation<'a> {
    fn read(mut args: &'a [Arg]) -> Self {
        let mut read = Self { words: Vec::new(), rest: &[], in_other_packages: false, has_unknown_option: false };
        while let Some((arg, rest)) = args.split_first() {
            args = rest;
            if listed(PACKAGE_OPTIONS, arg.flag_name()) {
                read.in_other_packages = true;
                args = if arg.text.contains('=') { rest } else { rest.get(1..).unwrap_or_default() };
            } else if arg.is_flag() {
                read.in_other_packages |= listed(ALL_PACKAGES, &arg.text);
                read.has_unknown_option |= !listed(QUIET, &arg.text) && !listed(ALL_PACKAGES, &arg.text);
            } else {
                read.words.push(arg);
                if read.words.len() == 2 || !(arg.is("run") || arg.is("run-script")) {
                    break;
                }
            }
        }
        read.in_other_packages |=
            args.iter().any(|arg| listed(PACKAGE_OPTIONS, arg.flag_name()) || listed(ALL_PACKAGES, &arg.text));
        Self { rest: args, ..read }
    }
}

impl Judge<'_> {
    /// Says whether the command has its verdict. If not, it is judged as any other program too.
    pub fn package_manager(&mut self, name: &str, args: &[Arg]) -> bool {
        let call = Invocation::read(args);
        let script = match call.words.as_slice() {
            [verb] if listed("exec dlx x", &verb.text) => {
                self.raise(Class::Changes, format!("`{name} {}` with these arguments is not read-only", verb.text));
                self.run(&call.rest[call.rest.iter().take_while(|arg| arg.is_flag()).count()..]);
                return true;
            }
            [verb] if verb.is("t") => "test",
            [verb] if name == "npm" && !listed("test start", &verb.text) => return false,
            [.., script] => script.text.as_str(),
            [] => return false,
        };
        self.verdict.runs_package_script = true;
        let bodies = self.script_bodies(script, call.in_other_packages);
        if bodies.is_empty() {
            // pnpm and yarn run an installed program of that name.
            if self.setting.manifests.dependencies.contains(script) {
                self.run(&args[args.len() - call.rest.len() - 1..]);
            }
            return false;
        }

        let is_plain = !call.has_unknown_option && args.iter().all(|arg| arg.is_known && !arg.may_hide_flag);
        let is_named_check = checks::is_check_name(script);
        let inner = self.judge_script(script, &bodies, is_named_check);
        let in_script = |reason: &str| format!("in the script \"{script}\", {reason}");
        if inner.class == Class::Forbidden {
            self.raise(inner.class, in_script(&inner.reason));
        } else if inner.class == Class::Dangerous {
            for danger in inner.dangers {
                // Its paths start at a package's folder, which need not be the shell's.
                let hazard = if matches!(danger.hazard, Hazard::Discards(_)) { Hazard::Other } else { danger.hazard };
                self.endanger(hazard, in_script(&danger.reason));
            }
        } else if inner.rewrites_sources {
            self.raise(Class::Changes, format!("the script \"{script}\" rewrites files"));
        } else if is_named_check && is_plain && checks::are_script_arguments(script, call.rest) {
            self.raise(Class::Check, format!("`{name}` runs the project's code"));
            self.read_operands(args);
            return true;
        } else if is_named_check && is_plain {
            let is_too_long = |length: &usize| !checks::are_script_arguments(script, &call.rest[..*length]);
            if let Some(length) = (1..=call.rest.len().min(32)).find(is_too_long) {
                self.raise(Class::Changes, checks::blame(&call.rest[length - 1], &format!("{name} run {script}")));
            }
        }
        false
    }

    /// The script with its hooks: of the package that the shell is in, or else of every package.
    fn script_bodies(&self, script: &str, in_other_packages: bool) -> Vec<String> {
        let packages = &self.setting.manifests.scripts;
        let nearest = |folder| path::ancestors(folder).find_map(|above| packages.get(above));
        let chosen: Vec<_> = match in_other_packages {
            true => packages.values().collect(),
            false => self.folders.iter().filter_map(|folder| nearest(folder)).collect(),
        };
        let names = [format!("pre{script}"), script.to_owned(), format!("post{script}")];
        let having = chosen.into_iter().filter(|scripts| scripts.contains_key(script));
        having.flat_map(|scripts| names.iter().filter_map(|name| scripts.get(name)).cloned()).collect()
    }

    /// The verdict on a script's text alone. The paths in it are the project's own business.
    fn judge_script(&mut self, script: &str, bodies: &[String], is_check: bool) -> Verdict {
        // A root package's `test` usually runs each package's `test`.
        if self.open_scripts.iter().any(|(open, _)| open == script) {
            return Verdict::default();
        }
        let outer = std::mem::take(&mut self.verdict);
        self.open_scripts.push((script.into(), is_check));
        for body in bodies {
            self.subshell(|judge| judge.source(body));
        }
        self.open_scripts.pop();
        let mut inner = std::mem::replace(&mut self.verdict, outer);
        if !is_check {
            self.verdict.intent.add_script(&mut inner);
        }
        self.verdict.rewrites_sources |= inner.rewrites_sources;
        self.verdict.writes_git |= inner.writes_git;
        self.verdict.fetches_packages |= inner.fetches_packages;
        inner
    }

    pub fn in_check_script(&self) -> bool {
        self.open_scripts.iter().any(|(_, is_check)| *is_check)
    }

    /// Takes note of a flag by which a command in a script or a recipe rewrites files.
    pub fn note_rewriting(&mut self, name: &str, args: &[Arg]) {
        self.verdict.rewrites_sources |= match self.is_in_recipe {
            true => recipes::rewrites(name, args),
            false => !self.open_scripts.is_empty() && args.iter().any(|arg| listed(REWRITING_FLAGS, arg.flag_name())),
        };
    }

    /// Whether a command in a check's script only clears a build's output.
    pub fn is_routine_in_script(&self, name: &str, args: &[Arg]) -> bool {
        let is_output = |arg: &Arg| {
            let first = arg.text.trim_start_matches("./").split('/').next().unwrap_or_default();
            arg.is_known && !arg.text.contains("..") && is_build_output(first)
        };
        if self.is_in_recipe && name == "rm" {
            return self.clears_only_output(args);
        }
        self.in_check_script() && listed("rm rimraf", name) && args.iter().all(|arg| arg.is_flag() || is_output(arg))
    }
}

pub fn is_build_output(name: &str) -> bool {
    listed(BUILD_OUTPUT, name) || name.starts_with("dist-") || name.ends_with(".tsbuildinfo")
}
