//! Finding and reading agent files. Folders are listed anew each time, so a new file needs no
//! restart, but a file is read again only when it may have changed, and parsed only when it has.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;

use super::file::parse_borrowed;
use super::{Agent, Catalog, Scope};
use crate::base::diagnostic::Diagnostic;
use crate::base::path;
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, HAND_WRITTEN_LIMIT, Stat};
use crate::kernel::layout::Layout;

const MAX_FILES: usize = 10_000;
const MAX_FOLDERS: usize = 2_000;
/// The coarsest file systems give all edits within this long the same time.
const COARSEST_TIME_MS: f64 = 2_000.0;
/// Where Claude Code, Copilot and opencode keep a project's agents.
const OF_OTHER_TOOLS: [&str; 4] = [".claude/agents", ".github/agents", ".opencode/agents", ".opencode/agent"];

pub struct Folder {
    path: String,
    scope: Scope,
    /// Links below the folder may not lead out of this one.
    boundary: Option<String>,
    is_borrowed: bool,
}

/// The project's own folders, ours before Pi's.
pub fn project_folders(layout: &Layout) -> Vec<Folder> {
    let folder = |path| Folder { path, scope: Scope::Project, boundary: Some(layout.tree.clone()), is_borrowed: false };
    // Started in the home folder, `.pi/agents` is the user's.
    let pi_folder = (layout.root != layout.facts.home).then(|| path::join(&layout.root, ".pi/agents"));
    [layout.project_file("agents")].into_iter().chain(pi_folder).map(folder).collect()
}

/// Those of other tools' folders that the project has. In the home folder they are not a project's.
pub async fn borrowed_folders(host: &Host, layout: &Layout) -> Vec<Folder> {
    if layout.root == layout.facts.home {
        return Vec::new();
    }
    let paths = OF_OTHER_TOOLS.map(|folder| path::join(&layout.root, folder)).to_vec();
    let entries = host.request(Stat { paths: paths.clone() }).await.unwrap_or_default();
    let present = paths.into_iter().zip(entries).filter(|(_, entry)| entry.is_some());
    let folder =
        |(path, _)| Folder { path, scope: Scope::Project, boundary: Some(layout.tree.clone()), is_borrowed: true };
    present.map(folder).collect()
}

pub fn user_folders(layout: &Layout) -> Vec<Folder> {
    let agent_dir = &layout.facts.agent_dir;
    let beside_agent_dir = path::resolve(agent_dir, "../agents");
    [
        layout.user_file("agents"),
        path::join(agent_dir, "agents"),
        beside_agent_dir,
        path::join(&layout.facts.home, ".pi/agents"),
    ]
    .into_iter()
    .map(|path| Folder { path, scope: Scope::User, boundary: None, is_borrowed: false })
    .collect()
}

/// The folders of `agents.paths` in the config of one scope.
pub fn configured_folders(layout: &Layout, scope: Scope, paths: &[String]) -> Vec<Folder> {
    let base = if scope == Scope::Project { layout.root.clone() } else { layout.user_file("") };
    let absolute = |typed: &String| path::resolve(&base, &path::expand_home(typed, &layout.facts.home));
    paths.iter().map(|typed| Folder { path: absolute(typed), scope, boundary: None, is_borrowed: false }).collect()
}

impl Folder {
    pub fn path(&self) -> &str {
        &self.path
    }
}

#[derive(Default)]
pub struct Found {
    pub agents: Vec<Rc<Agent>>,
    pub diagnostics: Vec<Diagnostic>,
    /// Real paths, so that a folder that is reached twice is read once.
    visited: BTreeSet<String>,
}

impl Found {
    /// Forgets the agents, and that their folders were read, so that the user may still name those.
    pub fn problems_of(found: Self) -> Self {
        Self { diagnostics: found.diagnostics, ..Self::default() }
    }

    /// Nothing yet, but the folders that were read for `self` are passed over.
    pub fn further(&self) -> Self {
        Self { visited: self.visited.clone(), ..Self::default() }
    }
}

type Parsed = Result<Rc<Agent>, String>;

/// A file's path, with the scope of its folder and whether that is borrowed.
type Source = (String, Scope, bool);
/// A file's entry, and for a link where it leads. Some stores give all their files one time.
type Version = (Entry, Option<String>);

struct Known {
    /// Nothing if an edit after the reading could have left the version as it was.
    version: Option<Version>,
    text_hash: u64,
    parsed: Parsed,
}

#[derive(Default)]
pub struct Loader {
    known: RefCell<HashMap<Source, Known>>,
    hasher: RandomState,
    last_catalog: RefCell<Option<Catalog>>,
}

impl Loader {
    /// Adds the agents in the folders and below them, nearer files first.
    pub async fn load(&self, host: &Host, folders: &[Folder], found: &mut Found) {
        for folder in folders {
            for (file, entry) in list_files(host, folder, found).await {
                match self.read(host, folder, &file, entry).await {
                    Ok(agent) => found.agents.push(agent),
                    Err(cause) => found.diagnostics.push(Diagnostic::new(&file, format!("skipped, because {cause}."))),
                }
            }
        }
    }

    async fn read(&self, host: &Host, folder: &Folder, file: &str, entry: Entry) -> Parsed {
        let target = if entry.is_link { Some(follow_link(host, folder, file).await?) } else { None };
        let now = host.now() as f64;
        // A host that keeps no times gives 0.
        let shows_edits = entry.changed_at > 0.0 && entry.changed_at + COARSEST_TIME_MS < now;
        let version = shows_edits.then_some((entry, target));
        let key = (file.to_owned(), folder.scope, folder.is_borrowed);
        if let Some(known) = self.known.borrow().get(&key).filter(|known| shows_edits && known.version == version) {
            return known.parsed.clone();
        }
        let text = host.read_text(file, HAND_WRITTEN_LIMIT).await.map_err(|error| error.to_string())?;
        let text = text.unwrap_or_default();
        let text_hash = self.hasher.hash_one(&text);
        let mut known = self.known.borrow_mut();
        let unchanged = known.remove(&key).filter(|known| known.text_hash == text_hash);
        let parsed = unchanged.map_or_else(|| parse_in(folder, file, &text), |known| known.parsed);
        known.insert(key, Known { version, text_hash, parsed: parsed.clone() });
        parsed
    }

    /// The catalog of these agents. While they stay the same, its index is built once.
    pub fn catalog(&self, custom: Vec<Rc<Agent>>) -> Catalog {
        let last = self.last_catalog.take().filter(|last| last.is_of(&custom));
        let catalog = last.unwrap_or_else(|| Catalog::new(custom));
        self.last_catalog.replace(Some(catalog.clone()));
        catalog
    }
}

fn parse_in(folder: &Folder, file: &str, text: &str) -> Parsed {
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let agent = if folder.is_borrowed { parse_borrowed(file, text) } else { super::parse(file, folder.scope, text) };
    agent.map(Rc::new).map_err(|error| error.to_string())
}

/// A project's link could make any file of the user's a prompt.
async fn follow_link(host: &Host, folder: &Folder, file: &str) -> Result<String, String> {
    if folder.scope == Scope::Project {
        return Err("it is a link. Copy the file, or name its folder in agents.paths".into());
    }
    let target = host.resolve(file).await.map_err(|error| error.to_string())?;
    if target.exists { Ok(target.path) } else { Err("it is a link that leads nowhere".into()) }
}

async fn list_files(host: &Host, folder: &Folder, found: &mut Found) -> Vec<(String, Entry)> {
    let (mut files, mut listed) = (Vec::new(), 0);
    let mut queue = VecDeque::from([folder.path.clone()]);
    while let Some(current) = queue.pop_front() {
        let entries = match list_folder(host, &current, folder, &mut found.visited).await {
            Ok(entries) => entries,
            Err(cause) => {
                found.diagnostics.push(Diagnostic::new(&current, format!("skipped, because {cause}.")));
                continue;
            }
        };
        for entry in entries.into_iter().filter(|entry| !entry.name.starts_with('.') && entry.name != "node_modules") {
            let name = entry.name.to_lowercase();
            if entry.kind == EntryKind::Folder {
                queue.push_back(path::join(&current, &entry.name));
            } else if name.ends_with(".md") && name != "readme.md" {
                files.push((path::join(&current, &entry.name), entry));
            }
        }
        listed += 1;
        if files.len() > MAX_FILES || listed > MAX_FOLDERS {
            let limit =
                format!("only its first {MAX_FILES} files and {MAX_FOLDERS} folders are read. Name a smaller folder.");
            found.diagnostics.push(Diagnostic::new(&folder.path, limit));
            files.truncate(MAX_FILES);
            break;
        }
    }
    files
}

async fn list_folder(
    host: &Host,
    at: &str,
    folder: &Folder,
    visited: &mut BTreeSet<String>,
) -> Result<Vec<Entry>, String> {
    let unreadable = |error| format!("it could not be read ({error})");
    let real = host.resolve(at).await.map_err(unreadable)?;
    if real.exists && folder.boundary.as_ref().is_some_and(|boundary| !path::is_within(boundary, &real.path)) {
        return Err("it is a link that leads out of the project".into());
    }
    if real.exists && visited.insert(real.path) { host.list(at).await.map_err(unreadable) } else { Ok(Vec::new()) }
}
