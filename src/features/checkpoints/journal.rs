//! One prompt's changes as lines of JSON in the cache, and what they add up to. A stored format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::{json, text};
use crate::features::workspace::checkpoint_files::{self, EXTENSION};
use crate::features::workspace::ledger::{Ledger, Part};
use crate::features::workspace::patch::Patch;
use crate::features::workspace::relocation::Relocation;
use crate::host::files::WriteMode;
use crate::host::{Host, HostResult};
use crate::kernel::layout::Layout;

pub const VERSION: u64 = 1;
pub const ID_PREFIX: &str = "prompt-";
pub const MAX_BYTES: u64 = 128 << 20;
const TIME_DIGITS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub version: u64,
    pub at: u64,
    /// The start of the prompt.
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    /// For a change, when its call began. It then falls between the call and its result in the conversation.
    pub at: u64,
    /// Which of the prompt's calls it is about.
    pub call: usize,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    /// What the call does, in a few words.
    Began(String),
    Ended,
    Changed(Patch),
    Unpinned(Patch),
    /// A change of which no versions are kept, as a sentence.
    Missed(String),
    /// Another limit of diff and undo, as a sentence.
    Note(String),
    /// The id of a run that it has started or resumed.
    Ran(String),
    Relocating(Vec<Relocation>),
    Undone(Patch, Part),
}

#[derive(Clone)]
pub struct Checkpoint {
    /// Its file's name, without the extension.
    name: String,
    pub header: Header,
    /// Its steps are the prompt's calls.
    pub ledger: Ledger,
    /// Each with the time at which the prompt took it up.
    pub runs: Vec<(u64, String)>,
    /// What diff and undo do not cover.
    pub notes: Vec<String>,
    /// When it last made a change of which no versions are kept.
    missed_at: Option<u64>,
    pub is_pruned: bool,
}

/// Names sort by time, and end in the id of their prompt.
pub fn name_for(at: u64, prompt: &str) -> String {
    let prompt: String = prompt.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
    format!("{ID_PREFIX}{}-{prompt}", text::base36(at, TIME_DIGITS))
}

pub fn prompt_of(name: &str) -> &str {
    name.rsplit('-').next().unwrap_or_default()
}

pub fn path_of(layout: &Layout, name: &str) -> String {
    checkpoint_files::path_of(&layout.cache_folder(), &format!("{name}{EXTENSION}"))
}

/// The names of this tree's checkpoints, the newest first.
pub async fn names(host: &Host, layout: &Layout) -> Vec<String> {
    let files = checkpoint_files::list(host, &layout.cache_folder()).await.unwrap_or_default();
    let names = files.iter().rev().filter_map(|file| file.name.strip_suffix(EXTENSION));
    names.filter(|name| name.starts_with(ID_PREFIX)).map(str::to_owned).collect()
}

/// The line before may be torn.
pub async fn append(host: &Host, path: &str, records: impl IntoIterator<Item = Record>) -> HostResult<()> {
    let lines = records.into_iter().fold(String::new(), |all, record| format!("{all}\n{}", serde_json::json!(record)));
    host.write(path, lines, WriteMode::Append).await
}

impl Checkpoint {
    /// Nothing if it is gone, or was cut short before it had a first line. The error is a sentence.
    pub async fn load(host: &Host, layout: &Layout, name: &str) -> Result<Option<Self>, String> {
        let unreadable = |why: String| format!("Checkpoint {name} cannot be read, because {why}.");
        let text = host.read_lossy(&path_of(layout, name), MAX_BYTES).await.map_err(|it| unreadable(it.to_string()))?;
        let mut lines = text.as_deref().unwrap_or_default().lines();
        let first: serde_json::Value = json::parse(lines.next().unwrap_or_default()).unwrap_or_default();
        if first["version"].as_u64() > Some(VERSION) {
            return Err(unreadable("a newer Chalin wrote it".into()));
        }
        Ok(json::read(&first).ok().map(|header| Self::fold(name, header, lines)))
    }

    fn fold<'a>(name: &str, header: Header, lines: impl Iterator<Item = &'a str>) -> Self {
        let (ledger, runs, notes, missed_at, is_pruned) = Default::default();
        let mut checkpoint = Self { name: name.into(), header, ledger, runs, notes, missed_at, is_pruned };
        let mut unended = Vec::new();
        for line in lines {
            let Ok(Record { at, call, event }) = json::parse(line) else {
                checkpoint.is_pruned |= json::parse::<serde_json::Value>(line).is_ok_and(|it| it["mark"] == "pruned");
                continue;
            };
            checkpoint.ledger.now = at;
            match event {
                Event::Began(what) => unended.push((call, at, what)),
                Event::Ended => unended.retain(|(open, ..)| *open != call),
                Event::Changed(patch) => checkpoint.ledger.add(call, true, &patch),
                Event::Unpinned(patch) => checkpoint.ledger.add(call, false, &patch),
                Event::Missed(note) => {
                    checkpoint.missed_at = Some(at);
                    checkpoint.notes.push(note);
                }
                Event::Note(note) => checkpoint.notes.push(note),
                Event::Ran(run) => checkpoint.runs.push((at, run)),
                Event::Relocating(relocations) => checkpoint.ledger.set_relocations(call, &relocations),
                Event::Undone(patch, part) => checkpoint.ledger.note_undone(&patch, Some(&part)),
            }
        }
        let unended = unended.into_iter().map(|(.., what)| format!("{what} has not ended, and is not covered."));
        checkpoint.notes.extend(unended);
        let mut seen = BTreeSet::new();
        checkpoint.notes.retain(|note| seen.insert(note.clone()));
        checkpoint
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the user sees and types: its name without the id of its prompt.
    pub fn id(&self) -> &str {
        self.name.rsplit_once('-').map_or(&self.name, |(id, _)| id)
    }

    /// When the primary agent's own calls last changed something. Nothing if they never did.
    pub fn changed_at(&self) -> Option<u64> {
        let has_pieces = !self.ledger.pieces().is_empty();
        self.ledger.changed_at().filter(|_| has_pieces).max(self.missed_at)
    }
}
