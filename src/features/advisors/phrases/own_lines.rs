//! Telling the lines that the user has written from those that they have pasted.

/// The prompt with each byte of its pasted lines replaced by a line break, so that positions stay.
///
/// A paste begins after a line that ends in a colon or asks about "this", or at one that looks like output. It
/// lasts to the end, but for a last line that stands alone after what was plainly output.
pub fn without_pasted(prompt: &str) -> String {
    let lines: Vec<&str> = prompt.trim_end().split_inclusive('\n').collect();
    let introduces = |line: &str| line.trim_end().ends_with(':');
    let points_below =
        |line: &str| line.trim_end().ends_with('?') && line.split_whitespace().any(|it| it.starts_with("this"));
    let start = (1..lines.len()).find(|&at| {
        introduces(lines[at - 1])
            || (points_below(lines[at - 1]) && at + 1 < lines.len())
            || looks_like_output(lines[at])
    });
    let start = match lines.first() {
        Some(first) if is_fence(first) || has_label(first) => 0,
        _ => start.unwrap_or(lines.len()),
    };
    let fences = lines.iter().filter(|line| is_fence(line)).count();
    let ends_with_own = match &lines[..] {
        [earlier @ .., gap, last] if gap.trim().is_empty() || is_fence(gap) => {
            let previous = earlier.iter().rfind(|line| !line.trim().is_empty());
            let follows_output =
                is_fence(gap) || previous.is_some_and(|line| looks_like_output(line) && !introduces(line));
            fences % 2 == 0 && follows_output && !looks_like_output(last)
        }
        _ => false,
    };
    let pasted = start..lines.len() - usize::from(ends_with_own);
    let own =
        |(at, line): (usize, &&str)| if pasted.contains(&at) { "\n".repeat(line.len()) } else { line.to_string() };
    lines.iter().enumerate().map(own).collect()
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}

/// As in `Error: …`. The one phrase that is a single word is no label.
fn has_label(line: &str) -> bool {
    let label = line.split_whitespace().next().and_then(|first| first.strip_suffix(':')).map(str::to_lowercase);
    label.is_some_and(|label| !label.starts_with("gut"))
}

fn looks_like_output(line: &str) -> bool {
    let Some(first) = line.split_whitespace().next() else { return false };
    let is_shouted = first.len() > 2 && first.chars().all(|letter| letter.is_ascii_uppercase());
    let is_word =
        first.trim_end_matches([',', '.', '!', '?']).chars().all(|it| it.is_alphabetic() || "'’-".contains(it));
    !line.starts_with(char::is_alphabetic) || is_shouted || !is_word
}
