//! The layer that takes a reader's writes to the project, and what of it is kept.

use std::collections::BTreeMap;

use super::walls::Contents;
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, MakeFolder, RemoveFolder};
use crate::host::system::RunProcess;
use crate::kernel::layout::STATE_FOLDER;

const NEVER_KEPT: [&str; 3] = [".git", ".pi", STATE_FOLDER];
const MOVED_AT_ONCE: usize = 500;

pub async fn make(host: &Host, layer: &str) -> Result<(), String> {
    for part in ["upper", "work", "lower", "merged"] {
        host.request(MakeFolder { path: path::join(layer, part), private: false })
            .await
            .map_err(|it| it.to_string())?;
    }
    Ok(())
}

pub async fn remove(host: &Host, folder: &str) {
    if host.request(RemoveFolder { path: folder.into() }).await.is_err() {
        // The kernel leaves a folder there that nobody may enter, and so may a command.
        run(host, "chmod", vec!["-R".into(), "u+rwX".into(), folder.into()]).await;
        host.request(RemoveFolder { path: folder.into() }).await.ok();
    }
}

pub async fn run(host: &Host, program: &str, args: Vec<String>) {
    host.request(RunProcess { program: program.into(), args, cwd: "/".into(), ..RunProcess::default() }).await.ok();
}

/// Brings a check's new files and build output into the tree, if `contents` is given. Returns the
/// paths of the other changes, which are lost with the layer.
pub async fn settle(host: &Host, layer: &str, tree: &str, contents: Option<&Contents>) -> Vec<String> {
    let upper = path::join(layer, "upper");
    let mut folders = vec![String::new()];
    let mut discarded = Vec::new();
    let is_folder = |entry: &Entry| entry.kind == EntryKind::Folder && !entry.is_link;
    while let Some(folder) = folders.pop() {
        let [from, to] = [&upper, tree].map(|root| path::resolve(root, &format!("./{folder}")));
        let written = host.list(&from).await.unwrap_or_default();
        let Ok(present) = (if written.is_empty() { Ok(Vec::new()) } else { host.list(&to).await }) else { continue };
        let present: BTreeMap<String, Entry> = present.into_iter().map(|it| (it.name.clone(), it)).collect();
        let mut kept = Vec::new();
        for entry in written.iter().filter(|entry| !NEVER_KEPT.contains(&entry.name.as_str())) {
            let file = format!("{folder}{}", entry.name);
            let before = present.get(&entry.name);
            // The kernel marks a deleted file with a device.
            let is_deleted = entry.kind == EntryKind::Other && !entry.is_link;
            let is_output = contents.is_some_and(|it| it.outputs.iter().any(|output| path::is_within(output, &file)));
            let is_source =
                |it: &Contents| it.sources.range(file.clone()..).next().is_some_and(|it| path::is_within(&file, it));
            let is_new = before.is_none() && contents.is_some_and(|it| !is_source(it));
            if is_folder(entry) && before.is_some_and(is_folder) {
                folders.push(format!("{file}/"));
            } else if is_output || is_new {
                if before.is_some_and(|before| is_deleted || is_folder(before) || is_folder(entry)) {
                    host.request(RemoveFolder { path: path::join(&to, &entry.name) }).await.ok();
                }
                kept.extend((!is_deleted).then(|| path::join(&from, &entry.name)));
            } else if before.is_some() || !(entry.name.starts_with('.') || entry.name == "__pycache__") {
                discarded.push(file);
            }
        }
        for some in kept.chunks(MOVED_AT_ONCE) {
            run(host, "mv", [&["-f".into()], some, &[format!("{to}/")]].concat()).await;
        }
    }
    discarded
}
