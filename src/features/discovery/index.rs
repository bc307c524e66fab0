//! The index of a tree's files. The entries are shared out in turns: each folder gets one, and so do
//! the files beside them as a group. A folder shares out what it gets in the same way.

use std::collections::VecDeque;

use super::listing::{Folder, Listing};
use crate::base::{path, text};
use crate::host::Host;
use crate::host::files::Stat;
use crate::kernel::layout::Layout;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub depth: usize,
    /// Files and folders together.
    pub entries: usize,
}

/// The text of the index. In a large repository, git is asked for the deleted files only if a shown entry is missing.
pub async fn describe(host: &Host, layout: &Layout, bounds: Bounds) -> Result<String, String> {
    let listing = Listing::scan(host, layout, false).await?;
    let index = Index::of(&listing, bounds);
    if listing.is_exact || index.is_on_disk(host, &layout.tree).await {
        return Ok(index.text);
    }
    Ok(Index::of(&Listing::scan(host, layout, true).await?, bounds).text)
}

struct Index {
    text: String,
    shown: Vec<String>,
}

impl Index {
    fn of(listing: &Listing, bounds: Bounds) -> Self {
        let files = listing.files();
        let mut root = Node::new(Folder { path: "", files: &files }, bounds.depth);
        (0..bounds.entries).all(|_| root.show_next());

        let mut index = Self { text: String::new(), shown: Vec::new() };
        index.write(&root, "");
        let shown_files = index.shown.iter().filter(|entry| !entry.ends_with('/')).count();
        let total = count_files(&files);
        let mut heading = text::count(total, "file");
        if shown_files < total {
            heading += &format!(
                ", {shown_files} shown (maxDepth {}, maxEntries {}). Brackets count what is left out of a folder",
                bounds.depth, bounds.entries
            );
        }
        index.text = format!("{heading}.\n{}{}{}", listing.note, index.text, root.left_out().trim_start());
        index
    }

    fn write(&mut self, node: &Node, indent: &str) {
        for child in &node.children {
            let name = &child.folder.path[node.folder.path.len()..];
            self.text.extend([indent, name, &child.left_out(), "\n"]);
            self.shown.push(child.folder.path.into());
            self.write(child, &format!("{indent}  "));
        }
        for name in &node.names[..node.names_shown] {
            self.text.extend([indent, name, "\n"]);
            self.shown.push([node.folder.path, name].concat());
        }
    }

    async fn is_on_disk(&self, host: &Host, tree: &str) -> bool {
        let paths = self.shown.iter().map(|entry| path::join(tree, entry)).collect();
        host.request(Stat { paths }).await.is_ok_and(|entries| entries.iter().all(Option::is_some))
    }
}

/// A folder that is shown.
struct Node<'a> {
    folder: Folder<'a>,
    depth_left: usize,
    folders: Vec<Folder<'a>>,
    /// The first of `folders`.
    children: Vec<Node<'a>>,
    names: Vec<&'a str>,
    names_shown: usize,
    /// Who may still take an entry: a folder by its place, and last the files.
    turns: VecDeque<usize>,
}

impl<'a> Node<'a> {
    fn new(folder: Folder<'a>, depth_left: usize) -> Self {
        let (folders, names) = folder.entries();
        let turns = if depth_left > 0 { (0..=folders.len()).collect() } else { VecDeque::new() };
        Self { folder, depth_left, folders, children: Vec::new(), names, names_shown: 0, turns }
    }

    /// Shows one more entry, if there is one.
    fn show_next(&mut self) -> bool {
        while let Some(turn) = self.turns.pop_front() {
            let has_taken = match (self.children.get_mut(turn), self.folders.get(turn)) {
                (Some(child), _) => child.show_next(),
                (None, Some(folder)) => {
                    self.children.push(Node::new(*folder, self.depth_left - 1));
                    true
                }
                (None, None) if self.names_shown < self.names.len() => {
                    self.names_shown += 1;
                    true
                }
                (None, None) => false,
            };
            if has_taken {
                self.turns.push_back(turn);
                return true;
            }
        }
        false
    }

    /// What no line below it accounts for.
    fn left_out(&self) -> String {
        let folders = &self.folders[self.children.len()..];
        let below: usize = folders.iter().map(|folder| count_files(folder.files)).sum();
        let files = self.names.len() - self.names_shown + below;
        match (files, folders.len()) {
            (0, 0) if self.folder.files == [self.folder.path] => " (not looked into)".into(),
            (0, 0) => String::new(),
            (_, 0) => format!(" (+{})", text::count(files, "file")),
            (_, folders) => format!(" (+{}, {})", text::count(files, "file"), text::count(folders, "folder")),
        }
    }
}

fn count_files(paths: &[&str]) -> usize {
    paths.iter().filter(|path| path.as_bytes().last() != Some(&b'/')).count()
}
