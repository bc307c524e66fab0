//! Whether the models' servers answer. No prompt is sent, so the check costs nothing.

use std::collections::BTreeSet;

use futures::future::join_all;

use crate::base::ids::ModelRef;
use crate::base::text;
use crate::host::models::{Probe, Probed};
use crate::host::{Host, HostErrorKind};
use crate::view::{Finding, Mark};

const PATIENCE_MS: u64 = 10_000;
const MOST_QUOTED: usize = 300;
const CHECK_URL: &str = "Check the base URL, which often ends in /v1.";

pub async fn check_servers(host: &Host, models: &BTreeSet<ModelRef>) -> Vec<Finding> {
    let probe = |model: &ModelRef| host.request(Probe { model: model.clone(), timeout_ms: PATIENCE_MS });
    let replies = join_all(models.iter().map(probe)).await;
    // Models of one server mostly fare alike.
    let mut verdicts: Vec<(Verdict, Vec<&ModelRef>)> = Vec::new();
    for (model, reply) in models.iter().zip(replies) {
        let verdict = match reply {
            Ok(probed) => judge(probed),
            Err(error) if error.kind == HostErrorKind::Unsupported => judge(Probed::NotSent),
            Err(error) => (Mark::Failed, text::one_line(&error.message, MOST_QUOTED), "Check its credentials.".into()),
        };
        match verdicts.iter_mut().find(|(known, _)| *known == verdict) {
            Some((_, alike)) => alike.push(model),
            None => verdicts.push((verdict, vec![model])),
        }
    }
    let finding = |((mark, what, fix), models): (Verdict, Vec<&ModelRef>)| {
        Finding::new(mark, format!("{}: {what}", text::short_list(models, 4)), fix)
    };
    verdicts.into_iter().map(finding).collect()
}

/// With what was found, and the fix.
type Verdict = (Mark, String, String);

fn judge(probed: Probed) -> Verdict {
    match probed {
        Probed::NotSent => (Mark::Skipped, "not contacted".into(), "A prompt shows whether a model answers.".into()),
        Probed::Unreachable { address } => (
            Mark::Failed,
            format!("{address} cannot be reached"),
            "Start the server, or check the base URL, and that the page's connect-src allows it.".into(),
        ),
        Probed::Blocked { address, origin } => (
            Mark::Failed,
            format!("{address} does not allow requests from this page (CORS)"),
            format!("Have it allow {origin}. If it does, check the API key: a refusal may lack the CORS headers."),
        ),
        Probed::Silent { address } => (
            Mark::Failed,
            format!("{address} did not answer in {} seconds", PATIENCE_MS / 1000),
            "Check that the server is not stuck, or still loading the model.".into(),
        ),
        Probed::Answered { address, status, is_page: true, .. } => (
            Mark::Failed,
            format!("{address} answered {status} with a web page, and not as a model's API"),
            if status < 500 { CHECK_URL } else { "Check that the server behind that address runs." }.into(),
        ),
        Probed::Answered { address, status, message, omitted, .. } => {
            judge_answer(&address, status, &message, &omitted)
        }
    }
}

fn judge_answer(address: &str, status: u16, message: &str, omitted: &str) -> Verdict {
    let words = text::one_line(message, MOST_QUOTED);
    let answered =
        format!("{address} answered {status}{}", if words.is_empty() { words } else { format!(": {words}") });
    let (mark, what, fix) = match status {
        // Its words are left out, since they may quote a part of the key.
        401 => (Mark::Failed, format!("{address} refuses the API key (401)"), "Check the API key."),
        402 | 403 => (Mark::Failed, answered, "Check that the API key may use this model, and has credit."),
        404 | 405 => (Mark::Failed, answered, "Check the model's name, and the base URL, which often ends in /v1."),
        429 => (Mark::Attention, answered, "Wait, or check the account's limits and credit."),
        // Some servers also answer a wrong key with 400, so only a complaint about the missing prompt is a good sign.
        400 | 422 | 500 if message.to_lowercase().contains(omitted) => (
            Mark::Done,
            format!("{address} answers, and has not refused the key"),
            "No prompt was sent, so the model itself was not tried.",
        ),
        500.. => (Mark::Failed, answered, "Look at the server's log, or try again later."),
        _ => (
            Mark::Attention,
            answered,
            "The request had no prompt. If that is not the cause, check the key and the URL.",
        ),
    };
    (mark, what, fix.into())
}
