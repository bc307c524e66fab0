//! Who changed what in the main tree. It is looked at just before and after each call that can
//! change it, so what the user edits while a model thinks is nobody's but theirs.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::{Rc, Weak};

use super::Workspace;
use super::git::Failure;
use super::listing::{Listing, with_folders};
use super::patch::{Patch, Version, Versions};
use super::store::Index;
use crate::base::order::Gather;

/// A call in flight. It is no longer watched once this is dropped.
pub struct Watched {
    is_writer: bool,
    /// For an edit: its file, as it was. A command can change any.
    pub(super) file: Option<(String, Version)>,
    credited: RefCell<Vec<Patch>>,
}

impl Watched {
    pub(super) fn of_edit(file: (String, Version)) -> Self {
        Self { is_writer: true, file: Some(file), credited: RefCell::default() }
    }
}

#[derive(Default)]
pub struct Watch {
    calls: Vec<Weak<Watched>>,
    /// The tree at the last look, while a command runs: its files, and what was ignored.
    seen: Option<(Versions, BTreeSet<String>)>,
}

impl Watch {
    fn calls(&self) -> impl Iterator<Item = Rc<Watched>> {
        self.calls.iter().filter_map(Weak::upgrade)
    }

    fn has_commands(&self) -> bool {
        self.calls().any(|call| call.file.is_none())
    }

    /// Credits what has changed since the last look to a command. Of several at once it was most likely a writer's.
    fn look(&mut self, now: Versions, ignored: BTreeSet<String>, ending: Option<&Rc<Watched>>) {
        let commands = || self.calls().filter(|call| call.file.is_none());
        let author = commands().find(|call| call.is_writer).or(ending.cloned()).or(commands().next());
        if let (Some((seen, was_ignored)), Some(author)) = (&self.seen, author) {
            let mut patch = Patch::between(seen, &now);
            // A file that was only ignored before is not new, and undoing it must not delete it.
            patch.0.retain(|file, (before, _)| {
                before.is_some() || !with_folders(file).any(|path| was_ignored.contains(path))
            });
            for edit in self.calls() {
                edit.file.iter().for_each(|(file, _)| drop(patch.0.remove(file)));
            }
            author.credited.borrow_mut().extend(Some(patch).filter(|patch| !patch.is_empty()));
        }
        self.seen = Some((now, ignored));
    }

    /// Lets go of what no call needs any more.
    pub fn tidy(&mut self) {
        self.calls.retain(|call| call.strong_count() > 0);
        if !self.has_commands() {
            self.seen = None;
        }
    }

    /// For a change whose author is known.
    pub fn take_note(&mut self, patch: &Patch) {
        self.seen.iter_mut().for_each(|(seen, _)| patch.apply_to(seen));
    }
}

impl Workspace<'_> {
    /// `file` is its path in the tree, for a call that changes only that.
    pub(super) async fn begin_call(&self, file: Option<&str>, is_writer: bool) -> Result<Rc<Watched>, Failure> {
        if let (Some(copies), Some(file)) = (self.copies(), file) {
            return Ok(Rc::new(Watched::of_edit((file.into(), copies.version_of(file).await?))));
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        let file = match file {
            Some(file) => Some((file.to_owned(), index.version_of(file).await?)),
            None => self.look(&index, None).await.map(|()| None)?,
        };
        let call = Rc::new(Watched { is_writer, file, credited: RefCell::default() });
        self.shared.watch.borrow_mut().calls.push(Rc::downgrade(&call));
        Ok(call)
    }

    pub(super) async fn end_call(&self, call: &Rc<Watched>) -> Result<Vec<Patch>, Failure> {
        if let (Some(copies), Some((file, before))) = (self.copies(), &call.file) {
            return Ok(self.edited(file, before, copies.version_of(file).await?));
        }
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        let patches = match &call.file {
            Some((file, before)) => self.edited(file, before, index.version_of(file).await?),
            None => self.look(&index, Some(call)).await.map(|()| call.credited.take())?,
        };
        Ok(patches)
    }

    fn edited(&self, file: &str, before: &Version, after: Version) -> Vec<Patch> {
        let patch = (after != *before).then(|| Patch([(file.into(), (before.clone(), after))].into_iter().gather()));
        patch.into_iter().inspect(|patch| self.shared.watch.borrow_mut().take_note(patch)).collect()
    }

    async fn look(&self, index: &Index, ending: Option<&Rc<Watched>>) -> Result<(), Failure> {
        let listing = self.refresh(index).await?;
        let versions = index.versions().await?;
        self.shared.watch.borrow_mut().look(versions, listing.ignored, ending);
        Ok(())
    }

    /// Reads the whole main tree. While a command runs, a file that it has git ignore must not seem deleted.
    pub(super) async fn refresh(&self, index: &Index) -> Result<Listing, Failure> {
        let listing = Listing::of_tree(self.host, self.layout).await?;
        let prunes = !self.shared.watch.borrow().has_commands();
        index.refresh(&listing, prunes).await?;
        Ok(listing)
    }
}
