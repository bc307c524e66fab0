//! Files in memory. A folder exists when something is in it.

use std::collections::BTreeMap;

use chalin::base::path;
use serde_json::{Value, json};

#[derive(Clone, Default)]
pub struct Disk {
    pub files: BTreeMap<String, String>,
    /// From a link to its absolute target.
    pub links: BTreeMap<String, String>,
    /// How many more writes succeed.
    pub writes_left: Option<usize>,
    /// If this is set, the files as they were after each write to a journal.
    pub moments: Option<Vec<BTreeMap<String, String>>>,
    /// If this is set, the time of every entry, whatever is written.
    pub changed_at: Option<u64>,
}

pub type PortResult = Result<Value, (&'static str, String)>;

impl Disk {
    pub fn real(&self, named: &str) -> String {
        named.split('/').fold("/".to_owned(), |so_far, part| {
            let next = path::resolve(&so_far, part);
            self.links.get(&next).map_or(next, |target| self.real(target))
        })
    }

    fn children(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = path::join(folder, "");
        let below = self.files.range(prefix.clone()..).map(|(file, _)| file).take_while({
            let prefix = prefix.clone();
            move |file| file.starts_with(&prefix)
        });
        below.chain(self.links.keys()).filter_map(move |file| file.strip_prefix(&prefix)?.split('/').next())
    }

    fn entry(&self, named: &str) -> Value {
        let real = self.real(named);
        let (kind, text) = match self.files.get(&real) {
            Some(text) => ("file", text.as_str()),
            None if self.children(&real).next().is_some() => ("folder", ""),
            None => return Value::Null,
        };
        let stamp = self.changed_at.unwrap_or_else(|| text.bytes().map(u64::from).sum());
        json!({ "name": path::file_name(named), "kind": kind, "isLink": self.links.contains_key(named), "size": text.len(), "changedAt": stamp })
    }

    pub fn serve(&mut self, port: &str, input: &Value) -> PortResult {
        let named = input["path"].as_str().unwrap_or_default();
        let real = self.real(named);
        let paths = || input["paths"].as_array().unwrap().iter().map(|path| path.as_str().unwrap());
        Ok(match port {
            "files.stat" => paths().map(|path| self.entry(path)).collect(),
            "files.digest" => paths().map(|path| json!(self.files.get(path))).collect(),
            "files.resolve" => json!({ "path": real, "exists": !self.entry(&real).is_null() }),
            "files.list" => {
                let names: std::collections::BTreeSet<_> = self.children(&real).collect();
                names
                    .into_iter()
                    .map(|name| self.entry(&path::join(&real, name)))
                    .filter(|entry| !entry.is_null())
                    .collect()
            }
            "files.remove" => self.files.remove(named).map(|_| Value::Null).ok_or(("notFound", real))?,
            "files.move" | "files.identify" | "files.loaded" => return Err(("unsupported", port.into())),
            "files.makeFolder" => Value::Null,
            "files.removeFolder" => {
                self.files.retain(|file, _| !path::is_within(named, file));
                Value::Null
            }
            "files.read" => match self.files.get(&real) {
                None => return Err(("notFound", real)),
                Some(text) if Some(text.len() as u64) > input["maxBytes"].as_u64() => return Err(("tooLarge", real)),
                Some(text) => json!({ "text": text }),
            },
            _ => return self.write(real, input),
        })
    }

    fn write(&mut self, real: String, input: &Value) -> PortResult {
        if input["mode"] == "create" && self.files.contains_key(&real) {
            return Err(("exists", real));
        }
        if let Some(left) = &mut self.writes_left {
            *left = left.checked_sub(1).ok_or(("failed", "ENOSPC: no space left on device".to_owned()))?;
        }
        let is_journal = real.contains("/runs/") && real.ends_with(".jsonl");
        let file = self.files.entry(real).or_default();
        if input["mode"] != "append" {
            file.clear();
        }
        file.push_str(input["text"].as_str().unwrap());
        if is_journal && let Some(moments) = &mut self.moments {
            moments.push(self.files.clone());
        }
        Ok(Value::Null)
    }
}
