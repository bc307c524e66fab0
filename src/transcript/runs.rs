//! The result of a route: its outcome, and then what most needs the user.

use serde_json::Value;

use super::results::{counted, told, warning};
use super::{items, prose, words};
use crate::base::text;
use crate::features::routes::run::screens;
use crate::features::routes::step::Status;
use crate::view::digest::{Digest, DigestLine, dotted};
use crate::view::{Format, Mark};

fn mark(status: &str) -> Mark {
    Status::parse(status).map_or(Mark::Attention, screens::mark)
}

pub fn digest(text: &str, details: &Value) -> Digest {
    let run = &details["run"];
    let (status, steps) = (words(&run["status"]), items(&run["steps"]));
    if status == "running" {
        // This row stays when the run has long ended.
        let line = DigestLine::new(Mark::Done, "started in the background", "");
        return Digest::default().gist(line).section("", Format::Plain, text);
    }
    let complete = steps.iter().filter(|step| step["status"] == "complete").count();
    let tally = match steps {
        [only] => words(&only["agent"]).into(),
        _ if complete == steps.len() => text::count(complete, "step"),
        _ => format!("{complete} of {}", text::count(steps.len(), "step")),
    };
    let files = Some(items(&run["changedFiles"]).len()).filter(|&count| count > 0);
    let files = files.map(|count| format!("{} changed", text::count(count, "file"))).unwrap_or_default();
    let time = run["metrics"]["durationMs"].as_u64().map(text::duration);
    let cost = run["metrics"]["usage"]["cost"]["total"].as_f64().filter(|&usd| usd > 0.0).map(text::dollars);
    let outcome = DigestLine::new(mark(status), status, &dotted([tally, files])).figures(time.into_iter().chain(cost));

    let troubled = steps.iter().find(|step| step["status"] == status && status != "complete");
    let trouble =
        troubled.map(|step| DigestLine::new(Mark::Plain, words(&step["agent"]), words(&step["error"])).wrapping());
    let handoff = steps.last().map(|step| DigestLine::plain(&prose(words(&step["handoff"]))));
    let gist = trouble.or(items(&details["diagnostics"]).first().map(warning)).or(handoff);
    let digest = Digest::default().line(outcome).section("", Format::Markdown, text);
    gist.map(DigestLine::nested).into_iter().fold(digest, Digest::gist)
}

/// A dry run, a route that the gate stopped, or one that only asked memory.
pub fn unstarted(text: &str, details: &Value) -> Digest {
    let refusal = details["refusal"].as_str();
    let text = refusal.unwrap_or(text);
    match words(&details["approval"]["action"]) {
        "block" => told(Mark::Failed, text),
        _ if refusal.is_some() => told(Mark::Attention, text),
        _ if details["memoriesUsed"].as_u64().is_some_and(|count| count > 0) => {
            let count = details["memoriesUsed"].as_u64().unwrap_or_default() as usize;
            let line = DigestLine::new(Mark::Done, &counted(count, "memory"), "");
            Digest::default().gist(line).section("", Format::Plain, text)
        }
        _ => told(Mark::Skipped, text),
    }
}
