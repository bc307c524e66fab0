//! Holds a command between its parts, so that what each part changes is seen by itself.
//!
//! The shell makes a file that is named after the next part, and waits until we have removed it.

use crate::base::{path, text};
use crate::features::guard::shell::Parts;
use crate::host::Host;
use crate::host::files::{MakeFolder, Remove, RemoveFolder};

const SHORTEST_POLL_MS: u64 = 10;
/// A change is judged by how near it is to the end of its part, so that end must be noticed soon.
const LONGEST_POLL_MS: u64 = 40;

pub struct Pauses<'a> {
    host: &'a Host,
    /// In the temp folder, where a sandboxed writer may write too.
    folder: String,
}

impl<'a> Pauses<'a> {
    pub async fn open(host: &'a Host, temp_dir: &str) -> Option<Self> {
        let folder = path::join(temp_dir, &format!("chalin-pause-{:08x}{:08x}", host.random(), host.random()));
        host.request(MakeFolder { path: folder.clone(), private: true }).await.ok()?;
        Some(Self { host, folder })
    }

    /// The command that pauses. It has no more lines than before, so the shell's messages name the right ones.
    pub fn insert_into(&self, parts: &Parts) -> String {
        let one_line = include_str!("pause.sh").lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let function = text::fill(&one_line, &[("folder", &text::shell_word(&self.folder))]);
        format!("{function} {}", parts.with_calls_of("chalin_pause"))
    }

    /// Waits until the command pauses, and gives the part that comes next.
    pub async fn next(&self) -> usize {
        let began = self.host.now();
        loop {
            let waiting = self.host.list(&self.folder).await.unwrap_or_default();
            if let Some(part) = waiting.iter().find_map(|entry| entry.name.parse().ok()) {
                return part;
            }
            let waited = self.host.now().saturating_sub(began);
            self.host.sleep((waited / 10).clamp(SHORTEST_POLL_MS, LONGEST_POLL_MS)).await;
        }
    }

    pub async fn release(&self, part: usize) {
        self.host.request(Remove { path: path::join(&self.folder, &part.to_string()) }).await.ok();
    }
}

impl Drop for Pauses<'_> {
    fn drop(&mut self) {
        self.host.notify(RemoveFolder { path: std::mem::take(&mut self.folder) });
    }
}
