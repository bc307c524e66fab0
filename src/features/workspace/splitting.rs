//! Cutting what was pinned on a call into the changes that are its own, and those that may be the user's saves.

use std::collections::{BTreeMap, BTreeSet};

use super::authorship::{Change, EDGE_MS, History, Motion};
use super::git_contents::Content;
use super::glance::Glance;
use super::manifest_edits::{accounts_for, is_lock_file};
use super::patch::{Patch, Patches, Version, content_id};
use super::sampling::{INTERVAL_MS, Sampled, Sampler, Stamp};
use crate::features::guard::shell::ManifestChange;

/// The words of a larger file are not compared.
const MAX_TEXT_BYTES: u64 = 2 << 20;
/// Nor are those of the files that come after this much.
const MAX_BYTES_IN_ALL: u64 = 20 << 20;
const TEXTS_AT_ONCE: usize = 100;

/// A file as one change has left it.
#[derive(Default)]
struct State {
    /// Nothing if it was not read.
    seen: Option<Glance>,
    motion: Motion,
    written_at: f64,
    /// Whether it came before the call ran, or after it had ended.
    is_outside_call: bool,
    is_from_git: bool,
}

/// All that is known of how one file has changed.
struct Course {
    file: String,
    first: Version,
    states: Vec<State>,
    /// Nothing if the file is missing now.
    size: Option<u64>,
    /// False if all that changed while the call ran is its own.
    needs_judging: bool,
    was_sampled: bool,
    /// Whether it was there earlier, was removed, and has come back.
    has_come_back: bool,
}

/// The texts of stored versions, by their ids.
type Texts = BTreeMap<String, String>;

impl State {
    fn is_missing(&self) -> bool {
        self.seen == Some(Glance::Kept(None))
    }

    fn version(&self) -> Option<&Version> {
        match self.seen.as_ref()? {
            Glance::Kept(version) => Some(version),
            Glance::Text { .. } => None,
        }
    }

    fn text<'a>(&'a self, texts: &'a Texts) -> Option<&'a str> {
        match self.seen.as_ref()? {
            Glance::Text { text, .. } => Some(text),
            Glance::Kept(version) => text_of(version, texts),
        }
    }
}

fn text_of<'a>(version: &Version, texts: &'a Texts) -> Option<&'a str> {
    content_id(version).map_or(Some(""), |id| texts.get(id).map(String::as_str))
}

impl Sampler<'_> {
    /// Gives the changes in their order, each with whether it is the call's own.
    pub async fn split(&self, pinned: &[Patch]) -> Vec<(bool, Patch)> {
        let mut joined = Patches::default();
        pinned.iter().for_each(|patch| joined.add(patch));
        // Someone else has written these between two patches, so the samples fit neither.
        let shared: BTreeSet<&str> = joined.each().iter().skip(1).flat_map(Patch::paths).collect();
        let is_of_use = |it: &&Sampled| self.duration_ms.is_some() || !it.bursts.is_empty();
        let samples = self.files.iter().filter(is_of_use).filter(|it| !shared.contains(it.file.as_str()));
        let samples = samples.map(|sampled| (sampled.file.as_str(), sampled)).collect();
        let mut changes = Vec::new();
        for patch in joined.each() {
            changes.extend(self.split_patch(patch.clone(), &samples).await);
        }
        changes
    }

    async fn split_patch(&self, mut pinned: Patch, samples: &BTreeMap<&str, &Sampled>) -> Vec<(bool, Patch)> {
        let mut courses = self.courses(&pinned, samples).await;
        self.note_what_is_from_git(&mut courses).await;
        let texts = self.texts_for(&courses).await;
        let come_back = courses.iter().filter(|course| course.has_come_back).count();
        // What was moved must stay in one patch with its other half.
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let mut bare_manifests = Vec::new();
        for course in &courses {
            let file = &course.file;
            pinned.0.remove(file);
            let mut has_met_own = false;
            for (is_own, change) in self.cut(course, self.own_states(course, &texts, come_back > 1)).await {
                let patch = || Patch([(file.clone(), change.clone())].into());
                match (is_own, has_met_own) {
                    (true, false) => drop(pinned.0.insert(file.clone(), change)),
                    (false, false) => before.push((false, patch())),
                    _ => after.push((is_own, patch())),
                }
                has_met_own |= is_own;
            }
            if !has_met_own && self.evidence.changes_to_manifest(file).is_some_and(asks_for_change) {
                bare_manifests.push(file);
            }
        }
        // Taking back the lock file alone would leave it at odds with its manifest.
        let is_bound = |lock: &str| is_lock_file(lock) && bare_manifests.iter().any(|file| is_beside(lock, file));
        let (locks, rest) = pinned.0.into_iter().partition(|(file, _)| is_bound(file));
        let middle = [(true, Patch(rest)), (false, Patch(locks))];
        before.into_iter().chain(middle).chain(after).filter(|(_, patch)| !patch.is_empty()).collect()
    }

    /// Whether it was over too soon for anything to be told apart.
    fn was_instant(&self) -> bool {
        let most_ms = if self.parts.iter().any(|part| part.lasts) { INTERVAL_MS } else { EDGE_MS };
        self.duration_ms.is_none_or(|duration| duration < most_ms)
    }

    /// Leaves out the files whose whole change is plainly the call's.
    async fn courses(&self, pinned: &Patch, samples: &BTreeMap<&str, &Sampled>) -> Vec<Course> {
        let needs_judging = |file: &str| {
            !self.was_instant() || self.evidence.changes_to_manifest(file).is_some() || self.evidence.is_unnamed(file)
        };
        let was_removed = |file: &str| self.evidence.changed_before.contains(file);
        let moved_version = |file: &str| {
            let origins = self.evidence.origins_of(file);
            origins.iter().filter_map(|origin| pinned.0.get(origin)).find(|(_, after)| after.is_none())?.0.clone()
        };
        let is_in_doubt = |(file, (before, after)): &(&String, &(Version, Version))| {
            let may_hold_save =
                before.is_some() || was_removed(file) || moved_version(file).is_some_and(|it| Some(it) != *after);
            samples.contains_key(file.as_str()) || (needs_judging(file) && after.is_some() && may_hold_save)
        };
        let files: Vec<_> = pinned.0.iter().filter(is_in_doubt).collect();
        let stamps = self.workspace.stamps_of(files.iter().map(|(file, _)| *file)).await;
        let course = |(at, (file, (first, last))): (usize, (&String, &(Version, Version)))| {
            let stamp = stamps.get(at).copied().flatten();
            let mut states = self.states(samples.get(file.as_str()).copied(), stamp, last);
            if let (None, 1, false, Some(moved)) =
                (first, states.len(), samples.contains_key(file.as_str()), moved_version(file))
            {
                states.insert(0, State { seen: Some(Glance::Kept(Some(moved))), ..State::default() });
            }
            let was_missing = states.iter().any(State::is_missing) || (first.is_none() && was_removed(file));
            Course {
                file: file.clone(),
                first: first.clone(),
                states,
                size: stamp.map(|stamp| stamp.size),
                needs_judging: needs_judging(file),
                was_sampled: samples.contains_key(file.as_str()),
                has_come_back: was_missing && last.is_some(),
            }
        };
        files.into_iter().enumerate().map(course).collect()
    }

    /// The last state is the version `last`, which the look at the tree has found.
    fn states(&self, sampled: Option<&Sampled>, stamp: Option<Stamp>, last: &Version) -> Vec<State> {
        let bursts = sampled.iter().flat_map(|sampled| &sampled.bursts);
        let mut states: Vec<State> = bursts
            .map(|it| State {
                seen: it.seen.clone(),
                motion: it.motion,
                written_at: it.written_at,
                is_outside_call: it.is_early,
                is_from_git: false,
            })
            .collect();
        // The looks at the tree come a moment before the first sample and after the last.
        let is_unseen =
            self.duration_ms.is_some() && sampled.is_some_and(|it| it.stamp != stamp || it.bursts.is_empty());
        let seen = Some(Glance::Kept(last.clone()));
        match states.last_mut() {
            Some(state) if !state.is_outside_call && !is_unseen => state.seen = seen,
            // Without a sample, only the file's own time says when it changed.
            _ => {
                let written_at = stamp.map_or(0.0, |stamp| stamp.changed_at);
                let at_ms = (written_at as u64).saturating_sub(self.started_at);
                let motion = Motion { from_ms: at_ms, to_ms: at_ms, ..Motion::default() };
                states.push(State { seen, motion, written_at, is_outside_call: is_unseen, is_from_git: false });
            }
        }
        states
    }

    async fn note_what_is_from_git(&self, courses: &mut [Course]) {
        if !self.evidence.reach.has_git_move_files {
            return;
        }
        let (mut asked, mut contents) = (Vec::new(), Vec::new());
        for course in courses.iter_mut().filter(|course| course.needs_judging) {
            let count = course.states.len();
            for (at, state) in course.states.iter_mut().enumerate() {
                let Some(seen) = state.seen.clone() else { continue };
                let version = self.workspace.version_of(seen).await.unwrap_or_default();
                let Some(id) = content_id(&version) else { continue };
                let file = (at + 1 == count && course.size.is_some()).then(|| course.file.clone());
                contents.push(Content { id: id.into(), written_at: state.written_at, file });
                asked.push(state);
            }
        }
        let answers = self.workspace.come_from_git(contents).await;
        asked.into_iter().zip(answers).for_each(|(state, answer)| state.is_from_git = answer);
    }

    /// Reads the stored versions whose words are needed. What is no text is left out.
    async fn texts_for(&self, courses: &[Course]) -> Texts {
        let is_wanted = |course: &&Course| {
            let is_gits = course.states.iter().all(|state| state.is_from_git);
            course.needs_judging && !is_gits && course.size.is_none_or(|size| size <= MAX_TEXT_BYTES)
        };
        let mut bytes = 0;
        let has_room = |course: &&Course| {
            bytes += course.size.unwrap_or(0);
            bytes <= MAX_BYTES_IN_ALL
        };
        let wanted = courses.iter().filter(is_wanted).take_while(has_room);
        let versions = wanted.flat_map(|it| it.states.iter().filter_map(State::version).chain([&it.first]));
        let ids = Vec::from_iter(versions.filter_map(content_id).collect::<BTreeSet<_>>());
        let mut texts = Texts::new();
        for ids in ids.chunks(TEXTS_AT_ONCE) {
            let Ok(store) = self.workspace.store().await else { break };
            // The output is decoded before it gets here, so the sizes that git gives could not cut it.
            let mark = format!("version-{:08x}{:08x}:", self.workspace.host.random(), self.workspace.host.random());
            let format = format!("--batch={mark}%(objectname)");
            let output = store.git().feed(&["cat-file", &format], ids.join("\n") + "\n").await.unwrap_or_default();
            let each = output.split(&mark).filter_map(|it| it.strip_suffix('\n')?.split_once('\n'));
            texts.extend(each.filter(|(_, text)| !text.contains('\0')).map(|(id, text)| (id.into(), text.into())));
        }
        texts
    }

    /// For each state, whether the call has brought the file there. A program brings back many files, and a save one.
    fn own_states(&self, course: &Course, texts: &Texts, have_many_come_back: bool) -> Vec<bool> {
        let Course { file, first, states, .. } = course;
        let is_text = states.last().is_some_and(|state| state.text(texts).is_some());
        let mut own: Vec<bool> = states.iter().map(|state| !state.is_outside_call).collect();
        let is_new_binary = first.is_none() && !is_text;
        if !course.needs_judging || is_new_binary || self.evidence.is_left_to_tools(file, is_text) {
            return own;
        }
        let duration_ms = self.duration_ms.unwrap_or_default();
        let may_make = !course.has_come_back || have_many_come_back || !is_text || self.evidence.may_create(file);
        // A manager that may change anything accounts for no change if the file has more than there are managers.
        let change_count = states.iter().filter(|state| !state.is_outside_call).count();
        let is_telling =
            |asked: &&[ManifestChange]| !asked.contains(&ManifestChange::Any) || change_count <= asked.len();
        let asked_of_manager = self.evidence.asked_of_managers(file).filter(is_telling);
        let (mut before, mut is_missing) = (text_of(first, texts), first.is_none());
        let mut changes = Vec::new();
        for state in states {
            let (after, mut motion) = (state.text(texts), state.motion);
            let both = before.zip(after);
            motion.grows &= both.is_none_or(|(before, after)| after.starts_with(before));
            let is_confirmed = state.is_missing()
                || state.is_from_git
                || (is_missing && (may_make || motion.from_ms.abs_diff(duration_ms) <= EDGE_MS))
                || both.is_some_and(|(before, after)| before == after && !is_missing)
                || both
                    .zip(asked_of_manager)
                    .is_some_and(|((before, after), asked)| accounts_for(asked, before, after));
            if !state.is_outside_call {
                changes.push(Change { before, after, creates: is_missing, motion, is_confirmed });
            }
            (before, is_missing) = (after, state.is_missing());
        }
        let history = History { file, changes, duration_ms, was_sampled: course.was_sampled };
        let judged = history.own_changes(&self.evidence.writers_of(file, &self.parts));
        own.iter_mut().filter(|is_within_call| **is_within_call).zip(judged).for_each(|(own, is_own)| *own = is_own);
        own
    }

    /// Cuts the file's change wherever its author changes. Where the file was not read, the doubt covers both sides.
    async fn cut(&self, course: &Course, own: Vec<bool>) -> Vec<(bool, (Version, Version))> {
        let (mut changes, mut from, mut is_own) = (Vec::new(), course.first.clone(), true);
        for (at, state) in course.states.iter().enumerate() {
            is_own &= own[at];
            if own.get(at + 1) != Some(&is_own)
                && let Some(seen) = state.seen.clone()
                && let Ok(version) = self.workspace.version_of(seen).await
            {
                changes.push((is_own, (std::mem::replace(&mut from, version.clone()), version)));
                is_own = true;
            }
        }
        changes.retain(|(_, (before, after))| before != after);
        changes
    }
}

/// False for a plain install, which leaves the manifest alone.
fn asks_for_change(changes: &[ManifestChange]) -> bool {
    changes.iter().any(|change| *change != ManifestChange::Packages(Vec::new()))
}

fn is_beside(file: &str, other: &str) -> bool {
    file.rsplit_once('/').map(|(folder, _)| folder) == other.rsplit_once('/').map(|(folder, _)| folder)
}
