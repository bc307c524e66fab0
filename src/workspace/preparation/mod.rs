//! Making a worktree a writer's own: copies of the ignored files that it needs, with nothing in
//! them, or in a command's variables, that leads back to the user's.
//!
//! Dependency folders are cloned while the step's model is already at work. Whatever could touch
//! them waits for `Worktree::prepare`.

mod environments;
pub(super) mod git_index;
mod obstacles;
mod programs;
mod repointing;
mod selection;

use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use self::environments::{EDITABLE_RECORDS, Surroundings};
use self::repointing::{Moves, paths_in};
use super::Failure;
use super::git::Git;
use super::worktree::Worktree;
use crate::base::{path, text};
use crate::config::{Config, environment};
use crate::context::redact;
use crate::host::Host;
use crate::host::files::{Entry, EntryKind, HAND_WRITTEN_LIMIT, RemoveFolder, Stat, WriteMode};
use crate::host::system::RunProcess;
use crate::layout::Layout;

const MAX_RECORD_BYTES: u64 = 16 << 20;

/// What a worktree was given, and so is not its step's work. It is stored beside the worktree.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Given {
    /// Small ignored files, each with its size and time.
    files: BTreeMap<String, String>,
    /// How many paths each dependency folder had. Nothing until the worktree is prepared.
    counts: Option<Vec<usize>>,
    /// The worktree's contents before and after `worktrees.setup`.
    around_setup: Option<[String; 2]>,
    /// The ignored paths that were there after it.
    made_by_setup: Vec<String>,
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn stamp(entry: Option<Entry>) -> String {
    entry
        .map(|it| if it.is_link { "link".into() } else { format!("{} {}", it.size, it.changed_at) })
        .unwrap_or_default()
}

impl Worktree {
    fn host(&self) -> &Host {
        &self.store.host
    }

    fn beside(&self, ending: &str) -> String {
        format!("{}.{ending}", self.layout.tree)
    }

    fn builds_folder(&self) -> String {
        self.store.file(&format!("builds/{}", path::file_name(&self.layout.tree)))
    }

    /// What a shell runs before each command.
    pub fn preamble(&self) -> String {
        if let Some(failure) = self.preparation_failure() {
            let reason = format!("Not run: this copy of the project is not complete, because {failure}.");
            return format!("echo {} >&2; exit 1\n", quoted(&reason));
        }
        format!("cd {} && . {} || exit\n", quoted(&self.layout.facts.cwd), quoted(&self.beside("sh")))
    }

    pub fn is_in_dependency(&self, file: &str) -> bool {
        path::below(&self.layout.tree, file).is_some_and(|inner| self.origin.is_dependency(inner))
    }

    /// Chooses the dependency folders, and copies the small ignored files.
    pub(super) async fn give(
        &mut self,
        main: &Layout,
        ignored: &BTreeSet<String>,
        link: &[String],
    ) -> Result<(), Failure> {
        let (host, tree) = (&self.host().clone(), &self.layout.tree.clone());
        if ignored.is_empty() || path::is_windows(tree) {
            return Ok(());
        }
        let surroundings = Surroundings::read(host).await;
        let patterns = surroundings.with_active(host, &main.tree, link).await;
        let is_there = async |file: &str| matches!(host.stat(&path::join(tree, file)).await, Ok(Some(_)));
        self.origin.dependencies = selection::dependencies(host, &main.tree, ignored, &patterns, is_there).await?;

        let mut files = selection::small_files(host, main, ignored, &self.origin.dependencies).await?;
        let mut taken = self.stat(files.iter()).await?.into_iter();
        files.retain(|_| taken.next().flatten().is_none());
        let mut by_folder: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for file in &files {
            let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
            by_folder.entry(folder).or_default().push(path::join(&main.tree, file));
        }
        for (folder, originals) in by_folder {
            // One may have vanished or be unreadable, and the others are still copied.
            programs::copy_into(host, &originals, &path::resolve(tree, folder)).await.ok();
        }
        let moves = self.moves(&surroundings).await;
        for (file, entry) in files.iter().zip(self.stat(files.iter()).await?) {
            let copy = path::join(tree, file);
            match entry {
                Some(entry) if entry.is_link => moves.repoint_link(host, &path::join(&main.tree, file), &copy).await?,
                Some(_) => moves.repoint_file(host, &copy).await?,
                None => {}
            }
        }
        let stamps = self.stat(files.iter()).await?.into_iter().map(stamp);
        self.given.borrow_mut().files.extend(files.into_iter().zip(stamps));
        self.save_given().await
    }

    async fn stat(&self, files: impl Iterator<Item = &String>) -> Result<Vec<Option<Entry>>, Failure> {
        let paths = files.map(|file| path::join(&self.layout.tree, file)).collect();
        Ok(self.host().request(Stat { paths }).await?)
    }

    async fn moves(&self, surroundings: &Surroundings) -> Moves {
        let mut moves = Moves::new(&self.store.tree, &self.layout.tree, &self.origin.dependencies);
        for folder in surroundings.all_folders() {
            moves.learn(self.host(), folder).await;
        }
        moves
    }

    async fn save_given(&self) -> Result<(), Failure> {
        let text = serde_json::to_string(&*self.given.borrow()).unwrap_or_default();
        Ok(self.host().write(&self.beside("given"), text, WriteMode::Replace).await?)
    }

    /// A worktree of an earlier version has no record. Its folders of links are then replaced by clones.
    pub(super) async fn load_given(&self) {
        let text = self.host().read_text(&self.beside("given"), MAX_RECORD_BYTES).await.ok().flatten();
        self.given.replace(serde_json::from_str(&text.unwrap_or_default()).unwrap_or_default());
    }

    pub(super) async fn forget_given(&self) {
        for path in [self.beside("given"), self.beside("sh"), self.builds_folder()] {
            self.host().request(RemoveFolder { path }).await.ok();
        }
    }

    pub fn preparation_failure(&self) -> Option<Failure> {
        self.failure.borrow().clone()
    }

    /// Ends the wait of whatever needs the worktree prepared.
    pub fn stop_preparing(&self) {
        self.failure.replace(Some(Failure("it was stopped".into())));
    }

    /// Clones the dependency folders and runs `worktrees.setup`, once. A second caller waits for the first.
    pub async fn prepare(&self, main: &Layout, config: &Config) -> Result<(), Failure> {
        let _alone = self.preparing.lock().await;
        if self.preparation_failure().is_none() && self.given.borrow().counts.is_none() {
            let outcome = self.prepare_anew(main, config).await;
            self.failure.replace(outcome.err());
        }
        self.preparation_failure().map_or(Ok(()), Err)
    }

    async fn prepare_anew(&self, main: &Layout, config: &Config) -> Result<(), Failure> {
        let host = self.host();
        let surroundings = Surroundings::read(host).await;
        let mut moves = self.moves(&surroundings).await;
        let mut clones = Vec::new();
        for (name, real) in &self.origin.dependencies {
            // The user may have removed it since the worktree was made.
            let clone = path::join(&self.layout.tree, name);
            match host.stat(real).await? {
                Some(_) => clones.push((real.as_str(), clone)),
                None => host.request(RemoveFolder { path: clone }).await?,
            }
        }
        // Links lead from one folder into another, so all are cloned first.
        for some in clones.chunks(4) {
            try_join_all(some.iter().map(|(real, clone)| programs::clone(host, real, clone))).await?;
        }
        for (real, clone) in &clones {
            self.repoint(real, clone, &mut moves).await?;
        }
        host.write(&self.beside("sh"), self.script(main, &moves, &surroundings).await, WriteMode::Replace).await?;
        self.set_up(config).await?;
        let mut counts = Vec::new();
        for (name, _) in &self.origin.dependencies {
            counts.push(self.find_in(name, &[]).await.len());
        }
        self.given.borrow_mut().counts = Some(counts);
        self.save_given().await
    }

    async fn find_in(&self, folder: &str, tests: &[&str]) -> Vec<String> {
        programs::find(self.host(), &path::join(&self.layout.tree, folder), tests).await.unwrap_or_default()
    }

    async fn repoint(&self, real: &str, clone: &str, moves: &mut Moves) -> Result<(), Failure> {
        let host = self.host();
        if host.stat(clone).await?.is_some_and(|it| it.kind != EntryKind::Folder) {
            return moves.repoint_file(host, clone).await;
        }
        // Installers write the project's path as they were given it, which may be through a link.
        let records = EDITABLE_RECORDS.iter().chain(&["activate"]).flat_map(|name| ["-o", "-name", name]);
        let tests: Vec<&str> = ["(", "-type", "l"].into_iter().chain(records).chain([")"]).collect();
        let paths = programs::find(host, clone, &tests).await?;
        for (file, entry) in paths.iter().zip(host.request(Stat { paths: paths.clone() }).await?) {
            if entry.is_some_and(|it| it.is_link) {
                moves.repoint_link(host, &format!("{real}{}", &file[clone.len()..]), file).await?;
                continue;
            }
            let record = host.read_text(file, HAND_WRITTEN_LIMIT).await.ok().flatten().unwrap_or_default();
            for named in paths_in(&record) {
                moves.learn(host, named).await;
            }
        }
        let spellings = moves.spellings();
        let mut search = vec!["grep", "--no-index", "--no-color", "--no-full-name", "-IlzF"];
        search.extend(spellings.iter().flat_map(|(from, _)| ["-e", from]));
        for file in Git::new(host, clone).allowing(&search, String::new(), 1).await?.stdout.split_terminator('\0') {
            moves.repoint_file(host, &path::join(clone, file)).await?;
        }
        Ok(())
    }

    /// Variables differ between steps that run at once, so each command's own shell sets them.
    async fn script(&self, main: &Layout, moves: &Moves, surroundings: &Surroundings) -> String {
        let tree = &self.layout.tree;
        // What is in a home folder is mostly not the project's.
        let pairs = moves.pairs.iter().filter(|(from, _)| !path::is_within(from, &main.facts.home));
        let words = [tree, tree].into_iter().chain(pairs.flat_map(|(from, to)| [from, to]));
        let is_shared = surroundings.shares_cargo_output(self.host(), main).await;
        let mut script = include_str!("variables.sh")
            .replace("@shared@", if is_shared { "/" } else { "" })
            .replace("@worktree@", &quoted(tree))
            .replace("@builds@", &quoted(&self.builds_folder()))
            .replace("@moves@", &words.map(|word| quoted(word)).collect::<Vec<_>>().join(" "));
        // These would install hard links to their caches, whose files the user's packages share.
        script += "export UV_LINK_MODE=copy\n";
        if matches!(self.host().stat(&path::join(tree, "pnpm-lock.yaml")).await, Ok(Some(_))) {
            for tool in ["npm", "pnpm"] {
                script += &format!("export {tool}_config_package_import_method=clone-or-copy\n");
            }
        }
        script
    }

    async fn set_up(&self, config: &Config) -> Result<(), Failure> {
        if config.worktrees.setup.is_empty() {
            return Ok(());
        }
        let before = self.collect().await?.tree;
        for command in &config.worktrees.setup {
            let args = vec!["--norc".into(), "-c".into(), format!("exec 2>&1\n{}{command}", self.preamble())];
            let mut run = RunProcess::git(&self.layout.tree, &[]);
            run.environment.insert(environment::CHILD.into(), Some("1".into()));
            let run = self.host().request(RunProcess { program: "bash".into(), args, ..run });
            let problem = match self.host().unless_idle(run, config.routes.command_timeout_ms).await {
                Some(Ok(output)) if output.exit_code == Some(0) => continue,
                Some(Ok(output)) => {
                    let code = output.exit_code.map_or("a signal".into(), |code| format!("exit code {code}"));
                    let said = redact::text(&output.stdout);
                    format!("ended with {code} ({})", text::one_line(&text::clip_middle(&said, 600), 700))
                }
                Some(Err(error)) => format!("could not be run ({error})"),
                None => "timed out".into(),
            };
            return Err(Failure(format!("`{command}` of worktrees.setup {problem}")));
        }
        self.will_change(None);
        let after = self.collect().await?;
        let mut given = self.given.borrow_mut();
        given.around_setup = (before != after.tree).then_some([before, after.tree]);
        given.made_by_setup = after.ignored;
        self.will_change(None);
        Ok(())
    }

    /// The tree without what `worktrees.setup` changed. Where the step has built on that, its file counts whole.
    pub(super) async fn without_setup(&self, tree: String) -> Result<String, Failure> {
        let Some([before, after]) = self.given.borrow().around_setup.clone() else { return Ok(tree) };
        let merged = self.store.merge(&after, &before, &tree).await?;
        if merged.conflicts.is_empty() {
            return Ok(merged.tree);
        }
        self.store.overlay(Some(&before), &self.store.compare(&after, &tree).await?).await
    }

    /// The given files, and folders of them, that are as they were, and what `worktrees.setup` made.
    pub(super) async fn untouched(&self) -> Result<BTreeSet<String>, Failure> {
        let given = self.given.borrow().clone();
        let (mut same, mut changed) = (BTreeSet::new(), BTreeSet::new());
        for ((file, then), now) in given.files.iter().zip(self.stat(given.files.keys()).await?) {
            let set = if stamp(now) == *then { &mut same } else { &mut changed };
            set.extend(super::listing::with_folders(file).map(str::to_owned));
        }
        same.retain(|file| !changed.contains(file));
        same.extend(given.made_by_setup);
        Ok(same)
    }

    /// The dependency folders in which something was installed, changed or removed.
    pub async fn changed_dependencies(&self) -> Vec<String> {
        let counts = self.given.borrow().counts.clone().unwrap_or_default();
        let (mut changed, record) = (Vec::new(), self.beside("given"));
        for ((name, _), count) in self.origin.dependencies.iter().zip(counts) {
            let newer = self.find_in(name, &["!", "-type", "d", "-cnewer", &record]).await;
            if !newer.is_empty() || self.find_in(name, &[]).await.len() != count {
                changed.push(name.clone());
            }
        }
        changed
    }
}
