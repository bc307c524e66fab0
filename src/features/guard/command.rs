//! From the verdict on a shell command to yes, no or a question, and to the walls within which it runs.

use super::consents::{Concern, Grant, Question};
use super::paths::{self, Place};
use super::shell::manifests::Manifests;
use super::shell::{self, Access, Class, Danger, Hazard, Setting, Verdict};
use super::{Effect, Guard, Permit, Reach, Refusal, protected};
use crate::base::path;
use crate::features::agents::rights::Shell;
use crate::features::sandbox::{Confinement, Profile};
use crate::host::session::AllVariables;

/// The first line by which a writer asks to run a command outside the sandbox.
const UNSANDBOXED: &str = "# unsandboxed";

/// What the user has to agree to before a command runs.
#[derive(Default)]
struct Needs {
    concerns: Vec<Concern>,
    /// Whether one of them cannot be met in the sandbox.
    leaves_sandbox: bool,
}

impl Needs {
    fn add(&mut self, concern: Concern) {
        if !self.concerns.contains(&concern) {
            self.concerns.push(concern);
        }
    }

    fn add_outside(&mut self, concern: Concern) {
        self.leaves_sandbox = true;
        self.add(concern);
    }
}

impl Guard<'_> {
    pub(super) async fn check_command(
        &self,
        command: &str,
        stakes: impl AsyncFn(&Reach) -> Vec<String>,
    ) -> Result<Permit, Refusal> {
        let (verdict, manifests) = self.judge(command).await;
        if verdict.class == Class::Forbidden {
            let cause = verdict.reason;
            return Err(if verdict.is_too_complex {
                Refusal::TooComplex { cause }
            } else {
                Refusal::Forbidden { cause }
            });
        }
        let sandbox = &self.safeguards.sandbox;
        sandbox.check_requirement().map_err(|why| Refusal::NoSandbox { cause: why.trim_end_matches('.').into() })?;
        let reach = Reach::of_command(self.host, &verdict).await;
        self.keep_off_shared_history(&verdict, &reach)?;

        let mut needs = Needs::default();
        let profile = self.profile_for(&verdict, &manifests, &mut needs)?;
        // The walls keep all that such a command does from lasting.
        let is_harmless = profile == Profile::Throwaway && sandbox.is_on();
        let scratch = self.check_paths(&verdict, is_harmless, &mut needs).await?;
        // What a plain filter lets through of the environment is masked, if the host has told its secrets.
        let is_masked = async || verdict.class == Class::Reads && self.host.request(AllVariables).await.is_ok();
        if verdict.shows_secrets || (verdict.filters_environment && !is_masked().await) {
            let text = "it shows environment variables that may hold credentials".into();
            needs.add(Concern { grant: Grant::Environment, text });
        }
        if verdict.class > Class::Reads && !is_harmless {
            self.weigh_dangers(command, &verdict, &mut needs);
            self.weigh_discards_elsewhere(&reach, &scratch, &mut needs).await?;
            stakes(&reach).await.into_iter().for_each(|stake| needs.add(Concern::new(stake)));
        }
        let is_writer = self.rights.shell() == Shell::Full;
        if is_writer && sandbox.is_on() {
            verdict.service_uses.iter().for_each(|used| needs.add_outside(concern_about(used, command)));
        }
        needs.leaves_sandbox &= is_writer;
        let is_asked_for = is_writer && command.trim_start().starts_with(UNSANDBOXED);
        // A yes to one part must not take other code out of the sandbox later on.
        if sandbox.is_on() && (is_asked_for || (needs.leaves_sandbox && verdict.runs_other_code)) {
            let text = if is_asked_for { "it asks to run outside the sandbox" } else { "it runs other programs too" };
            needs.add_outside(Concern { grant: Grant::Repeating(command.into()), text: text.into() });
        }
        let question = Question {
            title: format!("Let {} run this command?", self.asker),
            subject: command,
            concerns: &needs.concerns,
            note: (sandbox.is_on() && needs.leaves_sandbox).then_some("It would run outside the sandbox."),
            narrow_yes: Some("Allow once"),
        };
        self.safeguards.consents.obtain(self.host, self.layout.facts.has_ui, question).await?;
        self.scratch.borrow_mut().extend(scratch);

        let grants: Vec<Grant> =
            self.grants().into_iter().chain(needs.concerns.into_iter().map(|concern| concern.grant)).collect();
        let is_all_allowed = verdict.is_allowed_by_name && !verdict.runs_other_code && verdict.service_uses.is_empty();
        let is_outside = needs.leaves_sandbox || is_all_allowed;
        let only_reads = verdict.class == Class::Reads && !verdict.is_vouched_for;
        let confinement = (sandbox.is_on() && !is_outside).then(|| Confinement {
            profile,
            only_reads,
            removed: if reach.removes {
                reach.targets.iter().map(|target| target.path.clone()).collect()
            } else {
                Vec::new()
            },
            writes_git: verdict.writes_git,
            fetches_packages: verdict.fetches_packages,
            named: verdict.paths.iter().map(|used| path::resolve(&used.folder, &used.path)).collect(),
            readable: grants
                .iter()
                .filter_map(|grant| if let Grant::Reading(real) = grant { Some(real.clone()) } else { None })
                .collect(),
        });
        Ok(Permit {
            effect: if only_reads { Effect::Reads } else { Effect::Unknown(Box::new(reach)) },
            confinement,
            grants,
            parts: if is_writer && !only_reads && !self.is_in_worktree {
                shell::parts(command, &self.setting(&manifests))
            } else {
                None
            },
        })
    }

    fn setting<'s>(&'s self, manifests: &'s Manifests) -> Setting<'s> {
        let facts = &self.layout.facts;
        let tree = &self.layout.tree;
        Setting { cwd: &facts.cwd, home: &facts.home, tree, temp: &facts.temp_dir, safety: self.safety, manifests }
    }

    async fn judge(&self, command: &str) -> (Verdict, Manifests) {
        let facts = &self.layout.facts;
        let judge = |manifests: &Manifests| shell::judge(command, &self.setting(manifests));
        let verdict = judge(&Manifests::default());
        // They are read afresh each time, since a writer may just have changed them. That takes a while
        // in a large tree, and to a writer it makes no difference whether a command is a check.
        let runs_anyway =
            self.rights.shell() == Shell::Full && verdict.class <= Class::Changes && !verdict.runs_package_script;
        if verdict.class == Class::Reads || runs_anyway {
            return (verdict, Manifests::default());
        }
        let manifests = Manifests::find(self.host, &self.layout.tree, &facts.cwd).await;
        (judge(&manifests), manifests)
    }

    fn keep_off_shared_history(&self, verdict: &Verdict, reach: &Reach) -> Result<(), Refusal> {
        let names_commit = reach.discards.iter().any(|discard| !discard.possible_commits.is_empty());
        if self.is_in_worktree && (verdict.changes_history || names_commit) {
            return Err(Refusal::SharedHistory);
        }
        Ok(())
    }

    /// The walls within which this agent may run the command, if it may at all.
    fn profile_for(&self, verdict: &Verdict, manifests: &Manifests, needs: &mut Needs) -> Result<Profile, Refusal> {
        let reason = &verdict.reason;
        let in_temp = |file: &str| self.temp_entry(file).is_some();
        let places = || verdict.paths.iter().map(|used| (path::resolve(&used.folder, &used.path), used.access));
        match (self.rights.shell(), verdict.class) {
            (Shell::Full, _) => Ok(Profile::Writer),
            (_, Class::Reads) => Ok(Profile::Throwaway),
            // What is in the temp folder may be the step's own code, which is none of the project's checks.
            (Shell::Checks, Class::Check) if places().any(|(file, _)| in_temp(&file)) => Ok(Profile::Throwaway),
            (Shell::Checks, Class::Check) => Ok(Profile::Check),
            (Shell::Checks, _) if self.safeguards.sandbox.is_on() => {
                match verdict.dangers.iter().find(|danger| matches!(danger.hazard, Hazard::ReachesOut)) {
                    Some(danger) => Err(Refusal::ReachesOut { cause: danger.reason.clone() }),
                    None => Ok(Profile::Throwaway),
                }
            }
            (Shell::Checks, class) => {
                let writes_files = places().any(|(file, access)| access == Access::Write && !in_temp(&file));
                if class == Class::Changes && !writes_files && !verdict.means_to_change_project() {
                    needs.add(Concern {
                        grant: Grant::Repeating("a reader's own code".into()),
                        text: format!("{reason}, and there is no sandbox to keep it from changing things"),
                    });
                    return Ok(Profile::Throwaway);
                }
                Err(Refusal::NotACheck {
                    cause: reason.clone(),
                    checks: manifests.examples().into_iter().map(|it| it.to_string()).collect(),
                })
            }
            _ => Err(Refusal::NotReadOnly { cause: reason.clone() }),
        }
    }

    fn weigh_dangers(&self, command: &str, verdict: &Verdict, needs: &mut Needs) {
        for danger in &verdict.dangers {
            let concern = concern_about(danger, command);
            match danger.hazard {
                // What would be lost is among the stakes.
                Hazard::Discards(_) => {}
                // In the sandbox a command can signal only its own processes.
                Hazard::Signals if self.safeguards.sandbox.is_on() => {}
                Hazard::ReachesOut => needs.add_outside(concern),
                Hazard::Signals | Hazard::Other => needs.add(concern),
            }
        }
    }

    /// Outside the tree nothing is known of what would be lost.
    async fn weigh_discards_elsewhere(&self, reach: &Reach, own: &[String], needs: &mut Needs) -> Result<(), Refusal> {
        for place in reach.discards.iter().flat_map(|discard| discard.places.as_ref().unwrap_or(&discard.folders)) {
            match paths::place(place, place, Access::Write, self.layout) {
                Place::Protected(folder) => return Err(protected(folder)),
                Place::Outside if own.iter().any(|entry| path::is_within(entry, place)) => {}
                Place::Outside if self.scratch_entry(place).await?.is_none() => {
                    needs.add_outside(writing_outside(place))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Adds a concern for each path that needs the user's consent. Returns the entries of the temp
    /// folder that the command makes its own.
    async fn check_paths(
        &self,
        verdict: &Verdict,
        is_harmless: bool,
        needs: &mut Needs,
    ) -> Result<Vec<String>, Refusal> {
        let too_many = |pattern: &str| Refusal::TooManyMatches { pattern: pattern.into() };
        let mut allowed = Vec::new();
        let mut reads = Vec::new();
        // After a `cd` that fails, the rest would climb from a folder that was not judged.
        if verdict.paths.iter().any(|used| used.path.contains("..")) {
            for folder in &verdict.assumed_folders {
                if !self.host.resolve(folder).await?.exists {
                    return Err(Refusal::MissingFolder { folder: folder.clone() });
                }
            }
        }
        for used in &verdict.paths {
            for target in paths::targets(self.host, used).await?.ok_or_else(|| too_many(&used.path))? {
                if target.looks_like_flag {
                    return Err(Refusal::MatchesFlag { pattern: used.path.clone() });
                }
                if used.access != Access::Write {
                    reads.extend(target.real.exists.then_some((target, used.access)));
                    continue;
                }
                let real = target.real.path;
                match paths::place(&target.named, &real, Access::Write, self.layout) {
                    Place::Protected(folder) => return Err(protected(folder)),
                    Place::Outside if !is_harmless => match self.scratch_entry(&real).await? {
                        Some(entry) => allowed.push(entry),
                        None => needs.add_outside(writing_outside(&real)),
                    },
                    _ => {}
                }
            }
        }
        for (target, access) in reads {
            let real = &target.real.path;
            let is_temp_folder = access == Access::List && self.temp_folders().any(|temp| temp == real);
            if !is_temp_folder && !allowed.iter().any(|own| path::is_within(own, real)) {
                self.concern(&target.named, real, access).await.into_iter().for_each(|concern| needs.add(concern));
            }
        }
        Ok(allowed)
    }

    /// Models write to /tmp also where the system names another folder, as macOS does.
    fn temp_folders(&self) -> impl Iterator<Item = &str> {
        [&self.layout.facts.temp_dir, "/tmp", "/private/tmp"].into_iter()
    }

    /// The entry of a temp folder that holds this path, unless the path is the project's or the user's.
    fn temp_entry(&self, file: &str) -> Option<String> {
        let entry_in =
            |temp| Some(path::join(temp, path::below(temp, file)?.split('/').next().filter(|it| !it.is_empty())?));
        let is_users =
            |entry: &String| [&self.layout.tree, &self.layout.facts.home].iter().any(|it| path::is_within(entry, it));
        self.temp_folders().find_map(entry_in).filter(|entry| !is_users(entry))
    }

    /// The temp folder's entry that holds this path, if it is new, this step's own, or made during the run.
    pub(super) async fn scratch_entry(&self, real: &str) -> Result<Option<String>, Refusal> {
        let Some(entry) = self.temp_entry(real) else { return Ok(None) };
        if self.scratch.borrow().contains(&entry) {
            return Ok(Some(entry));
        }
        let is_of_run = |born: f64| born >= self.safeguards.began_at as f64;
        let found = self.host.stat(&entry).await?;
        Ok(found.is_none_or(|found| found.dates_from.is_some_and(is_of_run)).then_some(entry))
    }
}

fn concern_about(danger: &Danger, command: &str) -> Concern {
    let subject = if danger.subject.is_empty() { command } else { &danger.subject };
    Concern { grant: Grant::Repeating(format!("{subject}\n{}", danger.reason)), text: danger.reason.clone() }
}

fn writing_outside(real: &str) -> Concern {
    Concern::new(format!("it writes to {real}, outside the project"))
}
