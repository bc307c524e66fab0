//! Making a worktree a writer's own: copies of the ignored files that it needs, with nothing in
//! them, or in a command's variables, that leads back to the user's.
//!
//! Dependency folders are cloned while the step's model is already at work. Whatever could touch
//! them waits for `Worktree::prepare`.

mod environments;
pub(super) mod git_index;
mod obstacles;
pub(super) mod programs;
mod renames;
mod repointing;
mod selection;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures::future::{join, try_join_all};
use serde::{Deserialize, Serialize};

use self::environments::PathVariables;
pub(super) use self::renames::Renames;
use self::repointing::Moves;
use self::survey::Survey;
pub(super) use self::survey::Surveys;
use super::Failure;
use super::listing::with_folders;
use super::worktree::Worktree;
use crate::base::{path, text};
use crate::features::workspace::settings::Worktrees;
use crate::host::Host;
use crate::host::files::{Entry, RemoveFolder, Stat, WriteMode};
use crate::host::system::RunProcess;
use crate::kernel::config::{Config, environment};
use crate::kernel::context::redact;
use crate::kernel::layout::Layout;

const MAX_RECORD_BYTES: u64 = 16 << 20;

/// What a worktree was given, and so is not its step's work. It is stored beside the worktree.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct PreparationRecord {
    /// Small ignored files, each with its size and time.
    files: BTreeMap<String, String>,
    /// How many paths each dependency folder had. Nothing until the worktree is prepared.
    counts: Option<Vec<usize>>,
    /// The worktree's contents before and after `worktrees.setup`.
    around_setup: Option<[String; 2]>,
    /// The ignored paths that were there after `worktrees.setup`.
    made_by_setup: Vec<String>,
    /// What identifies each copy, and each folder with ignored files in the main tree, even after it is moved.
    identities: BTreeMap<String, String>,
}

/// The paths that a worktree was given, where they are now.
#[derive(Default)]
pub(super) struct Copied {
    /// The files, and folders of them, that are as they were, and what `worktrees.setup` made.
    pub untouched: BTreeSet<String>,
    /// The files that went along with their folder, and were changed.
    pub moved_and_changed: BTreeSet<String>,
    pub dependencies: BTreeSet<String>,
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

    /// The script that its commands read, and the folder in which they may build.
    pub fn needs_beside(&self) -> [String; 2] {
        [self.beside("sh"), self.builds_folder()]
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
        let host = &self.host().clone();
        let tree = &self.layout.tree.clone();
        if ignored.is_empty() || path::is_windows(tree) {
            return Ok(());
        }
        let path_variables = PathVariables::read(host).await;
        let patterns = path_variables.with_active(host, &main.tree, link).await;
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
        let moves = self.moves(&path_variables).await;
        for (file, entry) in files.iter().zip(self.stat(files.iter()).await?) {
            let copy = path::join(tree, file);
            match entry {
                Some(entry) if entry.is_link => moves.repoint_link(host, &path::join(&main.tree, file), &copy).await?,
                Some(_) => moves.repoint_file(host, &copy).await?,
                None => {}
            }
        }
        let stamps = self.stat(files.iter()).await?.into_iter().map(stamp);
        let identities = self.identities(files.iter().chain(ignored)).await?;
        self.given.borrow_mut().files.extend(files.into_iter().zip(stamps));
        self.given.borrow_mut().identities = identities;
        self.save_given().await
    }

    /// Has it clone from `installer` the dependency folders that were changed there. It must not be prepared yet.
    pub async fn take_packages_from(&mut self, installer: &Self) {
        let changed = installer.changed_dependencies().await;
        for (name, real) in self.origin.dependencies.iter_mut().filter(|(name, _)| changed.contains(name)) {
            *real = path::join(&installer.layout.tree, name);
        }
    }

    async fn stat(&self, files: impl Iterator<Item = &String>) -> Result<Vec<Option<Entry>>, Failure> {
        let paths = files.map(|file| path::join(&self.layout.tree, file)).collect();
        Ok(self.host().request(Stat { paths }).await?)
    }

    async fn moves(&self, path_variables: &PathVariables) -> Moves {
        let mut moves = Moves::new(&self.store.tree, &self.layout.tree, &self.origin.dependencies);
        for (name, real) in &self.origin.dependencies {
            // Packages that come from another worktree name that one.
            let source = real.strip_suffix(name.as_str()).map(|it| it.trim_end_matches('/'));
            if let Some(source) = source.filter(|source| path::parent(source) == path::parent(&self.layout.tree)) {
                moves.add(source, self.layout.tree.clone());
            }
        }
        for folder in path_variables.all_folders() {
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
        let path_variables = PathVariables::read(host).await;
        let mut moves = self.moves(&path_variables).await;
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
        let cloning = async {
            for some in clones.chunks(4) {
                try_join_all(some.iter().map(|(real, clone)| programs::clone(host, real, clone))).await?;
            }
            Ok::<_, Failure>(())
        };
        let originals: Vec<&str> = clones.iter().map(|(real, _)| *real).collect();
        let surveys = &self.store.surveys;
        let mark = path::join(&self.layout.tree, ".git");
        join(cloning, surveys.take_missing(host, &originals, moves.clone(), &mark)).await.0?;
        let mut surveyed = BTreeMap::new();
        for (real, clone) in &clones {
            let survey = match surveys.if_still_true(host, real).await {
                Some(survey) => survey,
                None => Rc::new(Survey::take(host, clone, &mut moves).await?),
            };
            survey.repoint(host, real, clone, &mut moves).await?;
            surveyed.insert(*real, survey.count);
        }
        host.write(&self.beside("sh"), self.script(main, &moves, &path_variables).await, WriteMode::Replace).await?;
        self.set_up(config).await?;
        let mut counts = Vec::new();
        for (name, real) in &self.origin.dependencies {
            counts.push(match surveyed.get(real.as_str()) {
                Some(count) if config.group::<Worktrees>().setup.is_empty() => *count,
                _ => self.count_in(name).await,
            });
        }
        let identities = self.identities(self.origin.dependencies.iter().map(|(name, _)| name)).await?;
        self.given.borrow_mut().identities.extend(identities);
        self.given.borrow_mut().counts = Some(counts);
        self.save_given().await
    }

    async fn count_in(&self, folder: &str) -> usize {
        programs::count(self.host(), &path::join(&self.layout.tree, folder)).await.unwrap_or_default()
    }

    /// Each `.git` below the top of the worktree, but for those in folders that are named like its dependencies.
    pub(super) async fn inner_repositories(&self, renames: &Renames) -> Vec<String> {
        let tree = &self.layout.tree;
        let dependencies: Vec<String> = self.origin.dependencies.iter().map(|(it, _)| renames.place_of(it)).collect();
        let pruned = dependencies.iter().flat_map(|folder| ["-name", path::file_name(folder), "-prune", "-o"]);
        let tests: Vec<&str> = pruned.chain(["-iname", ".git", "-prune"]).collect();
        let found = programs::find(self.host(), tree, &tests).await.unwrap_or_default();
        found.iter().map(|file| path::shorten(tree, file)).filter(|file| *file != ".git").map(str::to_owned).collect()
    }

    /// Variables differ between steps that run at once, so each command's own shell sets them.
    async fn script(&self, main: &Layout, moves: &Moves, path_variables: &PathVariables) -> String {
        let tree = &self.layout.tree;
        // What is in a home folder is mostly not the project's.
        let pairs = moves.pairs.iter().filter(|(from, _)| !path::is_within(from, &main.facts.home));
        let words = [tree, tree].into_iter().chain(pairs.flat_map(|(from, to)| [from, to]));
        let is_shared = path_variables.shares_cargo_output(self.host(), main).await;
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
        if config.group::<Worktrees>().setup.is_empty() {
            return Ok(());
        }
        let before = self.collect().await?.tree;
        for command in &config.group::<Worktrees>().setup {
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

    /// The tree with what `worktrees.setup` changed, unless the two clash.
    pub(super) async fn with_setup(&self, tree: &str) -> Result<String, Failure> {
        let Some([before, after]) = self.given.borrow().around_setup.clone() else { return Ok(tree.into()) };
        let merged = self.store.merge(&before, tree, &after).await?;
        Ok(if merged.conflicts.is_empty() { merged.tree } else { tree.into() })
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

    pub(super) async fn copied(&self, renames: &Renames) -> Result<Copied, Failure> {
        let given = self.given.borrow().clone();
        let mut copied = Copied::default();
        let mut changed = BTreeSet::new();
        let places: Vec<String> = given.files.keys().map(|file| renames.place_of(file)).collect();
        for (((file, then), place), now) in given.files.iter().zip(&places).zip(self.stat(places.iter()).await?) {
            let is_there = now.is_some();
            // Moving a file by itself changes its stamp.
            let is_same = stamp(now) == *then || renames.0.contains_key(file);
            let set = if is_same { &mut copied.untouched } else { &mut changed };
            set.extend(with_folders(place).map(str::to_owned));
            if !is_same && is_there && place != file {
                copied.moved_and_changed.insert(place.clone());
            }
        }
        copied.untouched.retain(|file| !changed.contains(file));
        copied.untouched.extend(given.made_by_setup.iter().map(|file| renames.place_of(file)));
        for (name, _) in &self.origin.dependencies {
            copied.dependencies.extend([name.clone(), renames.place_of(name)]);
        }
        Ok(copied)
    }

    /// The dependency folders in which something was installed, changed or removed.
    pub async fn changed_dependencies(&self) -> Vec<String> {
        let counts = self.given.borrow().counts.clone().unwrap_or_default();
        let mut changed = Vec::new();
        let record = self.beside("given");
        let renames = self.collect().await.map(|work| work.renames).unwrap_or_default();
        for ((name, _), count) in self.origin.dependencies.iter().zip(counts) {
            let name = renames.place_of(name);
            let folder = path::join(&self.layout.tree, &name);
            let tests = ["!", "-type", "d", "-cnewer", &record];
            let newer = programs::find(self.host(), &folder, &tests).await.unwrap_or_default();
            if !newer.is_empty() || self.count_in(&name).await != count {
                changed.push(name);
            }
        }
        changed
    }
}
