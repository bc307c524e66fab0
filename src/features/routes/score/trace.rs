//! What the primary agent did badly between one prompt and the next.

use serde::Deserialize;
use serde_json::Value;

use super::{Fault, Score};
use crate::base::{json, path, text};
use crate::features::agents::rights::Tool;
use crate::features::routes::step::{Status, citations};
use crate::host::session::{SessionMessage, field};

const ROUTE_TOOLS: [&str; 2] = ["chalin_route", "chalin_resume"];
const READS_AFTER_A_ROUTE: usize = 3;
/// An answer is thin if it is shorter than this, after results longer than `RICH_RESULT_BYTES`.
const THIN_ANSWER_BYTES: usize = 80;
const RICH_RESULT_BYTES: usize = 1_000;

pub struct Call<'a> {
    id: &'a str,
    pub name: &'a str,
    pub arguments: String,
    /// Its text, and whether it is an error.
    pub result: Option<(String, bool)>,
    /// The status of the run that the result reports on, if it reports on one.
    run_status: Option<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ReportedRun {
    id: String,
    status: String,
}

/// The run that a tool's result reports on.
fn reported_run(result: &SessionMessage) -> Option<ReportedRun> {
    json::read(result.details.as_ref()?.get("run")?).ok()
}

fn blocks(message: &SessionMessage) -> &[Value] {
    message.content.as_array().map_or(&[], Vec::as_slice)
}

pub fn text_of(message: &SessionMessage) -> String {
    let texts = blocks(message).iter().filter(|block| block["type"] == "text").map(|block| field(block, "text"));
    message.content.as_str().map_or_else(|| texts.collect::<Vec<_>>().join("\n"), str::to_owned)
}

/// What the user says between a result and the next reply steers the work in hand, and begins none.
pub fn is_prompt(messages: &[SessionMessage], at: usize) -> bool {
    messages[at].role == "user" && last_of_the_agent(&messages[..at]).is_none_or(|last| last.role != "toolResult")
}

fn last_of_the_agent(messages: &[SessionMessage]) -> Option<&SessionMessage> {
    messages.iter().rfind(|it| matches!(it.role.as_str(), "assistant" | "toolResult"))
}

/// What it said in the end, or nothing if it ended amid its calls.
pub fn answer(messages: &[SessionMessage]) -> String {
    let is_answer = |it: &&SessionMessage| it.role == "assistant" && calls(std::slice::from_ref(it)).is_empty();
    last_of_the_agent(messages).filter(is_answer).map(text_of).unwrap_or_default()
}

/// The position of the prompt that led to this run, and the end of what followed it.
pub fn episode_of(messages: &[SessionMessage], run: &str) -> Option<std::ops::Range<usize>> {
    // The first result is that of the call which started the run. Later ones resume or watch it.
    let result =
        messages.iter().position(|it| it.role == "toolResult" && reported_run(it).is_some_and(|it| it.id == run))?;
    let start = (0..result).rfind(|&at| is_prompt(messages, at)).unwrap_or(0);
    let end = (result..messages.len()).find(|&at| is_prompt(messages, at)).unwrap_or(messages.len());
    calls(&messages[start..end]).iter().any(|call| ROUTE_TOOLS.contains(&call.name)).then_some(start..end)
}

pub fn calls(messages: &[SessionMessage]) -> Vec<Call<'_>> {
    let mut calls: Vec<Call> = Vec::new();
    for message in messages {
        // Some providers number their calls afresh in each reply.
        let answered = message.tool_call_id.as_deref().and_then(|id| calls.iter_mut().rfind(|call| call.id == id));
        if let Some(call) = answered {
            call.result = Some((text_of(message), message.is_error == Some(true)));
            call.run_status = reported_run(message).and_then(|run| Status::parse(&run.status));
        }
        calls.extend(blocks(message).iter().filter(|block| block["type"] == "toolCall").map(|block| Call {
            id: field(block, "id"),
            name: field(block, "name"),
            arguments: block["argumentsJson"].as_str().map_or_else(|| block["arguments"].to_string(), str::to_owned),
            result: None,
            run_status: None,
        }));
    }
    calls
}

/// `earlier` is what the agent knew before `messages`.
pub fn score(earlier: &[SessionMessage], messages: &[SessionMessage]) -> Score {
    let mut score = Score::default();
    let calls = calls(messages);
    let results = route_faults(&calls, &mut score);

    let answer = answer(messages);
    if answer.trim().is_empty() {
        score.add(Fault::NoAnswer, "It ended without a word to the user.".into());
        return score;
    }
    if answer.len() < THIN_ANSWER_BYTES && results.len() > RICH_RESULT_BYTES {
        score.add(Fault::ThinAnswer, format!("All that it said was: {answer}"));
    }
    let cited = citations::cited(&answer);
    let in_results = citations::cited(&results);
    if cited.is_empty() && !in_results.is_empty() {
        let files = text::short_list(in_results.keys(), 3);
        score.add(Fault::NoFileEvidence, format!("Its answer names no file, though the route's result has {files}."));
    }
    let sources = earlier.iter().chain(messages).filter(|it| it.role != "assistant");
    let all_of = |it: &SessionMessage| text_of(it) + it.summary.as_deref().or(it.output.as_deref()).unwrap_or_default();
    let mut known: Vec<String> = sources.map(all_of).collect();
    let is_answered = |call: &Call| matches!(call.result, Some((_, false)));
    known.extend(self::calls(earlier).into_iter().chain(calls).filter(is_answered).map(|call| call.arguments));
    let unseen = cited.keys().filter(|file| !known.iter().any(|text| text.contains(path::file_name(file))));
    let unseen = text::short_list(unseen, 5);
    if !unseen.is_empty() {
        score.add(Fault::UnsupportedClaim, format!("Its answer cites {unseen}, which no prompt or result has named."));
    }
    score
}

/// Gives the text of the routes' results.
fn route_faults(calls: &[Call], score: &mut Score) -> String {
    let mut results = String::new();
    let mut ran = Vec::new();
    let mut tried = false;
    let mut is_complete = false;
    let mut reads_after = 0;
    for call in calls {
        if !ROUTE_TOOLS.contains(&call.name) {
            let reads = matches!(Tool::parse(call.name), Some(Tool::Read | Tool::Ls | Tool::Grep | Tool::Find));
            reads_after += usize::from(reads && is_complete);
            continue;
        }
        tried = true;
        match &call.result {
            None => score.add(Fault::NoRouteResult, format!("A call of {} has no result.", call.name)),
            Some((why, true)) => score.add(Fault::RejectedCall, format!("{}: {why}", call.name)),
            Some((text, false)) => {
                if call.name == ROUTE_TOOLS[0] && ran.contains(&&call.arguments) {
                    score.add(Fault::RepeatedRoute, "It started the very same route again.".into());
                }
                ran.push(&call.arguments);
                is_complete = call.run_status == Some(Status::Complete);
                reads_after = 0;
                results += text;
            }
        }
    }
    if tried && ran.is_empty() && !score.faults().any(|fault| fault == Fault::NoRouteResult) {
        score.add(Fault::NoRouteResult, "Every route that it asked for was refused.".into());
    }
    if reads_after > READS_AFTER_A_ROUTE {
        score.add(Fault::ExploringAfterRoute, format!("It made {reads_after} reading calls after a complete route."));
    }
    results
}
