//! The rules of nested `.gitignore` files, matched by the `ignore` crate.

use std::rc::Rc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The named classes that git knows and the library does not, with their members.
const CLASSES: [(&str, &str); 9] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:blank:]", " \t"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:print:]", " -~"),
    ("[:space:]", " \t-\r"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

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
        builder.allow_unclosed_class(false);
        for line in text.lines() {
            // As in git, a malformed line matches nothing.
            builder.add_line(None, &in_library_syntax(line)).ok();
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

/// To git a brace is an ordinary character, and to the library it begins a group of alternatives.
fn in_library_syntax(line: &str) -> String {
    let line = line.replace("\\{", "{").replace("\\}", "}").replace('{', "\\{").replace('}', "\\}");
    CLASSES.iter().fold(line, |line, (name, members)| line.replace(name, members))
}
