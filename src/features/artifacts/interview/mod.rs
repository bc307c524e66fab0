//! `chalin_interview`: ask, store, and tell the primary agent. Only the user ever answers.

mod dialogs;
mod drawn;
pub mod form;

use std::pin::pin;

use futures::future::{Either, pending, select};
use serde::Serialize;
use serde_json::{Value, json};

pub use self::form::Request;
use self::form::{Form, InterviewAnswer, Question};
use super::feature::INTERVIEWS;
use super::store::Saved;
use super::{ArtifactError, Artifacts};
use crate::base::json;
use crate::base::text;
use crate::host::cancel::Cancel;
use crate::host::session::Panels;
use crate::named_enum;

/// How long a call that was stopped may still take to store the answers.
const GRACE_MS: u64 = 2_000;

named_enum! {
    pub enum Ending { Answered = "answered", Cancelled = "cancelled", NonInteractive = "non-interactive" }
}

#[derive(Serialize)]
pub struct InterviewDetails {
    pub interview: Interview,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interview {
    pub feature_id: String,
    task: String,
    reason: String,
    status: Ending,
    pub answers: Vec<InterviewAnswer>,
    unanswered: Vec<Question>,
    /// The id under which the feature has it, if it could be stored.
    artifact_checkpoint: Option<String>,
}

impl Artifacts<'_> {
    /// Returns what the primary agent is told, and the details of that.
    pub async fn interview(
        &self,
        arguments: &Value,
        cancel: &Cancel,
    ) -> Result<(String, InterviewDetails), ArtifactError> {
        let mut form = Form::new(json::read::<Request>(arguments)?)?;
        // Nobody should answer five questions for a feature that is known not to take them.
        self.feature(&form.feature_id).await?;
        let ending = if !self.layout.facts.has_ui {
            Ending::NonInteractive
        } else if self.fill(&mut form, cancel).await {
            Ending::Answered
        } else {
            Ending::Cancelled
        };
        let grace = async {
            let _ = cancel.guard(pending::<()>()).await;
            self.host.sleep(GRACE_MS).await;
        };
        let saved = match select(pin!(self.store_interview(&form, ending)), pin!(grace)).await {
            Either::Left((saved, _)) => saved.map_err(|error| error.to_string()),
            Either::Right(_) => Err("The call was stopped first.".into()),
        };
        Ok(outcome(&form, ending, saved))
    }

    async fn fill(&self, form: &mut Form, cancel: &Cancel) -> bool {
        match self.layout.facts.panels {
            Some(Panels::Drawn) => drawn::fill(self.host, form, cancel).await,
            _ => cancel.guard(dialogs::fill(self.host, form)).await.unwrap_or(false),
        }
    }

    /// Returns the record's id.
    async fn store_interview(&self, form: &Form, ending: Ending) -> Result<Saved<String>, ArtifactError> {
        let stored = self.update(&form.feature_id, |draft| {
            let (id, Form { task, reason, .. }) = (draft.new_id(INTERVIEWS, "id", "interview"), form);
            let entry =
                json!({ "id": id, "task": task, "reason": reason, "status": ending, "answers": form.answers() });
            draft.log(INTERVIEWS, "interviews.jsonl", entry);
            draft.suggest_goal(task);
            Ok(id)
        });
        stored.await
    }
}

fn outcome(form: &Form, ending: Ending, saved: Result<Saved<String>, String>) -> (String, InterviewDetails) {
    let (answers, feature_id) = (form.answers(), saved.as_ref().map_or(&form.feature_id, |it| &it.feature_id));
    let open = || form.questions.iter().zip(&form.replies).filter(|(_, reply)| reply.is_none()).map(|(it, _)| it);
    let opening = match ending {
        Ending::Answered => include_str!("answered.md"),
        Ending::Cancelled => include_str!("cancelled.md"),
        Ending::NonInteractive => include_str!("no_ui.md"),
    };
    let mut lines = vec![opening.trim_end().to_owned()];
    lines.extend(answers.iter().map(|it| format!("- {} → {}", it.question, it.answer)));
    lines.extend(open().map(describe_open));
    if form.left_over > 0 {
        let (count, most) = (text::count(form.left_over, "more question"), form.questions.len().to_string());
        lines.push(text::fill(include_str!("left_over.md"), &[("count", &count), ("most", &most)]));
    }
    match &saved {
        Ok(saved) => {
            lines.push(text::fill(include_str!("stored.md"), &[("id", &json!(feature_id).to_string())]));
            lines.extend(saved.warning.clone());
        }
        Err(problem) => lines.push(text::fill(include_str!("not_stored.md"), &[("problem", problem)])),
    }
    let interview = Interview {
        feature_id: feature_id.clone(),
        task: form.task.clone(),
        reason: form.reason.clone(),
        status: ending,
        answers,
        unanswered: open().cloned().collect(),
        artifact_checkpoint: saved.ok().map(|it| it.value),
    };
    (text::printable(&lines.join("\n")), InterviewDetails { interview })
}

fn describe_open(question: &Question) -> String {
    let choices = question.choices.iter().map(|it| match it.recommended {
        true => format!("{} (recommended)", it.label),
        false => it.label.clone(),
    });
    let choices: Vec<String> = choices.chain(question.allow_custom.then(|| "the user's own words".into())).collect();
    format!("- Not answered: {} Choices: {}", question.question, choices.join(" | "))
}
