//! Advisors as the user and the primary agent meet them.

mod command;
mod consulting;
mod hooks;
mod panel;
mod rendering;

use std::collections::BTreeMap;

use async_trait::async_trait;

use self::consulting::consult_obstacle;
pub use self::consulting::{InputOutcome, UserInput, consult_in_background, on_input, on_turn_end};
use self::rendering::ADVICE_MESSAGE;
use crate::base::text;
use crate::features::advisors::choice_output::ConsultOutput;
use crate::features::advisors::settings::{ConsultConfig, FORMAT};
use crate::features::advisors::{Advisors, ConsultRequest, TOOL, health};
use crate::host::HostResult;
use crate::host::models::ListModels;
use crate::host::session::GetMessages;
use crate::host::tools::ToolSpec;
use crate::kernel::config::Stack;
use crate::kernel::config::file::Loader;
use crate::kernel::feature::{
    Affected, Checkup, Command, Context, Feature, HomeEntry, MessageKind, OpenPanel, Project, Prompt, Survey, Tool,
    panel_or,
};
use crate::view::Screen;

#[derive(Default)]
pub struct AdvisorsFeature {
    config_files: Loader<ConsultConfig>,
    advisors: Advisors,
    queue: consulting::ConsultQueue,
    hook_consent: hooks::HookConsent,
}

#[async_trait(?Send)]
impl Feature for AdvisorsFeature {
    fn tools(&self) -> Vec<Tool> {
        let description = "Ask other models, which read this conversation, for a second opinion. Costly: only before a big decision or when stuck.";
        vec![
            Tool::new(
                ToolSpec::taking::<ConsultRequest>(TOOL, description),
                "Consult",
                has_advisors,
                consulting::consult_tool,
            )
            .ranked(3)
            .returning::<ConsultOutput>()
            .on_port::<GetMessages>()
            .headed("consult", &["question"], &["mode", "persona"])
            .rendered_by(rendering::result),
        ]
    }

    fn commands(&self) -> Vec<Command> {
        let description = "Advisors: solo, gut-check, council, debate, status, set";
        vec![Command::new("consult", description, open_or_consult).with_usages(&command::VERBS)]
    }

    fn messages(&self) -> Vec<MessageKind> {
        vec![MessageKind::posted(ADVICE_MESSAGE, rendering::message)]
    }

    async fn home_entry(&self, cx: &Context, project: &Project) -> Option<HomeEntry> {
        let is_on = has_advisors(cx, project).await;
        let state = if is_on {
            format!("on, {} by default", project.part::<ConsultConfig>().default_mode)
        } else {
            "off".into()
        };
        Some(HomeEntry::new("Advisors", 'c', || Box::new(panel::Advisors), state))
    }

    async fn check(&self, cx: &Context, project: &Project, checkup: &mut Checkup) -> HostResult<()> {
        if has_advisors(cx, project).await {
            let models = cx.host.request(ListModels).await?;
            health::check(&cx.host, project.part::<ConsultConfig>(), &models, &project.layout.facts, checkup).await;
        }
        Ok(())
    }

    async fn survey(&self, cx: &Context, survey: &mut Survey<'_>) {
        let mut settings = Stack::empty(&FORMAT);
        if survey.may_be_on(|config| config.features.consult) {
            let files = [survey.layout.consult_file(), survey.layout.project_consult_file()];
            settings =
                Stack::load(&cx.host, &self.config_files, &FORMAT, files, &BTreeMap::new(), &mut survey.diagnostics)
                    .await;
        }
        survey.bears_on_prompts |= !settings.changes.is_empty();
        survey.would_change(Affected::Settings, settings.changes.iter().map(|change| format!("advisors: {change}")));
        survey.fingerprint(
            Affected::Settings,
            settings.sensitive.lines().map(|line| format!("consult.{line}\n")).collect(),
        );
        survey.parts.insert(settings);
    }

    async fn apply_trust(&self, _cx: &Context, project: &mut Project) {
        let config = project.part::<Stack<ConsultConfig>>().merged(project.trust.applies(), None);
        project.parts.insert(config);
    }

    /// Advice that is under way would be about the branch that was left.
    async fn on_branch_change(&self, _cx: &Context) -> HostResult<()> {
        self.stop();
        Ok(())
    }

    async fn on_prompt_start(&self, cx: &Context, project: &Project, prompt: &mut Prompt<'_>) {
        consulting::watch_prompt(cx, project, prompt.text.is_some()).await;
    }

    fn stop(&self) -> Option<String> {
        self.queue.clear();
        let stopped = self.advisors.stop_all();
        (stopped > 0).then(|| text::count(stopped, "consult"))
    }
}

async fn has_advisors(cx: &Context, project: &Project) -> bool {
    consult_obstacle(cx, project).await.is_none()
}

async fn open_or_consult(cx: &Context, arguments: &str) -> HostResult<Option<Screen>> {
    let open: OpenPanel = || Box::new(panel::Advisors);
    panel_or(cx, arguments.is_empty().then_some(open), command::consult_command(cx, arguments)).await
}
