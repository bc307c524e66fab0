//! Artifacts and interviews as the user and the primary agent meet them.

mod command;
mod panel;
mod tools;

use std::cell::RefCell;

use async_trait::async_trait;

use self::tools::FEATURE_MESSAGE;
use crate::base::text;
use crate::features::artifacts::Artifacts;
use crate::features::artifacts::tracking::{self, Tracking};
use crate::kernel::feature::{Affected, Context, Feature, HomeEntry, MessageKind, Need, Project, Survey, Tool, Verb};
use crate::kernel::layout::Layout;
use crate::kernel::trust::Record;

const MAX_LISTED_COMMANDS: usize = 10;

#[derive(Default)]
pub struct ArtifactsFeature {
    tracking: Tracking,
    /// The feature of this prompt's interview, for a route that names none.
    interviewed: RefCell<String>,
}

/// The features that are not used, because they came with a repository that is not trusted.
struct IgnoredFeatures {
    folders: Vec<String>,
}

impl ArtifactsFeature {
    pub fn interviewed(&self) -> String {
        self.interviewed.borrow().clone()
    }
}

#[async_trait(?Send)]
impl Feature for ArtifactsFeature {
    fn tools(&self) -> Vec<Tool> {
        tools::all()
    }

    fn verbs(&self) -> Vec<Verb> {
        vec![
            Verb::new(
                &["artifacts"],
                " [feature]",
                "List the features, or load one into the conversation",
                command::artifacts_command,
            )
            .opening(|| Box::<panel::Features>::default())
            .completed_from(command::feature_names),
        ]
    }

    fn messages(&self) -> Vec<MessageKind> {
        vec![MessageKind::posted(FEATURE_MESSAGE, tools::render_message)]
    }

    async fn home_entry(&self, cx: &Context, project: &Project) -> Option<HomeEntry> {
        let state = HomeEntry::counted(open_artifacts(cx, project).list().await.features.len(), "feature");
        Some(HomeEntry::new("Artifacts", 'f', || Box::<panel::Features>::default(), state))
    }

    async fn survey(&self, cx: &Context, survey: &mut Survey<'_>) {
        let folders = if survey.need >= Need::Artifacts {
            self.tracking.tracked(&cx.host, survey.layout).await
        } else {
            Vec::new()
        };
        let commands = tracking::commands_in(&cx.host, survey.layout, &folders).await;
        survey.would_change(Affected::StoredWork, describe_features(&folders, survey.layout));
        survey.would_change(Affected::StoredWork, describe_commands(&commands, survey.record));
        survey.would_run(commands.into_iter().map(|(_, command)| command));
        survey.parts.insert(IgnoredFeatures { folders });
    }

    async fn apply_trust(&self, _cx: &Context, project: &mut Project) {
        if project.trust.applies() {
            project.parts.get_mut::<IgnoredFeatures>().folders.clear();
        }
    }

    fn on_user_prompt(&self) {
        self.interviewed.take();
    }
}

/// Takes a project that was loaded with at least `Need::Artifacts`.
pub fn open_artifacts<'a>(cx: &'a Context, project: &'a Project) -> Artifacts<'a> {
    Artifacts {
        host: &cx.host,
        layout: &project.layout,
        ignored: &project.part::<IgnoredFeatures>().folders,
        distrust: project.trust.explanation(),
        turns: Default::default(),
    }
}

fn describe_features(folders: &[String], layout: &Layout) -> Option<String> {
    (!folders.is_empty()).then(|| {
        let (count, names) = (text::count(folders.len(), "feature"), text::short_list(folders, 6));
        let origin = layout.origin();
        format!("{count} {origin}, whose notes would reach your models and whose contracts would run: {names}")
    })
}

/// The new commands come first, since they are why the user is asked.
fn describe_commands(commands: &[(String, String)], record: &Record) -> Vec<String> {
    let (known, new): (Vec<_>, Vec<_>) = commands.iter().partition(|(_, command)| record.knows_command(command));
    let describe = |kind: &str, (folder, command): &(String, String)| {
        format!("{kind} of the feature {folder}: {}", text::one_line(command, 200))
    };
    let new = new.into_iter().map(|it| describe("a new command", it));
    let lines = new.chain(known.into_iter().map(|it| describe("a command", it))).take(MAX_LISTED_COMMANDS);
    let left_out = commands.len().saturating_sub(MAX_LISTED_COMMANDS);
    lines.chain((left_out > 0).then(|| text::count(left_out, "more command"))).collect()
}
