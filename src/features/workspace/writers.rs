//! What in a command may write one file, and when.

use super::attribution::{Evidence, is_target};
use super::authorship::{Pace, Position, Writer};
use super::manifest_edits::MANIFESTS;
use super::trials::is_by_product;
use crate::base::{glob, path};
use crate::features::guard::{Named, Reach};

/// The position of those parts that pass the test, taken together.
fn position_of(parts: &[Reach], is_meant: impl Fn(&Reach) -> bool) -> Position {
    let are_brief = |parts: &[Reach]| !parts.iter().any(Reach::takes_time);
    Position {
        opens: parts.iter().position(&is_meant).is_some_and(|at| are_brief(&parts[..at])),
        closes: parts.iter().rposition(&is_meant).is_some_and(|at| are_brief(&parts[at + 1..])),
    }
}

/// Whether formatters and their kin are all that takes time.
fn only_rewriters_last(parts: &[Reach]) -> bool {
    parts.iter().all(|part| part.rewrites || !part.takes_time())
}

fn texts_of(reach: &Reach) -> impl Iterator<Item = &str> {
    reach.writing.texts.iter().map(String::as_str)
}

/// A fixer counts only as a formatter, since a save that deletes code would pass for its work.
fn writers_of_any_file<'a>(part: &'a Reach, parts: &[Reach]) -> Vec<Writer<'a>> {
    let position = position_of(parts, |other| std::ptr::eq(other, part));
    let (formatters, editors) = (part.writing.formatters, part.writing.editors);
    let formatter = Writer::Formatter {
        times: formatters + part.writing.fixers,
        position,
        runs_throughout: only_rewriters_last(parts),
    };
    let editor = Writer::Editor { times: editors, texts: texts_of(part).collect(), position, pace: Pace::Searching };
    [formatter, editor].into_iter().filter(|writer| part.rewrites && writer.times() > 0).collect()
}

impl Evidence {
    /// `parts` are those of the command that run without a pause between them. Git and package managers are left out.
    pub(super) fn writers_of<'a>(&'a self, file: &str, parts: &'a [Reach]) -> Vec<Writer<'a>> {
        if self.is_unnamed(file) {
            return parts.iter().flat_map(|part| writers_of_any_file(part, parts)).collect();
        }
        let mut writers: Vec<Writer> = parts.iter().flat_map(|part| self.writers_in(part, file, parts)).collect();
        let program = |texts, position| Writer::Editor { times: 1, texts, position, pace: Pace::Lasting };
        // A check has no operands and no script.
        let runs_program = |part: &Reach| part.lasts && !(part.operands.is_empty() && part.scripts.is_empty());
        for script in self.scripts_writing(file) {
            let holds_it = |part: &Reach| part.scripts.iter().any(|it| it == script);
            let is_inline = parts.iter().any(holds_it);
            let position = if is_inline { position_of(parts, holds_it) } else { position_of(parts, runs_program) };
            writers.push(program(texts_of(&self.reach).chain([script]).collect(), position));
        }
        // The file is in a folder of the step's own, in which any program may write.
        if writers.is_empty() && !self.reach.has_git_move_files && self.changes_to_manifest(file).is_none() {
            writers.push(program(texts_of(&self.reach).collect(), position_of(parts, |part| part.lasts)));
        }
        writers
    }

    fn writers_in<'a>(&'a self, part: &'a Reach, file: &str, parts: &[Reach]) -> Vec<Writer<'a>> {
        let whole = path::join(&self.tree, file);
        let position = position_of(parts, |other| std::ptr::eq(other, part));
        let is_all_brief = !parts.iter().any(|part| part.lasts);
        let (truncates, appends) = (part.overwritten.contains(&whole), part.appended.contains(&whole));
        let writing = &part.writing;
        let mut writers = Vec::new();
        let runs_throughout = only_rewriters_last(parts);
        if writing.formatters > 0 {
            writers.push(Writer::Formatter { times: writing.formatters, position, runs_throughout });
        }
        if writing.fixers > 0 {
            writers.push(Writer::Fixer { times: writing.fixers, position, runs_throughout });
        }
        // Beside a slow part, `echo` has long ended when the file grows again.
        if (truncates || appends) && (part.lasts || is_all_brief) {
            writers.push(Writer::Redirect { truncates, position });
        }

        let is_named = is_target(part, &whole, false);
        // A wildcard is still there if it matched nothing when the command began.
        let is_meant = |target: &Named| path::is_within(&target.path, &whole) || glob::matches(&target.path, &whole);
        let is_edited = writing.editors > 0 && (part.targets.iter().any(is_meant) || !part.edits_named_files());
        let texts = texts_of(part);
        if !part.lasts && is_named {
            // These hold what it copies.
            let sources = self.reach.scripts.iter().chain(&self.project_scripts).map(String::as_str);
            let is_alone = is_all_brief && !truncates && !appends && !self.reach.has_git_move_files;
            let pace = if is_alone { Pace::Alone } else { Pace::Prompt };
            writers.push(Writer::Editor {
                times: writing.programs.max(1),
                texts: texts.chain(sources).collect(),
                position,
                pace,
            });
        } else if is_edited || (is_named && !truncates && !appends) || (is_named && part.removes) {
            let pace = if part.takes_time() { Pace::Lasting } else { Pace::Prompt };
            writers.push(Writer::Editor { times: writing.editors.max(1), texts: texts.collect(), position, pace });
        } else if truncates {
            // Output may be known by its words. When it comes says nothing more than the redirect does.
            let position = Position::default();
            writers.push(Writer::Editor { times: 1, texts: texts.collect(), position, pace: Pace::Prompt });
        }
        writers
    }

    /// Whether this is a file that nobody edits by hand: a lock file, or a log or a database that the step has made.
    pub(super) fn is_left_to_tools(&self, file: &str, is_text: bool) -> bool {
        let name = path::file_name(file);
        (self.reach.products.contains(&name) && !MANIFESTS.contains(&name))
            || (self.added_before.contains(file) && (!is_text || is_by_product(file)))
    }

    /// Where a file was before the command moved a folder to its place, for each way in which it may have.
    pub(super) fn origins_of(&self, file: &str) -> Vec<String> {
        let whole = path::join(&self.tree, file);
        let mut origins = Vec::new();
        for inner in self.reach.targets.iter().filter_map(|target| path::below(&target.path, &whole)) {
            let sources = self.reach.moved.iter();
            let brought =
                sources.clone().filter_map(|it| Some(path::resolve(it, path::below(path::file_name(it), inner)?)));
            let brought: Vec<String> = brought.collect();
            // If none has kept its name, a folder was renamed.
            match brought.is_empty() {
                true => origins.extend(sources.map(|source| path::resolve(source, inner))),
                false => origins.extend(brought),
            }
        }
        origins.iter().filter_map(|origin| path::below(&self.tree, origin)).map(str::to_owned).collect()
    }
}
