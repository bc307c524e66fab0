//! Filling in a form with one plain dialog for each question.

use super::form::{Form, Question, Reply};
use crate::host::Host;
use crate::host::ui::Choice;

enum Action {
    Choose(usize),
    Type,
    Back,
    Cancel,
}

/// False if the user gave up. Each reply is in the form as soon as it is given.
pub async fn fill(host: &Host, form: &mut Form) -> bool {
    let mut at = 0;
    while let Some(question) = form.questions.get(at) {
        let title = format!("{}\nQuestion {} of {}: {}", form.reason, at + 1, form.questions.len(), question.question);
        let reply = match host.pick(title.trim_start(), rows(question, form.replies[at].as_ref(), at > 0)).await {
            Some(Action::Choose(choice)) => Reply::Chosen(choice),
            Some(Action::Type) => match host.input(&question.question).await {
                Some(words) if !words.trim().is_empty() => Reply::Typed(words),
                _ => continue,
            },
            Some(Action::Back) => {
                at -= 1;
                continue;
            }
            Some(Action::Cancel) | None => return false,
        };
        form.replies[at] = Some(reply);
        at += 1;
    }
    true
}

/// Choices are numbered, so that none can be taken for another, or for Back.
fn rows(question: &Question, earlier: Option<&Reply>, can_go_back: bool) -> Vec<(Choice, Action)> {
    /// A list cuts longer labels.
    const LABEL_COLUMN: usize = 36;
    let mut rows = Vec::new();
    for (at, choice) in question.choices.iter().enumerate() {
        let says_more = choice.value != choice.label || choice.label.len() > LABEL_COLUMN;
        let notes = [choice.recommended.then_some("(recommended)"), says_more.then_some(choice.value.as_str())];
        let (label, note) = (format!("{}. {}", at + 1, choice.label), notes.map(Option::unwrap_or_default).join(" "));
        rows.push((Choice::new(&label, &note, earlier == Some(&Reply::Chosen(at))), Action::Choose(at)));
    }
    if question.allow_custom {
        let typed = if let Some(Reply::Typed(words)) = earlier { Some(words.as_str()) } else { None };
        rows.push((Choice::new("Type an answer", typed.unwrap_or("in your own words"), typed.is_some()), Action::Type));
    }
    rows.extend(can_go_back.then(|| (Choice::new("Back", "to the question before", false), Action::Back)));
    rows.push((Choice::new("Cancel", "and keep the answers so far", false), Action::Cancel));
    rows
}
