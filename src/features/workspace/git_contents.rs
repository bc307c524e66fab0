//! Whether what a file came to hold is something that git had, and so may have put there.

use std::collections::BTreeSet;

use super::Workspace;
use super::git::Git;
use crate::base::path;
use crate::host::files::Stat;

/// The most files that are read again through git's filters, in one process.
const FILES_AT_ONCE: usize = 200;

/// One state of a file.
pub(super) struct Content {
    pub id: String,
    /// When the file came to have it, by the disk's clock.
    pub written_at: f64,
    /// The file's path in the tree, if it still has this content.
    pub file: Option<String>,
}

impl Workspace<'_> {
    /// For each content, whether the user's repository had it before the file did.
    pub(super) async fn come_from_git(&self, mut contents: Vec<Content>) -> Vec<bool> {
        if contents.is_empty() {
            return Vec::new();
        }
        // A partial clone would ask its remote for what it lacks.
        let git =
            Git::new(self.host, &self.layout.tree).with("GIT_NO_LAZY_FETCH", "1").with("GIT_ALLOW_PROTOCOL", "none");
        let mut known = known_ids(&git, &contents).await;

        // With filters or converted line endings, git holds other bytes than the file.
        let mut unknown: Vec<&mut Content> =
            contents.iter_mut().filter(|it| it.file.is_some() && !known.contains(&it.id)).collect();
        for some in unknown.chunks_mut(FILES_AT_ONCE) {
            let files = some.iter().filter_map(|it| it.file.as_deref());
            let ids = git.run(&["hash-object", "--"].into_iter().chain(files).collect::<Vec<_>>()).await;
            some.iter_mut().zip(ids.unwrap_or_default().lines()).for_each(|(content, id)| content.id = id.into());
        }
        if !unknown.is_empty() {
            known = known_ids(&git, &contents).await;
        }

        // A save that the command has then stashed or committed is in the repository too, but came there later.
        let objects = git.word(&["rev-parse", "--git-path", "objects"]).await.unwrap_or_default();
        let objects = path::resolve(&self.layout.tree, &objects);
        let loose = |it: &Content| {
            let (folder, name) = it.id.split_at_checked(2).unwrap_or_default();
            path::join(&objects, &format!("{folder}/{name}"))
        };
        let stored = self.host.request(Stat { paths: contents.iter().map(loose).collect() }).await.unwrap_or_default();
        let stored_at = |at: usize| stored.get(at)?.as_ref()?.dates_from;
        let is_from_git = |(at, it): (usize, &Content)| {
            known.contains(&it.id) && stored_at(at).is_none_or(|time| time <= it.written_at)
        };
        contents.iter().enumerate().map(is_from_git).collect()
    }
}

async fn known_ids(git: &Git, contents: &[Content]) -> BTreeSet<String> {
    let ids = contents.iter().fold(String::new(), |all, it| all + &it.id + "\n");
    let listed = git.feed(&["cat-file", "--batch-check=%(objectname) %(objecttype)"], ids).await.unwrap_or_default();
    listed.lines().filter_map(|line| line.strip_suffix(" blob")).map(str::to_owned).collect()
}
