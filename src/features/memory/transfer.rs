//! Export and import as JSON lines: a header, then each store's records and events with every field.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::import_file::{self, Entry};
use super::record::{self, Event, Record, Scope, Status};
use super::review::by_user;
use super::{Memory, MemoryError, store};
use crate::base::json;
use crate::kernel::context::redact;

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    #[serde(skip_serializing_if = "Option::is_none")]
    chalin_memory: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    store: Option<Scope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    record: Option<Record>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Event>,
}

#[derive(Default)]
pub struct Imported {
    pub added: usize,
    pub already_there: usize,
    /// Ids that a different record has here. That one is kept.
    pub differing: Vec<String>,
}

impl Memory<'_> {
    /// The text, and how many records it holds.
    pub async fn export(&self) -> Result<(String, usize), MemoryError> {
        let mut lines = vec![Line { chalin_memory: Some(VERSION), ..Line::default() }];
        for scope in self.readable_scopes() {
            let read =
                |sql: &_| Ok((store::select(sql, "ORDER BY rowid", [])?, store::events(sql, "ORDER BY rowid", [])?));
            let (records, events) = self.database(scope).read(self.host, read).await?.unwrap_or_default();
            lines.extend(records.into_iter().map(|record| Line {
                store: Some(scope),
                // An older store may hold a confidence that an import would refuse.
                record: Some(Record { confidence: record.confidence.clamp(0.0, 1.0), ..record }),
                ..Line::default()
            }));
            lines.extend(events.into_iter().map(|event| Line {
                store: Some(scope),
                event: Some(event),
                ..Line::default()
            }));
        }
        let text = lines.iter().map(redact::json_line).collect();
        Ok((text, lines.iter().filter(|line| line.record.is_some()).count()))
    }

    /// A file with a bad line imports nothing. Importing twice adds nothing.
    pub async fn import(&self, text: &str) -> Result<Imported, MemoryError> {
        let refuse = |problem| MemoryError::Invalid(format!("Nothing was imported, because {problem}."));
        let entries = import_file::entries(text).map_err(refuse)?;
        let read = |entry: &Entry| self.read_line(entry.read()?).map_err(|problem| entry.blame(&problem));
        let lines: Vec<Line> = entries.iter().map(read).collect::<Result<_, _>>().map_err(refuse)?;
        let mut imported = Imported::default();
        for &scope in Scope::ALL {
            let own = || {
                lines
                    .iter()
                    .filter(move |line| line.chalin_memory.is_none() && line.store.unwrap_or(Scope::Project) == scope)
            };
            let add = |sql: &rusqlite::Connection| {
                for record in own().filter_map(|line| line.record.as_ref()) {
                    // A line without an id was written by hand, and brings no events.
                    if record.id.is_empty() && !store::duplicates_of(sql, &record.content)?.is_empty() {
                        imported.already_there += 1;
                        continue;
                    }
                    match store::get(sql, &record.id)?.map(Record::redacted) {
                        _ if record.id.is_empty() => {
                            let id = store::free_id(sql, &record::natural_id(&record.content))?;
                            let status = Status::parse(&record.status).unwrap_or(Status::Pending).name().into();
                            store::log(sql, by_user("create", &id, "Imported.", &self.timestamp()))?;
                            store::save(sql, &Record { id, status, ..record.clone() })?;
                            imported.added += 1;
                        }
                        Some(here) if here.content == record.content => imported.already_there += 1,
                        Some(here) => imported.differing.push(here.id),
                        None => {
                            store::save(sql, record)?;
                            imported.added += 1;
                        }
                    }
                }
                own().filter_map(|line| line.event.as_ref()).try_for_each(|event| store::insert_event(sql, event))
            };
            if own().next().is_some() {
                self.writable(scope).await?.write(self.host, add).await?;
            }
        }
        self.wake_embedder();
        Ok(imported)
    }

    fn read_line(&self, mut value: Value) -> Result<Line, String> {
        if let Some(store) = value["store"].as_str().and_then(Scope::parse) {
            value["store"] = store.name().into();
        }
        redact::json(&mut value);
        let mut line = json::read::<Line>(&value).map_err(|error| format!("has a wrong value ({error})"))?;
        match (&mut line.record, &line.event, line.chalin_memory) {
            (_, _, Some(version)) if version > VERSION => return Err("says that a newer Chalin wrote the file".into()),
            (None, None, None) => return Err("holds neither a \"record\" nor an \"event\"".into()),
            (Some(record), ..) if record.content.trim().is_empty() => return Err("has a record without content".into()),
            // A line that someone wrote by hand needs only its content.
            (Some(record), ..) => {
                let defaults = [
                    (&mut record.category, "project-fact".into()),
                    (&mut record.source_agent, "human-command".into()),
                    (&mut record.scope, Scope::Project.name().into()),
                    (&mut record.status, Status::Active.name().into()),
                    (&mut record.created_at, self.timestamp()),
                ];
                defaults
                    .into_iter()
                    .filter(|(field, _)| field.is_empty())
                    .for_each(|(field, default)| *field = default);
            }
            _ => {}
        }
        Ok(line)
    }
}
