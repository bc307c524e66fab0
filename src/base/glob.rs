//! Wildcard matching for one word or one file name.

/// Whether `text` fits `pattern`, where `*` is any run of characters and `?` is any one.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (pattern, text): (Vec<char>, Vec<char>) = (pattern.chars().collect(), text.chars().collect());
    let (mut at_pattern, mut at_text) = (0, 0);
    let mut last_star = None;
    while at_text < text.len() {
        match pattern.get(at_pattern) {
            Some('*') => {
                at_pattern += 1;
                last_star = Some((at_pattern, at_text));
            }
            Some(&wanted) if wanted == '?' || wanted == text[at_text] => {
                at_pattern += 1;
                at_text += 1;
            }
            _ => {
                let Some((after_star, swallowed)) = last_star else { return false };
                (at_pattern, at_text) = (after_star, swallowed + 1);
                last_star = Some((at_pattern, at_text));
            }
        }
    }
    pattern[at_pattern..].iter().all(|&rest| rest == '*')
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn stars_and_question_marks() {
        assert!(matches("*.pem", "a.b.pem") && matches("a*b*c", "aXbXbc") && matches("?é*", "aé") && matches("*", ""));
        assert!(!matches("*.pem", "a.pem.txt") && !matches("a?", "a") && !matches("", "a"));
    }
}
