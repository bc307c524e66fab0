//! Telling the lines that the user has written from those that they have pasted.

/// The prompt with each byte of its pasted lines replaced by a line break, so that positions stay.
///
/// A paste begins after a line that ends in a colon, or at one that looks like output. It lasts to the end,
/// but for a last line that stands alone.
pub fn without_pasted(prompt: &str) -> String {
    let lines: Vec<&str> = prompt.trim_end().split_inclusive('\n').collect();
    let introduces = |line: &str| line.trim_end().ends_with(':');
    let start = (1..lines.len()).find(|&at| introduces(lines[at - 1]) || looks_like_output(lines[at]));
    let start = match lines.first() {
        Some(first) if is_fence(first) => 0,
        Some(first) if has_label(first) => 1,
        _ => start.unwrap_or(lines.len()),
    };
    let fences = lines.iter().filter(|line| is_fence(line)).count();
    let ends_with_own = match &lines[..] {
        [earlier @ .., gap, last] if gap.trim().is_empty() || is_fence(gap) => {
            let is_introduced =
                earlier.iter().rfind(|line| !line.trim().is_empty()).is_some_and(|line| introduces(line));
            fences % 2 == 0 && !is_introduced && !looks_like_output(last)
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

fn has_label(line: &str) -> bool {
    line.split_whitespace().next().is_some_and(|first| first.ends_with(':'))
}

fn looks_like_output(line: &str) -> bool {
    let Some(first) = line.split_whitespace().next() else { return false };
    let is_shouted = first.len() > 2 && first.chars().all(|letter| letter.is_ascii_uppercase());
    let is_word =
        first.trim_end_matches([',', '.', '!', '?']).chars().all(|it| it.is_alphabetic() || "'’-".contains(it));
    !line.starts_with(char::is_alphabetic) || is_shouted || !is_word
}
