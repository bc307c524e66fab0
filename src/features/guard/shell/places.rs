//! The files that a command names, and the folders that the shell may be in when it does.

use super::arguments::{Arg, listed};
use super::judge::{COMMAND_WORK, Input, Judge};
use super::syntax::{Redirect, Word};
use super::{Access, Class, PathUse};
use crate::base::path;

const MAX_FOLDERS: usize = 16;

impl Judge<'_> {
    pub fn redirect(&mut self, redirect: &Redirect) {
        let (word, access) = match redirect {
            Redirect::Read(word) => (word, Access::Read),
            Redirect::Write(word) | Redirect::Append(word) | Redirect::Duplicate(word) => (word, Access::Write),
            Redirect::Input(word) => return self.feed(word),
            Redirect::HereDocument(body) => return body.get().into_iter().for_each(|word| self.feed(word)),
        };
        if access == Access::Read {
            self.input = Input::Unknown;
        }
        for target in self.expand_all(std::slice::from_ref(word)) {
            let is_descriptor =
                target.literal().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'));
            if target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/") {
                self.raise(Class::Dangerous, "it opens a network connection");
            } else if access == Access::Read && target.may_hide_flag {
                // Even for reading, bash turns some names into connections.
                self.raise(Class::Changes, "it redirects from a file whose name is known only when it runs");
            } else if !(is_descriptor && matches!(redirect, Redirect::Duplicate(_))) {
                self.use_path(&target, access);
                if access == Access::Write {
                    self.note_output(vec![&target], matches!(redirect, Redirect::Append(_)));
                }
            }
        }
    }

    fn feed(&mut self, word: &Word) {
        let text = self.expand_one(word);
        self.input = if text.is_known { Input::Text(text.text) } else { Input::Unknown };
    }

    pub fn use_path(&mut self, arg: &Arg, access: Access) {
        const DEVICES: &str = "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/fd/1 /dev/fd/2 /dev/zero /dev/urandom";
        const LONGEST_PATH: usize = 4096;
        if listed(DEVICES, &arg.text) {
            return;
        }
        if access == Access::Write {
            self.classify(Class::Changes, format!("it writes to {}", arg.text));
        }
        // Of a path that is partly unknown, the folder before that part can still be judged.
        let known = if arg.is_known {
            &arg.text
        } else {
            arg.text.split('…').next().and_then(|start| start.get(..=start.rfind('/')?)).unwrap_or("")
        };
        if known.is_empty() || known.len() > LONGEST_PATH || !self.spend(self.folders.len() * COMMAND_WORK) {
            return;
        }
        let path = if arg.is_known { known.to_owned() } else { format!("{known}…") };
        let uses = self.folders.iter().map(|folder| PathUse {
            folder: folder.clone(),
            path: path.clone(),
            has_wildcard: arg.has_wildcard,
            access,
        });
        self.verdict.paths.extend(uses);
    }

    pub fn change_folder(&mut self, target: &Arg) {
        let moved = match target.literal() {
            Some("-") if !self.visited.is_empty() => self.visited.clone(),
            Some(folder) if folder != "-" => {
                self.use_path(target, Access::List);
                self.folders.iter().map(|current| path::resolve(current, folder)).collect()
            }
            _ => {
                self.is_folder_unknown = true;
                return self.raise(Class::Changes, "it changes to a folder that is known only when it runs");
            }
        };
        self.visited.append(&mut self.folders);
        self.visited.sort();
        self.visited.dedup();
        self.spend(self.visited.iter().map(String::len).sum());
        self.may_be_in(&moved);
    }

    pub fn may_be_in(&mut self, folders: &[String]) {
        self.folders.extend_from_slice(folders);
        self.folders.sort();
        self.folders.dedup();
        if self.folders.len() > MAX_FOLDERS {
            self.give_up("it changes folders too often to judge");
        }
    }
}
