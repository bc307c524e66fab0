//! A git worktree in the user's cache, in which one writer works alone.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use futures::future::try_join;
use futures::lock::Mutex;
use serde::{Deserialize, Serialize};

use super::Workspace;
use super::git::{Failure, Git};
use super::listing::{Listing, with_folders};
use super::patch::Patch;
use super::preparation::{PreparationRecord, Renames, git_index};
use super::protected::{is_gits, is_protected};
use super::store::{Index, Store};
use crate::base::{glob, path, text};
use crate::host::HostResult;
use crate::host::files::{EntryKind, MakeFolder, RemoveFolder, Stat};
use crate::host::session::Facts;
use crate::kernel::layout::Layout;

/// The first version of git that has `merge-tree --write-tree`.
const LEAST_GIT: [u32; 2] = [2, 38];
const NO_SUBMODULES: &str = "a worktree would lack the project's submodules";

/// The main tree at one moment.
pub struct Base {
    pub(super) tree: String,
    pub(super) ignored: BTreeSet<String>,
    pub(super) branch: Option<String>,
}

impl Base {
    /// The id of its git tree in the store.
    pub fn id(&self) -> &str {
        &self.tree
    }

    pub fn ignores(&self, file: &str) -> bool {
        with_folders(file).any(|path| self.ignored.contains(path))
    }
}

/// What a worktree was made from. It is journaled, so this is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    base: String,
    /// The branch that was checked out in the main tree.
    pub branch: Option<String>,
    /// The ignored paths that it gets clones of, each with where the original really is.
    #[serde(rename = "linked")]
    pub(super) dependencies: Vec<(String, String)>,
}

impl Origin {
    pub(super) fn is_dependency(&self, file: &str) -> bool {
        with_folders(file).any(|path| self.dependencies.iter().any(|(folder, _)| folder == path))
    }
}

pub struct Worktree {
    /// The project as a step in it sees it.
    pub layout: Layout,
    home: String,
    pub(super) store: Rc<Store>,
    name: String,
    pub origin: Origin,
    /// The files that the step has edited, by path in the tree. They count as its work even if git ignores them.
    edited: RefCell<BTreeSet<String>>,
    /// The work that was last collected, for as long as nothing can have changed since.
    collected: RefCell<Option<Work>>,
    pub(super) given: RefCell<PreparationRecord>,
    /// Held while it is being prepared.
    pub(super) preparing: Mutex<()>,
    /// Why it could not be prepared.
    pub(super) failure: RefCell<Option<Failure>>,
}

/// What was done in a worktree.
#[derive(Clone, Default)]
pub struct Work {
    pub(super) base: String,
    pub(super) tree: String,
    pub patch: Patch,
    /// What git ignores in it, which stays behind.
    pub(super) ignored: Vec<String>,
    /// What it changed in protected folders, which stays behind too.
    pub(super) withheld: Vec<String>,
    pub(super) renames: Renames,
}

/// Takes what `git version` prints.
pub(super) fn is_too_old(version: &str) -> bool {
    version.split([' ', '.']).filter_map(|part| part.parse::<u32>().ok()).take(2).lt(LEAST_GIT)
}

impl Workspace<'_> {
    /// Why there can be no worktrees, as far as that shows without reading the tree.
    pub async fn check_isolation(&self) -> Result<(), Failure> {
        self.need_processes()?;
        let refuse = |reason: &str| Err(Failure(reason.into()));
        if self.can_isolate.get() {
            return Ok(());
        }
        if !self.layout.in_git {
            return refuse("the project is not a git repository");
        }
        let git = Git::new(self.host, &self.layout.tree);
        let version = git.word(&["version"]).await?;
        if is_too_old(&version) {
            return refuse("merging needs git 2.38 or later");
        }
        if git.run(&["rev-parse", "--verify", "HEAD"]).await.is_err() {
            return refuse("the repository has no commit yet");
        }
        if self.host.stat(&path::join(&self.layout.tree, ".gitmodules")).await?.is_some()
            && Listing::of_tree(self.host, self.layout).await?.has_submodules
        {
            return refuse(NO_SUBMODULES);
        }
        self.can_isolate.set(true);
        Ok(())
    }

    /// What a new worktree starts from, or why there can be none.
    pub async fn base(&self) -> Result<Base, Failure> {
        self.check_isolation().await?;
        let store = self.store().await?;
        let (index, _turn) = store.main_index(&self.shared.index).await?;
        match self.read_tree(&store, &index, &[]).await? {
            (listing, _) if listing.has_submodules => Err(Failure(NO_SUBMODULES.into())),
            (listing, tree) => {
                listing.check_fits_worktree()?;
                Ok(match self.held_tree() {
                    Some(held) => Base { tree: held, ignored: listing.ignored, branch: None },
                    None => Base { tree, ignored: listing.ignored, branch: self.branch().await },
                })
            }
        }
    }

    /// The branch that is checked out in the main tree. Nothing while HEAD is detached.
    pub async fn branch(&self) -> Option<String> {
        Git::new(self.host, &self.layout.tree).word(&["symbolic-ref", "--short", "HEAD"]).await.ok()
    }

    /// What a lost worktree held, to start a new one from.
    pub async fn with_work(&self, now: &Base, origin: &Origin, work: &Patch) -> Result<Base, Failure> {
        let tree = self.store().await?.overlay(Some(&origin.base), work).await?;
        Ok(Base { tree, ignored: now.ignored.clone(), branch: origin.branch.clone() })
    }

    /// The main tree as it is now, with `extra` files even if git ignores them.
    pub(super) async fn read_tree(
        &self,
        store: &Store,
        index: &Index,
        extra: &[&str],
    ) -> Result<(Listing, String), Failure> {
        let read = async || {
            let (listing, _) = self.refresh(index).await?;
            index.read(extra.iter().copied().filter(|file| !listing.files.contains(*file)).collect()).await?;
            Ok((listing, index.write_tree().await?))
        };
        if let Ok(read) = read().await {
            return Ok(read);
        }
        // The index may name borrowed objects that the user's git has discarded since.
        store.forget("index").await;
        read().await
    }

    fn worktree(&self, store: Rc<Store>, name: &str, origin: Origin) -> Worktree {
        let main = self.layout;
        let tree = store.file(&format!("worktrees/{name}"));
        let moved = |folder: &str| path::resolve(&tree, path::below(&main.tree, folder).unwrap_or_default());
        let facts = Facts { cwd: moved(&main.facts.cwd), ..main.facts.clone() };
        Worktree {
            layout: Layout { facts, root: moved(&main.root), tree, in_git: true, keys: main.keys.clone() },
            home: main.facts.home.clone(),
            store,
            name: name.into(),
            origin,
            edited: RefCell::default(),
            collected: RefCell::default(),
            given: RefCell::default(),
            preparing: Mutex::default(),
            failure: RefCell::default(),
        }
    }

    /// A worktree that an earlier Pi has left at `folder`, unless it is gone. `edited` are paths in it.
    pub async fn reopen_worktree(&self, folder: &str, origin: Origin, edited: &BTreeSet<String>) -> Option<Worktree> {
        let worktree = self.worktree(self.store().await.ok()?, path::file_name(folder), origin);
        worktree.edited.borrow_mut().clone_from(edited);
        worktree.load_given().await;
        let paths = vec![path::join(folder, ".git"), worktree.store.file(&worktree.index_name())];
        let is_whole = self.host.request(Stat { paths }).await.ok()?.iter().all(Option::is_some);
        (is_whole && worktree.layout.tree == folder && !worktree.origin.base.is_empty()).then_some(worktree)
    }

    /// Removes a worktree that holds no work, in whatever state a failure or a killed Pi has left it.
    pub async fn discard_worktree(&self, name: &str) -> Result<(), Failure> {
        let worktree = self.worktree(self.store().await?, name, Origin::default());
        self.host.request(RemoveFolder { path: worktree.layout.tree.clone() }).await?;
        worktree.forget_given().await;
        worktree.store.forget(&worktree.index_name()).await;
        worktree.store.forget(&format!("{}.lock", worktree.index_name())).await;
        let _alone = self.shared.registering.lock().await;
        let git = Git::new(self.host, &self.layout.tree);
        let tree = &worktree.layout.tree;
        let Err(failure) = git.run(&["worktree", "remove", "--force", "--force", tree]).await else { return Ok(()) };
        // Git may never have heard of it.
        let listed = git.run(&["worktree", "list", "--porcelain"]).await;
        if listed.is_ok_and(|listed| !listed.contains(&format!("{tree}\n"))) { Ok(()) } else { Err(failure) }
    }

    /// The names of the worktrees that are there, of any run in this tree.
    pub async fn worktree_names(&self) -> HostResult<Vec<String>> {
        let entries = self.host.list(&path::join(&self.layout.cache_folder(), "worktrees")).await?;
        Ok(entries.into_iter().filter(|entry| entry.kind == EntryKind::Folder).map(|entry| entry.name).collect())
    }

    pub async fn add_worktree(&self, name: &str, base: &Base, link_patterns: &[String]) -> Result<Worktree, Failure> {
        let host = self.host;
        let main = self.layout;
        let mut worktree = self.worktree(
            self.store().await?,
            name,
            Origin { base: base.tree.clone(), branch: base.branch.clone(), dependencies: Vec::new() },
        );
        let tree = worktree.layout.tree.clone();
        let untouched = Work { base: base.tree.clone(), tree: base.tree.clone(), ..Work::default() };
        worktree.collected = RefCell::new(Some(untouched));
        let fill = async {
            let ours = worktree.index();
            let check_out = ["read-tree", "--reset", "-u", &base.tree];
            let last_commit = self.last_commit.borrow().clone();
            if let Some(commit) = last_commit {
                self.make_repository(&tree, &commit).await?;
                ours.git.run(&check_out).await?;
            } else {
                let users = Git::new(host, &main.tree);
                let alone = self.shared.registering.lock().await;
                // Without `--force`, git refuses the name of one that was deleted by hand.
                users
                    .run(&["worktree", "add", "--quiet", "--force", "--detach", "--no-checkout", &tree, "HEAD"])
                    .await?;
                drop(alone);
                let own = Git::new(host, &tree);
                let (intended, _) = try_join(git_index::mirror(&users, &own), ours.git.run(&check_out)).await?;
                git_index::intend(&own, intended).await;
            }
            // A worktree that was deleted by hand has left its record behind.
            worktree.forget_given().await;
            host.request(MakeFolder { path: worktree.layout.facts.cwd.clone(), private: false }).await?;
            worktree.give(main, &base.ignored, link_patterns).await
        };
        match fill.await {
            Ok(()) => {}
            Err(failure) if self.discard_worktree(name).await.is_ok() => return Err(failure),
            Err(failure) => return Err(Failure(format!("{failure}, and {tree} may be left half made"))),
        }
        Ok(worktree)
    }

    /// Gives a worktree that holds no unmerged work these files in the place of its own. Its packages stay.
    pub async fn level(&self, worktree: &Worktree, base: &Base) -> Result<(), Failure> {
        for file in worktree.collect().await?.ignored {
            // A check must not pass by an ignored file that stayed behind. Python would also take
            // its bytecode for that of a source of the same size from the same second.
            let is_bytecode = file.split('/').any(|name| name == "__pycache__");
            if is_bytecode || self.host.stat(&path::join(&self.layout.tree, &file)).await?.is_none() {
                self.host.request(RemoveFolder { path: path::join(&worktree.layout.tree, &file) }).await?;
            }
        }
        worktree.will_change(None);
        let tree = worktree.with_setup(&base.tree).await?;
        worktree.index().git.run(&["read-tree", "--reset", "-u", &tree]).await.map(drop)
    }

    /// Has a worktree whose work is merged start anew from `base`.
    pub async fn renew(&self, mut worktree: Worktree, base: &Base) -> Result<Worktree, Failure> {
        self.level(&worktree, base).await?;
        worktree.origin.base.clone_from(&base.tree);
        worktree.origin.branch.clone_from(&base.branch);
        Ok(worktree)
    }

    pub async fn remove_worktree(&self, worktree: &Worktree) -> Result<(), Failure> {
        let tree = &worktree.layout.tree;
        worktree.store.forget(&worktree.index_name()).await;
        worktree.forget_given().await;
        let quickly = async {
            // Without an index this takes every file, and several worktrees can be emptied at once.
            worktree.index().git.run(&["clean", "--quiet", "-ffdx"]).await?;
            let _alone = self.shared.registering.lock().await;
            Git::new(self.host, &self.layout.tree).run(&["worktree", "remove", "--force", tree]).await
        };
        if quickly.await.is_ok() { Ok(()) } else { self.discard_worktree(&worktree.name).await }
    }
}

impl Worktree {
    /// Makes all that differs from this earlier origin count as the worktree's work.
    pub fn begun_at(mut self, origin: &Origin) -> Self {
        self.origin.base.clone_from(&origin.base);
        self.collected.take();
        self
    }

    fn index_name(&self) -> String {
        format!("worktrees/{}.index", self.name)
    }

    fn index(&self) -> Index {
        self.store.index(&self.layout.tree, &self.index_name())
    }

    pub(super) fn will_change(&self, file: Option<&str>) {
        self.edited.borrow_mut().extend(file.map(str::to_owned));
        self.collected.take();
    }

    pub async fn collect(&self) -> Result<Work, Failure> {
        if let Some(work) = self.collected.borrow().clone() {
            return Ok(work);
        }
        // A look that was stopped halfway leaves this behind.
        self.store.forget(&format!("{}.lock", self.index_name())).await;
        let mut listing = Listing::of_newcomers(&self.store.host, &self.layout.tree).await?;
        let index = self.index();
        let renames = self.renames(&listing).await?;
        let copied = self.copied(&renames).await?;
        let is_own = |file: &String| {
            let is_in_dependency = with_folders(file).any(|folder| copied.dependencies.contains(folder));
            !is_in_dependency && !copied.untouched.contains(file)
        };
        listing.files.retain(|file| is_own(file) && !is_gits(file));
        // A copy is no work of the step's, even where git has ceased to ignore it.
        for copy in &copied.moved_and_changed {
            listing.ignored.extend(listing.files.take(copy));
        }
        listing.files.extend(self.edited.borrow().iter().flat_map(|file| [file.clone(), renames.place_of(file)]));
        listing.untracked.retain(|file| listing.files.contains(file));
        if let Some(file) = listing.files.iter().find(|file| file.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(Failure(format!("the name of {file} is not UTF-8")));
        }
        index.update().await?;
        index.admit(&listing, &BTreeSet::new()).await?;
        let mut tree = self.without_setup(index.write_tree().await?).await?;
        let mut patch = self.store.compare(&self.origin.base, &tree).await?;
        let mut withheld = patch.clone();
        withheld.0.retain(|file, _| is_protected(file));
        if !withheld.is_empty() {
            tree = self.store.overlay(Some(&tree), &withheld.reversed()).await?;
            patch = self.store.compare(&self.origin.base, &tree).await?;
        }
        let ignored = listing
            .ignored
            .into_iter()
            .filter(|file| is_own(file) && !patch.paths().any(|merged| path::is_within(file, merged)))
            .collect();
        let work = Work {
            patch,
            ignored,
            withheld: withheld.0.into_keys().collect(),
            renames,
            base: self.origin.base.clone(),
            tree,
        };
        Ok(self.collected.borrow_mut().insert(work).clone())
    }

    /// Sentences on what a merge of this work does not bring along as it is.
    pub async fn caveats(&self, work: &Work) -> Vec<String> {
        let installed = self.changed_dependencies().await;
        let search =
            ["diff-tree", "-r", "-z", "--name-only", &format!("-S{}", self.layout.tree), &work.base, &work.tree];
        let naming = self.store.git().run(&search).await.unwrap_or_default();
        let is_cache = |file: &str| file.split('/').any(|name| name == "__pycache__" || glob::matches(".*cache", name));
        let ignored = work.ignored.iter().filter(|file| !is_cache(file)).cloned().collect();
        let caveats = [
            ("made files that git ignores, which were not merged", ignored),
            ("changed packages in its worktree only, so run the install again for", installed),
            (
                "wrote its worktree's path, which will be gone, into",
                naming.split_terminator('\0').map(str::to_owned).collect(),
            ),
        ];
        let caveats = caveats.into_iter().filter(|(_, files)| !files.is_empty());
        caveats.map(|(what, files)| format!("{what}: {}.", text::short_list(files, 8))).collect()
    }

    /// The same place in the worktree, for a path in the main tree.
    pub fn counterpart(&self, path: &str) -> Option<String> {
        if path::is_within(&self.layout.tree, path) {
            return None;
        }
        let rest = path::below(&self.store.tree, path)?;
        Some(path::resolve(&self.layout.tree, rest))
    }

    /// The text with each mention of the main tree's path pointing here.
    pub fn redirect(&self, text: &str) -> String {
        let from_home = path::below(&self.home, &self.store.tree).filter(|rest| !rest.is_empty());
        let from_home =
            from_home.into_iter().flat_map(|rest| ["~", "$HOME", "${HOME}"].map(|home| format!("{home}/{rest}")));
        let mut spellings: Vec<String> = [self.store.tree.clone()].into_iter().chain(from_home).collect();
        let escaped: Vec<String> =
            spellings.iter().filter(|it| it.contains(' ')).map(|it| it.replace(' ', "\\ ")).collect();
        spellings.extend(escaped);
        // The cache, and so the worktree, can be inside the main tree.
        let pieces = text.split(&self.layout.tree);
        let redirect = |piece: &str| {
            spellings.iter().fold(piece.to_owned(), |piece, main| path::replace_folder(&piece, main, "\0"))
        };
        pieces.map(|piece| redirect(piece).replace('\0', &self.layout.tree)).collect::<Vec<_>>().join(&self.layout.tree)
    }
}
