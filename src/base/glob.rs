//! Wildcard matching for one word or one file name.

/// Whether `text` fits `pattern`, where `*` is any run of characters and `?` is any one.
pub fn matches(pattern: &str, text: &str) -> bool {
    // On bytes, since every name in a project is put to dozens of patterns.
    let (wanted, bytes) = (pattern.as_bytes(), text.as_bytes());
    let after_character =
        |at: usize| (at + 1..bytes.len()).find(|&end| text.is_char_boundary(end)).unwrap_or(bytes.len());
    let (mut at_pattern, mut at_text) = (0, 0);
    let mut last_star = None;
    while at_text < bytes.len() {
        match wanted.get(at_pattern) {
            Some(b'*') => {
                at_pattern += 1;
                last_star = Some((at_pattern, at_text));
            }
            Some(b'?') => {
                at_pattern += 1;
                at_text = after_character(at_text);
            }
            Some(&byte) if byte == bytes[at_text] => {
                at_pattern += 1;
                at_text += 1;
            }
            _ => {
                let Some((after_star, swallowed)) = last_star else { return false };
                (at_pattern, at_text) = (after_star, after_character(swallowed));
                last_star = Some((at_pattern, at_text));
            }
        }
    }
    wanted[at_pattern..].iter().all(|&rest| rest == b'*')
}

/// Whether `text` fits one of `patterns`, which have white space between them.
pub fn matches_any(patterns: &str, text: &str) -> bool {
    patterns.split_whitespace().any(|pattern| matches(pattern, text))
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn stars_and_question_marks() {
        assert!(matches("*.pem", "a.b.pem") && matches("a*b*c", "aXbXbc") && matches("?é*", "aé") && matches("*", ""));
        assert!(!matches("*.pem", "a.pem.txt") && !matches("a?", "a") && !matches("", "a"));
    }

    #[test]
    fn a_question_mark_is_one_character_of_any_length() {
        assert!(matches("?", "日") && matches("*??", "é日") && matches("*è", "éè"));
        assert!(!matches("??", "é") && !matches("*??", "日") && !matches("é", "è"));
    }
}
