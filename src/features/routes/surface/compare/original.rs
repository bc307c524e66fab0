//! The run that a comparison repeats, and whether it can be repeated fairly.

use std::collections::BTreeSet;

use super::super::RoutesFeature;
use super::super::stored_runs::find_run;
use crate::base::{path, text};
use crate::features::routes::plan::request::RouteRequest;
use crate::features::routes::run::state::RunState;
use crate::features::routes::saved::{lacks_a_secret, request_of};
use crate::features::routes::step::Status;
use crate::features::workspace::settings::Worktrees;
use crate::features::workspace::starting::StartingTree;
use crate::features::workspace::worktree::Base;
use crate::features::workspace::{Workspace, is_by_product};
use crate::host::session::{ContextFile, Conversation, GetConversation};
use crate::kernel::feature::{Context, Project};

pub struct Original {
    pub run: RunState,
    pub request: RouteRequest,
    pub start: StartingTree,
    /// The main tree as it is now, which gives the contenders their ignored files.
    today: Base,
}

fn workspace<'a>(cx: &'a Context, project: &'a Project) -> Workspace<'a> {
    Workspace::new(&cx.host, &project.layout, &cx.feature::<RoutesFeature>().runs.workspace)
}

fn is_finished(run: &RunState) -> bool {
    !matches!(run.status(), Status::Running | Status::Paused | Status::Stale)
}

/// Why the journal alone rules a comparison out, as a clause.
fn obstacle(run: &RunState, project: &Project) -> Option<String> {
    let route = &run.header.route;
    if let Some(contender) = &route.contender {
        return Some(format!("it was itself a part of a comparison. Name {}", contender.of));
    }
    if route.request.is_none() {
        return Some("the version that stored it did not record the tree on which it began".into());
    }
    if !is_finished(run) {
        return Some(format!("it is {}, and not finished", run.status()));
    }
    if !route.has_writer() {
        return Some("its steps only read, so there is no work for checks to judge".into());
    }
    if let Some(step) = route.steps.iter().find(|step| step.continues.is_some()) {
        return Some(format!(
            "{} went on from an earlier step, whose knowledge a plain agent would lack",
            step.label()
        ));
    }
    let folder = run.header.folder.as_ref().filter(|folder| *folder != project.layout.folder())?;
    Some(format!("its checks ran in {}. Start Pi there", path::resolve(&project.layout.tree, folder)))
}

impl Original {
    /// The named run, or else the latest finished one with a writer. The error is a sentence.
    pub async fn find(cx: &Context, project: &Project, wanted: &str) -> Result<Self, String> {
        let workspace = workspace(cx, project);
        let no_worktrees = |failure| format!("Contenders need worktrees, and there can be none, because {failure}.");
        workspace.check_copies(project.config.group::<Worktrees>()).await.map_err(no_worktrees)?;
        let run = find_run(cx, project, wanted, |run| is_finished(run) && run.header.route.has_writer()).await?;
        let run = run.ok_or("No recent run that can change files has finished.")?;
        let id = run.header.id.clone();
        let refuse = |why: &str| format!("Run {id} cannot be repeated, because {why}.");
        if let Some(why) = obstacle(&run, project) {
            return Err(refuse(&why));
        }
        let route = &run.header.route;
        let unrecorded = "the tree on which it began was not recorded, as happens where there can be no worktrees";
        let start = run.start.clone().ok_or_else(|| refuse(unrecorded))?;
        let request = request_of(route).map_err(|error| refuse(&format!("its plan cannot be read ({error})")))?;
        let mut checks = route.steps.iter().flat_map(|step| &step.verify);
        if lacks_a_secret(&request.written().to_string()) || checks.any(|command| lacks_a_secret(command)) {
            return Err(refuse("its plan held a secret, which its journal does not keep"));
        }
        let lost = |failure| refuse(&format!("the tree on which it began cannot be made again: {failure}"));
        workspace.check_start(&start).await.map_err(lost)?;
        let today = workspace.base().await.map_err(no_worktrees)?;
        // A worktree takes its ignored files from the main tree, whatever it starts from.
        let undone = run.ledger.undone();
        let in_tree = run.ledger.patches_of(|piece| piece.pinned && !undone.contains(piece));
        let leaked: BTreeSet<&str> =
            in_tree.paths().filter(|file| today.ignores(file) && !is_by_product(file)).collect();
        if !leaked.is_empty() {
            return Err(refuse(&format!(
                "contenders would start with its changes to {}, which git ignores. /chalin undo {id} <paths> takes those back",
                text::short_list(leaked, 8)
            )));
        }
        Ok(Self { run, request, start, today })
    }

    /// What the contenders get otherwise than the run did, as sentences.
    pub fn differences(&self) -> Vec<String> {
        let ignored = text::short_list(self.today.ignored_paths(), 6);
        let differences = [
            (!ignored.is_empty()).then(|| format!("What git ignores is taken as it is today: {ignored}.")),
            (!self.run.instructions.is_empty())
                .then(|| "No contender hears the answers and steering that the run got on its way.".into()),
            Some("No contender has memory or a feature's notes, which may hold the answer.".into()),
        ];
        differences.into_iter().flatten().collect()
    }

    /// The session as the run's steps knew it: with the user's message and the project's instructions of that time.
    pub async fn conversation(&self, cx: &Context, project: &Project) -> Result<Conversation, String> {
        let mut conversation = cx.host.request(GetConversation).await.map_err(|error| error.to_string())?;
        conversation.user_message.clone_from(&self.run.header.user_message);
        let workspace = workspace(cx, project);
        for file in std::mem::take(&mut conversation.context_files) {
            let real = cx.host.resolve(&file.path).await.map_or_else(|_| file.path.clone(), |real| real.path);
            let content = match path::below(&project.layout.tree, &real).filter(|inner| !self.today.ignores(inner)) {
                Some(inner) => workspace.text_at_start(&self.start, inner).await.map_err(|it| it.to_string())?,
                None => Some(file.content),
            };
            conversation.context_files.extend(content.map(|content| ContextFile { path: file.path, content }));
        }
        Ok(conversation)
    }
}
