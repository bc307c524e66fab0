//! The web for one call, and the note that its text has reached a model.

use serde_json::{Value, json};

use super::Call;
use super::project::Project;
use super::tools::ToolResult;
use crate::features::routes::run::state::RunState;
use crate::features::web::{Answer, Egress, Web};
use crate::host::session::{AddEntry, GetEntries};
use crate::kernel::config::denials::DenyList;
use crate::kernel::config::environment;

const ENTRY_TYPE: &str = "chalin-web";

impl Call<'_> {
    pub(super) fn web<'a>(&'a self, project: &'a Project) -> Web<'a> {
        let is_offline = project.environment.is_on(environment::OFFLINE);
        Web { host: &self.host, layout: &project.layout, config: &project.config.web, is_offline, egress: None }
    }

    /// The one way by which text from the web reaches a model.
    pub(super) async fn ask_web(
        &self,
        project: &Project,
        arguments: &Value,
        who: &str,
        egress: Option<Egress<'_>>,
    ) -> Answer {
        let answer = Box::pin(Web { egress, ..self.web(project) }.call_tool(arguments, who)).await;
        if answer.has_web_text {
            self.track_web_text(true).await;
        }
        answer
    }

    pub(super) async fn web_tool(&self, project: &Project, arguments: &Value) -> ToolResult {
        if !project.config.features.web {
            return ToolResult::error("The web is switched off.".into());
        }
        if let Some(lost) = project.settings.lost_denials.iter().find(|lost| lost.list == DenyList::Hosts) {
            let (file, cause) = (project.layout.display(&lost.file), &lost.cause);
            return ToolResult::error(format!(
                "The web is closed until the user has mended {file}, whose web.denyHosts are not in force: {cause}."
            ));
        }
        match self.cancel.guard(self.ask_web(project, arguments, "primary agent", None)).await {
            Ok(Answer { text, details, is_error, .. }) => ToolResult { text, details, is_error },
            Err(_) => ToolResult::error("Stopped by the user.".into()),
        }
    }

    /// Makes memory and the session's branch agree on whether a model has read the web. The branch
    /// outlives a restart and a trap.
    pub(super) async fn track_web_text(&self, has_come_now: bool) {
        let has_seen = &self.app.memory.has_seen_web;
        has_seen.set(has_seen.get() || has_come_now);
        let entries = self.host.request(GetEntries { custom_type: ENTRY_TYPE, since_last_reply: false }).await;
        if entries.is_ok_and(|entries| !entries.is_empty()) {
            has_seen.set(true);
        } else if has_seen.get() {
            self.host.request(AddEntry { custom_type: ENTRY_TYPE, data: json!({ "version": 1 }) }).await.ok();
        }
    }

    /// A run from an earlier session brings along what its steps have read.
    pub(super) async fn track_web_text_of(&self, run: &RunState) {
        self.track_web_text(run.was_resumed && run.each_step().any(|(planned, _)| planned.rights.web)).await;
    }
}
