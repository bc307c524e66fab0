//! Every way to type a command, gathered from the features' tables.

use crate::app::settings;
use crate::kernel::feature::Session;

/// Groups of usages, each with what it does, under the title of the group.
pub fn all(session: &Session) -> Vec<(String, Vec<(String, String)>)> {
    let usages = |command: &str, words: &[(&str, &str, &str)]| -> Vec<(String, String)> {
        let usage = |word, arguments: &str| format!("{command} {word} {}", arguments.trim()).trim().to_owned();
        words.iter().map(|(word, arguments, does)| (usage(word, arguments), does.to_string())).collect()
    };
    let group = |command: String, words: &[(&str, &str, &str)]| (command.clone(), usages(&command, words));
    let commands = session.commands().map(|it| (format!("/{}", it.spec.name), it.spec.description.into()));
    let verbs = session.verbs().flat_map(|verb| {
        let aliases = verb.names[1..].iter().filter(|name| !name.is_empty());
        let aliases: String = aliases.map(|name| format!(". Also `/chalin {name}`")).collect();
        usages("/chalin", &[(verb.names[0], verb.arguments, &format!("{}{aliases}", verb.summary))])
    });
    let mut all = vec![
        ("All commands".into(), commands.collect()),
        ("/chalin".into(), verbs.collect()),
        ("/chalin settings".into(), settings::USAGE.map(|(usage, does)| (usage.into(), does.into())).into()),
    ];
    all.extend(session.verbs().map(|verb| group(format!("/chalin {}", verb.names[0]), verb.usages)));
    all.extend(session.commands().map(|command| group(format!("/{}", command.spec.name), &command.usages)));
    all.retain(|(_, usages)| !usages.is_empty());
    all
}
