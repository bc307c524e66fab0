//! Artifacts and interviews as the user and the primary agent meet them.

mod command;
mod panel;
mod tools;

use std::cell::RefCell;

use async_trait::async_trait;

use self::tools::FEATURE_MESSAGE;
use crate::base::text;
use crate::features::artifacts::Artifacts;
use crate::features::artifacts::tracking::Tracking;
use crate::kernel::feature::{Affected, Context, Feature, HomeEntry, MessageKind, Need, Project, Survey, Tool, Verb};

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
        survey.would_change(Affected::StoredWork, describe_features(&folders));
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

pub fn describe_features(folders: &[String]) -> Option<String> {
    (!folders.is_empty()).then(|| {
        let (count, names) = (text::count(folders.len(), "feature"), text::short_list(folders, 6));
        format!("{count} tracked in git, whose notes would reach your models and whose contracts would run: {names}")
    })
}
