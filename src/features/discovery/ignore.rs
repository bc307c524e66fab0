//! The rules of nested `.gitignore` files, matched by the `ignore` crate.

use std::rc::Rc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::ignore_syntax;

/// The rules of one file, and of the files above it.
pub struct Rules {
    above: Option<Rc<Rules>>,
    folder_bytes: usize,
    own: Gitignore,
}

impl Rules {
    /// `folder` ends in a slash or is empty, and is the start of each path that the rules are asked about.
    pub fn read(above: Option<Rc<Self>>, folder: &str, text: &str) -> Rc<Self> {
        let mut builder = GitignoreBuilder::new(".");
        for line in text.split('\n').filter_map(ignore_syntax::for_library) {
            builder.add_line(None, &line).ok();
        }
        let own = builder.build().unwrap_or_else(|_| Gitignore::empty());
        Rc::new(Self { above, folder_bytes: folder.len(), own })
    }

    /// The last rule that fits decides, in the nearest file that has one.
    pub fn ignore(&self, file: &str, is_folder: bool) -> bool {
        match self.own.matched(&file[self.folder_bytes..], is_folder) {
            Match::None => self.above.as_ref().is_some_and(|above| above.ignore(file, is_folder)),
            verdict => verdict.is_ignore(),
        }
    }
}
