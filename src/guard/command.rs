//! From the verdict on a shell command to yes, no or a question, for one agent's rights.

use super::paths::{self, Place};
use super::shell::manifests::Manifests;
use super::shell::{self, Access, Class, Setting, Verdict};
use super::{Effect, Guard, Reach, Refusal, protected};
use crate::agents::rights::Shell;
use crate::base::{path, text};

impl Guard<'_> {
    pub(super) async fn check_command(
        &self,
        command: &str,
        stakes: impl AsyncFn(&Reach) -> Vec<String>,
    ) -> Result<Effect, Refusal> {
        let facts = &self.layout.facts;
        let judge = |manifests: &Manifests| {
            shell::judge(
                command,
                &Setting {
                    cwd: &facts.cwd,
                    home: &facts.home,
                    tree: &self.layout.tree,
                    temp: &facts.temp_dir,
                    safety: self.safety,
                    manifests,
                },
            )
        };
        let mut manifests = Manifests::default();
        let mut verdict = judge(&manifests);
        // Read afresh each time, since a writer may just have changed them. That takes a while in a
        // large tree, and to a writer it makes no difference whether a command is a check.
        let runs_anyway =
            self.rights.shell() == Shell::Full && verdict.class <= Class::Changes && !verdict.runs_package_script;
        if verdict.class > Class::Reads && !runs_anyway {
            manifests = Manifests::find(self.host, &self.layout.tree, &facts.cwd).await;
            verdict = judge(&manifests);
        }

        if verdict.changes_history && self.is_in_worktree {
            let reason = "this worktree shares the user's branches, tags and stash. Leave your changes uncommitted: they are merged for you.";
            return Err(Refusal(reason.into()));
        }
        let reason = &verdict.reason;
        let mut concerns = match (verdict.class, self.rights.shell()) {
            (Class::Forbidden, _) => return Err(Refusal(format!("{reason}."))),
            (Class::Reads, _) | (Class::Check, Shell::Checks) | (Class::Check | Class::Changes, Shell::Full) => {
                Vec::new()
            }
            (Class::Dangerous, Shell::Full) => vec![reason.clone()],
            (_, Shell::Checks) => {
                let examples = Some(manifests.examples()).filter(|examples| !examples.is_empty());
                let examples = examples.map_or_else(
                    || "none were found".into(),
                    |examples| format!("such as {}", text::short_list(examples, 6)),
                );
                return Err(Refusal(format!(
                    "{reason}. You may run commands that only read, and the project's checks ({examples})."
                )));
            }
            _ => {
                return Err(Refusal(format!(
                    "{reason}. You may run only commands that read, such as ls, cat, grep and git diff."
                )));
            }
        };
        if verdict.shows_secrets {
            concerns.push("it shows environment variables that may hold credentials".into());
        }
        let scratch = self.check_paths(&verdict, &mut concerns).await?;
        let reach = Reach::of_command(self.host, &verdict).await;
        if verdict.class > Class::Reads {
            concerns.extend(stakes(&reach).await);
        }
        if !concerns.is_empty() {
            concerns.dedup();
            self.ask("run this command", command, &concerns, "Allow once").await?;
        }
        self.scratch.borrow_mut().extend(scratch);
        Ok(if verdict.class == Class::Reads && !verdict.is_vouched_for {
            Effect::Reads
        } else {
            Effect::Unknown(Box::new(reach))
        })
    }

    /// Adds a concern for each path that needs the user's consent. Returns the entries of the temp
    /// folder that the command makes its own.
    async fn check_paths(&self, verdict: &Verdict, concerns: &mut Vec<String>) -> Result<Vec<String>, Refusal> {
        let too_many =
            |pattern: &str| Refusal(format!("{pattern} matches too many files to check. Use a narrower pattern."));
        let (mut allowed, mut reads) = (Vec::new(), Vec::new());
        // After a `cd` that fails, the rest would climb from a folder that was not judged.
        for folder in
            verdict.assumed_folders.iter().filter(|_| verdict.paths.iter().any(|used| used.path.contains("..")))
        {
            if !self.host.resolve(folder).await?.exists {
                return Err(Refusal(format!("there is no folder {folder} yet. Put && after the cd.")));
            }
        }
        for used in &verdict.paths {
            for target in paths::targets(self.host, used).await?.ok_or_else(|| too_many(&used.path))? {
                if target.looks_like_flag {
                    return Err(Refusal(format!(
                        "{} matches a file whose name would be taken for a flag. Name the files one by one.",
                        used.path
                    )));
                }
                if used.access != Access::Write {
                    reads.extend(target.real.exists.then_some((target, used.access)));
                    continue;
                }
                let real = target.real.path;
                match paths::place(&target.named, &real, Access::Write, self.layout) {
                    Place::Protected(folder) => return Err(protected(folder)),
                    Place::Outside => match self.scratch_entry(&real).await? {
                        Some(entry) => allowed.push(entry),
                        None => concerns.push(format!("it writes to {real}, outside the project")),
                    },
                    Place::Project | Place::Credential => {}
                }
            }
        }
        for (target, access) in reads {
            if !allowed.iter().any(|own| path::is_within(own, &target.real.path)) {
                concerns.extend(self.concern(&target.named, &target.real.path, access));
            }
        }
        Ok(allowed)
    }

    /// The entry of the temp folder that holds this path, if it is new or this step made it.
    async fn scratch_entry(&self, real: &str) -> Result<Option<String>, Refusal> {
        let temp = &self.layout.facts.temp_dir;
        let Some(name) = path::below(temp, real).and_then(|rest| rest.split('/').next()) else { return Ok(None) };
        let entry = path::join(temp, name);
        let is_own = self.scratch.borrow().contains(&entry);
        Ok((is_own || self.host.stat(&entry).await?.is_none()).then_some(entry))
    }
}
