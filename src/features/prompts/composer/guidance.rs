//! What the primary agent is told about routing. It depends on the settings, the catalog and the saved routes alone.

use crate::base::text;
use crate::features::agents::{Catalog, Scope};
use crate::features::routes::saved::SavedRoutes;
use crate::kernel::config::Autonomy;

/// How much of the prompt the custom agents may take. The rest are found by search.
const CUSTOM_AGENT_BYTES: usize = 600;
/// Saved routes are described until their list is this long, and from there on only named.
const DESCRIBED_ROUTE_BYTES: usize = 400;
/// The rest are named to a model that asks for one which is not there.
const MOST_ROUTES: usize = 30;

pub fn guidance(autonomy: Autonomy, catalog: &Catalog, saved: &SavedRoutes) -> String {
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
    let (agents, routes) = (lines.join("\n"), saved_routes(saved));
    text::fill(
        include_str!("guidance.md"),
        &[("autonomy", autonomy.trim_end()), ("agents", &agents), ("routes", &routes)],
    )
}

fn saved_routes(saved: &SavedRoutes) -> String {
    let mut bytes = 0;
    let entries = saved.usable().into_iter().map(|(name, template)| {
        let described = format!("{name} ({})", text::one_line(&template.description, 60));
        bytes += described.len();
        if bytes <= DESCRIBED_ROUTE_BYTES { described } else { name.into() }
    });
    text::short_list(entries, MOST_ROUTES)
}
