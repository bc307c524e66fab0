//! Filling in a form that the host draws whole.

use super::form::{Choice, Form, Question, Reply};
use crate::host::Host;
use crate::host::cancel::Cancel;
use crate::host::ui::{FormChoice, FormQuestion, FormReplies, ShowForm};

/// False if the user gave up or the call was stopped. The replies given until then are in the form.
pub async fn fill(host: &Host, form: &mut Form, cancel: &Cancel) -> bool {
    let questions = form.questions.iter().map(shown).collect();
    let request = ShowForm { title: form.task.clone(), summary: form.reason.clone(), questions };
    let is_finished = cancel.guard(host.form(request)).await.unwrap_or(false);
    let given = host.request(FormReplies).await.unwrap_or_default();
    for ((question, place), reply) in form.questions.iter().zip(&mut form.replies).zip(given) {
        *place = reply.filter(|reply| match reply {
            Reply::Chosen(at) => *at < question.choices.len(),
            Reply::Typed(words) => question.allow_custom && !words.trim().is_empty(),
        });
    }
    is_finished && form.replies.iter().all(Option::is_some)
}

fn shown(question: &Question) -> FormQuestion {
    let choice = |it: &Choice| FormChoice {
        label: it.label.clone(),
        detail: if it.value == it.label { String::new() } else { it.value.clone() },
        is_recommended: it.recommended,
    };
    let choices = question.choices.iter().map(choice).collect();
    FormQuestion { text: question.question.clone(), choices, allows_typing: question.allow_custom }
}
