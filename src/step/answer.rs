//! A step's last message, read by its headings. Only a heading declares an outcome; no wording does.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// Everything but the memory candidates.
    pub text: String,
    /// The Handoff section, or the whole text where there is none.
    pub handoff: String,
    pub blocked: Option<String>,
    pub cannot_finish: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Findings,
    Handoff,
    MemoryCandidates,
    Blocked,
    CannotFinish,
}

impl Answer {
    pub fn read(message: &str) -> Self {
        let mut lines: Vec<(Section, &str, &str)> = Vec::new();
        let (mut section, mut in_fence) = (Section::Findings, false);
        for line in message.lines() {
            in_fence ^= line.trim_start().starts_with("```");
            let (next, content) = heading(line).filter(|_| !in_fence).unwrap_or((section, line));
            section = next;
            lines.push((section, line, content));
        }
        let body = |wanted| {
            let content: Vec<&str> =
                lines.iter().filter(|(section, ..)| *section == wanted).map(|(.., content)| *content).collect();
            Some(content.join("\n").trim().to_owned()).filter(|body| !says_nothing(body))
        };
        let kept: Vec<&str> = lines
            .iter()
            .filter(|(section, ..)| *section != Section::MemoryCandidates)
            .map(|(_, line, _)| *line)
            .collect();
        let text = kept.join("\n").trim().to_owned();
        let handoff = body(Section::Handoff).unwrap_or_else(|| text.clone());
        Self { text, handoff, blocked: body(Section::Blocked), cannot_finish: body(Section::CannotFinish) }
    }
}

/// The section that a line opens, and what follows the heading on that line.
fn heading(line: &str) -> Option<(Section, &str)> {
    let title = line.trim().strip_prefix('#')?.trim_start_matches('#');
    let (title, rest) = title.split_once(':').unwrap_or((title, ""));
    let section = match title.trim_matches([' ', '*', '#']).to_lowercase().as_str() {
        "findings" => Section::Findings,
        "handoff" => Section::Handoff,
        "memory candidates" => Section::MemoryCandidates,
        "blocked" => Section::Blocked,
        "cannot finish" => Section::CannotFinish,
        _ => return None,
    };
    Some((section, rest.trim_start_matches('*')))
}

/// Models often fill in a heading that does not apply.
fn says_nothing(body: &str) -> bool {
    let word = body.trim_matches(|edge: char| !edge.is_alphanumeric());
    ["", "none", "n/a", "no", "nothing", "not blocked", "not applicable"]
        .iter()
        .any(|empty| empty.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::Answer;

    #[test]
    fn sections_in_any_case() {
        let answer = Answer::read("## FINDINGS\r\nA\r\n### handoff:\r\nB\r\n## Memory Candidates\r\n- tooling: C");
        assert_eq!((answer.text.as_str(), answer.handoff.as_str()), ("## FINDINGS\nA\n### handoff:\nB", "B"));
        assert_eq!(Answer::read("Just this.").handoff, "Just this.");
    }

    #[test]
    fn only_a_real_heading_with_content_declares_an_outcome() {
        assert_eq!(Answer::read("## Blocked: 删除哪个表?").blocked.as_deref(), Some("删除哪个表?"));
        for message in [
            "I was blocked, then not.",
            "Done.\n## Blocked\n- None.",
            "```md\n## Blocked\nx\n```",
            "## Blocked users\nare listed",
        ] {
            assert_eq!(Answer::read(message).blocked, None, "{message}");
        }
    }
}
