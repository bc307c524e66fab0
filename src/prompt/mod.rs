//! What Chalin adds to the primary agent's system prompt.
//!
//! It depends on the settings and the catalog and never on the user's prompt, so it is the same on
//! every turn and the provider's cache holds.

use std::collections::BTreeMap;

use serde::Serialize;
use ts_rs::TS;

use crate::agents::{Catalog, Scope};
use crate::base::text;
use crate::config::Autonomy;

const SECTION: &str = "chalin";
/// How much of the prompt the custom agents may take. The rest are found by search.
const CUSTOM_AGENT_BYTES: usize = 600;

#[derive(Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct PromptEdits {
    /// Named blocks at the end of the prompt.
    pub sections: BTreeMap<&'static str, String>,
    /// The whole prompt, where sections would have no effect.
    pub system_prompt: Option<String>,
}

/// `forced` is the prompt that another extension has put in place of Pi's, which makes Pi ignore sections.
pub fn compose(guidance: Option<String>, forced: Option<String>) -> PromptEdits {
    let Some(guidance) = guidance else { return PromptEdits::default() };
    let system_prompt = forced.map(|forced| format!("{forced}\n\n<{SECTION}>\n{guidance}\n</{SECTION}>"));
    PromptEdits { sections: BTreeMap::from([(SECTION, guidance)]), system_prompt }
}

pub fn guidance(autonomy: Autonomy, catalog: &Catalog) -> String {
    let (mut lines, mut custom_bytes, mut left_out) = (Vec::new(), 0, 0);
    for (name, agent) in catalog.reachable() {
        let writes = if agent.rights.is_writer() { "*" } else { "" };
        let line = format!("- {name}{writes}: {}", text::one_line(&agent.description, 100));
        custom_bytes += if agent.scope == Scope::BuiltIn { 0 } else { line.len() };
        if agent.scope == Scope::BuiltIn || custom_bytes <= CUSTOM_AGENT_BYTES {
            lines.push(line)
        } else {
            left_out += 1
        }
    }
    if left_out > 0 {
        lines.push(text::fill(include_str!("more_agents.md"), &[("count", &left_out.to_string())]));
    }
    let autonomy = match autonomy {
        Autonomy::Low => include_str!("autonomy_low.md"),
        Autonomy::Balanced => include_str!("autonomy_balanced.md"),
        Autonomy::High => include_str!("autonomy_high.md"),
    };
    text::fill(include_str!("guidance.md"), &[("autonomy", autonomy.trim_end()), ("agents", &lines.join("\n"))])
}
