//! Whether a phrase is a request, and not a name for something in the user's project.

use super::{Word, is_among};

/// All that may stand before a request in its clause.
const LEADS: &str = "please|pls|now|just|also|first|next|finally|quick|quickly|ok|okay|yes|hey|maybe|can|could|would|\
    will|you|we|i|i'd|we'd|let's|lets|go|try|want|need|like|love|to|get|give|me|us|a|an|another|the|do|run|ask|for|\
    have|seek|think|should|real|really|time|council|advisor|advisors";
/// With one of these, a noun such as "second opinion" is asked for.
const ASKING: &str = "get|give|want|need|like|love|do|run|ask|have|seek|time";
/// Without one of these, "I" or "we" tell what they do.
const WISHES: &str = "want|need|like|love|can|could|should";
/// What may follow a request in its clause. Any other word makes it a part of a name: "the council tax".
const FOLLOWERS: &str =
    "about|on|regarding|if|whether|why|what|how|which|please|first|now|again|too|here|before|this|it";
/// These may follow too, where the verb can only mean asking.
const FOLLOWERS_OF_ASKING: &str = "to|for|where|when";
/// With one of these later in its clause, a noun is the subject of a statement.
const PREDICATES: &str = "is|are|was|were|has|should|shows|doesn't|isn't|needs|looks";
/// What advisors do, as in "use the council to decide".
const PURPOSES: &str = "decide|review|check|choose|pick|weigh|judge|evaluate|see|settle";
/// After one of these, the rest of a sentence tells what someone else does or says.
const TELLING: &str = "where|who|which|that|when|whenever|should|must|they|he|she|user|users|say|says|said|let|lets";
/// A sentence that starts with one of these has a subject, and is no order.
const ARTICLES: &str = "the|a|an|my|our|their|each|every|people";

/// `before` and `after` are all the other words of the prompt.
pub fn is_addressed(prompt: &str, before: &[Word], phrase: &[Word], after: &[Word]) -> bool {
    let (Some(first), Some(last)) = (phrase.first(), phrase.last()) else { return false };
    let sentence = &before[before.partition_point(|word| word.sentence < first.sentence)..];
    let (earlier, lead) = sentence.split_at(sentence.partition_point(|word| word.clause < first.clause));
    let has = |words: &[Word], alternatives: &str| words.iter().any(|word| is_among(alternatives, word));

    let is_statement = has(lead, "i|we") && !has(lead, WISHES);
    let is_question_of_fact = matches!(lead, [verb, who, ..] if is_among("do|have", verb) && is_among("you|we|i", who));
    if !lead.iter().all(|word| is_among(LEADS, word)) || is_statement || is_question_of_fact {
        return false;
    }
    let follows_comma = earlier.last().is_some_and(|word| prompt[word.end..].starts_with(','));
    if is_told_of(prompt, earlier) {
        return false;
    }
    let is_bare_noun = is_among("second|gut|gutcheck|council", first) && !has(lead, ASKING);
    if is_bare_noun && (has(lead, "the") || !earlier.iter().all(|word| is_among(LEADS, word))) {
        return false;
    }

    let rest = &after[..after.partition_point(|word| word.clause == last.clause)];
    let is_weak = is_bare_noun || is_among("use|run", first);
    match after.first().filter(|next| next.sentence == last.sentence) {
        None => true,
        Some(_) if last.text == "this" || is_among("have|let", first) => true,
        Some(next) if !rest.is_empty() => {
            let is_subject = is_bare_noun && next.text == "on" && has(rest, PREDICATES);
            !is_subject && may_follow((first, last), next, rest.get(1))
        }
        // A list of names goes on after a comma or an "and".
        Some(next) => {
            let is_listed = is_weak || (follows_comma && prompt[last.end..].starts_with(','));
            !is_listed || is_among("please|then", next) || prompt[last.end..].starts_with(':')
        }
    }
}

/// Whether the earlier clauses of its sentence make it something that others do or say.
fn is_told_of(prompt: &str, earlier: &[Word]) -> bool {
    let has_subject = |word: &Word| {
        let is_plural = word.text.len() > 4 && word.text.ends_with('s') && !word.text.ends_with("ss");
        is_among(ARTICLES, word) || (is_plural && !word.text.contains('\''))
    };
    // "Fix that," and "when you are done" are said to the agent.
    let tells = |(at, word): (usize, &Word)| {
        let next = earlier.get(at + 1).filter(|next| next.clause == word.clause);
        is_among(TELLING, word)
            && next.is_some_and(|next| !is_among("you|you're|you've|done|ready|finished|and|then", next))
    };
    let is_joined = earlier.last().is_some_and(|word| word.text == "and");
    earlier.iter().enumerate().any(tells)
        || earlier.iter().any(|word| prompt[word.end..].starts_with(':'))
        || (is_joined && earlier.first().is_some_and(has_subject))
}

/// `next` and `second` are the words after the phrase in its clause.
fn may_follow((first, last): (&Word, &Word), next: &Word, second: Option<&Word>) -> bool {
    let goes_on = |alternatives: &str| second.is_some_and(|word| is_among(alternatives, word));
    match next.text.as_str() {
        "to" if goes_on(PURPOSES) => true,
        "on" if first.text == "use" => goes_on("this|it|that"),
        "from" | "for" if is_among("opinion|advice", last) => goes_on("another|this|it|that|my|our|me"),
        "between" => last.text == "debate",
        _ => {
            let asks = is_among("ask|consult|convene", first);
            let has_object = is_among("check|gutcheck", last) && is_among("my|our|the|that|these", next);
            is_among(FOLLOWERS, next) || (asks && is_among(FOLLOWERS_OF_ASKING, next)) || has_object
        }
    }
}
