//! The files that a call names as its own, by their real paths.

use super::paths;
use super::shell::{Access, Discard, Extent, Hazard, ManifestChange, PathUse, Verdict, Writing};
use crate::base::path;
use crate::host::Host;

/// What a call that may change anything is known to change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// The files and folders that it writes, moves or removes.
    pub targets: Vec<Named>,
    /// The targets that it empties and then fills with a program's output.
    pub overwritten: Vec<String>,
    /// The targets to which it adds a program's output.
    pub appended: Vec<String>,
    /// What it moves or links to.
    pub moved: Vec<String>,
    pub writing: Writing,
    /// Whether it runs a program or sleeps.
    pub lasts: bool,
    /// What else it hands to programs that are not known.
    pub operands: Vec<Named>,
    /// Programs and patches that it holds as text.
    pub scripts: Vec<String>,
    /// The folders in which its programs run.
    pub folders: Vec<String>,
    /// The files that it runs as programs.
    pub executed: Vec<String>,
    /// Files that it may apply as patches.
    pub patch_files: Vec<String>,
    /// The names of files that its programs are known to write.
    pub products: Vec<&'static str>,
    pub manifest_changes: Vec<ManifestChange>,
    pub removes: bool,
    /// Whether it formats or edits files that it finds for itself.
    pub rewrites: bool,
    pub has_git_move_files: bool,
    pub unpacks: bool,
    /// The files and folders that it adds to git's index.
    pub staged: Vec<String>,
    pub commits: bool,
    /// Whether it adds ignored files too.
    pub forces_adding: bool,
    pub discards: Vec<Discarding>,
}

/// A part of a command that throws files or edits away.
#[derive(Clone, Debug, PartialEq)]
pub struct Discarding {
    /// What the part does, for when nothing more exact can be said.
    pub reason: String,
    pub extent: Extent,
    /// The folders in which this part of the command may run.
    pub folders: Vec<String>,
    /// The paths that it discards. Nothing if it covers the whole repository.
    pub places: Option<Vec<String>>,
    /// The places that are not there, and that git may take for a branch or a commit.
    pub possible_commits: Vec<String>,
    /// If there are any, it takes only what has a name that fits one of these patterns.
    pub names: Vec<String>,
    /// Whether an earlier part of the command stashes.
    pub follows_stashing: bool,
    pub stashes: bool,
}

impl Discarding {
    async fn of(host: &Host, discard: &Discard, reason: &str, moved: &[PathUse]) -> Self {
        let moved = if discard.extent.tracked { moved } else { &[] };
        let places = resolved(host, discard.places.iter().flatten().chain(moved)).await;
        let possible_commits = places.iter().filter(|place| discard.may_name_commit && !place.existed);
        Self {
            reason: reason.into(),
            extent: discard.extent,
            names: discard.names.clone(),
            follows_stashing: false,
            stashes: discard.stashes,
            folders: paths_of(resolved(host, &discard.folders).await),
            possible_commits: possible_commits.map(|place| place.path.clone()).collect(),
            places: discard.places.is_some().then(|| paths_of(places)),
        }
    }
}

fn paths_of(named: Vec<Named>) -> Vec<String> {
    named.into_iter().map(|it| it.path).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub path: String,
    /// Whether it was there before the call.
    pub existed: bool,
}

impl Reach {
    pub async fn of_command(host: &Host, verdict: &Verdict) -> Self {
        let intent = &verdict.intent;
        let with_access = |access| verdict.paths.iter().filter(move |used| used.access == access);
        let patch_files =
            if intent.applies_patch { with_access(Access::Read).chain(&intent.operands).collect() } else { Vec::new() };
        let staged = paths_of(resolved(host, &intent.staged).await);
        let targets = resolved(host, with_access(Access::Write).chain(&intent.targets)).await;
        let executed = paths_of(resolved(host, &intent.executed).await);
        let runs_what_it_writes = targets.iter().any(|target| executed.contains(&target.path));
        let documents = if runs_what_it_writes { intent.documents.as_slice() } else { &[] };
        let mut discards = Vec::new();
        let mut has_stashed = false;
        for danger in &verdict.dangers {
            if let Hazard::Discards(discard) = &danger.hazard {
                let follows_stashing = has_stashed;
                has_stashed = discard.stashes || (has_stashed && !discard.extent.stash);
                discards.push(Discarding {
                    follows_stashing,
                    ..Discarding::of(host, discard, &danger.reason, &intent.moved).await
                });
            }
        }
        let mut reach = Self {
            discards,
            forces_adding: intent.forces_adding,
            targets,
            overwritten: paths_of(resolved(host, &intent.overwritten).await),
            appended: paths_of(resolved(host, &intent.appended).await),
            moved: paths_of(resolved(host, &intent.moved).await),
            writing: intent.writing.clone(),
            lasts: verdict.lasts(),
            executed,
            folders: paths_of(resolved(host, &intent.folders).await),
            operands: resolved(host, &intent.operands).await,
            scripts: intent.scripts.iter().chain(documents).cloned().collect(),
            patch_files: paths_of(resolved(host, patch_files).await),
            products: intent.products.clone(),
            manifest_changes: intent.manifest_changes.clone(),
            removes: intent.removes,
            rewrites: intent.rewrites,
            has_git_move_files: intent.has_git_move_files,
            commits: intent.commits,
            staged,
            unpacks: intent.unpacks,
        };
        reach.rewrites &= !reach.edits_named_files();
        reach
    }

    /// Of another extension's tool, only the arguments are known.
    pub fn of_arguments(arguments: &serde_json::Value) -> Self {
        Self { scripts: vec![arguments.to_string()], lasts: true, ..Self::default() }
    }

    pub fn formats_or_fixes(&self) -> bool {
        self.writing.formatters + self.writing.fixers > 0
    }

    pub fn takes_time(&self) -> bool {
        self.lasts && !self.edits_named_files()
    }

    /// `sed -i` and its kin write the files that they name once, and end.
    pub fn edits_named_files(&self) -> bool {
        let is_output =
            |target: &Named| self.overwritten.contains(&target.path) || self.appended.contains(&target.path);
        self.writing.editors > 0
            && !self.targets.iter().all(is_output)
            && !self.formats_or_fixes()
            && !self.writing.sleeps
    }
}

/// A link counts both as itself and as what it leads to, since programs differ in which they change.
async fn resolved<'a>(host: &Host, uses: impl IntoIterator<Item = &'a PathUse>) -> Vec<Named> {
    let mut all = Vec::new();
    for used in uses {
        let Ok(Some(targets)) = paths::targets(host, used).await else {
            // What cannot be listed stands for the whole of its folder.
            let fixed = used.path.split(['*', '?', '[']).next().and_then(|start| start.rsplit_once('/'));
            let folder = path::resolve(&used.folder, &fixed.map_or(".".into(), |(folder, _)| format!("{folder}/.")));
            all.push(Named { path: folder, existed: true });
            continue;
        };
        for target in targets {
            let existed = target.real.exists;
            if target.named != target.real.path
                && let Some(folder) = path::parent(&target.named)
                && let Ok(folder) = host.resolve(folder).await
            {
                all.push(Named { path: path::join(&folder.path, path::file_name(&target.named)), existed });
            }
            all.push(Named { path: target.real.path, existed });
        }
    }
    all
}
