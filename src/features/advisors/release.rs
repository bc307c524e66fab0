//! What a model's id says about its age. Pi's catalog has no dates, so versions are all there is.
//!
//! An id that is not understood in full has no release, and is compared with no other.

/// Makers mark a model that may change or go at any time with one of these words.
const TRIAL_WORDS: [&str; 5] = ["preview", "exp", "experimental", "alpha", "beta"];
const DATE_DIGITS: usize = 8;

#[derive(Debug, PartialEq)]
pub struct Release {
    /// All of the id but the tier and the version: the region, the maker, the family, and any
    /// variant such as `-healthcare` or `:batch`. Versions compare only within one series.
    pub series: String,
    /// The first word after the family's name, such as `opus` or `mini`.
    pub tier: Option<String>,
    pub version: Vec<u8>,
    pub is_trial: bool,
}

impl Release {
    pub fn of(id: &str) -> Option<Self> {
        let id = id.to_lowercase();
        let (id, variant) = id.split_once(':').unwrap_or((&id, ""));
        let name_start = id.rfind('/').map_or(0, |slash| slash + 1);
        let family_length = id[name_start..].find(|it: char| it == '-' || it.is_ascii_digit())?;
        let (family, rest) = id.split_at(name_start + family_length);

        let mut release = Self { series: family.into(), tier: None, version: Vec::new(), is_trial: false };
        let mut follows_version = false;
        for part in rest.split(['-', '.', '@']).filter(|part| !matches!(*part, "" | "latest")) {
            let digits = part.trim_start_matches(|it: char| it.is_ascii_alphabetic());
            let letters = &part[..part.len() - digits.len()];
            follows_version = match (letters, digits.as_bytes()) {
                (word, []) => {
                    release.add_word(word);
                    false
                }
                // A longer number may be a date or a size, and 4.20 came before 4.3.
                (_, [digit @ b'0'..=b'9']) if release.version.is_empty() || (follows_version && letters.is_empty()) => {
                    release.series.push_str(letters);
                    release.version.push(digit - b'0');
                    true
                }
                // Bedrock ends some ids with a revision of its own, as in `-v1:0`.
                ("v", [b'0'..=b'9']) => false,
                ("", date) if date.len() == DATE_DIGITS && date.iter().all(u8::is_ascii_digit) => false,
                _ => return None,
            };
        }
        if variant.parse::<u8>().is_err() && !variant.is_empty() {
            release.series.extend([":", variant]);
        }
        (!release.version.is_empty()).then_some(release)
    }

    fn add_word(&mut self, word: &str) {
        if TRIAL_WORDS.contains(&word) {
            self.is_trial = true;
        } else if self.tier.is_none() {
            self.tier = Some(word.into());
        } else {
            self.series.extend(["-", word]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_as_providers_write_them() {
        for (id, series, tier, version) in [
            ("claude-opus-5-5", "claude", Some("opus"), &[5, 5][..]),
            ("claude-3-5-sonnet-latest", "claude", Some("sonnet"), &[3, 5]),
            ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "us.anthropic.claude", Some("haiku"), &[4, 5]),
            ("anthropic/claude-opus-5.5:batch", "anthropic/claude:batch", Some("opus"), &[5, 5]),
            ("gpt-5.5", "gpt", None, &[5, 5]),
            ("gpt-6-luna-healthcare", "gpt-healthcare", Some("luna"), &[6]),
            ("gemini-3.1-pro-preview", "gemini", Some("pro"), &[3, 1]),
            ("moonshotai/Kimi-K2.7-Code", "moonshotai/kimik", Some("code"), &[2, 7]),
            ("qwen3.8-max", "qwen", Some("max"), &[3, 8]),
        ] {
            let (series, tier, is_trial) = (series.into(), tier.map(String::from), id.ends_with("preview"));
            assert_eq!(Release::of(id), Some(Release { series, tier, version: version.into(), is_trial }), "{id}");
        }
    }

    #[test]
    fn an_id_that_does_not_tell_its_age_has_no_release() {
        for id in
            ["", "main", "gemini-flash-latest", "gpt-4o", "gpt-oss-120b", "grok-4.20", "mistral-large-2512", "é-ü9"]
        {
            assert_eq!(Release::of(id), None, "{id}");
        }
    }
}
