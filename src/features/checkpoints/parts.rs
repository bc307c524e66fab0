//! What the order of a command's parts says about when it writes the files that it names.
//!
//! A step's command is held between its parts. The primary agent's must reach other extensions and the shell as it was written.

use crate::base::path;
use crate::features::guard::Reach;
use crate::features::guard::shell::Parts;
use crate::features::workspace::sampling::Share;
use crate::host::Host;

/// One part of a command.
pub struct Part {
    reach: Reach,
    /// Whether it takes time, in which it may write at any moment.
    lasts: bool,
}

impl Part {
    /// Empty for a command that is one part.
    pub async fn each_of(host: &Host, parts: Option<&Parts>) -> Vec<Self> {
        let mut each = Vec::new();
        for (verdict, lasts) in parts.iter().flat_map(|parts| parts.verdicts.iter().zip(&parts.lasts)) {
            let mut reach = Reach::of_command(host, verdict).await;
            // `sed -i` and its kin write the files that they name once, and end.
            let edits_in_place = reach.rewrites && !reach.targets.is_empty();
            reach.rewrites &= !edits_in_place;
            each.push(Self { reach, lasts: *lasts && !edits_in_place });
        }
        each
    }

    /// A formatter accounts for files that it does not name. Beside another part that takes time, nothing shows when it ran.
    pub fn can_pin_rewrites(parts: &[Self]) -> bool {
        let has_formatter = parts.iter().any(|part| part.reach.rewrites);
        parts.is_empty() || (has_formatter && parts.iter().all(|part| part.reach.rewrites || !part.lasts))
    }
}

/// `file` is a real path. Without `parts`, all its changes are the call's.
pub fn share_of(file: &str, parts: &[Part]) -> Share {
    let names_it = |reach: &Reach| reach.targets.iter().any(|target| path::is_within(&target.path, file));
    let is_in_script = |reach: &Reach| reach.scripts.iter().any(|script| script.contains(path::file_name(file)));
    if parts
        .iter()
        .any(|Part { reach, lasts }| reach.has_git_move_files || (*lasts && (names_it(reach) || reach.rewrites)))
    {
        return Share::All;
    }
    if parts.iter().any(|Part { reach, lasts }| *lasts && is_in_script(reach)) {
        return Share::Some(parts.iter().filter(|Part { reach, .. }| names_it(reach) || is_in_script(reach)).count());
    }
    let writers: Vec<usize> = (0..parts.len()).filter(|&at| names_it(&parts[at].reach)).collect();
    let are_brief = |parts: &[Part]| parts.iter().all(|part| !part.lasts);
    match (writers.first(), writers.last()) {
        (None, _) => Share::All,
        _ if are_brief(parts) => Share::All,
        (_, Some(&last)) if are_brief(&parts[..last]) => Share::First,
        (Some(&first), _) if are_brief(&parts[first..]) => Share::Last,
        _ => Share::Some(writers.len()),
    }
}
