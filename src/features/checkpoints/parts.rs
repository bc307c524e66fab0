//! The parts of a command of the primary agent.
//!
//! A step's command is held between its parts. The primary agent's must reach other extensions and the shell as it was written.

use crate::features::guard::Reach;
use crate::features::guard::shell::Parts;
use crate::host::Host;

/// Empty for a command that is one part.
pub async fn reach_of_each(host: &Host, parts: Option<&Parts>) -> Vec<Reach> {
    let mut each = Vec::new();
    for verdict in parts.iter().flat_map(|parts| &parts.verdicts) {
        each.push(Reach::of_command(host, verdict).await);
    }
    each
}
