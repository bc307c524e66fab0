//! The phrases with which a user asks for advice in the middle of a prompt. They are bpx-consult's,
//! so English only; `/consult` and the tool work in any language.
//!
//! A phrase counts only as a request that is addressed to the agent. In doubt it does not: the agent has the tool.

mod own_lines;
mod request;

use super::settings::ConsultMode;

/// The first that matches wins. Words are apart by spaces, and a word's alternatives by bars.
const PHRASES: [(ConsultMode, &str); 11] = [
    (ConsultMode::Debate, "debate this"),
    (ConsultMode::Debate, "have|let them debate"),
    (ConsultMode::Debate, "have|let the advisor|advisors debate"),
    (ConsultMode::Debate, "start a debate"),
    (ConsultMode::GutCheck, "gut check"),
    (ConsultMode::GutCheck, "gutcheck"),
    (ConsultMode::Council, "ask|use|consult|convene|run the council"),
    (ConsultMode::Council, "council on this"),
    (ConsultMode::Solo, "ask|use|consult the advisor"),
    (ConsultMode::Solo, "second opinion"),
    (ConsultMode::Solo, "get advice"),
];

const NEGATIONS: &str =
    "no|not|never|without|cannot|dont|wont|cant|shouldnt|didnt|doesnt|instead|rather|neither|nor|unnecessary|needless";
/// Words that open a new clause, which an earlier negation does not reach.
const TURNS: &str = "so|but|then|therefore|otherwise";
/// Words that open the subject, in which a negation is part of the question.
const SUBJECTS: &str = "about|on|if|whether|why|what|how|to|for|because|and|that|before";

#[derive(Debug, PartialEq)]
pub struct Phrase {
    pub mode: ConsultMode,
    /// What follows "about".
    pub question: Option<String>,
}

struct Word {
    text: String,
    /// Where it ends in the prompt.
    end: usize,
    clause: usize,
    sentence: usize,
    /// Whether a negation stands before it in its clause.
    is_negated: bool,
}

fn is_among(alternatives: &str, word: &Word) -> bool {
    alternatives.split('|').any(|alternative| alternative == word.text)
}

fn negates(word: &Word) -> bool {
    is_among(NEGATIONS, word) || word.text.ends_with("n't")
}

pub fn find(prompt: &str) -> Option<Phrase> {
    const WORDS_AFTER: usize = 4;
    let own = own_lines::without_pasted(prompt);
    let words = words(&own);
    PHRASES.iter().find_map(|&(mode, phrase)| {
        let parts: Vec<&str> = phrase.split(' ').collect();
        words.windows(parts.len()).enumerate().find_map(|(at, window)| {
            let (clause, after) = (window[0].clause, &words[at + parts.len()..]);
            let matches =
                |(part, word): (&&str, &Word)| word.clause == clause && !word.is_negated && is_among(part, word);
            parts.iter().zip(window).all(matches).then_some(())?;
            let rest = || after.iter().take_while(|word| word.clause == clause);
            request::is_addressed(&own, &words[..at], window, after).then_some(())?;
            let after_colon = if prompt[window[parts.len() - 1].end..].starts_with(':') { after.first() } else { None };
            let is_withdrawn = after_colon.is_some_and(|word| is_among("no|not|unnecessary", word))
                || rest().take(WORDS_AFTER).take_while(|word| !is_among(SUBJECTS, word)).any(negates);
            (!is_withdrawn).then(|| {
                let question = rest().find(|word| word.text == "about").map(|about| prompt[about.end..].trim());
                Phrase { mode, question: question.filter(|question| !question.is_empty()).map(str::to_owned) }
            })
        })
    })
}

/// The prompt's own words: not those in code, in quotation marks, on quoted lines or in a path.
fn words(prompt: &str) -> Vec<Word> {
    let (mut words, mut clause, mut is_negated) = (Vec::<Word>::new(), 0, false);
    // A negation that ends its clause, as in "Do not:" or "Don't, ever,", reaches to the end of the sentence.
    let mut is_left_open = false;
    let (mut at, mut sentence) = (0, 0);
    while let Some(first) = prompt[at..].chars().next() {
        let rest = &prompt[at..];
        let length = rest.find(|it: char| !it.is_alphanumeric() && !"'’_/\\".contains(it)).unwrap_or(rest.len());
        if length > 0 {
            at += length;
            let text = rest[..length].to_lowercase().replace('’', "'");
            let word = Word { text, end: at, clause, sentence, is_negated };
            let joins_a_new_request = word.text == "and" && !words.last().is_some_and(|last| is_among("go|try", last));
            if is_among(TURNS, &word) || joins_a_new_request {
                clause += 1;
                is_negated = is_left_open && joins_a_new_request;
            }
            is_negated |= negates(&word);
            words.push(word);
            continue;
        }
        let quoted = |open: &str, close: &str| Some(open.len() + rest.strip_prefix(open)?.find(close)? + close.len());
        let line_length = || rest.find('\n').unwrap_or(rest.len());
        let skipped = match first {
            '`' => quoted("```", "```").or_else(|| quoted("`", "`")),
            '"' => quoted("\"", "\""),
            '“' => {
                rest.char_indices().skip(1).find(|(_, it)| "“”".contains(*it)).map(|(end, it)| end + it.len_utf8())
            }
            '>' if at == 0 || prompt[..at].ends_with('\n') => Some(line_length()),
            _ => None,
        };
        at += skipped.unwrap_or(first.len_utf8());
        let is_a_dash = first == '-' && prompt[at..].starts_with(' ');
        // A dot in `a.rs` ends no sentence, and so no negation.
        let ends_clause =
            ",;:!?\n—–()".contains(first) || (first == '.' && !prompt[at..].starts_with(char::is_alphanumeric));
        if ends_clause || is_a_dash {
            let ends_sentence = ".!?".contains(first) || rest.starts_with("\n\n");
            is_left_open = !ends_sentence && (is_left_open || ends_in_negation(&words, clause));
            clause += 1;
            sentence += usize::from(ends_sentence || first == '\n');
            is_negated = is_left_open;
        }
    }
    words
}

/// "No," and "if not," are answers, and negate nothing that follows.
fn ends_in_negation(words: &[Word], clause: usize) -> bool {
    let mut last = words.iter().rev().take_while(|word| word.clause == clause);
    last.next().is_some_and(|word| negates(word) && word.text != "no")
        && !last.next().is_some_and(|word| is_among("if|or", word))
}

#[cfg(test)]
mod tests {
    use super::ConsultMode::*;
    use super::*;

    #[test]
    fn requests_are_found() {
        for (prompt, mode, question) in [
            ("Debate this", Debate, None),
            ("let the advisors debate about tabs or spaces", Debate, Some("tabs or spaces")),
            ("ask the council to start a debate", Debate, None),
            ("Quick GUT-CHECK please", GutCheck, None),
            ("Stop editing and get a second opinion", Solo, None),
            ("I'm not sure about this and want a second opinion", Solo, None),
            ("Is it fast? If not, ask the council", Council, None),
            ("gutcheck", GutCheck, None),
            ("No, convene the council about why it does not work. É?", Council, Some("why it does not work. É?")),
            ("I'm not sure so I want the council on this", Council, None),
            ("Don't ask the council, just get a second opinion", Solo, None),
            ("ask the advisor why not", Solo, None),
            ("Use the council.", Council, None),
            ("Use the council to decide between A and B", Council, None),
            ("Let's stop and ask the council", Council, None),
            ("Fix that, then ask the council", Council, None),
            ("When you're done, ask the council", Council, None),
            ("I think we should ask the council", Council, None),
            ("Get a second opinion from another model", Solo, None),
            ("Have them debate the design", Debate, None),
            ("Start a debate between Redis and SQLite", Debate, None),
            ("Is this safe?\nGet a second opinion", Solo, None),
            ("Can you run the council on the migration?", Council, None),
            ("Second opinion, please", Solo, None),
            ("I'd like a second opinion on this plan", Solo, None),
            ("Gut check: is this safe?", GutCheck, None),
            ("Let's debate this design", Debate, None),
            ("Refactor the parser.\nThen get advice about its name", Solo, Some("its name")),
            ("It prints:\n  error 7\n  at main\n\nAsk the council what to do", Council, None),
        ] {
            assert_eq!(find(prompt), Some(Phrase { mode, question: question.map(str::to_owned) }), "{prompt}");
        }
    }

    #[test]
    fn negations_and_mentions_ask_for_nothing() {
        for prompt in [
            "do not ask the council",
            "Don’t change a.rs or ask the council",
            "fix it without a second opinion",
            "Do not\nask the council",
            "Do NOT:\n- push\n- ask the council",
            "Don't, under any circumstances, go and ask the council",
            "Second opinion: not needed",
            "Thanks for the second opinion, now skip the gut check",
            "no need for a gut check",
            "A second opinion isn't needed",
            "the council met yesterday",
            "task the councillor",
            "Use the council tax table for band D",
            "Use the council-tax table",
            "Use the council on line 4 of the CSV",
            "Second opinion on the pricing page is misspelled",
            "Add menu items for Home, Ask the council, and Contact",
            "Add three buttons: Book, Get advice",
            "Error: permit missing. Please ask the council.",
            "Why does this fail?\nPermit missing. Ask the council for help.\nexit 1",
            "Here is the log:\nPermit missing\n\nAsk the council for a permit",
            "Use the council, district and county tables",
            "Use the council for band D",
            "Run the council import script",
            "Fix the typo in the second opinion form",
            "We need a second opinion form",
            "Second opinion and referral pages are broken",
            "Add tabs for billing, second opinion, and help",
            "Add a page where patients log in and get advice",
            "Patients sign in and get a second opinion",
            "When they click, ask the advisor",
            "Get advice from the API",
            "Consult the advisor table",
            "Start a debate timer",
            "How do I ask the council?",
            "Do you need a second opinion?",
            "We use the council",
            "The button should say: get a second opinion",
            "ERROR: ask the council",
            "Why does this fail?\nFAILED test_help\nask the council\n1 failed",
            "The page shows:\n\nGet a second opinion",
            "Fix this\n    get advice",
            "Look\n```\nsome text\n\nask the council",
            "rename \"ask the council\" and `gut check` in docs/gutcheck",
            "```\nget advice\n```\n> debate this",
        ] {
            assert_eq!(find(prompt), None, "{prompt}");
        }
    }
}
