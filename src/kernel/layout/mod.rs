//! Where the project is, and where Chalin's files are.

mod former;
mod health;
mod keys;
mod origin;
mod state;

pub use self::former::trees_in_journal;
pub use self::keys::Keys;
pub use self::state::StateError;
use crate::base::path;
use crate::host::files::{EntryKind, FolderId, IdentifyFolders, Stat};
use crate::host::session::Facts;
use crate::host::{Host, HostResult};

pub const STATE_FOLDER: &str = ".pi-chalin";
const CONSULT_FILE: &str = "bpx-consult.json";

#[derive(Clone)]
pub struct Layout {
    pub facts: Facts,
    /// The folder that holds `.pi-chalin/`, or will.
    pub root: String,
    /// What steps may read and change: the git checkout, or the root where there is none.
    pub tree: String,
    pub in_git: bool,
    pub keys: Keys,
}

fn user_file(facts: &Facts, name: &str) -> String {
    path::join(&path::join(&facts.home, ".pi/chalin"), name)
}

fn trees_folder(facts: &Facts) -> String {
    let cache = facts.cache_dir.clone().unwrap_or_else(|| path::join(&facts.home, ".cache"));
    path::join(&cache, "chalin/trees")
}

impl Layout {
    pub async fn find(host: &Host, facts: Facts) -> HostResult<Self> {
        let folders: Vec<&str> = path::ancestors(&facts.cwd).collect();
        let look_for = |name| host.request(Stat { paths: folders.iter().map(|at| path::join(at, name)).collect() });
        let gits = look_for(".git");
        let states = look_for(STATE_FOLDER);
        let gits = gits.await?;
        let states = states.await?;

        let git_root = folders.iter().zip(&gits).position(|(_, git)| git.is_some());
        // Without git, one run in the home or temp folder must not make it the root of all below it.
        let is_shared = |at: &str| at == facts.home || at == facts.temp_dir || path::parent(at).is_none();
        let reach = git_root.map_or_else(|| folders.iter().take_while(|at| !is_shared(at)).count(), |at| at + 1);
        let has_state =
            states.iter().take(reach).position(|state| state.as_ref().is_some_and(|it| it.kind == EntryKind::Folder));
        let root = has_state.or(git_root).unwrap_or(0);
        let (root, tree) = (folders[root].to_owned(), folders[git_root.unwrap_or(root)].to_owned());
        // Where git cannot be asked, a checkout is a folder like any other.
        let in_git = git_root.is_some() && !facts.lacks_processes;
        let keys = Keys::find(host, &facts, &root, &tree, has_state.is_some()).await;
        Ok(Self { facts, root, tree, in_git, keys })
    }

    /// Another project of this user's, as far as its runs go. Nothing if no folder has recorded that key.
    pub async fn of_key(&self, host: &Host, key: &str) -> Option<Self> {
        let root = keys::folder_of(host, &self.facts, key).await?;
        Some(Self {
            facts: self.facts.clone(),
            tree: root.clone(),
            root,
            in_git: false,
            keys: Keys::of_root(key.into()),
        })
    }

    /// Whether the tree is gone from its path, or another folder has taken its place.
    pub async fn has_moved(&self, host: &Host) -> bool {
        let Ok(mut found) = host.request(IdentifyFolders { paths: vec![self.tree.clone()] }).await else {
            return false;
        };
        let then = self.keys.found.as_ref().filter(|(tree, _)| *tree == self.tree);
        let is_another = |now: FolderId| then.is_some_and(|(_, then)| then.inode != now.inode);
        found.pop().flatten().is_none_or(is_another)
    }

    /// The working folder, by its path in the tree.
    pub fn folder(&self) -> &str {
        path::below(&self.tree, &self.facts.cwd).unwrap_or_default()
    }

    pub fn project_file(&self, name: &str) -> String {
        path::join(&path::join(&self.root, STATE_FOLDER), name)
    }

    pub fn user_file(&self, name: &str) -> String {
        user_file(&self.facts, name)
    }

    /// Conversation text is kept outside the project, where no search of the project meets it.
    pub fn private_file(&self, name: &str) -> String {
        path::resolve(&self.user_file(&format!("projects/{}", self.keys.root)), name)
    }

    /// Where a private file is set aside when another has its name.
    pub fn duplicate_file(&self, name: &str, now: u64) -> String {
        self.private_file(&format!("duplicates/{now}/{name}"))
    }

    /// Holds the cache folders of all trees.
    pub fn trees_folder(&self) -> String {
        trees_folder(&self.facts)
    }

    /// Where the contents of this tree's files are kept for diffs and undo, and where its worktrees are.
    pub fn cache_folder(&self) -> String {
        path::join(&self.trees_folder(), &self.keys.tree)
    }

    /// The cache folder that the first release used for a tree at this path.
    pub fn first_cache_folder(&self, tree: &str) -> String {
        path::join(&self.trees_folder(), &keys::first_key(tree))
    }

    /// Where the costs of this project's requests are recorded.
    pub fn costs_folder(&self) -> String {
        self.user_file(&format!("costs/{}", self.keys.root))
    }

    /// The user's own settings for advisors.
    pub fn consult_file(&self) -> String {
        path::join(&self.facts.agent_dir, CONSULT_FILE)
    }

    /// As in bpx-consult, the project's are in the working folder itself.
    pub fn project_consult_file(&self) -> String {
        path::join(&path::join(&self.facts.cwd, ".pi"), CONSULT_FILE)
    }

    /// A path as the user would type it in the working folder.
    pub fn display(&self, file: &str) -> String {
        match (path::below(&self.facts.cwd, file), path::below(&self.facts.home, file)) {
            (Some(rest), _) if !rest.is_empty() => rest.to_owned(),
            (_, Some(rest)) if !rest.is_empty() => format!("~/{rest}"),
            _ => file.to_owned(),
        }
    }
}
