//! Bundles in the private folder, and those that pi-chalin left in the project. One that came with the repository
//! was not fetched by us, so it is never served, replaced or evicted.
//!
//! A page's text is stored as it came, because a redacted copy would be another answer than the first.

use serde_json::json;

use super::Web;
use super::bundle::{Bundle, State, VERSION};
use crate::base::json;
use crate::base::path;
use crate::host::files::{Entry, EntryKind, Remove, WriteMode};

const FOLDER: &str = "cache/webfetch";
const MAX_FILE_BYTES: u64 = 32 << 20;

/// Why a file in the cache is left alone.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("it may have come with the repository, since git tracks it or cannot tell")]
    Tracked,
    #[error("it is not a bundle that this version can read")]
    Unreadable,
}

/// A file of the cache, without its text.
pub struct Listed {
    pub key: String,
    pub bytes: u64,
    pub about: Result<About, Unusable>,
}

pub struct About {
    /// Its query, or its URLs.
    pub subject: String,
    pub sources: usize,
    pub state: State,
    pub age: String,
}

/// What git tracks in the folder. Nothing if it cannot tell.
struct Tracked(Option<String>);

impl Tracked {
    fn has(&self, entry: &Entry) -> bool {
        self.0.as_ref().is_none_or(|names| names.split('\0').any(|name| name.eq_ignore_ascii_case(&entry.name)))
    }
}

fn key_of(entry: &Entry) -> &str {
    entry.name.trim_end_matches(".json")
}

impl Web<'_> {
    /// The private folder comes first. A link could make the project's folder one that the repository tracks.
    async fn folders(&self) -> Vec<String> {
        let old = self.layout.project_file(FOLDER);
        let has_old = self.host.resolve(&old).await.is_ok_and(|real| real.exists && real.path == old);
        [self.layout.private_file(FOLDER)].into_iter().chain(has_old.then_some(old)).collect()
    }

    async fn find(&self, key: &str) -> Option<(String, Entry)> {
        for folder in self.folders().await {
            let file = path::join(&folder, &format!("{key}.json"));
            if let Ok(Some(entry)) = self.host.stat(&file).await {
                return Some((file, entry));
            }
        }
        None
    }

    /// Newest first.
    async fn files(&self) -> Vec<Entry> {
        let mut files = Vec::new();
        for folder in self.folders().await {
            files.extend(self.host.list(&folder).await.unwrap_or_default());
        }
        files.sort_by(|a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);
        files.retain(|entry| entry.kind == EntryKind::File && entry.name.ends_with(".json"));
        files.sort_by(|a, b| b.changed_at.total_cmp(&a.changed_at));
        files
    }

    async fn tracked(&self) -> Tracked {
        if !self.layout.in_git || self.folders().await.len() == 1 {
            return Tracked(Some(String::new()));
        }
        Tracked(self.host.git(&self.layout.project_file(FOLDER), &["ls-files", "-z"]).await)
    }

    async fn read(&self, key: &str, entry: &Entry, tracked: &Tracked) -> Result<Bundle, Unusable> {
        if tracked.has(entry) {
            return Err(Unusable::Tracked);
        }
        let (file, _) = self.find(key).await.ok_or(Unusable::Unreadable)?;
        let text = self.host.read_text(&file, MAX_FILE_BYTES).await.ok().flatten();
        let bundle = text.and_then(|text| json::parse::<Bundle>(&text).ok());
        bundle
            .filter(|it| !entry.is_link && it.version <= VERSION && !it.sources.is_empty())
            .ok_or(Unusable::Unreadable)
    }

    pub async fn load(&self, key: &str) -> Option<Result<Bundle, Unusable>> {
        let (_, entry) = self.find(key).await?;
        Some(self.read(key, &entry, &self.tracked().await).await)
    }

    pub(super) async fn store(&self, bundle: &Bundle) -> Result<(), String> {
        let (key, text) = (&bundle.cache.key, format!("{:#}\n", json!(bundle)));
        let Some(mut room) = ((self.config.max_cache_mb * 1_048_576.0) as u64).checked_sub(text.len() as u64) else {
            // An older copy must not outlive what has taken its place.
            self.remove(key).await;
            return Ok(());
        };
        let folder = self.layout.open_private_folder(self.host, FOLDER).await.map_err(|error| error.to_string())?;
        self.host
            .write(&path::join(&folder, &format!("{key}.json")), text, WriteMode::Replace)
            .await
            .map_err(|error| error.to_string())?;

        let mut others = self.files().await;
        others.retain(|entry| key_of(entry) != key);
        let fitting =
            others.iter().take_while(|it| room.checked_sub(it.size).map(|left| room = left).is_some()).count();
        if fitting < others.len() {
            let tracked = self.tracked().await;
            for entry in others[fitting..].iter().filter(|entry| !tracked.has(entry)) {
                self.remove(key_of(entry)).await;
            }
        }
        Ok(())
    }

    async fn remove(&self, key: &str) -> bool {
        let mut was_removed = false;
        for folder in self.folders().await {
            was_removed |=
                self.host.request(Remove { path: path::join(&folder, &format!("{key}.json")) }).await.is_ok();
        }
        was_removed
    }

    /// The key and the size of every bundle, newest first.
    pub async fn keys(&self) -> Vec<(String, u64)> {
        self.files().await.iter().map(|entry| (key_of(entry).into(), entry.size)).collect()
    }

    /// The newest bundles.
    pub async fn bundles(&self, most: usize) -> Vec<Listed> {
        let (files, now, mut listed) = (self.files().await, self.host.now(), Vec::new());
        let tracked = if files.is_empty() { Tracked(None) } else { self.tracked().await };
        for entry in files.iter().take(most) {
            let about = self.read(key_of(entry), entry, &tracked).await.map(|bundle| About {
                subject: if bundle.urls.is_empty() { format!("\"{}\"", bundle.query) } else { bundle.urls.join(" ") },
                sources: bundle.sources.len(),
                state: bundle.state(now),
                age: bundle.age(now),
            });
            listed.push(Listed { key: key_of(entry).into(), bytes: entry.size, about });
        }
        listed
    }

    /// Takes one of `keys`.
    pub async fn drop_bundle(&self, key: &str) -> Result<(), String> {
        match self.load(key).await {
            Some(Err(tracked @ Unusable::Tracked)) => Err(tracked.to_string()),
            _ if self.remove(key).await => Ok(()),
            _ => Err("its file cannot be removed".into()),
        }
    }
}
