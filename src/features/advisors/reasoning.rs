//! Telling an advisor's answer from its reasoning. Reasoning that was cut off is never an answer.

/// The tags in which some servers leave a model's reasoning at the start of its text.
const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("<thinking>", "</thinking>")];

/// The advice in a reply. `reasoning` is what the provider delivered apart from the `text`.
pub fn advice_in<'a>(text: &'a str, reasoning: &'a str, is_cut_off: bool) -> &'a str {
    let (inline_reasoning, answer) = split(text);
    if is_cut_off || !answer.trim().is_empty() {
        return answer;
    }
    // Some models put all that they have to say into their reasoning.
    if inline_reasoning.trim().is_empty() { reasoning } else { inline_reasoning }
}

/// The reasoning at the start of a text, and the rest.
fn split(text: &str) -> (&str, &str) {
    let split_at = |(open, close): (&str, &str)| match text.trim_start().strip_prefix(open) {
        Some(rest) => Some(rest.split_once(close).unwrap_or((rest, ""))),
        // Some chat templates write the opening tag themselves, so only the closing one is in the reply.
        None => text.split_once(close).filter(|(before, _)| {
            before.ends_with('\n') && !before.contains(open) && before.matches("```").count() % 2 == 0
        }),
    };
    TAGS.into_iter().find_map(split_at).unwrap_or(("", text))
}
