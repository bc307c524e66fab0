//! What came of a request for a route, whether a tool or a command made it.

use crate::base::ids::RunId;
use crate::base::text;
use crate::features::routes::plan::gate::Action;
use crate::features::routes::run::output::{RouteOutput, RunOutput};
use crate::features::routes::run::report::Report;
use crate::kernel::feature::ToolResult;

pub enum RouteOutcome {
    /// The request was wrong.
    Invalid(String),
    /// The request was right, and cannot be granted.
    Refused(String),
    NotRun {
        action: Action,
        report: Report,
    },
    /// The run goes on after this call.
    Running {
        id: RunId,
        is_background: bool,
        report: Report,
    },
    Ended(Report),
}

impl From<RouteOutcome> for ToolResult {
    fn from(outcome: RouteOutcome) -> Self {
        match outcome {
            RouteOutcome::Invalid(text) => Self::error(text),
            RouteOutcome::Refused(why) => {
                let output = RouteOutput { run: RunOutput::default(), report: text::printable(&why) };
                Self::refusal(why).with_output(output)
            }
            RouteOutcome::NotRun { report, .. }
            | RouteOutcome::Running { report, .. }
            | RouteOutcome::Ended(report) => report.into(),
        }
    }
}

impl From<Report> for ToolResult {
    fn from(report: Report) -> Self {
        let output = RouteOutput { run: report.output, report: report.text.clone() };
        Self::new(report.text, report.details).with_output(output)
    }
}
