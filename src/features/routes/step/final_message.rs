//! A step's last message. Its outcome is declared by one fixed line, and never read from its wording.

use super::verdict::Verdict;

/// The texts that show a model the line, with blanks to fill.
const FORMS: [&str; 2] = [include_str!("prompts/protocol.md"), include_str!("prompts/unclear.md")];

#[derive(Clone, Debug, PartialEq)]
pub struct FinalMessage {
    /// Everything but the memory candidates and the line with the outcome.
    pub text: String,
    /// The Handoff section, or the whole text where there is none.
    pub handoff: String,
    pub outcome: Outcome,
    pub memory_candidates: String,
    /// It means something only for a step that reviews.
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// An answer without the line. It counts as done, as pi-chalin's agents never write one.
    Unsaid,
    /// No line that can be read, but an attempt at one, or a tool call written as text.
    Unclear,
    Blocked(String),
    Unfinished(String),
    /// There was nothing but headings.
    Empty,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Findings,
    Handoff,
    MemoryCandidates,
    /// The line with the outcome, and what follows it.
    Outcome,
}

struct Line<'a> {
    section: Section,
    whole: &'a str,
    /// Without the heading, if it has one.
    content: &'a str,
}

impl FinalMessage {
    pub fn read(message: &str) -> Self {
        let mut lines = Vec::new();
        let mut section = Section::Findings;
        let mut fence = None;
        let mut declared: Option<Declared> = None;
        let mut words: Vec<String> = Vec::new();
        let mut has_blank = false;
        // Beside a line of its own, an item of a list is a finding, such as a step of a pipeline.
        let is_item = |line: &str| line.trim_start().starts_with('-');
        let has_own_line = prose(message).any(|line| !is_item(line) && declaration(line).is_some());
        for whole in message.lines() {
            let mut content = whole;
            if !is_code(whole, &mut fence) {
                if let Some(found) = heading(whole) {
                    (section, content) = found;
                } else if section == Section::MemoryCandidates && labelled(whole, "verdict").is_some() {
                    section = Section::Handoff;
                } else if let Some((word, outcome, rest)) = declaration(whole)
                    && !(has_own_line && is_item(whole))
                {
                    words.push(word);
                    has_blank |= rest.starts_with('<') && FORMS.iter().any(|form| form.contains(rest.trim_end()));
                    declared = Some(outcome);
                    section = if outcome.is_some() { Section::Outcome } else { section };
                    content = rest;
                    lines.push(Line { section, whole: rest, content });
                    continue;
                }
            }
            lines.push(Line { section, whole, content });
        }

        let join = |wanted: &[Section], part: for<'a> fn(&Line<'a>) -> &'a str| {
            let parts: Vec<&str> = lines.iter().filter(|line| wanted.contains(&line.section)).map(part).collect();
            Some(parts.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
        };
        let spoken = [Section::Findings, Section::Handoff];
        let text = join(&spoken, |line| line.whole).unwrap_or_default();
        let handoff = join(&[Section::Handoff], |line| line.content).unwrap_or_else(|| text.clone());
        let outcome = match declared {
            // A weak model copies the form, with its blanks or with several of its lines.
            _ if has_blank || words.iter().any(|word| *word != words[0]) => Outcome::Unclear,
            Some(Some(outcome)) => {
                outcome(join(&[Section::Outcome], |line| line.content).unwrap_or_else(|| handoff.clone()))
            }
            _ if join(&spoken, |line| line.content).is_none() => Outcome::Empty,
            Some(None) => Outcome::Done,
            None if is_unclear(message) => Outcome::Unclear,
            None => Outcome::Unsaid,
        };
        let memory_candidates = join(&[Section::MemoryCandidates], |line| line.content).unwrap_or_default();
        Self { text, handoff, outcome, memory_candidates, verdict: Verdict::read(message) }
    }
}

/// Whether a message seems to hold a garbled outcome or a tool call as text. A false alarm costs one turn.
fn is_unclear(message: &str) -> bool {
    let is_misplaced = |line: &str| line.find("Step").is_some_and(|at| declaration(&line[at..]).is_some());
    let is_unreadable = |line: &str| line.replace('*', "").trim_start().to_ascii_lowercase().starts_with("step:");
    let has = |mark: &&str| message.contains(*mark);
    let has_call = ["<tool_call", "<function=", "<function_call", "<invoke", "[TOOL_CALLS]"].iter().any(has)
        || (has(&"\"name\"") && ["\"arguments\"", "\"parameters\""].iter().any(has));
    // A message with a Handoff section is final, so a call in it is only a quotation.
    let hands_off = prose(message).any(|line| matches!(heading(line), Some((Section::Handoff, _))));
    (has_call && !hands_off) || message.lines().any(is_misplaced) || prose(message).any(is_unreadable)
}

/// The lines that are no code.
fn prose(message: &str) -> impl Iterator<Item = &str> {
    let mut fence = None;
    message.lines().filter(move |line| !is_code(line, &mut fence))
}

/// Whether the line is indented or fenced code. `fence` is the one that is open.
fn is_code<'a>(line: &'a str, fence: &mut Option<&'a str>) -> bool {
    let trimmed = line.trim();
    let marks = &trimmed[..trimmed.len() - trimmed.trim_start_matches(['`', '~']).len()];
    match *fence {
        Some(open) if marks == trimmed && marks.starts_with(open) => *fence = None,
        Some(_) => {}
        None if marks.len() >= 3 && !trimmed[marks.len()..].contains('`') => *fence = Some(marks),
        None => return line.starts_with("    ") || line.starts_with('\t'),
    }
    true
}

/// The section that a line opens, and what follows the heading on that line.
fn heading(line: &str) -> Option<(Section, &str)> {
    let title = line.trim();
    let (title, rest) = title.split_once(':').or(title.starts_with(['#', '*']).then_some((title, "")))?;
    let section = match title.trim_matches([' ', '*', '#']).to_lowercase().as_str() {
        "findings" => Section::Findings,
        "handoff" => Section::Handoff,
        "memory candidates" => Section::MemoryCandidates,
        _ => return None,
    };
    Some((section, rest.trim_start_matches('*')))
}

type Declared = Option<fn(String) -> Outcome>;

/// What follows the label in each line such as `Verdict: approve`.
pub fn declarations<'a>(message: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    prose(message).filter_map(move |line| labelled(line, label))
}

fn is_decoration(character: char) -> bool {
    character.is_whitespace() || "#*_`".contains(character)
}

/// What follows `label:` at the start of a line, in any case and with any Markdown around it.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let (written, rest) = line.split_once([':', '：'])?;
    let is_label = written.trim_start_matches(['-', ' ']).trim_matches(is_decoration).eq_ignore_ascii_case(label);
    is_label.then(|| rest.trim_start_matches(is_decoration))
}

/// `Step: blocked why`. `done` declares nothing more.
fn declaration(line: &str) -> Option<(String, Declared, &str)> {
    let rest = labelled(line, "step")?;
    let (word, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_alphabetic).count());
    let word = word.to_lowercase();
    let outcome: Declared = match word.as_str() {
        // `done | blocked | unfinished` only lists the choices.
        "done" if !rest.trim_start_matches(is_decoration).starts_with(['|', '/']) => None,
        "blocked" => Some(Outcome::Blocked),
        "unfinished" => Some(Outcome::Unfinished),
        _ => return None,
    };
    Some((word, outcome, rest.trim_start_matches(|character| is_decoration(character) || ":.,-–—".contains(character))))
}

#[cfg(test)]
mod tests {
    use super::{FinalMessage, Outcome};

    #[test]
    fn sections_in_any_case() {
        let answer =
            FinalMessage::read("## FINDINGS\r\nA\r\n**handoff:**\r\nB\r\n## Memory Candidates\r\n- C\r\nStep: done");
        assert_eq!((answer.text.as_str(), answer.handoff.as_str()), ("## FINDINGS\nA\n**handoff:**\nB", "B"));
        assert_eq!(FinalMessage::read("Findings: A\nHandoff\nHandoff: B").handoff, "B");
        assert_eq!(FinalMessage::read("Just this.").handoff, "Just this.");
    }

    #[test]
    fn only_the_fixed_line_declares_an_outcome() {
        let blocked = |text: &str| Outcome::Blocked(text.into());
        for (message, outcome) in [
            ("Step: blocked 删除哪个表?", blocked("删除哪个表?")),
            ("x\n**Step: Blocked** — A or B?\n- A is safe", blocked("A or B?\n- A is safe")),
            ("## Handoff\nA or B?\n\nStep: blocked", blocked("A or B?")),
            ("```npm test``` fails\n`Step: unfinished` no DB", Outcome::Unfinished("no DB".into())),
            ("I was blocked, then not.\n## Blocked\nなし", Outcome::Unsaid),
            ("See:\n````md\n```\nStep: blocked\n````\n    Step: blocked", Outcome::Unclear),
            ("Next step: blocked users are listed", Outcome::Unsaid),
            ("No DB.\n- Step: unfinished", Outcome::Unfinished("No DB.".into())),
            ("No DB.\n**Step**: failed", Outcome::Unclear),
            ("x\nStep: blocked <the decision that a human must make, and the options>", Outcome::Unclear),
            ("x\nStep: unfinished no DB\nStep: done", Outcome::Unclear),
            ("There is no DB. Step: unfinished", Outcome::Unclear),
            ("x\nStep: done | blocked | unfinished", Outcome::Unclear),
            ("```json\n{\"name\": \"read\", \"arguments\": {}}\n```", Outcome::Unclear),
            ("<function=read>\n<parameter=path>a", Outcome::Unclear),
            ("The parser looks for <tool_call>.\nStep: done", Outcome::Done),
            ("## Findings\n\n## Handoff\nStep: done", Outcome::Empty),
        ] {
            assert_eq!(FinalMessage::read(message).outcome, outcome, "{message}");
        }
    }

    #[test]
    fn a_good_answer_may_quote_what_looks_like_an_ending_or_a_call() {
        for (message, outcome) in [
            ("It is slow.\n**Next Step:** add an index.", Outcome::Unsaid),
            ("The slider:\n```yaml\nstep: 5\n```\n    Step: 2 of 3", Outcome::Unsaid),
            ("It prints <function main at 0x7f>.", Outcome::Unsaid),
            ("```json\n{\"name\": \"id\", \"parameters\": []}\n```\n## Handoff\nIt is valid.", Outcome::Unsaid),
            ("```\n<tool_call>\nStep: blocked\n```\nStep: done", Outcome::Done),
            ("- Job: deploy\n- Step: blocked on approval\n\nStep: done", Outcome::Done),
            ("Step: blocked <Drop A, or B?>", Outcome::Blocked("<Drop A, or B?>".into())),
        ] {
            assert_eq!(FinalMessage::read(message).outcome, outcome, "{message}");
        }
    }
}
