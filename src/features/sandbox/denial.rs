//! Telling a model what the sandbox has kept its command from doing.
//!
//! The system reports a denial only to the program, so the program's own words are all there is to go by.
//! They decide nothing but whether advice is added.

use super::Profile;
use super::walls::{Rule, Walls};
use crate::base::{path, text};
use crate::host::session::Facts;

const OF_WRITING: &str = "read-only file system|erofs|operation not permitted|eperm|resource busy|ebusy";
const CERTAINLY_OF_WRITING: &str = "read-only file system|could not write config|could not lock config";
const OF_LOGGING_IN: &str =
    "permission denied (publickey|could not read username|could not read password|gpg failed to sign";
const OF_NETWORK: &str = "network is unreachable|enetunreach|eai_again|enotfound|name resolution|could not resolve|\
    nodename nor servname|econnrefused|connection refused|failed to connect|couldn't connect";
const OF_RENAMING: &str = "cross-device|exdev";
const OF_SIGNALLING: &str = "no such process";

pub fn explain(
    walls: &Walls,
    profile: Profile,
    facts: &Facts,
    output: &str,
    has_failed: bool,
    discarded: &[String],
) -> Option<String> {
    let lower = output.to_lowercase();
    let says = |signs: &str| signs.split('|').any(|sign| has_word(&lower, sign));
    let is_refusal =
        |line: &&str| ["permission denied", "no such file", "not permitted"].iter().any(|it| line.contains(it));
    let refusals: Vec<&str> = lower.lines().filter(is_refusal).collect();
    let hidden = walls.rules.iter().filter(|(_, rule)| matches!(rule, Rule::HiddenFile | Rule::HiddenFolder));
    let met = hidden.filter_map(|(place, _)| path::below(&facts.home, place));
    let met: Vec<String> = met
        .filter(|place| refusals.iter().any(|line| line.contains(&place.to_lowercase())))
        .map(|it| format!("~/{it}"))
        .collect();

    let writing = match profile {
        Profile::Writer => include_str!("prompts/writing_of_writer.md"),
        Profile::Check => include_str!("prompts/writing_of_check.md"),
        Profile::Throwaway => include_str!("prompts/writing_of_reader.md"),
    };
    let credentials = if met.is_empty() { "SSH keys and other logins".into() } else { text::short_list(&met, 4) };
    let denials = [
        // Most programs that are denied say so and go on, or hide their failure behind a pipe.
        (
            (says(OF_WRITING) && has_failed) || (profile == Profile::Writer && says(CERTAINLY_OF_WRITING)),
            writing.trim_end().to_owned(),
        ),
        (says(OF_RENAMING) && has_failed, include_str!("prompts/renaming.md").trim_end().into()),
        (!met.is_empty() || says(OF_LOGGING_IN), format!("Credentials cannot be read here: {credentials}.")),
        (
            !walls.has_network && says(OF_NETWORK),
            "This command has no network, and reaches no server of this machine.".into(),
        ),
        (
            says(OF_SIGNALLING),
            "A command sees only its own processes, and those of earlier commands have ended.".into(),
        ),
    ];
    let mut sentences: Vec<String> = denials.into_iter().filter(|(is_met, _)| *is_met).map(|(_, what)| what).collect();
    if !sentences.is_empty() {
        let advice = match profile {
            Profile::Writer if facts.has_ui => include_str!("prompts/advice_to_writer.md"),
            Profile::Writer => include_str!("prompts/advice_without_user.md"),
            Profile::Check | Profile::Throwaway => include_str!("prompts/advice_to_reader.md"),
        };
        sentences.push(advice.trim_end().into());
    }
    if !discarded.is_empty() {
        sentences
            .push(format!("The command's changes to {} were discarded when it ended.", text::short_list(discarded, 6)));
    }
    (!sentences.is_empty()).then(|| format!("[Sandbox: {}]", sentences.join(" ")))
}

fn has_word(text: &str, word: &str) -> bool {
    let is_bound = |next: Option<char>| next.is_none_or(|it| !it.is_alphanumeric());
    let stands_alone =
        |at: usize| is_bound(text[..at].chars().next_back()) && is_bound(text[at + word.len()..].chars().next());
    text.match_indices(word).any(|(at, _)| stands_alone(at))
}
