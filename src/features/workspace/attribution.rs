//! Whether a change that was seen while a command ran can be pinned on that command.
//!
//! The user may save a file at any moment, and no portable means tells which process wrote it. So
//! a change is the command's only where the command's own words account for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::listing::with_folders;
use super::manifest_edits::MANIFESTS;
use super::patch::{Version, Versions};
use super::script_text::{has_word, may_write, may_write_file, possible_paths};
use crate::base::{glob, path};
use crate::features::guard::shell::ManifestChange;
use crate::features::guard::{Named, Reach};
use crate::host::Host;

const MAX_SCRIPT_BYTES: u64 = 256 << 10;
const MAX_SCRIPTS: usize = 8;

/// The evidence by which a change is pinned on one command. Its paths are absolute.
#[derive(Clone, Default)]
pub struct Evidence {
    pub(super) tree: String,
    pub(super) reach: Reach,
    /// The project's own scripts that it runs. They also name files that they only read.
    pub(super) project_scripts: Vec<String>,
    /// What its step has changed so far, by path in the tree.
    pub(super) changed_before: BTreeSet<String>,
    /// The files that the command's step has created so far, by path in the tree.
    pub(super) added_before: BTreeSet<String>,
    /// The answers of `works_in_own`, which are the same for each of a folder's many files.
    own_folders: RefCell<BTreeMap<String, bool>>,
}

/// One file, as it changed.
pub struct Observed<'a> {
    pub file: &'a str,
    pub before: &'a Version,
    pub after: &'a Version,
    /// Whether git's index has changed for it too, or now agrees with it.
    pub follows_index: bool,
    /// The files that were there before the command.
    pub earlier: &'a Versions,
}

impl Evidence {
    /// `history` has each file that the step has ever changed, and whether it made it.
    pub async fn gather(host: &Host, tree: &str, mut reach: Reach, history: &BTreeMap<String, bool>) -> Self {
        let changed_before: BTreeSet<String> = history.keys().cloned().collect();
        let added_before = history.iter().filter(|(_, was_made)| **was_made).map(|(file, _)| file.clone()).collect();
        let read = async |file: &str| host.read_lossy(file, MAX_SCRIPT_BYTES).await.ok().flatten();
        let mut project_scripts = Vec::new();
        for file in std::mem::take(&mut reach.patch_files).iter().take(MAX_SCRIPTS) {
            reach.scripts.extend(read(file).await);
        }
        // What is moved, copied, removed or formatted is data, unless it is run as well.
        let formats = reach.formats_or_fixes();
        let is_handled = |named: &&Named| {
            let is_target = reach.targets.iter().any(|target| target.path == named.path);
            !reach.executed.contains(&named.path) && (is_target || formats)
        };
        for Named { path, .. } in reach.operands.iter().filter(|it| it.existed && !is_handled(it)).take(MAX_SCRIPTS) {
            let is_steps_own = path::below(tree, path).is_none_or(|file| changed_before.contains(file));
            if is_steps_own { &mut reach.scripts } else { &mut project_scripts }.extend(read(path).await);
        }
        Self {
            tree: tree.into(),
            reach,
            project_scripts,
            changed_before,
            added_before,
            own_folders: RefCell::default(),
        }
    }

    pub fn pins(&self, change: &Observed) -> bool {
        let Observed { file, before, after, follows_index, earlier } = *change;
        let reach = &self.reach;
        let whole = path::join(&self.tree, file);
        let name = path::file_name(file);
        let by_kind = match (before, after) {
            (None, _) => self.may_create(file),
            // The words of the change then decide.
            (_, Some(_)) => reach.rewrites,
            (_, None) => false,
        };
        by_kind
            || self.targets(&whole, after.is_none())
            || reach.products.contains(&name)
            // What the step has stashed comes back without a trace in the index.
            || (reach.has_git_move_files && (follows_index || self.changed_before.contains(file)))
            || self.scripts_writing(file).next().is_some()
            || with_folders(file).any(|folder| folder != file && self.works_in_own(folder, earlier))
    }

    /// Whether only a program that finds its files for itself, such as `prettier --write .`, may have changed this one.
    pub(super) fn is_unnamed(&self, file: &str) -> bool {
        if !self.reach.rewrites {
            return false;
        }
        let whole = path::join(&self.tree, file);
        let is_named = self.changed_before.contains(file)
            || self.reach.operands.iter().any(|operand| operand.path == whole)
            || self.reach.targets.iter().any(|target| glob::matches(&target.path, &whole))
            || self.targets(&whole, false)
            || self.scripts_writing(file).next().is_some();
        !is_named
    }

    fn script_may_write(&self, script: &str, file: &str) -> bool {
        let whole = path::join(&self.tree, file);
        // A script may put a path together from its parts, but a name alone does not reach into other folders.
        let mut spellings = self.reach.folders.iter().filter_map(|folder| path::below(folder, &whole)).chain([file]);
        may_write_file(script, path::file_name(file))
            && spellings.any(|path| path.split('/').all(|part| script.contains(part)))
    }

    /// Whether its arguments or its scripts name this file in a way that accounts for a new one.
    pub(super) fn may_create(&self, file: &str) -> bool {
        let whole = path::join(&self.tree, file);
        let is_named = |named: &Named| named.path == whole;
        // The operands of `rm` are among those of its programs.
        let is_removed = self.reach.removes && self.reach.targets.iter().any(is_named);
        (self.reach.operands.iter().any(is_named) && !is_removed)
            || self.project_scripts.iter().chain(&self.reach.scripts).any(|script| self.script_may_write(script, file))
    }

    /// Those of its scripts that may write this file.
    pub(super) fn scripts_writing(&self, file: &str) -> impl Iterator<Item = &str> {
        self.reach.scripts.iter().map(String::as_str).filter(move |script| self.script_may_write(script, file))
    }

    /// What its package managers are told to do, if this is one of their manifests.
    pub(super) fn asked_of_managers(&self, file: &str) -> Option<&[ManifestChange]> {
        let name = path::file_name(file);
        (MANIFESTS.contains(&name) && self.reach.products.contains(&name)).then_some(&self.reach.manifest_changes)
    }

    /// What its package managers are told to do, if this is a manifest that nothing else in it accounts for.
    pub(super) fn changes_to_manifest(&self, file: &str) -> Option<&[ManifestChange]> {
        let has_other_writer = || {
            self.reach.rewrites
                || self.reach.has_git_move_files
                || self.targets(&path::join(&self.tree, file), false)
                || self.scripts_writing(file).next().is_some()
        };
        self.asked_of_managers(file).filter(|_| !has_other_writer())
    }

    /// The files, by path in the tree, that it may write at any moment although they are not its targets.
    pub(super) fn loosely_named(&self) -> BTreeSet<String> {
        let Reach { scripts, products, folders, operands, rewrites, has_git_move_files, .. } = &self.reach;
        let scripts = scripts.iter().filter(|script| may_write(script));
        let names: BTreeSet<&str> = scripts.flat_map(|it| possible_paths(it)).chain(products.iter().copied()).collect();
        let places = |name: &str| -> Vec<String> {
            folders.iter().chain([&self.tree]).map(|folder| path::resolve(folder, name)).collect()
        };
        let in_tree = |whole: String| path::below(&self.tree, &whole).map(str::to_owned);
        let is_written =
            |file: &String| self.asked_of_managers(file).is_some() || self.scripts_writing(file).next().is_some();
        let mut files: BTreeSet<String> =
            names.into_iter().flat_map(places).filter_map(in_tree).filter(is_written).collect();
        let written = operands.iter().filter(|operand| *rewrites || !operand.existed);
        files.extend(written.filter_map(|operand| in_tree(operand.path.clone())));
        if *rewrites || *has_git_move_files {
            files.extend(self.changed_before.iter().cloned());
        } else if self.reach.lasts && !(folders.is_empty() && self.reach.scripts.is_empty()) {
            // These may be in a folder of the step's own.
            files.extend(self.added_before.iter().filter(|file| file.contains('/')).cloned());
        }
        files
    }

    /// Whether the command names this folder or something in it, and the folder is new or holds only what its step has made.
    fn works_in_own(&self, folder: &str, earlier: &Versions) -> bool {
        *self.own_folders.borrow_mut().entry(folder.into()).or_insert_with(|| {
            let reach = &self.reach;
            let whole = path::join(&self.tree, folder);
            let prefix = format!("{folder}/");
            let mut held =
                earlier.range(prefix.clone()..).map(|(file, _)| file).take_while(|file| file.starts_with(&prefix));
            let mut named = reach.operands.iter().map(|operand| &operand.path).chain(&reach.folders);
            let is_in_script = |script: &String| may_write(script) && has_word(script, path::file_name(folder));
            let is_new = held.clone().next().is_none();
            let is_named = named.any(|named| path::is_within(&whole, named))
                || reach.scripts.iter().any(is_in_script)
                || (is_new && (reach.unpacks || self.project_scripts.iter().any(is_in_script)));
            is_named && held.all(|file| self.added_before.contains(file))
        })
    }

    /// Whether it is a target, or is in a folder that is one in a way that accounts for it.
    pub fn targets(&self, whole: &str, is_deleted: bool) -> bool {
        is_target(&self.reach, whole, is_deleted)
    }

    /// Whether it may move something into the tree from where no version of it is kept.
    pub fn may_move_from(&self, lacks_versions: impl Fn(&str) -> bool) -> bool {
        let Reach { targets, operands, scripts, .. } = &self.reach;
        let is_unkept = |named: &Named| path::below(&self.tree, &named.path).is_none_or(&lacks_versions);
        let runs_script = !scripts.is_empty() || !self.project_scripts.is_empty();
        runs_script || targets.iter().chain(operands).any(|named| named.existed && is_unkept(named))
    }
}

pub(super) fn is_target(reach: &Reach, whole: &str, is_deleted: bool) -> bool {
    let Reach { targets, operands, removes, .. } = reach;
    // `cp a b/` and `mv a b/` write `b/a`.
    let is_brought = |inner: &str| {
        let first = inner.split('/').next().unwrap_or_default();
        targets.iter().chain(operands).any(|source| source.existed && path::file_name(&source.path) == first)
    };
    targets.iter().any(|target| match path::below(&target.path, whole) {
        None => false,
        Some("") => true,
        Some(_) if is_deleted => *removes,
        Some(inner) => !target.existed || is_brought(inner),
    })
}
