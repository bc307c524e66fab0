//! One file as it is at this moment. A small text is only read, so that no process stands between
//! the wish to look and the look. It is put into the store when it turns out to be needed.

use super::Workspace;
use super::coverage::MAX_FILE_BYTES;
use super::git::Failure;
use super::patch::{Patch, Version, content_id};
use crate::base::path;
use crate::host::files::{Contents, EntryKind, Read, Stat};

const MAX_READ_BYTES: u64 = 256 << 10;

#[derive(Clone, PartialEq)]
pub enum Glance {
    Text { text: String, is_executable: bool },
    Kept(Version),
}

impl Workspace<'_> {
    /// `file` is a path in the tree.
    pub async fn glance(&self, file: &str) -> Result<Glance, Failure> {
        let path = path::join(&self.layout.tree, file);
        if let Some(copies) = self.copies() {
            let text = copies.read(&path).await?;
            return Ok(text.map_or(Glance::Kept(None), |text| Glance::Text { text, is_executable: false }));
        }
        if let Some(seen) = self.quick_glance(file).await {
            return Ok(seen);
        }
        if self.host.stat(&path).await?.is_some_and(|entry| entry.size > MAX_FILE_BYTES && !entry.is_link) {
            return Err(Failure(format!("it is over {} MB", MAX_FILE_BYTES >> 20)));
        }
        Ok(Glance::Kept(self.versions_now(&*self.store().await?, vec![file]).await?.remove(file)))
    }

    /// Nothing unless the file is missing or a small text.
    pub async fn quick_glance(&self, file: &str) -> Option<Glance> {
        let path = path::join(&self.layout.tree, file);
        let Some(entry) = self.host.stat(&path).await.ok()? else { return Some(Glance::Kept(None)) };
        (entry.kind == EntryKind::File && !entry.is_link).then_some(())?;
        let Contents::Text(text) = self.host.request(Read { path, max_bytes: MAX_READ_BYTES }).await.ok()? else {
            return None;
        };
        Some(Glance::Text { text, is_executable: entry.permissions.is_some_and(|it| it & 0o100 != 0) })
    }

    /// Puts what was seen into the store.
    pub async fn version_of(&self, glance: Glance) -> Result<Version, Failure> {
        match (glance, self.copies()) {
            (Glance::Kept(version), _) => Ok(version),
            (Glance::Text { text, .. }, Some(copies)) => copies.keep(Some(&text)).await,
            (Glance::Text { text, is_executable }, None) => {
                let id =
                    self.store().await?.git().feed(&["hash-object", "-w", "--no-filters", "--stdin"], text).await?;
                Ok(Some(format!("{} {}", if is_executable { "100755" } else { "100644" }, id.trim_end())))
            }
        }
    }

    /// Copies those of the versions into the store that it has only borrowed, since the user's git may discard them.
    pub async fn keep_borrowed(&self, patches: &[Patch]) -> Result<(), Failure> {
        if self.copies().is_some() {
            return Ok(());
        }
        let store = self.store().await?;
        let versions = patches.iter().flat_map(|patch| patch.0.values()).flat_map(|(before, after)| [before, after]);
        let ids: Vec<&str> = versions.filter_map(content_id).collect();
        let loose = |id: &&str| store.file(&format!("store/objects/{}/{}", &id[..2], &id[2..]));
        let found = self.host.request(Stat { paths: ids.iter().map(loose).collect() }).await?;
        store.pack(ids.into_iter().zip(found).filter(|(_, own)| own.is_none()).map(|(id, _)| id).collect()).await
    }
}
