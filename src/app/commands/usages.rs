//! Every way to type a command, gathered from the tables of verbs for the manual's reference.

use super::{COMMANDS, agent_files, chalin, consult, memory, profile, settings, web};

/// Groups of usages, each with what it does, under the title of the group.
pub fn all() -> Vec<(&'static str, Vec<(String, String)>)> {
    let usages = |command: &str, verbs: &[(&str, &str, &str)]| -> Vec<(String, String)> {
        let usage = |verb, arguments: &str| format!("{command} {verb} {}", arguments.trim()).trim().to_owned();
        verbs.iter().map(|(verb, arguments, does)| (usage(verb, arguments), does.to_string())).collect()
    };
    let main = chalin::VERBS.iter().flat_map(|(_, names, arguments, does)| {
        let aliases = names[1..].iter().filter(|name| !name.is_empty());
        let aliases: String = aliases.map(|name| format!(". Also `/chalin {name}`")).collect();
        usages("/chalin", &[(names[0], arguments, &format!("{does}{aliases}"))])
    });
    vec![
        ("All commands", COMMANDS.iter().map(|spec| (format!("/{}", spec.name), spec.description.into())).collect()),
        ("/chalin", main.collect()),
        ("/chalin settings", settings::USAGE.map(|(usage, does)| (usage.into(), does.into())).into()),
        ("/chalin agent", usages("/chalin agent", &agent_files::VERBS)),
        ("/chalin memory", usages("/chalin memory", &memory::VERBS)),
        ("/chalin web", usages("/chalin web", &web::VERBS)),
        ("/consult", usages("/consult", &consult::VERBS)),
        ("/agent", usages("/agent", &profile::VERBS.map(|(verb, does)| (verb, "", does)))),
    ]
}
