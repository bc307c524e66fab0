//! Pointing kept worktrees at the user's repository after that has moved.

use super::git::Failure;
use super::store::Store;
use crate::base::path;
use crate::host::files::WriteMode;

/// `objects` is that folder of the repository, where it is now.
///
/// `git worktree repair` would also take over worktrees that are not ours, such as those of a project's original.
pub(super) async fn relink_worktrees(store: &Store, objects: &str) -> Result<(), Failure> {
    let Some(repository) = path::parent(objects) else { return Ok(()) };
    for entry in store.host.list(&store.file("worktrees")).await? {
        let pointer = store.file(&format!("worktrees/{}/.git", entry.name));
        let Ok(Some(old)) = store.host.read_text(&pointer, u64::from(u16::MAX)).await else { continue };
        let registration = path::join(repository, &format!("worktrees/{}", path::file_name(old.trim_end())));
        if store.host.stat(&registration).await?.is_some() {
            store.host.write(&pointer, format!("gitdir: {registration}\n"), WriteMode::Replace).await?;
        }
    }
    Ok(())
}
