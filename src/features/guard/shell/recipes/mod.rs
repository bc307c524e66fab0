//! make and just. The recipes of a target that is named like a check are judged as a package script's text is.
//!
//! What cannot be read of them counts for nothing: it is the project's code, as its tests are.

mod justfile;
mod makefile;

use self::makefile::Makefile;
use super::arguments::{Arg, any_flag, listed, operands};
use super::judge::Judge;
use super::manifests::Stack;
use super::programs::values_of;
use super::{Class, Hazard, Verdict, checks, is_cache_name, packages};
use crate::base::{glob, path};

/// Stands for a part of a recipe that is known only when it runs. To the shell it is a variable.
const UNKNOWN: &str = "${unknown}";
const MAX_OPEN_SCRIPTS: usize = 6;
const VALUED_FOR_MAKE: &str = "-C --directory -I -o -W";
/// What recipes clear, beside the output that package scripts do.
const OUTPUT: &str = "bin obj _build _output build-* build_* node_modules venv .venv .tox .nox .eggs *.egg *.egg-info htmlcov \
    .coverage* coverage.* cover.* test-results test_results reports *.cache *.out *.o *.a *.so *.log *.tmp *.prof *.dSYM *~";
/// To most other programs, `-u` means something else.
const SNAPSHOT_RUNNERS: &str = "jest vitest ava playwright npm pnpm yarn bun";
const WRITE_WITH_W: &str = "gofmt gofumpt goimports shfmt prettier";

/// One command of a recipe.
struct Line {
    target: String,
    command: String,
    /// Whether the target is a file, such as a tool or generated code, which the recipe clears and makes anew.
    makes_file: bool,
}

impl Line {
    fn new(target: &str, command: &str) -> Self {
        let command = command.trim_start_matches(['@', '-', '+', ' ', '\t']).into();
        Self { target: target.into(), command, makes_file: false }
    }
}

/// The files that a Makefile or a justfile takes in.
pub fn included(stack: Stack, text: &str) -> Vec<&str> {
    if stack == Stack::Make { makefile::included(text).collect() } else { justfile::included(text).collect() }
}

/// Whether this command of a recipe has a flag by which it rewrites the project's files.
pub fn rewrites(name: &str, args: &[Arg]) -> bool {
    let runs = |programs| listed(programs, name) || args.iter().any(|arg| listed(programs, path::file_name(&arg.text)));
    args.iter().any(|arg| match arg.flag_name() {
        "-u" | "--update" => runs(SNAPSHOT_RUNNERS),
        "-w" => runs(WRITE_WITH_W),
        flag => listed(packages::REWRITING_FLAGS, flag) && !arg.text.ends_with("=false"),
    })
}

impl Judge<'_> {
    /// Judges the recipes that this command would run, if it runs any. Says whether they keep it from being a check.
    pub fn recipes_object(&mut self, name: &str, args: &[Arg]) -> bool {
        let stack = match name {
            "make" | "gmake" => Stack::Make,
            "just" => Stack::Just,
            _ => return false,
        };
        let is_dry_or_elsewhere = |arg: &Arg| listed("-n --dry-run -f --file --makefile --justfile", arg.flag_name());
        let words = operands(args, VALUED_FOR_MAKE).into_iter().map(|arg| arg.text.as_str());
        let (assignments, goals): (Vec<&str>, Vec<&str>) =
            words.filter(|word| word.parse::<u32>().is_err()).partition(|word| word.contains('='));
        let is_check = self.in_check_script() || goals.is_empty() || goals.iter().any(|it| checks::is_check_name(it));
        if !is_check || self.open_scripts.len() >= MAX_OPEN_SCRIPTS || args.iter().any(is_dry_or_elsewhere) {
            return false;
        }
        self.verdict.runs_package_script = true;
        let mut objects = false;
        for (folder, text) in self.recipe_files(stack, args) {
            let invocation = format!("{name} {} in {folder}", goals.join(" "));
            if self.open_scripts.iter().any(|(open, _)| *open == invocation) || !self.spend_on_recipes(text.len()) {
                continue;
            }
            let lines = if stack == Stack::Make {
                let overrides = assignments.iter().filter_map(|it| it.split_once('='));
                let overrides =
                    overrides.map(|(name, value)| (name.into(), value.replace('…', &format!("${UNKNOWN}"))));
                Makefile::parse(&text, &folder, overrides.collect()).lines(&goals)
            } else {
                justfile::lines(&text, &goals)
            };
            for line in lines {
                if let Some(verdict) = self.judge_recipe(&invocation, &folder, &line.command) {
                    objects |= self.take_over(&line, verdict);
                }
            }
        }
        objects
    }

    /// The folder and text of each file that the command may read its recipes from.
    fn recipe_files(&self, stack: Stack, args: &[Arg]) -> Vec<(String, String)> {
        let text_in = |folder: &str| {
            let text = self.setting.manifests.recipes.get(&(stack, folder.to_owned()))?;
            Some((folder.to_owned(), text.clone()))
        };
        let attached =
            args.iter().filter_map(|arg| arg.text.strip_prefix("--directory=").or(arg.text.strip_prefix("-C")));
        let moves: Vec<&str> =
            values_of(args, "-C --directory").into_iter().map(|arg| arg.text.as_str()).chain(attached).collect();
        let file_for = |start: &String| match stack {
            Stack::Make => text_in(&moves.iter().fold(start.clone(), |folder, next| path::resolve(&folder, next))),
            _ => path::ancestors(start).find_map(text_in),
        };
        self.folders.iter().filter(|_| !self.is_folder_unknown).filter_map(file_for).collect()
    }

    /// Adds what matters of the verdict on a line to this one. Says whether no check would have that line.
    fn take_over(&mut self, Line { target, makes_file, .. }: &Line, mut line: Verdict) -> bool {
        let in_recipe = |reason: &str| format!("in the recipe for \"{target}\", {reason}");
        self.verdict.writes_git |= line.writes_git;
        self.verdict.fetches_packages |= line.fetches_packages;
        if line.class == Class::Forbidden {
            self.raise(Class::Forbidden, in_recipe(&line.reason));
            return true;
        }
        let mut dangers = std::mem::take(&mut line.dangers);
        dangers.retain(|danger| match &danger.hazard {
            Hazard::ReachesOut => true,
            _ if *makes_file => false,
            Hazard::Discards(discard) if !discard.names.is_empty() => {
                !discard.names.iter().all(|it| is_output_name(it))
            }
            Hazard::Discards(discard) => discard.extent != Default::default(),
            _ => !danger.subject.contains('…') || danger.subject.starts_with("rm "),
        });
        let objects = !dangers.is_empty() || line.rewrites_sources;
        for danger in dangers {
            self.endanger(danger.hazard, in_recipe(&danger.reason));
        }
        if line.rewrites_sources {
            self.verdict.rewrites_sources = true;
            self.raise(Class::Changes, format!("the recipe for \"{target}\" rewrites files"));
        }
        if objects {
            self.verdict.intent.add_script(&mut line);
        }
        objects
    }

    /// Whether a removal in a recipe names nothing but output, and what is known only when it runs.
    pub fn clears_only_output(&self, args: &[Arg]) -> bool {
        let is_output = |file: String| match path::below(self.setting.tree, &file) {
            Some(in_tree) => in_tree.split('/').any(is_output_name),
            None => {
                [self.setting.temp, "/tmp"].iter().any(|temp| path::below(temp, &file).is_some_and(|it| !it.is_empty()))
            }
        };
        let mut known = operands(args, "").into_iter().filter(|arg| arg.is_known && !self.is_folder_unknown);
        !any_flag(args, "rR", "recursive")
            || known.all(|arg| self.folders.iter().all(|folder| is_output(path::resolve(folder, &arg.text))))
    }
}

fn is_output_name(name: &str) -> bool {
    packages::is_build_output(name) || is_cache_name(name) || glob::matches_any(OUTPUT, name)
}
