//! From the text of one agent file to an agent.

use super::frontmatter::{self, Fields, FrontmatterError};
use super::rights::{Capability, Concern, Shell};
use super::settings::ThinkingChoice;
use super::{Agent, Scope, StartingPoint, Tier, catalog, grant, typos};
use crate::base::{path, text};

const MAX_NAME_CHARS: usize = 100;

pub fn parse(file: &str, scope: Scope, text: &str) -> Result<Agent, FrontmatterError> {
    read(file, scope, false, text)
}

/// For a file in another tool's folder in the project.
pub fn parse_borrowed(file: &str, text: &str) -> Result<Agent, FrontmatterError> {
    read(file, Scope::Project, true, text)
}

fn read(file: &str, scope: Scope, is_borrowed: bool, text: &str) -> Result<Agent, FrontmatterError> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (fields, body) = frontmatter::split(&text)?;
    if fields.all("disable").chain(fields.all("disabled")).any(grant::is_yes) {
        return Err(FrontmatterError::Disabled);
    }
    let (stem, is_copilot_file) = stem(path::file_name(file));
    let mut warnings = Vec::new();

    let concern = choice(&fields, "concern", Concern::parse, Concern::NAMES, &mut warnings);
    let mut thinking = |field| choice(&fields, field, ThinkingChoice::parse, ThinkingChoice::NAMES, &mut warnings);
    let thinking = thinking("thinking").or_else(|| thinking("thinking-level"));
    let name = text::one_line(fields.text("name").unwrap_or(stem), MAX_NAME_CHARS);
    let (mut rights, mut tool_list) = grant::read(&fields, concern, is_copilot_file, &mut warnings);
    // The user has trusted a project's stand-in for a built-in agent with the rights that it had then.
    let is_capped = || {
        let replaced = (scope == Scope::Project && !is_borrowed).then(|| catalog::built_in_named(&name, stem));
        replaced.flatten().is_some_and(|built_in| !built_in.rights.covers(&rights.with_checks()))
    };
    if rights.shell() == Shell::ReadOnly && grant::means_whole_shell(&fields, &tool_list, is_borrowed) && !is_capped() {
        rights.capabilities.insert(Capability::Validate);
    }
    let typos = typos::find(&fields, &tool_list.denied);
    let lost_limit = (!typos.lost_limits.is_empty()).then(|| {
        let sentences = text::one_line(&typos.lost_limits.join(" "), 400);
        format!("{sentences} Until that is mended, it only reads files.")
    });
    if lost_limit.is_some() {
        grant::leave_only_reading(&mut rights, &mut tool_list);
    }
    warnings = lost_limit.iter().cloned().chain(typos.harmless).chain(warnings).collect();
    Ok(Agent {
        description: fields.text("description").map_or_else(|| format!("{name} agent"), str::to_owned),
        name,
        stem: stem.to_owned(),
        scope,
        path: file.to_owned(),
        is_borrowed,
        concern: concern.unwrap_or(Concern::Delegation),
        rights,
        tool_list,
        models: models(&fields),
        thinking: thinking.and_then(ThinkingChoice::level),
        tier: choice(&fields, "tier", Tier::parse, Tier::NAMES, &mut warnings).unwrap_or(Tier::Balanced),
        context: context(&fields, &mut warnings),
        skills: fields.all("skills").flat_map(grant::names).filter(|name| !name.is_empty()).collect(),
        body: body.trim().to_owned(),
        warnings,
        lost_limit,
    })
}

/// The file's name without its endings, and whether they are those of a Copilot file.
fn stem(file_name: &str) -> (&str, bool) {
    let without = |ending: &str| {
        let (stem, found) = file_name.split_at_checked(file_name.len().checked_sub(ending.len())?)?;
        (found.eq_ignore_ascii_case(ending) && !stem.is_empty()).then_some(stem)
    };
    match without(".agent.md").or_else(|| without(".chatmode.md")) {
        Some(stem) => (stem, true),
        None => (without(".md").unwrap_or(file_name), false),
    }
}

fn choice<T>(
    fields: &Fields,
    field: &str,
    parse: fn(&str) -> Option<T>,
    names: &[&str],
    warnings: &mut Vec<String>,
) -> Option<T> {
    let typed = fields.text(field)?;
    let value = parse(typed);
    if value.is_none() {
        warnings.push(format!(
            "Its {field} \"{}\" is ignored. Use one of: {}.",
            text::one_line(typed, 60),
            text::list(names)
        ));
    }
    value
}

fn context(fields: &Fields, warnings: &mut Vec<String>) -> Option<StartingPoint> {
    // Agent files of pi-subagents say `defaultContext: fork`.
    let parse =
        |typed: &str| if typed == "fork" { Some(StartingPoint::Conversation) } else { StartingPoint::parse(typed) };
    ["context", "default-context"]
        .into_iter()
        .find_map(|field| choice(fields, field, parse, StartingPoint::NAMES, warnings))
}

fn models(fields: &Fields) -> Vec<String> {
    let names = fields.all("model").flat_map(grant::names);
    names
        .flat_map(|name| name.split('|').map(|part| part.trim_matches([' ', '\'', '"']).to_owned()).collect::<Vec<_>>())
        .filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("inherit"))
        .collect()
}
