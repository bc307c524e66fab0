//! Finding route files. They are read anew on each use, so an edit needs no restart.

use std::rc::Rc;

use super::SavedRoute;
use super::file::{self, Problem};
use crate::base::diagnostic::Diagnostic;
use crate::base::path;
use crate::features::agents::Scope;
use crate::features::agents::surface::is_plain_name;
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::kernel::config::file::{self as config_file, FileError, Links};
use crate::kernel::layout::Layout;

const FOLDER: &str = "routes";
const MAX_FILES: usize = 200;

/// The project's folder or the user's, and whether a link there is followed.
pub fn folder_of(layout: &Layout, scope: Scope) -> (String, Links) {
    match scope {
        Scope::Project => (layout.project_file(FOLDER), Links::Refuse),
        _ => (layout.user_file(FOLDER), Links::Follow),
    }
}

/// The files of one folder.
#[derive(Default)]
pub struct Found {
    pub routes: Vec<SavedRoute>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Found {
    pub async fn read(host: &Host, layout: &Layout, scope: Scope) -> Self {
        let (folder, links) = folder_of(layout, scope);
        let mut found = Self::default();
        if !matches!(host.stat(&folder).await, Ok(Some(_))) {
            return found;
        }
        let listed = async {
            config_file::check_links(host, &folder, links).await?;
            Ok::<_, FileError>(host.list(&folder).await?)
        };
        let mut entries = listed.await.unwrap_or_else(|error| {
            found.skip(&folder, &format!("{error}."));
            Vec::new()
        });
        entries.retain(|it| it.kind != EntryKind::Folder && !it.name.starts_with('.') && stem(&it.name).is_some());
        if entries.len() > MAX_FILES {
            found.diagnostics.push(Diagnostic::new(&folder, format!("only its first {MAX_FILES} files are read.")));
        }
        for entry in entries.iter().take(MAX_FILES) {
            let path = path::join(&folder, &entry.name);
            let name = stem(&entry.name).unwrap_or_default().to_lowercase();
            if !is_route_name(&name) {
                found.skip(&path, "a route's name has only letters, digits, - and _. Rename the file.");
            } else if let Some(other) = found.routes.iter().find(|route| route.name == name) {
                let cause = format!("{} has the same name.", path::file_name(&other.path));
                found.skip(&path, &cause);
            } else {
                let template = found.read_file(host, &path, links).await.map(Rc::new);
                if let Err(problem) = &template {
                    found.skip(&problem.place_in(&path), &problem.cause);
                }
                found.routes.push(SavedRoute { name, scope, path, template });
            }
        }
        found
    }

    async fn read_file(&mut self, host: &Host, path: &str, links: Links) -> Result<file::Template, Problem> {
        let text = config_file::read(host, path, links).await;
        let text = text.map_err(|error| Problem::new(None, error))?;
        let (template, warnings) = file::parse(&text.unwrap_or_default())?;
        self.diagnostics.extend(warnings.iter().map(|it| Diagnostic::new(&it.place_in(path), &it.cause)));
        Ok(template)
    }

    fn skip(&mut self, place: &str, cause: &str) {
        self.diagnostics.push(Diagnostic::new(place, format!("skipped: {cause}")));
    }
}

/// It is one word of a command, and no option or path.
pub fn is_route_name(name: &str) -> bool {
    is_plain_name(name) && !name.starts_with('-')
}

fn stem(file_name: &str) -> Option<&str> {
    file_name.rsplit_once('.').filter(|(_, ending)| ending.eq_ignore_ascii_case("json")).map(|(stem, _)| stem)
}
