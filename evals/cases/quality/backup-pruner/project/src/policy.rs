use crate::scan::Backup;
use std::collections::HashSet;

pub fn expired(mut backups: Vec<Backup>, keep: usize) -> Vec<Backup> {
    backups.sort_by(|a, b| a.day.cmp(&b.day));
    backups.truncate(backups.len().saturating_sub(keep));
    let mut seen = HashSet::new();
    backups.retain(|backup| !seen.insert(backup.day[..7].to_string()) && !backup.held);
    backups
}
