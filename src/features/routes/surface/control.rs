//! The primary agent's tool for runs in the background.

use schemars::JsonSchema;
use serde::Deserialize;

use super::RoutesFeature;
use crate::base::text;
use crate::features::routes::run::report::Report;
use crate::features::routes::run::screens;
use crate::kernel::feature::{Context, Project, ToolResult};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Control {
    Status,
    Steer,
    Stop,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ControlRequest {
    action: Control,
    /// Default: every live run
    #[serde(default)]
    run_id: String,
    /// To steer: the step's id
    #[serde(default)]
    step: String,
    /// To steer: what it is told
    #[serde(default)]
    text: String,
}

pub fn control_run(cx: &Context, project: &Project, request: ControlRequest) -> ToolResult {
    let (live, wanted) = (&cx.feature::<RoutesFeature>().runs.live, request.run_id.trim());
    let runs = live.states(wanted);
    let Some(newest) = runs.last() else {
        return ToolResult::refusal(
            "No such run is running. The result of one that has ended comes as a message.".into(),
        );
    };
    let text = match request.action {
        Control::Status => {
            let screens = runs.iter().map(|run| screens::steps(run, &project.layout, cx.host.now()).to_text());
            screens.collect::<Vec<_>>().join("\n\n")
        }
        Control::Stop => {
            format!("Pausing {}. The report comes as a message.", text::count(live.stop(wanted), "run"))
        }
        Control::Steer if request.text.trim().is_empty() => {
            return ToolResult::error("To steer, give `step` and `text`.".into());
        }
        Control::Steer => {
            match live.steer(wanted, request.step.trim(), format!("The primary agent says: {}", request.text)) {
                Ok(label) => format!("{label} hears it before it does anything more."),
                Err(error) => return ToolResult::error(error.to_string()),
            }
        }
    };
    Report::of_live(text::printable(&text), newest).into()
}
