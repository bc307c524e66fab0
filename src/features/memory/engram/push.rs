//! Copying the built-in stores' active records to Engram.

use std::collections::{HashMap, HashSet};

use super::observation::{self, Observation};
use super::{Client, Urgency};
use crate::features::memory::record::{Event, Record, Status};
use crate::features::memory::write::{self, Draft};
use crate::features::memory::{Memory, MemoryError, store, terms};

const PATIENCE_MS: u64 = 30_000;

#[derive(Default)]
pub struct Pushed {
    pub copied: usize,
    pub already_there: usize,
    /// Revisions of what only the user may change. They are pending now.
    pub held: usize,
    /// Why it ended early.
    pub failure: Option<MemoryError>,
}

impl Memory<'_> {
    pub async fn push(&self, on_progress: impl Fn(usize, usize)) -> Result<Pushed, MemoryError> {
        let mut client = self.connect(Urgency::User).await?;
        client.timeout_ms = PATIENCE_MS;
        let own = client.all_of_project().await?;
        let holders: HashMap<_, _> = own.iter().filter_map(|it| Some((it.topic()?, it))).collect();
        let mut topics: HashSet<_> = holders.keys().cloned().collect();
        // Engram files a personal record under the project that sent it first.
        let personal = client.all_personal().await?;
        let there: HashMap<u64, &Observation> = own.iter().chain(&personal).map(|it| (it.id, it)).collect();
        let mut said: HashSet<_> = there.values().map(|it| (it.scope(), it.fingerprint())).collect();
        let cut: Vec<_> = there.values().filter(|it| it.is_cut()).collect();
        let mut records = Vec::new();
        for scope in self.readable_scopes() {
            let stored = self.database(scope).read(self.host, |sql| store::select(sql, "ORDER BY rowid", [])).await?;
            let active = stored.into_iter().flatten().filter(|record| record.status() == Status::Active);
            records.extend(active.map(|record| Record { scope: scope.name().into(), ..record.redacted() }));
        }

        let (mut pushed, all) = (Pushed::default(), records.len());
        for (done, record) in records.into_iter().enumerate() {
            on_progress(done, all);
            let is_new = said.insert((record.scope(), terms::fingerprint(&record.content)));
            if !is_new || cut.iter().any(|it| it.says(&record.content)) {
                pushed.already_there += 1;
                continue;
            }
            let copy = match self.logged_copy(&record).await {
                Some((number, sent)) => match there.get(&number) {
                    Some(&copy) => Some((copy.clone(), sent)),
                    None => client.fetch(number).await.ok().filter(|it| it.says(&sent)).map(|copy| (copy, sent)),
                },
                None => None,
            };
            let holder = observation::topic_of(&record).and_then(|topic| holders.get(&topic));
            let sent = match (copy, holder) {
                // Engram has changed the text, as it does with `<private>`.
                (Some((_, sent)), _) if sent == record.content => {
                    pushed.already_there += 1;
                    continue;
                }
                (Some((copy, sent)), _) if copy.is_ours() && copy.says(&sent) => {
                    client.update(&copy, &record).await.map(|it| Some(it.id)).map_err(MemoryError::from)
                }
                (_, Some(holder)) if self.revises(&record, holder).await => {
                    match self.push_revision(&client, &record, holder).await {
                        // The record has revised that observation, but has not made it.
                        Ok(Some(_)) => {
                            pushed.copied += 1;
                            continue;
                        }
                        other => other,
                    }
                }
                _ => {
                    let added = self.add_to_engram(&client, &observation::beside(&topics, &record)).await;
                    topics.extend(observation::topic_of(&record));
                    added.map(Some).map_err(MemoryError::from)
                }
            };
            match sent {
                Ok(Some(number)) => {
                    self.log_copy(&record, number).await;
                    pushed.copied += 1;
                }
                Ok(None) => pushed.held += 1,
                Err(error) => {
                    pushed.failure = Some(error);
                    break;
                }
            }
        }
        if pushed.copied > 0 {
            self.export_soon();
        }
        Ok(pushed)
    }

    /// Whether an agent wrote the record under that observation's key, later, while Engram was out of reach.
    async fn revises(&self, record: &Record, holder: &Observation) -> bool {
        let is_declared = |sql: &_| write::is_key_declared(sql, record);
        !write::is_users(record)
            && record.changed_at() >= holder.to_record().changed_at()
            && self.database(record.scope()).read(self.host, is_declared).await.is_ok_and(|it| it == Some(true))
    }

    /// Does what the write would have done with Engram up. Nothing if the record now waits for review.
    async fn push_revision(
        &self,
        client: &Client<'_>,
        record: &Record,
        holder: &Observation,
    ) -> Result<Option<u64>, MemoryError> {
        let mut draft =
            Draft { record: record.clone(), held: None, is_from_user: false, reason: write::UNDER_KEY.into() };
        if self.replace_in_engram(client, &mut draft, holder).await?.is_some() {
            return Ok(Some(holder.id));
        }
        let hold = |sql: &_| {
            let Some(mut stored) = store::get(sql, &record.id)? else { return Ok(()) };
            stored.set_status(Status::Pending);
            store::save(sql, &Record { supersedes_id: draft.record.supersedes_id.clone(), ..stored })?;
            let summary = format!("Waits for review, since it would replace {}.", observation::id_of(holder.id));
            store::log(sql, Event::new("revise", &record.id, &summary, &record.source_agent, &self.timestamp()))
        };
        self.database(record.scope()).write(self.host, hold).await.map(|()| None)
    }
}
