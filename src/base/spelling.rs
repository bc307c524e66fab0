//! Telling a slip of the fingers from another word.

const LONGEST_NAME: usize = 100;

/// How many letters are wrong, missing, extra or swapped. Letter case and punctuation do not count.
pub fn slips(typed: &str, name: &str) -> usize {
    let letters = |text: &str| -> String {
        text.chars().filter(|it| it.is_alphanumeric()).take(LONGEST_NAME).flat_map(char::to_lowercase).collect()
    };
    strsim::osa_distance(&letters(typed), &letters(name))
}

/// Whether `typed` is that name or a misspelling of it. A longer name has room for more slips.
pub fn resembles(typed: &str, name: &str) -> bool {
    slips(typed, name) <= (name.len() / 4).clamp(1, 3)
}
