//! Where a project's store is, and whether it came with the repository.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::base::path;
use crate::host::Host;
use crate::host::database::Identify;
use crate::kernel::layout::Layout;

pub const FILE: &str = "memory.sqlite";
/// SQLite would play a journal beside the store into it.
const FILES: [&str; 2] = [FILE, "memory.sqlite-journal"];

/// The layout of the main checkout, for a linked worktree, and this one otherwise.
pub async fn home(host: &Host, layout: &Layout) -> Layout {
    let Some(tree) = main_checkout(host, layout).await else { return layout.clone() };
    let root = path::resolve(&tree, path::below(&layout.tree, &layout.root).unwrap_or_default());
    Layout { root, tree, ..layout.clone() }
}

/// Follows git's own files, so that no process has to start.
async fn main_checkout(host: &Host, layout: &Layout) -> Option<String> {
    layout.in_git.then_some(())?;
    let read = async |file: String| host.read_text(&file, 4096).await.ok().flatten();
    let pointer = read(path::join(&layout.tree, ".git")).await?;
    let own = path::resolve(&layout.tree, pointer.strip_prefix("gitdir:")?.trim());
    // A submodule has a pointer too, but no common folder. A bare repository has no checkout.
    let common = path::resolve(&own, read(path::join(&own, "commondir")).await?.trim());
    if path::file_name(&common) != ".git" {
        return None;
    }
    let checkout = path::parent(&common)?;
    host.resolve(checkout).await.ok().filter(|real| real.exists).map(|real| real.path)
}

/// Remembers git's answer for as long as the file is the same one, since a prompt must not wait for git.
#[derive(Default)]
pub struct Tracking(RefCell<HashMap<String, (String, bool)>>);

impl Tracking {
    pub async fn is_tracked(&self, host: &Host, home: &Layout) -> bool {
        if !home.can_tell_origin() {
            return false;
        }
        let file = home.project_file(FILE);
        let Some(found) = host.request(Identify { path: file.clone() }).await.ok().flatten() else {
            return false;
        };
        if let Some((_, is_tracked)) = self.0.borrow().get(&file).filter(|(identity, _)| *identity == found.identity) {
            return *is_tracked;
        }
        // Where git cannot tell, the store counts as someone else's.
        let listed = home.brought_files(host, "", &FILES).await;
        let is_tracked = listed.is_none_or(|files| files.iter().any(|file| FILES.contains(&file.as_str())));
        self.0.borrow_mut().insert(file, (found.identity, is_tracked));
        is_tracked
    }
}
