//! Engram's HTTP API in memory, with the quirks of both versions. Its search is SQLite's, as there.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::harness::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    First,
    Second,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Up,
    Down,
    Hung,
    /// It saves a new observation, and never says so.
    Late,
}

pub struct Engram {
    version: Version,
    pub health: Health,
    pub observations: Vec<Value>,
    /// The project of each.
    pub sessions: BTreeMap<String, String>,
    pub has_cloud: bool,
}

pub type Server = Rc<RefCell<Engram>>;

impl World {
    pub fn with_engram(mut self, version: Version, memory: Value) -> (Self, Server) {
        let engram = Engram {
            version,
            health: Health::Up,
            observations: Vec::new(),
            sessions: BTreeMap::new(),
            has_cloud: false,
        };
        let server = Rc::new(RefCell::new(engram));
        let shared = server.clone();
        self.variables = json!({});
        self.services = Box::new(move |port, input| {
            let mut engram = shared.borrow_mut();
            match (port, engram.health) {
                ("process.launch", _) if input["program"] == "missing" => Some((0, Err(("failed", "ENOENT".into())))),
                ("process.launch", _) => {
                    engram.health = Health::Up;
                    Some((0, Ok(Value::Null)))
                }
                ("http.json", Health::Late) if input["url"].as_str().unwrap().ends_with("/observations") => {
                    engram.answer(input);
                    Some((u64::MAX / 2, Ok(Value::Null)))
                }
                ("http.json", Health::Up | Health::Late) => {
                    let (status, body) = engram.answer(input);
                    Some((
                        1,
                        Ok(json!({ "status": status, "body": body.as_str().map_or(body.to_string(), str::to_owned) })),
                    ))
                }
                ("http.json", Health::Down) => Some((0, Err(("failed", "ECONNREFUSED".into())))),
                ("http.json", Health::Hung) => Some((u64::MAX / 2, Ok(Value::Null))),
                _ => None,
            }
        });
        (self.user_config(json!({ "memory": memory })), server)
    }
}

fn unescaped(value: &str) -> String {
    let mut pieces = value.split('%');
    let start = pieces.next().unwrap().bytes();
    let rest =
        pieces.flat_map(|piece| [u8::from_str_radix(&piece[..2], 16).unwrap()].into_iter().chain(piece[2..].bytes()));
    String::from_utf8(start.chain(rest).collect()).unwrap()
}

impl Engram {
    pub fn live(&self) -> Vec<&Value> {
        self.observations.iter().filter(|it| it["deleted_at"].is_null()).collect()
    }

    pub fn contents(&self) -> Vec<&str> {
        self.live().iter().map(|it| it["content"].as_str().unwrap()).collect()
    }

    /// As another program would have saved it.
    pub fn seed(&mut self, kind: &str, content: &str) {
        self.sessions.insert("theirs".into(), "app".into());
        self.add(json!({ "session_id": "theirs", "project": "app", "scope": "project", "type": kind, "title": "A note", "content": content }));
    }

    fn stored(&self, content: &Value) -> Value {
        let (content, most) = (content.as_str().unwrap(), if self.version == Version::First { 2_000 } else { 50_000 });
        let private =
            content.split_once("<private>").and_then(|(before, rest)| Some((before, rest.split_once("</private>")?.1)));
        let content = private.map_or(content.into(), |(before, after)| format!("{before}[REDACTED]{after}"));
        if content.len() > most {
            format!("{}... [truncated]", String::from_utf8_lossy(&content.as_bytes()[..most]))
        } else {
            content
        }
        .into()
    }

    fn add(&mut self, mut body: Value) -> Value {
        body["content"] = self.stored(&body["content"]);
        let same = |other: &&mut Value, fields: &[&str]| {
            other["deleted_at"].is_null() && fields.iter().all(|field| other[field] == body[field])
        };
        let has_key = body["topic_key"].is_string();
        if let Some(old) =
            self.observations.iter_mut().find(|it| has_key && same(it, &["topic_key", "project", "scope"]))
        {
            old["content"] = body["content"].clone();
            old["revision_count"] = json!(2);
            return old["id"].clone();
        }
        body["id"] = json!(self.observations.len() + 1);
        body["revision_count"] = json!(1);
        body["created_at"] = json!("2027-01-02 03:04:05");
        self.observations.push(body);
        self.observations.len().into()
    }

    fn search(&self, query: &str) -> Vec<usize> {
        let sql = rusqlite::Connection::open_in_memory().unwrap();
        sql.execute_batch("CREATE VIRTUAL TABLE fts USING fts5(title, content)").unwrap();
        for it in self.live() {
            let row = (it["id"].as_i64(), it["title"].as_str(), it["content"].as_str());
            sql.execute("INSERT INTO fts (rowid, title, content) VALUES (?, ?, ?)", row).unwrap();
        }
        let phrases: Vec<String> =
            query.split_whitespace().map(|word| format!("\"{}\"", word.trim_matches('"'))).collect();
        let mut found = sql.prepare("SELECT rowid FROM fts WHERE fts MATCH ? ORDER BY rank").unwrap();
        found
            .query_map([phrases.join(" ")], |row| row.get::<_, u32>(0))
            .unwrap()
            .map(|id| id.unwrap() as usize)
            .collect()
    }

    fn answer(&mut self, request: &Value) -> (u16, Value) {
        let target = request["url"].as_str().unwrap().splitn(4, '/').nth(3).unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query: BTreeMap<_, _> = query
            .split('&')
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name, unescaped(value)))
            .collect();
        let mut body: Value = request["body"].as_str().map_or(Value::Null, |body| serde_json::from_str(body).unwrap());
        if let Some(key) = body["topic_key"].as_str() {
            body["topic_key"] = key.replace(' ', "-").into();
        }
        let is_second = self.version == Version::Second;
        let is_unknown =
            is_second && query.get("project").is_some_and(|name| !self.sessions.values().any(|known| known == name));
        let id = path.strip_prefix("observations/").and_then(|id| id.parse::<usize>().ok());
        let id = id.filter(|id| self.live().iter().any(|it| it["id"] == *id));
        let page = |ids: Vec<usize>, most: usize| {
            let fits = |it: &&Value| {
                ["project", "scope"].iter().all(|field| query.get(field).is_none_or(|wanted| it[field] == *wanted))
            };
            let found = ids
                .iter()
                .map(|id| &self.observations[id - 1])
                .filter(fits)
                .take(query["limit"].parse::<usize>().unwrap().min(most));
            (200, Some(found.cloned().collect::<Vec<_>>()).filter(|found| !found.is_empty()).into())
        };
        match (request["method"].as_str().unwrap(), path, id) {
            (_, "health", _) => (200, json!({ "status": "ok", "service": "engram", "version": "0.1.0" })),
            _ if is_unknown => (404, json!({ "error": "no such project", "code": "unknown_project" })),
            (_, "project/current", _) if is_second => {
                (200, json!({ "project": "app", "project_source": "git_remote" }))
            }
            (_, "sync/status", _) if is_second => (200, json!({ "enabled": self.has_cloud })),
            (_, "search", _) => page(self.search(&query["q"]), 20),
            (_, "observations/recent", _) => {
                page(self.live().iter().rev().map(|it| it["id"].as_u64().unwrap() as usize).collect(), usize::MAX)
            }
            (_, "sessions", _) => {
                self.sessions.insert(body["id"].as_str().unwrap().into(), body["project"].as_str().unwrap().into());
                (201, json!({ "id": body["id"], "status": "created" }))
            }
            (_, "observations", _) if !self.sessions.contains_key(body["session_id"].as_str().unwrap()) => {
                (if is_second { 404 } else { 500 }, json!({ "error": "no such session" }))
            }
            (_, "observations", _) => (201, json!({ "id": self.add(body), "status": "saved" })),
            ("GET", _, Some(id)) => (200, self.observations[id - 1].clone()),
            ("PATCH", _, Some(id)) => {
                let content = self.stored(&body["content"]);
                let old = &mut self.observations[id - 1];
                body.as_object().unwrap().iter().for_each(|(field, value)| old[field] = value.clone());
                old["content"] = content;
                (200, old.clone())
            }
            ("DELETE", _, Some(id)) => {
                self.observations[id - 1]["deleted_at"] = "now".into();
                (200, json!({ "id": id, "status": "deleted", "hard_delete": false }))
            }
            _ => (404, "404 page not found".into()),
        }
    }
}
