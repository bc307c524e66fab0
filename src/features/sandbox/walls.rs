//! What one command may touch. All that no rule names can be read and not written.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::caches::Caches;
use super::sockets::{self, Service};
use super::{Confinement, Profile, own_cache, repository};
use crate::base::path;
use crate::host::Host;
use crate::host::files::{EntryKind, Stat};
use crate::host::session::Variables;
use crate::kernel::layout::{Layout, STATE_FOLDER};

/// Below the home folder.
const CREDENTIALS: &str = ".gnupg .aws .azure .kube .oci .terraform.d/credentials.tfrc.json .vault-token .docker/config.json \
    .config/gcloud .config/gh/hosts.yml .config/glab-cli .config/hub .config/doctl .config/rclone .config/op .config/sops \
    .config/git/credentials .config/github-copilot .config/containers/auth.json .git-credentials .password-store \
    .local/share/keyrings .pypirc .s3cfg .boto .fly/config.yml .wrangler .config/.wrangler .claude/.credentials.json \
    .codex/auth.json .gemini/oauth_creds.json .local/share/opencode/auth.json .bash_history .zsh_history \
    Library/Keychains";
/// Package managers log in to private registries with these.
const REGISTRY_LOGINS: &str = ".netrc .cargo/credentials .cargo/credentials.toml .gem/credentials .composer/auth.json \
    .config/composer/auth.json .config/pypoetry/auth.toml";
const PI_CREDENTIALS: [&str; 5] = ["auth.json", "oauth.json", "models.json", "mcp.json", "mcp-auth.json"];
/// Too large to be copied into a layer and back, and no build removes them.
const WRITTEN_THROUGH: &str = "node_modules .venv venv vendor target .gradle .tox .nox _build Pods";
const MAX_RULES_OF_A_KIND: usize = 150;

#[derive(Clone, Debug, PartialEq)]
pub enum Rule {
    Read,
    Write,
    /// What is in it can be written, but it cannot be moved away itself.
    WriteInside,
    HiddenFile,
    HiddenFolder,
    /// Writes go to the layer in this folder.
    Layer(String),
    /// The command sees this folder in the place of the rule's path.
    Private(String),
    /// It is not there, and must not be made. A mount needs this folder to stand in for it.
    Absent(String),
    /// A file that is not there, and must not be made. No mount can prevent that, so it is removed after the command.
    AbsentFile,
}

/// A rule holds for its path and all below it, until a deeper rule.
#[derive(Default)]
pub struct Walls {
    /// A path sorts before those below it, which is the order in which both mechanisms need them.
    pub rules: BTreeMap<String, Rule>,
    pub has_network: bool,
    pub variables: Vec<(&'static str, String)>,
    /// The sockets, and folders of sockets, that are hidden from a command that has the network.
    pub services: BTreeMap<String, Service>,
}

/// Where a command runs.
pub struct Site<'a> {
    /// The layout of the step's own tree.
    pub layout: &'a Layout,
    pub users_tree: &'a str,
    /// Steps with one name share their private temp folder.
    pub step: &'a str,
    /// What a worktree's commands need beside it: the script that they read, and their folder for builds.
    pub beside_worktree: Option<[String; 2]>,
    /// The folders in the tree in which no step may write.
    pub protected: Vec<String>,
    /// Needed for a check only.
    pub contents: Contents,
}

/// What a tree holds, by paths in it.
#[derive(Default)]
pub struct Contents {
    /// What git tracks, or does not ignore.
    pub sources: BTreeSet<String>,
    /// The ignored folders that hold packages, build output or caches.
    pub outputs: Vec<String>,
}

/// The folders that one command is given in the scratch folder.
pub struct ScratchFolders {
    pub temp: String,
    pub layer: Option<String>,
    pub stand_in: String,
}

impl Walls {
    pub fn add(&mut self, path: &str, rule: Rule) {
        self.rules.insert(path.into(), rule);
    }

    /// Adds a rule for each of these that is there, where it really is.
    pub async fn add_existing(&mut self, host: &Host, paths: Vec<String>, rule: Rule) {
        for (real, _) in existing(host, paths).await {
            self.add(&real, rule.clone());
        }
    }

    pub async fn of(
        host: &Host,
        site: &Site<'_>,
        confinement: &Confinement,
        scratch_folders: &ScratchFolders,
        command: &str,
    ) -> Self {
        let Site { layout, users_tree, .. } = *site;
        let mut walls = Self { has_network: confinement.profile != Profile::Throwaway, ..Self::default() };
        if walls.has_network {
            walls.open_temp_folders(host, site).await;
        } else {
            walls.cover_shared_folders(host, site, confinement, scratch_folders).await;
            // uv locks its cache before it runs anything, and could not fetch what the environment lacks.
            let temp = if walls.rules.contains_key(&scratch_folders.temp) {
                &scratch_folders.temp
            } else {
                &layout.facts.temp_dir
            };
            walls.variables.extend([("UV_CACHE_DIR", path::join(temp, ".uv")), ("UV_NO_SYNC", "1".into())]);
        }
        // Either may lie in the temp folder.
        walls.add_existing(host, vec![layout.facts.home.clone(), users_tree.into()], Rule::Read).await;
        if walls.has_network {
            let caches = Caches::find(host, layout, command).await;
            let is_apart = |cache: &String| {
                let is_in_project =
                    path::is_within(users_tree, cache) && !path::is_within(users_tree, &layout.facts.home);
                !is_in_project && !path::is_within(cache, &layout.facts.home)
            };
            let folders = existing(host, caches.folders).await.into_iter().map(|(real, _)| real);
            folders.filter(is_apart).for_each(|folder| walls.add(&folder, Rule::Write));
            walls.add_existing(host, caches.settings, Rule::Read).await;
            walls.variables.extend(caches.variables);
        }
        walls.add_existing(host, vec![own_cache(layout)], Rule::Read).await;
        walls.open_tree(host, site, confinement, scratch_folders).await;
        walls.protect(host, site, confinement, scratch_folders).await;
        walls.hide_credentials(host, site, confinement).await;
        if walls.has_network {
            walls.hide_services(host, site).await;
        } else {
            walls.hide_sockets(host).await;
        }
        walls
    }

    async fn open_temp_folders(&mut self, host: &Host, site: &Site<'_>) {
        let temp = &site.layout.facts.temp_dir;
        // On macOS the user's temp folder has one for caches beside it.
        let of_macos =
            if temp.starts_with("/private/var/folders/") { path::parent(temp).map(str::to_owned) } else { None };
        let others = ["/tmp".into(), "/var/tmp".into()].into_iter().chain(of_macos).collect();
        for (other, _) in existing(host, others).await.into_iter().filter(|(other, _)| other != temp) {
            self.add(&other, Rule::Write);
            // It is open only out of habit, which is no reason to open what surrounds the project.
            entry_holding(&other, site.users_tree).iter().for_each(|entry| self.add(entry, Rule::Read));
        }
        self.add(temp, Rule::Write);
    }

    /// Sockets in these lead to servers, and what is written there would last.
    async fn cover_shared_folders(
        &mut self,
        host: &Host,
        site: &Site<'_>,
        confinement: &Confinement,
        scratch_folders: &ScratchFolders,
    ) {
        let facts = &site.layout.facts;
        if facts.system.as_ref().is_none_or(|system| system.platform != "linux") {
            self.add(&scratch_folders.temp, Rule::Write);
            return self.variables.push(("TMPDIR", scratch_folders.temp.clone()));
        }
        let names = vec!["PATH", "VIRTUAL_ENV", "CARGO_TARGET_DIR"];
        let variables = host.request(Variables { names, secrets: Vec::new() }).await.unwrap_or_default();
        let programs: Vec<&str> = variables.values().flat_map(|value| value.split(':')).collect();
        let mut needed: Vec<String> = programs.iter().filter_map(|bin| path::parent(bin)).map(str::to_owned).collect();
        needed.retain(|folder| folder.starts_with("/run/") && folder.matches('/').count() != 3);
        needed.extend(["/run/current-system", "/run/opengl-driver"].map(String::from));
        for (temp, _) in existing(host, vec![facts.temp_dir.clone(), "/tmp".into()]).await {
            self.add(&temp, Rule::Private(scratch_folders.temp.clone()));
            let named = confinement.named.iter().chain(&confinement.readable).map(String::as_str);
            for entry in programs.iter().copied().chain(named).filter_map(|file| entry_holding(&temp, file)) {
                let own = host.stat(&path::join(&scratch_folders.temp, path::file_name(&entry))).await.ok().flatten();
                needed.extend(own.is_none_or(|own| own.kind != EntryKind::File || own.size == 0).then_some(entry));
            }
        }
        self.add_existing(host, vec!["/run".into()], Rule::HiddenFolder).await;
        // These are mounted under the names by which they are used, since their links are covered too.
        for (folder, entry) in needed.iter().zip(host.request(Stat { paths: needed.clone() }).await.unwrap_or_default())
        {
            if entry.is_some_and(|entry| entry.kind != EntryKind::Other) {
                self.rules.entry(folder.clone()).or_insert(Rule::Read);
            }
        }
    }

    async fn open_tree(
        &mut self,
        host: &Host,
        site: &Site<'_>,
        confinement: &Confinement,
        scratch_folders: &ScratchFolders,
    ) {
        let tree = &site.layout.tree;
        let outputs = &site.contents.outputs;
        let in_tree = |file: &str| path::join(tree, file);
        if let Some([script, builds]) = &site.beside_worktree {
            self.add_existing(host, vec![script.clone()], Rule::Read).await;
            self.add_existing(host, vec![builds.clone()], if self.has_network { Rule::Write } else { Rule::Read })
                .await;
        }
        match (confinement.profile, &scratch_folders.layer) {
            // Such commands run side by side, and would take each other's stand-ins away.
            (Profile::Writer, _) if confinement.only_reads => self.add(tree, Rule::Read),
            (Profile::Writer, _) => self.add(tree, Rule::Write),
            (Profile::Throwaway, None) => self.add(tree, Rule::Read),
            (_, Some(layer)) => {
                self.add(tree, Rule::Layer(layer.clone()));
                let is_large =
                    |folder: &&String| WRITTEN_THROUGH.split(' ').any(|name| name == path::file_name(folder));
                let large = outputs.iter().filter(is_large).take(MAX_RULES_OF_A_KIND);
                large.for_each(|folder| self.add(&in_tree(folder), Rule::Write));
            }
            (Profile::Check, None) => self.open_around_files(host, tree, outputs).await,
        }
    }

    /// Without a layer, each thing that is there needs a rule, so that only new ones and output can be written.
    /// Where the rules run out, a folder is closed whole. Tests like to write beside themselves, so theirs come first.
    async fn open_around_files(&mut self, host: &Host, tree: &str, outputs: &[String]) {
        let outputs: Vec<String> = outputs.iter().map(|folder| path::join(tree, folder)).collect();
        let mut folders = VecDeque::from([tree.to_owned()]);
        let mut room = 2 * MAX_RULES_OF_A_KIND;
        while let Some(folder) = folders.pop_front() {
            let Ok(entries) = host.list(&folder).await else { continue };
            if entries.len() > room && folder != tree {
                continue;
            }
            room = room.saturating_sub(entries.len());
            self.add(&folder, if folder == tree { Rule::Write } else { Rule::WriteInside });
            for entry in entries.iter().filter(|entry| !entry.is_link) {
                let file = path::join(&folder, &entry.name);
                if outputs.contains(&file) {
                    continue;
                }
                self.add(&file, Rule::Read);
                match entry.kind == EntryKind::Folder && !entry.name.starts_with('.') {
                    true if ["test", "spec"].iter().any(|it| path::shorten(tree, &file).contains(it)) => {
                        folders.push_front(file)
                    }
                    true => folders.push_back(file),
                    false => {}
                }
            }
        }
        let closed: Vec<&String> = outputs.iter().filter(|folder| !self.is_writable(folder)).collect();
        closed.into_iter().take(MAX_RULES_OF_A_KIND).for_each(|folder| self.add(folder, Rule::Write));
    }

    /// Whatever is put in these folders is run later, with the user's rights.
    async fn protect(
        &mut self,
        host: &Host,
        site: &Site<'_>,
        confinement: &Confinement,
        scratch_folders: &ScratchFolders,
    ) {
        let layout = site.layout;
        let is_git = |folder: &&String| path::file_name(folder) == ".git";
        // The guard has let the command remove these, so they are the step's own, or the user has agreed.
        let is_removed = |folder: &&String| {
            confinement.removed.iter().any(|removed| *removed != layout.tree && path::is_within(removed, folder))
        };
        let repositories = site
            .protected
            .iter()
            .filter(|folder| is_git(folder) && !is_removed(folder))
            .filter_map(|folder| path::parent(folder));
        for checkout in repositories.take(MAX_RULES_OF_A_KIND).chain([layout.tree.as_str()]) {
            let may_write = confinement.writes_git && confinement.profile == Profile::Writer;
            repository::protect(self, host, site, checkout, may_write, scratch_folders).await;
        }
        let starts = path::ancestors(&layout.facts.cwd).filter(|folder| path::is_within(&layout.tree, folder));
        let expected: Vec<String> =
            starts.flat_map(|start| [".pi", STATE_FOLDER].map(|it| path::join(start, it))).collect();
        let found = site.protected.iter().filter(|folder| !is_git(folder) && !expected.contains(folder));
        let found: Vec<String> = found.take(MAX_RULES_OF_A_KIND).cloned().collect();
        for folder in existing(host, found).await.into_iter().map(|(real, _)| real).chain(expected) {
            self.seal(host, &folder, scratch_folders).await;
        }
    }

    /// Keeps a folder from being written, or from being made.
    pub async fn seal(&mut self, host: &Host, folder: &str, scratch_folders: &ScratchFolders) {
        let Ok(real) = host.resolve(folder).await else { return };
        if self.is_writable(&real.path) {
            self.add(&real.path, if real.exists { Rule::Read } else { Rule::Absent(scratch_folders.stand_in.clone()) });
        }
    }

    fn rule_for(&self, file: &str) -> Option<&Rule> {
        path::ancestors(file).find_map(|above| self.rules.get(above))
    }

    fn is_writable(&self, file: &str) -> bool {
        matches!(self.rule_for(file), Some(Rule::Write | Rule::WriteInside))
    }

    /// A socket in the file system leads to its server from any network namespace.
    async fn hide_sockets(&mut self, host: &Host) {
        let named = sockets::listening(host).await;
        for (socket, kind) in existing(host, named.into_iter().filter(|it| !it.starts_with("/run/")).collect()).await {
            let is_covered =
                matches!(self.rule_for(&socket), Some(Rule::HiddenFolder | Rule::Private(_) | Rule::Layer(_)));
            if kind == EntryKind::Other && !is_covered && !socket.starts_with("/dev/") {
                self.add(&socket, Rule::HiddenFile);
            }
        }
    }

    async fn hide_services(&mut self, host: &Host, site: &Site<'_>) {
        for (service, places) in sockets::places(host, &site.layout.facts).await {
            for (real, kind) in existing(host, places).await {
                // A variable may name anything.
                if kind == EntryKind::File || real.starts_with("/dev/") || path::is_within(&real, &site.layout.tree) {
                    continue;
                }
                if self.rule_for(&real) != Some(&Rule::HiddenFolder) {
                    self.add(&real, if kind == EntryKind::Folder { Rule::HiddenFolder } else { Rule::HiddenFile });
                }
                self.services.insert(real, service);
            }
        }
    }

    async fn hide_credentials(&mut self, host: &Host, site: &Site<'_>, confinement: &Confinement) {
        let layout = site.layout;
        let facts = &site.layout.facts;
        let logins = if confinement.fetches_packages && self.has_network { "" } else { REGISTRY_LOGINS };
        let in_home = CREDENTIALS.split_whitespace().chain(logins.split_whitespace());
        let mut hidden: Vec<String> = in_home.map(|file| path::join(&facts.home, file)).collect();
        hidden.extend(PI_CREDENTIALS.map(|file| path::join(&facts.agent_dir, file)));
        // The rest are keys, or sockets of agents and of connections that are logged in.
        let is_public = |name: &str| name == "config" || name.starts_with("known_hosts") || name.ends_with(".pub");
        let ssh = path::join(&facts.home, ".ssh");
        let keys = host.list(&ssh).await.unwrap_or_default().into_iter();
        hidden.extend(keys.filter(|it| !is_public(&it.name)).map(|it| path::join(&ssh, &it.name)));
        // It has the versions of ignored files, of every project.
        hidden.push(layout.trees_folder());
        for (real, kind) in existing(host, hidden).await {
            let is_allowed = confinement.readable.iter().any(|allowed| path::is_within(&real, allowed));
            if !is_allowed && real != layout.tree {
                self.add(&real, if kind == EntryKind::Folder { Rule::HiddenFolder } else { Rule::HiddenFile });
            }
        }
    }
}

/// The entry of `folder` that holds this path.
fn entry_holding(folder: &str, file: &str) -> Option<String> {
    Some(path::join(folder, path::below(folder, file)?.split('/').next().filter(|name| !name.is_empty())?))
}

/// Where those that are there really are. A rule on a link would not hold for what it leads to.
async fn existing(host: &Host, paths: Vec<String>) -> Vec<(String, EntryKind)> {
    let entries = host.request(Stat { paths: paths.clone() }).await.unwrap_or_default();
    let mut found = Vec::new();
    for (named, entry) in paths.iter().zip(entries) {
        if let Some(entry) = entry
            && let Ok(real) = host.resolve(named).await
            && real.exists
        {
            found.push((real.path, entry.kind));
        }
    }
    found
}
