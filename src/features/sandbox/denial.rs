//! Telling a model what the sandbox has kept its command from doing.
//!
//! The system reports a denial only to the program, so the program's own words are all there is to go by.
//! They decide nothing but whether advice is added.

use super::Profile;
use super::sockets::Service;
use super::walls::{Rule, Walls};
use crate::base::{path, text};
use crate::host::session::Facts;

const OF_WRITING: &str = "read-only file system|erofs|operation not permitted|eperm|resource busy|ebusy";
const CERTAINLY_OF_WRITING: &str = "read-only file system|could not write config|could not lock config";
const OF_LOGGING_IN: &str = "permission denied (publickey|could not read username|could not read password|gpg failed to sign|\
    error connecting to agent|your authentication agent|ssh-agent authentication|couldn't get agent socket";
const OF_CONTAINERS: &str = "the docker daemon|the docker api|valid docker environment|working container runtime|\
    dockerexception|docker not found|docker is not running|connect to podman|podman socket";
const OF_SESSION: &str = "connect to bus|connect to user scope bus|dbus.error";
const OF_NETWORK: &str = "network is unreachable|enetunreach|eai_again|enotfound|name resolution|could not resolve|\
    nodename nor servname|econnrefused|connection refused|failed to connect|couldn't connect|cannot connect";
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
    let has_met = |service: Service, signs: &str| {
        let mut hidden = walls.services.iter().filter(|(_, hidden)| **hidden == service).peekable();
        hidden.peek().is_some() && (says(signs) || (has_failed && hidden.any(|(place, _)| output.contains(place))))
    };
    let lacks_login =
        says(OF_LOGGING_IN) || has_met(Service::Keys, if has_failed { "ssh_auth_sock" } else { OF_LOGGING_IN });
    let lacks_containers = has_met(Service::Containers, OF_CONTAINERS);
    let lacks_session = has_met(Service::Session, OF_SESSION);
    let denials = [
        // Most programs that are denied say so and go on, or hide their failure behind a pipe.
        (
            (says(OF_WRITING) && has_failed) || (profile == Profile::Writer && says(CERTAINLY_OF_WRITING)),
            writing.trim_end().to_owned(),
        ),
        (says(OF_RENAMING) && has_failed, include_str!("prompts/renaming.md").trim_end().into()),
        (!met.is_empty() || lacks_login, format!("Credentials cannot be read here: {credentials}.")),
        (lacks_login, "The SSH and GnuPG agents cannot be reached.".into()),
        (lacks_containers, "Docker and other container daemons cannot be reached here.".into()),
        (lacks_session, "D-Bus, systemd and tmux cannot be reached here.".into()),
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
    // A `verify` check cannot ask to run outside, and the user reads the end of its output.
    if lacks_login || lacks_containers || lacks_session {
        sentences.push(include_str!("prompts/allowing.md").trim_end().into());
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
