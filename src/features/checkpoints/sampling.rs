//! Telling a call's change to a file that it names from the user's saves of that file while the call is open.
//!
//! A step's command is held between its parts for this. The primary agent's must reach other extensions and
//! the shell as it was written, so the files are sampled instead, and the order of the parts says which change is whose.

use crate::base::path;
use crate::features::guard::Reach;
use crate::features::guard::shell::Parts;
use crate::features::workspace::Workspace;
use crate::features::workspace::glance::Glance;
use crate::features::workspace::patch::{Patch, Version};
use crate::host::Host;
use crate::host::files::Stat;

const INTERVAL_MS: u64 = 25;
/// Changes that follow each other more closely are one.
const QUIET_MS: u64 = 70;
const MAX_FILES: usize = 500;
const MAX_BURSTS: usize = 20;

/// Which of a file's changes are the call's.
#[derive(Clone, Copy, PartialEq)]
enum Share {
    All,
    /// The command writes it before anything that takes time.
    First,
    /// It does so after all that takes time.
    Last,
    /// This many parts write it, among others that take time. If it changes more often, no change can be pinned.
    Some(usize),
}

struct Burst {
    at: u64,
    /// Nothing if the file could not be read.
    seen: Option<Glance>,
    /// Whether it came while the call was waiting for a dialog.
    is_early: bool,
}

struct Sampled {
    file: String,
    share: Share,
    stamp: Option<(u64, f64)>,
    bursts: Vec<Burst>,
    /// The file as the call has left it.
    at_end: Option<Glance>,
}

pub struct Sampler<'a> {
    host: &'a Host,
    workspace: &'a Workspace<'a>,
    files: Vec<Sampled>,
}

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

fn share_of(file: &str, parts: &[Part]) -> Share {
    let names_it = |reach: &Reach| reach.targets.iter().any(|target| path::is_within(&target.path, file));
    let may_write_it = |reach: &Reach| {
        let is_in_script = reach.scripts.iter().any(|script| script.contains(path::file_name(file)));
        names_it(reach) || reach.rewrites || is_in_script
    };
    if parts.iter().any(|Part { reach, lasts }| reach.has_git_move_files || (*lasts && may_write_it(reach))) {
        return Share::All;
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

impl<'a> Sampler<'a> {
    /// `files` are real paths. Without `parts`, only what changes during a dialog is told apart.
    pub async fn begin(host: &'a Host, workspace: &'a Workspace<'a>, files: &[&str], parts: &[Part]) -> Self {
        let sampled = |whole: &&str| {
            let file = path::below(&workspace.layout.tree, whole)?.to_owned();
            Some(Sampled { file, share: share_of(whole, parts), stamp: None, bursts: Vec::new(), at_end: None })
        };
        let mut sampler = Self { host, workspace, files: files.iter().filter_map(sampled).take(MAX_FILES).collect() };
        for (at, stamp) in sampler.stamps().await.into_iter().enumerate() {
            sampler.files[at].stamp = stamp;
        }
        sampler
    }

    /// Nothing if no file needs regular samples.
    pub fn interval_ms(&self) -> Option<u64> {
        self.files.iter().any(|file| file.share != Share::All).then_some(INTERVAL_MS + self.files.len() as u64 / 4)
    }

    async fn stamps(&self) -> Vec<Option<(u64, f64)>> {
        let paths = self.files.iter().map(|it| path::join(&self.workspace.layout.tree, &it.file)).collect();
        let entries = self.host.request(Stat { paths }).await.unwrap_or_default();
        entries.into_iter().map(|entry| entry.map(|it| (it.size, it.changed_at))).collect()
    }

    pub async fn sample(&mut self, is_early: bool) {
        let at = self.host.now();
        for (stamp, sampled) in self.stamps().await.into_iter().zip(&mut self.files) {
            let is_of_interest = is_early || sampled.share != Share::All;
            if std::mem::replace(&mut sampled.stamp, stamp) == stamp || !is_of_interest {
                continue;
            }
            let goes_on = |last: &Burst| last.is_early == is_early && at.saturating_sub(last.at) < QUIET_MS;
            if sampled.bursts.last().is_some_and(goes_on) || sampled.bursts.len() == MAX_BURSTS {
                sampled.bursts.pop();
            }
            sampled.bursts.push(Burst { at, seen: self.workspace.glance(&sampled.file).await.ok(), is_early });
        }
    }

    /// Sees the files as the call has left them, since the look at the tree takes a while.
    pub async fn finish(&mut self) {
        self.sample(false).await;
        for sampled in &mut self.files {
            sampled.at_end = self.workspace.quick_glance(&sampled.file).await;
        }
    }

    /// The version that the call has left of a file, if that is known.
    pub async fn version_at_end(&self, file: &str) -> Option<Version> {
        let seen = self.files.iter().find(|sampled| sampled.file == file)?.at_end.clone()?;
        self.workspace.version_of(seen).await.ok()
    }

    /// Cuts what was pinned on the call into the changes that are its own and those that may not be, in their order.
    pub async fn split(&self, mut pinned: Patch) -> Vec<(bool, Patch)> {
        // What was moved must stay in one patch with its other half.
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for sampled in &self.files {
            let Some(versions) = pinned.0.remove(&sampled.file) else { continue };
            let mut has_met_own = false;
            for (is_own, change) in self.changes_of(sampled, versions).await {
                let patch = || Patch([(sampled.file.clone(), change.clone())].into());
                match (is_own, has_met_own) {
                    (true, false) => drop(pinned.0.insert(sampled.file.clone(), change)),
                    (false, false) => before.push((false, patch())),
                    _ => after.push((is_own, patch())),
                }
                has_met_own |= is_own;
            }
        }
        before.into_iter().chain([(true, pinned)]).chain(after).filter(|(_, patch)| !patch.is_empty()).collect()
    }

    async fn changes_of(
        &self,
        sampled: &Sampled,
        (first, last): (Version, Version),
    ) -> Vec<(bool, (Version, Version))> {
        let early = sampled.bursts.iter().take_while(|burst| burst.is_early).count();
        let later = sampled.bursts.len() - early;
        // How many bursts come before the call's own, and how many up to their end. Nothing means all the rest.
        let (start, end) = match sampled.share {
            Share::First if later > 1 => (early, Some(early + 1)),
            Share::Last if later > 1 => (early + later - 1, None),
            Share::Some(most) if later > most => return vec![(false, (first, last))],
            _ => (early, None),
        };
        let version_after = async |count: usize| match count.checked_sub(1) {
            Some(at) => self.workspace.version_of(sampled.bursts[at].seen.clone()?).await.ok(),
            None => Some(first.clone()),
        };
        let until = match end {
            Some(end) => version_after(end).await,
            None => Some(last.clone()),
        };
        let (Some(from), Some(until)) = (version_after(start).await, until) else {
            return vec![(false, (first, last))];
        };
        let changes = [(false, (first, from.clone())), (true, (from, until.clone())), (false, (until, last))];
        changes.into_iter().filter(|(_, (before, after))| before != after).collect()
    }
}
