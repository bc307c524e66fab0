//! The answer in what a program has printed, or its failure. Some exit with 0 after their provider has refused.

use serde_json::Value;

use crate::base::text;
use crate::host::system::ProcessOutput;
use crate::kernel::context::redact;

const MOST_CHARACTERS: usize = 500;
/// How the known programs begin an error when they print plain text.
const ERROR_LABELS: [&str; 2] = ["api error", "error:"];

/// Only a preset's events are known well enough to take the answer from them.
pub fn read(output: ProcessOutput, is_preset: bool) -> Result<String, String> {
    let reported = |failure: &str| text::one_line(&redact::text(failure), MOST_CHARACTERS);
    match (output.exit_code, in_events(&output.stdout)) {
        (None, _) => Err("it was ended by a signal".into()),
        (Some(0), Some(Err(failure))) => Err(reported(&failure)),
        (Some(0), Some(Ok(answer))) if is_preset => Ok(answer),
        (Some(0), _) if is_plain_error(&output.stdout) => Err(reported(&output.stdout)),
        (Some(0), _) => Ok(output.stdout),
        (Some(code), Some(Err(failure))) => Err(format!("it exited with {code}: {}", reported(&failure))),
        (Some(code), _) => Err(format!("it exited with {code}: {}", last_words(&output))),
    }
}

fn is_plain_error(stdout: &str) -> bool {
    let said = stdout.trim().to_lowercase();
    !said.contains("\n\n") && ERROR_LABELS.iter().any(|label| said.starts_with(label))
}

/// The end and not the start, since a program may first echo all its input.
fn last_words(output: &ProcessOutput) -> String {
    let said = [&output.stderr, &output.stdout].into_iter().find(|said| !said.trim().is_empty());
    let said = redact::text(said.map_or("it printed nothing", |said| said.trim()));
    let start = said.char_indices().rev().nth(MOST_CHARACTERS).map_or(0, |(at, _)| at);
    text::one_line(&said[start..], MOST_CHARACTERS + 1)
}

/// The message of an event that reports a failure.
fn failure_in(event: &Value) -> Option<String> {
    let error = &event["error"];
    let kind = event["type"].as_str();
    let is_failure = matches!(kind, Some("error" | "turn.failed"))
        || event["is_error"] == true
        || (kind.is_none() && (error.is_object() || error.as_str().is_some_and(|it| !it.is_empty())));
    let places =
        [&event["result"], &error["data"]["message"], &error["message"], error, &event["message"], &event["subtype"]];
    is_failure.then(|| places.into_iter().find_map(Value::as_str).map_or_else(|| event.to_string(), str::to_owned))
}

/// Nothing if the output is not JSON.
fn in_events(stdout: &str) -> Option<Result<String, String>> {
    let lines: Vec<&str> = stdout.lines().filter(|line| !line.trim().is_empty()).collect();
    let by_line = || {
        let parsed: Vec<Value> = lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        // An answer in prose may well quote some JSON.
        (parsed.len() * 2 >= lines.len() && !stdout.contains("\n```")).then_some(parsed)
    };
    let parsed = serde_json::from_str(stdout).ok().map(|whole| vec![whole]).or_else(by_line)?;
    let events = parsed.iter().flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let (mut texts, mut failure) = (Vec::new(), None);
    for event in events {
        if let Some(message) = failure_in(event) {
            failure = Some(message);
            continue;
        }
        match (event["type"].as_str(), event["item"]["type"].as_str()) {
            (Some("result"), _) => return Some(Ok(event["result"].as_str().unwrap_or_default().into())),
            // Codex also reports each attempt that it has got over.
            (Some("turn.completed"), _) => failure = None,
            (_, Some("agent_message")) => texts = Vec::from_iter(event["item"]["text"].as_str()),
            (Some("reasoning"), _) | (_, Some("reasoning" | "error")) => {}
            _ => {
                let parts = event["content"].as_array().into_iter().flatten();
                let holders = [&event["item"], &event["part"], event].into_iter().chain(parts);
                texts.extend(holders.filter_map(|holder| holder["text"].as_str()));
            }
        }
    }
    let is_a_stream = parsed.iter().any(|event| event["type"].is_string());
    failure.map(Err).or((is_a_stream || !texts.is_empty()).then(|| Ok(texts.join("\n"))))
}
