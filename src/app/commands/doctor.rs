//! `/chalin doctor`: checks each part of the set-up, and gives the fix for what it finds.

use std::collections::BTreeMap;

use super::search_tools;
use crate::app::Call;
use crate::app::project::{Need, Project};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::features::advisors;
use crate::features::routes::run::history;
use crate::features::routes::step::Status;
use crate::features::workspace::Workspace;
use crate::host::HostResult;
use crate::host::models::{ListModels, Models};
use crate::kernel::trust::Asking;
use crate::view::{Finding, Mark, Screen};

/// Of one part. A folder of foreign agent files can have hundreds.
const MAX_FINDINGS: usize = 12;

impl Call<'_> {
    pub(in crate::app) async fn doctor(&self) -> HostResult<Screen> {
        // Or its state would be part of every command's.
        Box::pin(self.examine()).await
    }

    async fn examine(&self) -> HostResult<Screen> {
        let project = self.project(Need::Runs, Asking::Never).await?;
        let available = self.host.request(ListModels).await?;
        let mut models = check_models(&project, &available);
        if self.consult_obstacle(&project).await.is_none() {
            let cwd = &project.layout.facts.cwd;
            models.extend(advisors::health::check(&self.host, &project.consult, &available, cwd).await);
        }
        let (stores, mut services) = match self.memory(&project).await {
            Some(memory) => {
                let services = [memory.check_engram().await, memory.check_embeddings().await];
                (memory.check_stores().await, services.into_iter().flatten().collect())
            }
            None => (vec![Finding::new(Mark::Skipped, "Memory is switched off", "")], Vec::new()),
        };
        if project.config.features.web {
            services.push(self.web(&project).check_provider().await);
        }
        let tools = search_tools::check(&self.host, &project.layout, &project.environment).await;
        let mut sandbox = Vec::new();
        if !project.layout.facts.lacks_processes {
            let setting = project.config.safety.sandbox;
            sandbox.push(self.app.sandboxes.sandbox(&self.host, &project.layout, setting, false).await.finding());
        }
        let folders = project.layout.check_folders(&self.host).await;
        let mut git = self.check_workspace(&project).await;
        if !folders.is_empty() {
            // That git is fit for writers is no news where they cannot write.
            git.retain(|finding| finding.mark != Mark::Done);
        }
        Ok(report(&[
            ("Config", self.check_config(&project).await),
            ("Agents", check_agents(&project)),
            ("Models", models),
            ("Tools", tools),
            ("Sandbox", sandbox),
            ("Folders", folders),
            ("Git", git),
            ("Memory", stores),
            ("Services", services),
        ]))
    }

    async fn check_config(&self, project: &Project) -> Vec<Finding> {
        let of_settings = project.diagnostics.iter().filter(|it| !is_of_agent(it));
        let mut findings: Vec<Finding> = of_settings.chain(&project.modes.diagnostics).map(mend).collect();
        if findings.is_empty() {
            findings.push(Finding::fine("The settings load without a problem"));
        }
        if !project.ignored.is_empty() {
            let what = format!("This project's Chalin files are ignored, because {}", project.trust.explanation());
            findings.push(Finding::doubtful(what, "Decide with /chalin trust."));
        }
        let taken = self.taken_names().await;
        if !taken.is_empty() {
            let what = format!("Another extension has taken {}", text::short_list(taken.iter(), 6));
            findings.push(Finding::doubtful(what, "Find it with `pi list`, and take it out with `pi remove`."));
        }
        if !project.config.enabled {
            findings.push(Finding::new(Mark::Skipped, "Routing is off", "/chalin on switches it on."));
        }
        findings
    }

    async fn check_workspace(&self, project: &Project) -> Vec<Finding> {
        let workspace = Workspace::new(&self.host, &project.layout, &self.app.runs.workspace);
        let (mut findings, worktrees) =
            (workspace.check_git().await, workspace.worktree_names().await.unwrap_or_default());
        if worktrees.is_empty() {
            return findings;
        }
        // Those of other projects in the same tree are not ours to judge.
        for id in history::ids(&self.host, &project.layout).await {
            let own: Vec<&String> = worktrees.iter().filter(|name| name.starts_with(&format!("{id}-"))).collect();
            if own.is_empty() {
                continue;
            }
            let fix = match history::load(&self.host, &project.layout, &id).await {
                Ok(run) if run.status() == Status::Running => continue,
                Ok(run) if own.iter().all(|name| run.is_leftover(name)) => {
                    "/chalin clean removes what holds no work.".into()
                }
                _ => format!("There may be unmerged work: see /chalin diff {id}, or go on with /chalin resume {id}."),
            };
            findings.push(Finding::doubtful(format!("Run {id} has left {}", text::count(own.len(), "worktree")), fix));
        }
        findings
    }
}

fn report(parts: &[(&str, Vec<Finding>)]) -> Screen {
    let count = |mark| parts.iter().flat_map(|(_, findings)| findings).filter(|it| it.mark == mark).count();
    let found = [(count(Mark::Failed), "problem"), (count(Mark::Attention), "warning")];
    let found = text::list(found.iter().filter(|(count, _)| *count > 0).map(|&(count, noun)| text::count(count, noun)));
    // Not a warning's tone, in which Pi would paint all that is well too.
    let screen = Screen::info(format!("Doctor: {}", if found.is_empty() { "all is well" } else { &found }));
    parts.iter().fold(screen, |screen, (heading, findings)| {
        let more = findings.len().checked_sub(MAX_FINDINGS).filter(|&more| more > 0);
        let more = more.map(|more| Finding::new(Mark::Plain, format!("and {more} more, once these are fixed"), ""));
        screen.list(heading, findings.iter().take(MAX_FINDINGS).chain(&more).map(Finding::item))
    })
}

fn is_of_agent(diagnostic: &Diagnostic) -> bool {
    diagnostic.source.contains(".md")
}

fn mend(diagnostic: &Diagnostic) -> Finding {
    Finding::failed(diagnostic, format!("Correct {}. It is read again on the next prompt.", diagnostic.source))
}

fn check_agents(project: &Project) -> Vec<Finding> {
    let ready = Finding::fine(format!("{} ready", text::count(project.catalog.reachable().count(), "agent")));
    let broken = project.diagnostics.iter().filter(|it| is_of_agent(it)).map(mend);
    let doubtful = project.catalog.reachable().filter_map(|(name, agent)| {
        let fix = format!("Correct {}. /chalin agents {name} shows more.", project.layout.display(&agent.path));
        Some(Finding::doubtful(format!("{name}: {}", agent.warnings.first()?), fix))
    });
    [ready].into_iter().chain(broken).chain(doubtful).collect()
}

fn check_models(project: &Project, models: &Models) -> Vec<Finding> {
    let primary = match &models.current {
        Some(model) => Finding::fine(format!("The primary agent uses {}", model.key())),
        None => {
            Finding::failed("The primary agent has no usable model", "Log in with /login, or pick one with /model.")
        }
    };
    let mut agents_by_warning: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (name, agent) in project.catalog.reachable() {
        let mut warnings = Vec::new();
        agent.choose_model(&project.config, &project.environment, models, &mut warnings);
        warnings.into_iter().for_each(|warning| agents_by_warning.entry(warning).or_default().push(name));
    }
    let passed_over = agents_by_warning.into_iter().map(|(warning, agents)| {
        let fix = "Log in to its provider with /login, or pick another model in /chalin agents.";
        Finding::doubtful(format!("{}: {warning}", text::short_list(agents, 3)), fix)
    });
    [primary].into_iter().chain(passed_over).collect()
}
