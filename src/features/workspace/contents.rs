//! Which parts of a tree are its sources, and which its tools' output.

use std::collections::BTreeSet;

use super::listing::{Listing, with_folders};
use super::rebuilt::is_named_like_tools_folder;
use super::{Failure, Workspace};
use crate::base::path;
use crate::features::sandbox::Contents;
use crate::host::files::EntryKind;
use crate::kernel::layout::Layout;

impl Workspace<'_> {
    /// What the sandbox must know of a tree in which a reader runs a check.
    pub async fn contents(&self, layout: &Layout) -> Result<Contents, Failure> {
        let listing = Listing::of_tree(self.host, layout).await?;
        let ignored = match layout.in_git {
            true => Vec::from_iter(listing.ignored),
            false => self.host.list(&layout.tree).await?.into_iter().map(|entry| entry.name).collect(),
        };
        // A folder that ignores its own contents, as a venv does, is listed by those.
        let output_of = |entry: &String| {
            with_folders(entry).find(|it| is_named_like_tools_folder(path::file_name(it))).map(str::to_owned)
        };
        let has_sources = |folder: &String| {
            listing.staged.range(format!("{folder}/")..).next().is_some_and(|(file, _)| path::is_within(folder, file))
        };
        let mut outputs = Vec::new();
        for folder in ignored.iter().filter_map(output_of).filter(|it| !has_sources(it)).collect::<BTreeSet<_>>() {
            let entry = self.host.stat(&path::join(&layout.tree, &folder)).await?;
            outputs.extend(entry.is_some_and(|it| it.kind == EntryKind::Folder && !it.is_link).then_some(folder));
        }
        let mut sources = listing.files;
        if !layout.in_git {
            sources.retain(|file| !outputs.iter().any(|output| path::is_within(output, file)));
        }
        Ok(Contents { sources, outputs })
    }
}
