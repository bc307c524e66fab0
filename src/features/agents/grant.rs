//! From the fields of an agent file to its rights.

use super::frontmatter::Fields;
use super::rights::{Capability, Concern, Rights, Tool};
use super::tool_list::ToolList;
use super::tool_names::{Meaning, meaning, names_other_tool};
use super::yaml::Node;
use crate::base::text;

pub const NO_DELEGATION: &str = "a subagent cannot start other agents.";
const MAX_NAMES: usize = 256;

/// `concern` is nothing when the file declares none.
pub fn read(
    fields: &Fields,
    concern: Option<Concern>,
    is_copilot_file: bool,
    warnings: &mut Vec<String>,
) -> (Rights, ToolList) {
    let nothing = || (Rights::default(), ToolList { granted: Some(Vec::new()), ..ToolList::default() });
    let tool_lists: Vec<&Node> = fields.all("tools").chain(fields.all("allowed-tools")).collect();
    let capability_lists: Vec<&Node> = fields.all("capabilities").collect();
    if tool_lists.len() > 1 || capability_lists.len() > 1 {
        warnings.push("Its tools or capabilities are listed twice, so it gets no tools. Keep one list.".into());
        return nothing();
    }
    let mut listed = tool_lists.first().map(|node| Listed::read(node));
    let denials = denials(fields);
    if denials.len().max(listed.as_ref().map_or(0, |listed| listed.granted.len() + listed.denied.len())) > MAX_NAMES {
        warnings.push(format!("It lists more than {MAX_NAMES} tools, so it gets none."));
        return nothing();
    }
    // In opencode, whose files have a `mode`, a map changes the defaults and does not replace them.
    if let (Some(listed), Some(Node::Map(map)), Some(_)) = (&mut listed, tool_lists.first(), fields.text("mode"))
        && !map.iter().any(|(name, _)| name == "*" || name == "read")
    {
        listed.is_exhaustive = false;
    }
    // Some collections use `capabilities` for a list of topics.
    let declared = capability_lists
        .first()
        .map(|node| read_capabilities(node, warnings))
        .filter(|known| !known.is_empty() || listed.is_none());
    let mut rights = Rights::default();
    for name in listed.iter().flat_map(|listed| &listed.granted) {
        grant(&mut rights, name, is_copilot_file, warnings);
    }

    let names_known_tool = !rights.capabilities.is_empty();
    match (&listed, declared) {
        (Some(listed), _) if listed.is_exhaustive && listed.granted.is_empty() => {}
        (_, Some(declared)) => {
            rights = Rights { other_tools: rights.other_tools, ..Rights::default() };
            add(&mut rights, declared);
        }
        // pi-chalin adds `tools` to a declared concern's set. Other formats have no concern.
        (Some(listed), None) if listed.is_exhaustive => {
            if names_known_tool {
                add(&mut rights, concern.map(Concern::capabilities).unwrap_or_default());
            }
        }
        (_, None) => add(&mut rights, concern.unwrap_or(Concern::Delegation).capabilities()),
    }

    let denied: Vec<String> = listed.iter().flat_map(|listed| listed.denied.clone()).chain(denials).collect();
    denied.iter().for_each(|name| deny(&mut rights, name));
    let tools = &rights.tools;
    rights.capabilities.retain(|it| it.tools().is_empty() || it.tools().iter().any(|tool| tools.contains(tool)));
    rights.web = has_web(fields, &rights, concern, warnings);
    let granted = listed.filter(|listed| listed.is_exhaustive).map(|listed| listed.granted);
    (rights, ToolList { granted, denied, is_copilot_file })
}

/// Whether a file that grants the shell was written for a tool in which that runs any command.
/// Such a file has no word for `validate`, and one that says that it only reads is taken at its word.
pub fn means_whole_shell(fields: &Fields, tool_list: &ToolList, is_borrowed: bool) -> bool {
    let is_foreign_word =
        |name: &String| name != Tool::Bash.name() && matches!(meaning(name, false), Meaning::Tools([Tool::Bash]));
    let is_foreign = is_borrowed
        || tool_list.is_copilot_file
        || fields.text("mode").is_some()
        || tool_list.granted.iter().flatten().any(is_foreign_word);
    let has_our_words = fields.text("concern").is_some()
        || fields.all("capabilities").any(|node| !read_capabilities(node, &mut Vec::new()).is_empty());
    is_foreign && !has_our_words && !is_read_only(fields)
}

fn is_read_only(fields: &Fields) -> bool {
    fields.all("permission-mode").filter_map(Node::as_text).any(|mode| mode.eq_ignore_ascii_case("plan"))
        || fields.all("read-only").any(is_yes)
}

/// For a file with a limit that could not be understood, and so may have been any.
pub fn leave_only_reading(rights: &mut Rights, tool_list: &mut ToolList) {
    deny(rights, "*");
    rights.capabilities.retain(|it| matches!(it, Capability::InspectFiles | Capability::SearchFiles));
    rights.web = false;
    tool_list.denied.push("*".into());
}

/// The web takes both the capability and a field of its own, since so many files list a web tool in passing.
fn has_web(fields: &Fields, rights: &Rights, concern: Option<Concern>, warnings: &mut Vec<String>) -> bool {
    let is_capable = rights.capabilities.contains(&Capability::ExternalContext);
    let is_asked = fields.all("web").map(is_yes).reduce(|all, next| all && next);
    let lacking = match is_asked {
        Some(true) if !is_capable => Some("the capability external-context"),
        None if is_capable && concern == Some(Concern::Research) => Some("\"web: true\""),
        _ => None,
    };
    warnings.extend(lacking.map(|lacking| format!("It cannot use the web without {lacking}.")));
    is_capable && is_asked == Some(true)
}

/// A `tools` field, in any of its shapes.
#[derive(Default)]
struct Listed {
    granted: Vec<String>,
    denied: Vec<String>,
    /// False for a map that only takes tools away from the default.
    is_exhaustive: bool,
}

impl Listed {
    fn read(node: &Node) -> Self {
        let Node::Map(entries) = node else {
            let (denied, granted): (Vec<String>, _) =
                names(node).into_iter().partition(|name| name.starts_with(['-', '!']));
            return Self {
                granted,
                denied: denied.iter().map(|name| name[1..].to_owned()).collect(),
                is_exhaustive: true,
            };
        };
        let mut listed = Self { is_exhaustive: entries.is_empty(), ..Self::default() };
        for (name, value) in entries {
            listed.is_exhaustive |= is_yes(value) || name == "*";
            match (is_yes(value), name.as_str()) {
                (true, _) => listed.granted.push(name.clone()),
                (false, "*") => {}
                (false, _) => listed.denied.push(name.clone()),
            }
        }
        listed
    }
}

pub fn is_yes(node: &Node) -> bool {
    node.as_text()
        .is_some_and(|text| ["true", "yes", "1", "on", "allow"].iter().any(|yes| yes.eq_ignore_ascii_case(text)))
}

pub fn is_no(node: &Node) -> bool {
    node.as_text()
        .is_some_and(|text| ["false", "no", "0", "off", "never"].iter().any(|no| no.eq_ignore_ascii_case(text)))
}

/// The names in a list, or in a text that separates them by commas, lines or spaces.
pub fn names(node: &Node) -> Vec<String> {
    let text = match node {
        Node::List(items) => return items.iter().flat_map(names).collect(),
        Node::Map(entries) => {
            return entries.iter().filter(|(_, on)| is_yes(on)).map(|(name, _)| name.clone()).collect();
        }
        Node::Text(text) => text,
    };
    let uncommented: Vec<&str> = text.lines().filter_map(|line| line.split('#').next()).collect();
    let text = uncommented.join("\n");
    // The commas in `Bash(git add:*, git commit:*)` separate nothing.
    let mut depth = 0_i32;
    let parts = text.split(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0 && matches!(character, ',' | ';' | '\n')
    });
    let is_tool = |word| !matches!(meaning(word, false), Meaning::Unknown);
    parts
        .map(|part| part.trim().trim_start_matches("- "))
        .map(|part| part.trim_matches(|edge: char| edge.is_whitespace() || "[]'\"“”‘’".contains(edge)))
        // "Read Grep" is two tools, but "no bash" must not become one.
        .flat_map(
            |part| if part.split_whitespace().all(is_tool) { part.split_whitespace().collect() } else { vec![part] },
        )
        .map(str::to_owned)
        .collect()
}

fn read_capabilities(node: &Node, warnings: &mut Vec<String>) -> Vec<Capability> {
    let read = |name: &String| {
        let capability = Capability::parse(&name.replace('_', "-"));
        if capability.is_none() {
            let suggestion = text::did_you_mean(name, Capability::NAMES.iter().copied());
            warnings.push(format!("\"{}\" is not a capability.{suggestion}", text::one_line(name, 60)));
        }
        capability
    };
    names(node).iter().filter_map(read).collect()
}

fn add(rights: &mut Rights, capabilities: Vec<Capability>) {
    rights.tools.extend(capabilities.iter().flat_map(|capability| capability.tools()));
    rights.capabilities.extend(capabilities);
}

fn grant(rights: &mut Rights, name: &str, is_copilot_file: bool, warnings: &mut Vec<String>) {
    match meaning(name, is_copilot_file) {
        Meaning::Tools(tools) => {
            rights.tools.extend(tools);
            // The first match, so that a shell alone is `run-safe-bash` and not `validate`.
            let implied = |tool| Capability::ALL.iter().find(|capability| capability.tools().contains(tool));
            rights.capabilities.extend(tools.iter().filter_map(implied));
        }
        Meaning::Capability(capability) => drop(rights.capabilities.insert(capability)),
        Meaning::Delegation => warnings.push(format!("\"{name}\" is left out: {NO_DELEGATION}")),
        Meaning::Unknown => drop(rights.other_tools.insert(name.to_owned())),
    }
}

/// What other fields take away. A rule that we cannot follow in part takes away the whole tool.
pub fn denials(fields: &Fields) -> Vec<String> {
    let mut denied: Vec<String> = fields.all("disallowed-tools").flat_map(names).collect();
    for permission in fields.all("permission").chain(fields.all("permissions")) {
        match permission {
            Node::Map(rules) => {
                for (name, rule) in rules.iter().filter(|(_, rule)| !is_yes(rule)) {
                    denied.extend(if name == "deny" { names(rule) } else { vec![name.clone()] });
                }
            }
            _ if is_yes(permission) => {}
            _ => denied.extend(["edit", "write", "bash"].map(str::to_owned)),
        }
    }
    // opencode's `edit` permission covers every way of changing a file.
    if fields.all("permission").any(
        |rules| matches!(rules, Node::Map(rules) if rules.iter().any(|(name, rule)| name == "edit" && !is_yes(rule))),
    ) || is_read_only(fields)
    {
        denied.extend(["edit", "write"].map(str::to_owned));
    }
    for (field, tool) in
        [("memory-read", "chalin_memory_search"), ("memory-write", "chalin_memory_write"), ("web", "chalin_web_search")]
    {
        if fields.all(field).any(is_no) {
            denied.push(tool.into());
        }
    }
    denied
}

fn deny(rights: &mut Rights, name: &str) {
    let name = name.split('(').next().unwrap_or(name).trim();
    match meaning(name, false) {
        Meaning::Tools(tools) => rights.tools.retain(|tool| !tools.contains(tool)),
        Meaning::Capability(capability) => drop(rights.capabilities.remove(&capability)),
        Meaning::Unknown if name == "*" => {
            rights.tools.retain(|tool| ![Tool::Bash, Tool::Edit, Tool::Write].contains(tool));
            rights.other_tools.clear();
        }
        _ => rights
            .other_tools
            .retain(|other| other != name && !names_other_tool(name, other) && !names_other_tool(other, name)),
    }
}

impl Rights {
    /// These rights on a host that has the `available` tools, and the names that stand for none.
    pub fn on_host<'a>(&'a self, available: &[&str]) -> (Self, Vec<&'a str>) {
        // A name like `search` means Pi's tools, so an extension's tool of that name is never matched.
        let candidates = || available.iter().filter(|name| matches!(meaning(name, false), Meaning::Unknown));
        let matches = |written: &'a String| candidates().filter(move |name| names_other_tool(written, name));
        let rights = Self {
            capabilities: self.capabilities.clone(),
            tools: self.tools.iter().copied().filter(|tool| available.contains(&tool.name())).collect(),
            other_tools: self.other_tools.iter().flat_map(matches).map(|name| name.to_string()).collect(),
            web: self.web,
        };
        let unmatched = self.other_tools.iter().filter(|written| matches(written).next().is_none()).map(String::as_str);
        let missing = self.tools.difference(&rights.tools).map(|tool| tool.name()).chain(unmatched).collect();
        (rights, missing)
    }
}
