//! The files that a call names as its own, by their real paths.

use super::paths;
use super::shell::{Access, PathUse, Verdict};
use crate::base::path;
use crate::host::Host;

/// What a call that may change anything is known to change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reach {
    /// The files and folders that it writes, moves or removes.
    pub targets: Vec<Named>,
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
    pub removes: bool,
    pub rewrites: bool,
    pub has_git_move_files: bool,
    /// If it commits: the files and folders that it adds first.
    pub commits: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Named {
    pub path: String,
    /// Whether it was there before the call.
    pub existed: bool,
}

impl Reach {
    pub(super) async fn of_command(host: &Host, verdict: &Verdict) -> Self {
        let intent = &verdict.intent;
        let with_access = |access| verdict.paths.iter().filter(move |used| used.access == access);
        let paths_of = |named: Vec<Named>| named.into_iter().map(|it| it.path).collect::<Vec<_>>();
        let patch_files = with_access(Access::Read).chain(&intent.operands).filter(|_| intent.applies_patch);
        let staged = paths_of(resolved(host, &intent.staged).await);
        let targets = resolved(host, with_access(Access::Write).chain(&intent.targets)).await;
        let executed = paths_of(resolved(host, &intent.executed).await);
        let runs_what_it_writes = targets.iter().any(|target| executed.contains(&target.path));
        let documents = intent.documents.iter().filter(|_| runs_what_it_writes);
        Self {
            targets,
            executed,
            folders: paths_of(resolved(host, &intent.folders).await),
            operands: resolved(host, &intent.operands).await,
            scripts: intent.scripts.iter().chain(documents).cloned().collect(),
            patch_files: paths_of(resolved(host, patch_files).await),
            products: intent.products.clone(),
            removes: intent.removes,
            rewrites: intent.rewrites,
            has_git_move_files: intent.has_git_move_files,
            commits: intent.commits.then_some(staged),
        }
    }

    /// Of another extension's tool, only the arguments are known.
    pub(super) fn of_arguments(arguments: &serde_json::Value) -> Self {
        Self { scripts: vec![arguments.to_string()], ..Self::default() }
    }
}

/// A link counts both as itself and as what it leads to, since programs differ in which they change.
async fn resolved<'a>(host: &Host, uses: impl IntoIterator<Item = &'a PathUse>) -> Vec<Named> {
    let mut all = Vec::new();
    for used in uses {
        for target in paths::targets(host, used).await.ok().flatten().unwrap_or_default() {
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
