//! The files that a record rests on, and whether they are still as they were.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::Memory;
use super::record::Record;
use crate::base::path;
use crate::host::files::Fingerprint;

const MAX_FILES: usize = 8;

impl Memory<'_> {
    /// The files of the tree that a text names, with their digests.
    pub(super) async fn cited_files(&self, text: &str) -> BTreeMap<String, String> {
        let layout = self.layout;
        let is_break = |it: char| it.is_whitespace() || "`'\"()[]<>,;:#，。、：（）「」".contains(it);
        let words = text.split(is_break).map(|word| word.trim_start_matches('@').trim_end_matches(['.', '!', '?']));
        let names = words.filter(|word| word.contains(['.', '/']) || word.ends_with("file")).take(4 * MAX_FILES);
        let paths = names.flat_map(|name| [path::resolve(&layout.facts.cwd, name), path::resolve(&layout.tree, name)]);
        let paths: BTreeSet<String> = paths.filter(|file| path::is_within(&layout.tree, file)).collect();
        let digests = self.digests(paths.iter().cloned().collect()).await;
        let found = paths
            .iter()
            .zip(digests)
            .filter_map(|(file, hash)| Some((path::shorten(&layout.tree, file).to_owned(), hash?)));
        found.filter(|(_, hash)| hash != "folder").take(MAX_FILES).collect()
    }

    /// For each record, its files that have changed or are gone.
    pub async fn changed_files(&self, records: &[&Record]) -> Vec<Vec<String>> {
        let tree = &self.layout.tree;
        let files: HashSet<&String> = records.iter().flat_map(|record| record.evidence_files.keys()).collect();
        // An imported record could name any path.
        let files: Vec<&String> =
            files.into_iter().filter(|file| path::is_within(tree, &path::resolve(tree, file))).collect();
        let digests = self.digests(files.iter().map(|file| path::resolve(tree, file)).collect()).await;
        let now: HashMap<&String, Option<String>> = files.into_iter().zip(digests).collect();
        let changed = |record: &&Record| {
            let differs =
                |(file, hash): &(&String, &String)| now.get(file).is_some_and(|current| current.as_ref() != Some(hash));
            record.evidence_files.iter().filter(differs).map(|(file, _)| file.clone()).collect()
        };
        records.iter().map(changed).collect()
    }

    pub(super) async fn digests(&self, paths: Vec<String>) -> Vec<Option<String>> {
        if paths.is_empty() { Vec::new() } else { self.host.request(Fingerprint { paths }).await.unwrap_or_default() }
    }
}
