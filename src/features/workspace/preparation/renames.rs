//! Which of the folders and copies that a worktree was given have been moved in it. Each is known by
//! its inode, which a move keeps and a new file of the same name or content lacks.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::path;
use crate::features::workspace::Failure;
use crate::features::workspace::listing::{Listing, with_folders};
use crate::features::workspace::worktree::Worktree;
use crate::host::files::{EntryKind, IdentifyFolders};

/// Where each moved path is now, by where it was. What went along with its folder is not listed.
#[derive(Clone, Default)]
pub struct Renames(pub BTreeMap<String, String>);

impl Renames {
    /// The move that decides where this path is now.
    pub fn nearest<'a>(&'a self, file: &'a str) -> Option<(&'a String, &'a String)> {
        with_folders(file).filter_map(|place| self.0.get_key_value(place)).last()
    }

    pub fn place_of(&self, file: &str) -> String {
        self.nearest(file).map_or_else(|| file.into(), |(from, to)| format!("{to}{}", &file[from.len()..]))
    }
}

impl Worktree {
    /// The identities of these paths and the folders above them. A link has none, nor has what lies behind one.
    pub(super) async fn identities<'a>(
        &self,
        files: impl Iterator<Item = &'a String>,
    ) -> Result<BTreeMap<String, String>, Failure> {
        let places: BTreeSet<String> = files.flat_map(|file| with_folders(file)).map(str::to_owned).collect();
        let paths = places.iter().map(|place| path::join(&self.layout.tree, place)).collect();
        let ids = self.host().request(IdentifyFolders { paths }).await.unwrap_or_default();
        let mut found = BTreeMap::new();
        for ((place, entry), id) in places.iter().zip(self.stat(places.iter()).await?).zip(ids) {
            let is_reached = place.rsplit_once('/').is_none_or(|(folder, _)| found.contains_key(folder));
            let Some((entry, id)) = entry.filter(|it| is_reached && !it.is_link).zip(id) else { continue };
            // A file that was moved by itself and then changed is the step's own.
            let content = (entry.kind == EntryKind::File).then_some((entry.size, entry.dates_from));
            found.insert(place.clone(), format!("{} {} {content:?}", id.inode, id.birth));
        }
        Ok(found)
    }

    /// A moved path is looked for among the worktree's `newcomers`.
    pub(in crate::features::workspace) async fn renames(&self, newcomers: &Listing) -> Result<Renames, Failure> {
        let given = self.given.borrow().identities.clone();
        let mut renames = Renames::default();
        if given.is_empty() || self.identities(given.keys()).await? == given {
            return Ok(renames);
        }
        let now = self.identities(given.keys().chain(&newcomers.files).chain(&newcomers.ignored)).await?;
        let places: BTreeMap<&String, &String> = now.iter().map(|(place, id)| (id, place)).collect();
        // A folder comes before what is in it.
        for (place, id) in &given {
            if now.get(&renames.place_of(place)) != Some(id) {
                renames.0.extend(places.get(id).map(|found| (place.clone(), found.to_string())));
            }
        }
        Ok(renames)
    }
}
