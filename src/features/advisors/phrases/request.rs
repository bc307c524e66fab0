//! Whether a phrase is a request, and not a name for something in the user's project.

use super::{Word, is_among};

/// All that may stand before a request in its clause.
const LEADS: &str = "please|pls|now|just|also|first|next|finally|quick|quickly|ok|okay|yes|hey|maybe|can|could|would|\
    will|you|we|i|i'd|we'd|let's|lets|go|try|want|need|like|love|to|get|give|me|us|a|an|another|the|do|run|ask|for|\
    have|seek|real|really|time|council|advisor|advisors";
/// With one of these, a noun such as "second opinion" is asked for.
const ASKING: &str = "get|give|want|need|like|love|do|run|ask|have|seek|time";
/// Without one of these, "I" or "we" tell what they do.
const WISHES: &str = "want|need|like|love|can|could";
/// What may follow a request in its clause. Any other word makes it a part of a name: "the council tax".
const FOLLOWERS: &str =
    "about|on|regarding|if|whether|why|what|how|which|please|first|now|again|too|here|before|this|it";
/// These may follow too, where the verb can only mean asking.
const FOLLOWERS_OF_ASKING: &str = "to|for|where|when";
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
    let has_subject = |word: &Word| {
        is_among(ARTICLES, word) || (word.text.len() > 4 && word.text.ends_with('s') && !word.text.ends_with("ss"))
    };
    let is_quoted_after_colon = earlier.last().is_some_and(|word| prompt[word.end..].starts_with(':'));
    let is_joined = earlier.last().is_some_and(|word| word.text == "and");
    if has(earlier, TELLING) || is_quoted_after_colon || (is_joined && earlier.first().is_some_and(has_subject)) {
        return false;
    }
    let is_bare_noun = is_among("second|gut|gutcheck|council", first) && !has(lead, ASKING);
    if is_bare_noun && (has(lead, "the") || !earlier.iter().all(|word| is_among(LEADS, word))) {
        return false;
    }

    let is_weak = is_bare_noun || is_among("use|run", first);
    match after.first().filter(|next| next.sentence == last.sentence) {
        None => true,
        Some(_) if last.text == "this" => true,
        Some(next) if next.clause == last.clause && !is_among("and|then|but|so", next) => {
            let asks = is_among("ask|consult|convene|have|let", first);
            let has_object = is_among("check|gutcheck", last) && is_among("my|our|the|that|these", next);
            is_among(FOLLOWERS, next) || (asks && is_among(FOLLOWERS_OF_ASKING, next)) || has_object
        }
        // A list of names goes on after a comma or an "and".
        Some(next) => !is_weak || is_among("please|then", next) || prompt[last.end..].starts_with(':'),
    }
}
