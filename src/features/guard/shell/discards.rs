//! Commands that throw files or edits away, where their words say which. Whether anything would be
//! lost by that depends on the tree, so here the places are only collected.

use super::arguments::{Arg, any_flag, listed, operands};
use super::judge::Judge;
use super::{Hazard, PathUse};
use crate::base::glob;

/// What tools make again by themselves, and nobody writes by hand.
const CACHES: &str = "__pycache__ *.pyc *.pyo .pytest_cache .mypy_cache .ruff_cache .hypothesis .eslintcache \
    .parcel-cache .turbo .nyc_output .DS_Store";

pub fn is_cache_name(name: &str) -> bool {
    glob::matches_any(CACHES, name)
}

/// Which of the things at its places a command throws away.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extent {
    /// Changes to tracked files that are not committed.
    pub edits: bool,
    pub untracked: bool,
    pub ignored: bool,
    /// Tracked files themselves.
    pub tracked: bool,
    /// The latest entry of git's stash.
    pub stash: bool,
}

impl Extent {
    const EVERYTHING: Self = Self { edits: true, untracked: true, ignored: true, tracked: true, stash: false };
    const EDITS: Self = Self { edits: true, untracked: false, ignored: false, tracked: false, stash: false };
}

#[derive(Debug)]
pub struct Discard {
    pub extent: Extent,
    /// The folders in which the command may run.
    pub folders: Vec<PathUse>,
    /// The paths that are discarded. Nothing if that is the whole repository.
    pub places: Option<Vec<PathUse>>,
    /// Git takes a place that is no file for the name of a branch or a commit.
    pub may_name_commit: bool,
    /// If there are any, it takes only what has a name that fits one of these patterns.
    pub names: Vec<String>,
    /// Whether git keeps what goes in its stash.
    pub stashes: bool,
}

impl Judge<'_> {
    fn discard(&self, extent: Extent, places: Option<&[&Arg]>, may_name_commit: bool) -> Hazard {
        if self.is_folder_unknown || places.unwrap_or_default().iter().any(|place| !place.is_known) {
            return Hazard::Other;
        }
        let here = Arg::known(".");
        let count = places.unwrap_or_default().len();
        let places = places.map(|places| self.path_uses(places.iter().copied()));
        // A list that was cut short could hide the place that matters.
        if places.as_ref().is_some_and(|places| places.len() < count * self.folders.len()) {
            return Hazard::Other;
        }
        Hazard::Discards(Discard {
            extent,
            folders: self.path_uses([&here]),
            places,
            may_name_commit,
            names: Vec::new(),
            stashes: false,
        })
    }

    /// For `rm -r` and its kin.
    pub fn removal(&self, args: &[Arg]) -> Hazard {
        self.discard(Extent::EVERYTHING, Some(&operands(args, "")), false)
    }

    /// For a `find` that deletes what passes `tests`.
    pub fn removal_of_found(&mut self, starts: &[&Arg], tests: &[Arg]) -> Hazard {
        let here = Arg::known(".");
        let starts = if starts.is_empty() { &[&here] } else { starts };
        let names = names_found(tests).unwrap_or_default();
        if !names.is_empty() && names.iter().all(|name| is_cache_name(name)) {
            return self.discard(Extent::default(), Some(starts), false);
        }
        let targets = self.path_uses(starts.iter().copied());
        self.verdict.intent.targets.extend(targets);
        self.verdict.intent.removes = true;
        match self.discard(Extent::EVERYTHING, Some(starts), false) {
            Hazard::Discards(discard) => Hazard::Discards(Discard { names, ..discard }),
            other => other,
        }
    }

    /// For a git command that can discard work.
    pub fn git_discard(&self, subcommand: &str, args: &[Arg]) -> Hazard {
        let has = |letters, long_names| any_flag(args, letters, long_names);
        let separator = args.iter().position(|arg| arg.is("--"));
        let named = operands(&args[separator.unwrap_or(0)..], "-m --message -s --source -e --exclude");
        let revisions = operands(&args[..separator.unwrap_or(0)], "");
        let after_head = named.split_first().filter(|(first, _)| separator.is_none() && first.is("HEAD"));
        let named = after_head.map_or(&named[..], |(_, rest)| rest);
        // Git has patterns of its own, which reach into every folder below.
        let has_pattern = named.iter().any(|arg| arg.text.starts_with(':') || arg.text.contains(['*', '?', '[']));
        let places = (!named.is_empty() && !has_pattern).then_some(named);
        let may_name_commit = separator.is_none() && after_head.is_none();
        let here = Arg::known(".");
        match subcommand {
            _ if has("", "pathspec-from-file recurse-submodules") || args.iter().any(|arg| !arg.is_known) => {
                Hazard::Other
            }
            "checkout" if has("bB", "orphan detach") || named.is_empty() => Hazard::Other,
            "checkout" | "reset"
                if has_pattern && may_name_commit && (named.len() > 1 || named[0].text.starts_with(':')) =>
            {
                Hazard::Other
            }
            "reset" if named.is_empty() && !revisions.iter().all(|commit| commit.is("HEAD")) => Hazard::Other,
            "checkout" | "reset" => self.discard(Extent::EDITS, places, may_name_commit),
            "restore" => self.discard(Extent::EDITS, places, false),
            "stash" if args.first().is_none_or(|verb| verb.is_flag() || listed("push save", &verb.text)) => {
                let extent =
                    Extent { untracked: has("ua", "include-untracked all"), ignored: has("a", "all"), ..Extent::EDITS };
                let is_push = args.first().is_some_and(|verb| verb.is("push")) && separator.is_none();
                let paths = if is_push {
                    places.map(|places| &places[1..])
                } else if separator.is_some() {
                    places
                } else {
                    None
                };
                match self.discard(extent, paths.filter(|paths| !paths.is_empty()), false) {
                    Hazard::Discards(discard) => Hazard::Discards(Discard { stashes: true, ..discard }),
                    other => other,
                }
            }
            "stash" if matches!(named, [verb] | [verb, _] if listed("pop drop", &verb.text)) => match named {
                [_, entry] if !entry.is("stash@{0}") => Hazard::Other,
                _ => self.discard(Extent { stash: true, ..Extent::default() }, None, false),
            },
            "clean" => {
                let extent = Extent { untracked: true, ignored: has("xX", ""), ..Extent::default() };
                let below_here = [&here];
                self.discard(extent, if named.is_empty() { Some(&below_here) } else { places }, false)
            }
            "rm" => self.discard(Extent::EVERYTHING, places, false),
            _ => Hazard::Other,
        }
    }
}

/// The name that each alternative of a `find` asks for. Nothing if one has none, or anything could turn that around.
fn names_found(tests: &[Arg]) -> Option<Vec<String>> {
    let words: Vec<&str> = tests.iter().map(|arg| arg.text.as_str()).filter(|word| !listed("( )", word)).collect();
    let name_in = |alternative: &[&str]| {
        let mut rest = alternative;
        let mut found = None;
        loop {
            rest = match rest {
                [] => return found,
                ["-name", name, rest @ ..] if !name.contains(['[', '\\']) => {
                    found = Some(name.to_string());
                    rest
                }
                ["-not" | "!", "-path", _, rest @ ..] | ["-type" | "-maxdepth" | "-mindepth", _, rest @ ..] => rest,
                ["-prune" | "-depth" | "-print", rest @ ..] => rest,
                _ => return None,
            };
        }
    };
    if !tests.iter().all(|arg| arg.is_known) {
        return None;
    }
    let alternatives = words.split(|word| listed("-o -or", word));
    alternatives.map(name_in).collect()
}
