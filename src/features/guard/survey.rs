//! Where a tree has credential files, and folders in which no step may write.
//!
//! Git is not asked, since such files are mostly ignored and a host may have no processes.

use std::collections::BTreeSet;

use futures::future::join_all;
use futures::lock::Mutex;

use super::credentials::is_credential_file;
use super::paths::PROTECTED;
use crate::base::path;
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::kernel::layout::Layout;

const MAX_FOLDERS: usize = 20_000;
/// A tree is walked again once this many times as long as the walk took has passed.
const REST_FACTOR: u64 = 20;
/// The keys in these are the test data of other people's packages, or copies.
const PASSED_OVER: &str = "node_modules bower_components .pnpm-store .yarn site-packages __pycache__ Pods .gradle";
/// A folder with one of these entries holds other people's packages too, whatever its name.
const MARKS_OF_PASSED_OVER: [&str; 4] = ["pyvenv.cfg", "CACHEDIR.TAG", "conda-meta", "autoload.php"];

#[derive(Default)]
pub struct Survey(Mutex<Findings>);

#[derive(Default)]
struct Findings {
    credential_files: BTreeSet<String>,
    /// The protected folders of the first walk only, since a step may remove a repository that it has made.
    protected: Option<Vec<String>>,
    stale_at: u64,
}

impl Survey {
    /// Every credential file that has been seen in the tree during the run.
    pub async fn credential_files(&self, host: &Host, layout: &Layout) -> BTreeSet<String> {
        let mut findings = self.0.lock().await;
        let began = host.now();
        if began < findings.stale_at {
            // A new one is most likely to be put here, and these few are quick to look at.
            let near = path::ancestors(&layout.facts.cwd).filter(|folder| path::is_within(&layout.tree, folder));
            findings.look_into(host, layout, &near.map(str::to_owned).collect::<Vec<_>>(), &mut Vec::new()).await;
            return findings.credential_files.clone();
        }
        let mut level = vec![layout.tree.clone()];
        let mut room = MAX_FOLDERS;
        let mut protected = Vec::new();
        while !level.is_empty() {
            room -= level.len();
            level = findings.look_into(host, layout, &level, &mut protected).await;
            level.truncate(room);
        }
        findings.protected.get_or_insert(protected);
        findings.stale_at = host.now() + host.now().saturating_sub(began).max(1) * REST_FACTOR;
        findings.credential_files.clone()
    }

    pub async fn protected_folders(&self) -> Vec<String> {
        self.0.lock().await.protected.clone().unwrap_or_default()
    }
}

impl Findings {
    /// Returns the folders in these that are worth a look.
    async fn look_into(
        &mut self,
        host: &Host,
        layout: &Layout,
        folders: &[String],
        protected: &mut Vec<String>,
    ) -> Vec<String> {
        const AT_ONCE: usize = 64;
        let mut inner = Vec::new();
        let cache = layout.trees_folder();
        for some in folders.chunks(AT_ONCE) {
            for (folder, entries) in some.iter().zip(join_all(some.iter().map(|folder| host.list_kinds(folder))).await)
            {
                let entries = entries.unwrap_or_default();
                let is_passed_over =
                    *folder != layout.tree && entries.iter().any(|it| MARKS_OF_PASSED_OVER.contains(&it.name.as_str()));
                for entry in entries {
                    let file = path::join(folder, &entry.name);
                    if PROTECTED.contains(&entry.name.as_str()) {
                        protected.push(file);
                    } else if entry.kind == EntryKind::File && is_credential_file(&file) {
                        self.credential_files.insert(file);
                    } else if entry.kind == EntryKind::Folder && !entry.is_link && !is_passed_over && file != cache {
                        inner.extend((!PASSED_OVER.split(' ').any(|name| name == entry.name)).then_some(file));
                    }
                }
            }
        }
        inner
    }
}
