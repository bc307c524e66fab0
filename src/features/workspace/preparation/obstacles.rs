//! Why a worktree would not be a writer's own.

use super::environments::PathVariables;
use super::{programs, selection};
use crate::base::path;
use crate::features::workspace::coverage::Coverage;
use crate::features::workspace::listing::Listing;
use crate::features::workspace::settings::Worktrees;
use crate::features::workspace::{Failure, Workspace};
use crate::host::files::EntryKind;

const MAX_GIGABYTES: u64 = 5;

impl Workspace<'_> {
    /// Why there can be no worktree whose commands leave the user's files alone and run the step's code.
    pub async fn check_copies(&self, settings: &Worktrees) -> Result<(), Failure> {
        self.check_isolation().await?;
        let host = self.host;
        let layout = self.layout;
        let mut listing = Listing::of_tree(host, layout).await?;
        Coverage::limit_untracked(host, &layout.tree, &mut listing).await?;
        listing.check_fits_worktree()?;
        let path_variables = PathVariables::read(host).await;
        let patterns = path_variables.with_active(host, &layout.tree, &settings.link).await;
        let has_sources = async |folder: &str| listing.files.iter().any(|file| path::is_within(folder, file));
        let dependencies =
            selection::dependencies(host, &layout.tree, &listing.ignored, &patterns, has_sources).await?;

        // A pattern that ends in a slash does not make git ignore a link.
        for file in listing.files.iter().filter(|file| selection::is_named(&patterns, file)) {
            let link = path::join(&layout.tree, file);
            let is_link = host.stat(&link).await?.is_some_and(|it| it.is_link && it.kind == EntryKind::Folder);
            if is_link && !path::is_within(&layout.tree, &host.resolve(&link).await?.path) {
                return Err(Failure(format!("{file} is a link out of the project that git does not ignore")));
            }
        }
        if let Some((name, _)) = dependencies.first() {
            if path::is_windows(&layout.tree) {
                return Err(Failure(format!("{name} cannot be cloned on Windows")));
            }
            if path::is_within(&layout.tree, &layout.facts.home) {
                return Err(Failure(format!(
                    "the checkout holds your home folder, so a copy of {name} would not work"
                )));
            }
        }
        if listing.files.iter().any(|file| file.ends_with(".py")) {
            if let Some(prefix) = path_variables.importer(host, layout, &dependencies).await {
                return Err(Failure(format!(
                    "the Python environment {prefix} imports your checkout, so a check in a worktree would test your code"
                )));
            }
            if let Some(prefix) = path_variables.shared(host, &dependencies).await {
                return Err(Failure(format!(
                    "the Python environment {prefix} is active and outside the project, so worktrees would share its packages"
                )));
            }
        }
        let mut kilobytes = 0;
        for (name, real) in &dependencies {
            kilobytes += programs::kilobytes(host, real).await?;
            if kilobytes > MAX_GIGABYTES << 20 {
                return Err(Failure(format!(
                    "with {name}, each worktree would need a copy of over {MAX_GIGABYTES} GB"
                )));
            }
        }
        Ok(())
    }
}
