//! Adding to Engram and revising there. It keeps no earlier text, so each change is also an event in the built-in store.

use super::observation::{self, Observation};
use super::{Client, EngramError, Urgency, copies};
use crate::base::text;
use crate::features::memory::record::{Event, Record, Scope, Status};
use crate::features::memory::review::{self, REVIEWER};
use crate::features::memory::write::{self, Draft, Saved, Source};
use crate::features::memory::{Memory, MemoryError, store, write_guard};

impl Memory<'_> {
    /// Nothing if it is for the built-in store: it must wait for review, that store knows it, or Engram is down.
    pub(in crate::features::memory) async fn write_to_engram(
        &self,
        draft: &mut Draft,
        scope: Scope,
    ) -> Result<Option<Saved>, MemoryError> {
        let client = match self.engram(draft.urgency()).await {
            Ok(Some(client)) => client,
            Err(error) if draft.held.is_none() => return Err(error),
            _ => return Ok(None),
        };
        // As in the built-in store, the user's saying a pending revision approves it.
        if let Some(twin) = self.pending_twins(draft).await.iter().find(|it| it.supersedes_id.is_some()) {
            Box::pin(self.decide(&twin.id, review::Decision::Approve)).await?;
        }
        let about = format!("{} {}", draft.record.topic_key.as_deref().unwrap_or_default(), draft.record.content);
        let neighbours = match self.or_built_in(client.gather(&about).await) {
            Ok(Some(neighbours)) => neighbours,
            Err(error) if draft.held.is_none() => return Err(error),
            _ => return Ok(None),
        };
        if let Some(same) = neighbours.iter().find(|it| it.says(&draft.record.content)).map(Observation::to_record) {
            return Ok(Some(Saved { outcome: format!("Already known as {} (active).", same.id), record: same }));
        }
        if self.is_decided_here(draft, scope).await {
            return Ok(None);
        }
        let topic = observation::topic_of(&draft.record);
        let holder = match neighbours.into_iter().find(|it| topic.is_some() && it.topic() == topic) {
            Some(holder) => Some(holder),
            None => match self.or_built_in(client.holder_of_topic(&draft.record).await) {
                Ok(Some(holder)) => holder,
                Err(error) if draft.held.is_none() => return Err(error),
                _ => return Ok(None),
            },
        };
        if let Some(old) = holder {
            return self.replace_in_engram(&client, draft, &old).await;
        }
        if draft.held.is_some() {
            return Ok(None);
        }
        let Some(id) = self.or_built_in(self.add_to_engram(&client, &draft.record).await)? else { return Ok(None) };
        self.export_soon();
        let stored = client.fetch(id).await.ok();
        let (id, is_cut) = (observation::id_of(id), stored.as_ref().is_some_and(Observation::is_cut));
        if draft.is_from_user || is_cut {
            let event = draft.event("create", &id, "Saved to Engram.");
            self.note(scope, Event { next_content: Some(draft.record.content.clone()), ..event }).await;
        }
        let record = stored.map_or_else(|| Record { id: id.clone(), ..draft.record.clone() }, |it| it.to_record());
        Ok(Some(Saved { outcome: format!("Saved as {id} (active).{}", cut_note(is_cut)), record }))
    }

    /// The records that wait for review with the text that the user has now written.
    async fn pending_twins(&self, draft: &Draft) -> Vec<Record> {
        let scope = draft.record.scope();
        if !draft.is_from_user || !self.readable_scopes().any(|it| it == scope) {
            return Vec::new();
        }
        let same = self.database(scope).read(self.host, |sql| store::duplicates_of(sql, &draft.record.content)).await;
        same.into_iter().flatten().flatten().filter(|it| it.status() == Status::Pending).collect()
    }

    /// Once the user's text is in Engram as `id`, there is nothing left to review.
    pub(in crate::features::memory) async fn retire_twins(&self, draft: &Draft, id: &str) -> Result<(), MemoryError> {
        for twin in self.pending_twins(draft).await {
            let retire = |sql: &_| review::supersede(sql, &twin.id, id, REVIEWER, &draft.record.created_at);
            self.database(draft.record.scope()).write(self.host, retire).await?;
        }
        Ok(())
    }

    /// Whether only the user may change an observation. A store that cannot be read may say so.
    pub(super) async fn is_protected(&self, record: &Record) -> bool {
        let is_users = |event: &Event| event.actor == REVIEWER || event.actor == Source::User.actor();
        if record.scope() == Scope::User
            || write_guard::is_sensitive(&record.category)
            || self.history(&record.id).await.map_or(true, |events| events.iter().any(is_users))
        {
            return true;
        }
        for database in self.readable() {
            let originals = database.read(self.host, |sql| copies::originals(sql, record)).await;
            if originals.map_or(true, |found| found.iter().flatten().any(write::is_users)) {
                return true;
            }
        }
        false
    }

    /// A rejected text stays rejected, a pending one pending, and under `auto` a revision stays with its record.
    async fn is_decided_here(&self, draft: &Draft, scope: Scope) -> bool {
        let counts = |record: &Record| match record.status() {
            Status::Active => self.uses_built_in(),
            Status::Pending | Status::Rejected => !draft.is_from_user,
            _ => false,
        };
        let read = |sql: &_| {
            let same = store::duplicates_of(sql, &draft.record.content)?;
            Ok(same.iter().any(counts) || (self.uses_built_in() && store::on_topic(sql, &draft.record)?.is_some()))
        };
        self.readable_scopes().any(|it| it == scope)
            && self.database(scope).read(self.host, read).await.is_ok_and(|found| found == Some(true))
    }

    /// Nothing if the revision must wait for review, which the draft then says.
    pub(in crate::features::memory) async fn revise_in_engram(
        &self,
        draft: &mut Draft,
        id: &str,
    ) -> Result<Option<Saved>, MemoryError> {
        let (client, old) = self.observation(id, draft.urgency()).await?;
        self.replace_in_engram(&client, draft, &old).await
    }

    pub(super) async fn replace_in_engram(
        &self,
        client: &Client<'_>,
        draft: &mut Draft,
        old: &Observation,
    ) -> Result<Option<Saved>, MemoryError> {
        let before = old.to_record();
        let scope = before.scope();
        if !draft.is_from_user && self.is_protected(&before).await {
            draft.held = draft.held.or(Some("it changes what the user wrote or must review"));
        }
        if draft.held.is_some() {
            draft.record.supersedes_id = Some(before.id);
            return Ok(None);
        }
        let stored = client.update(old, &draft.record).await?;
        self.export_soon();
        let event = draft.event("revise", &before.id, &draft.reason);
        let (previous_content, next_content) = (Some(before.content.clone()), Some(draft.record.content.clone()));
        self.note(scope, Event { previous_content, next_content, ..event }).await;
        let outcome = format!(
            "Revised {}, which said: {}{}",
            before.id,
            text::one_line(&before.content, 200),
            cut_note(stored.is_cut())
        );
        Ok(Some(Saved { record: stored.to_record(), outcome }))
    }

    pub(in crate::features::memory) async fn observation(
        &self,
        id: &str,
        urgency: Urgency,
    ) -> Result<(Client<'_>, Observation), MemoryError> {
        let unknown = || MemoryError::Unknown(text::one_line(id, 60));
        if !self.may_use_engram() {
            return Err(unknown());
        }
        let number = observation::number_of(id).ok_or_else(unknown)?;
        let client = self.connect(urgency).await?;
        match client.fetch(number).await {
            Ok(found) => Ok((client, found)),
            Err(EngramError::Refused { status: 404, .. }) => Err(unknown()),
            Err(error) => Err(error.into()),
        }
    }

    /// Logs a change in Engram. A built-in copy of the text that it replaced must not go on being recalled.
    /// The change itself is made, so a failure here is none of the caller's.
    pub(super) async fn note(&self, scope: Scope, event: Event) {
        let log = |sql: &rusqlite::Connection| {
            let copies = event.previous_content.as_deref().map(|text| store::duplicates_of(sql, text)).transpose()?;
            for copy in copies.into_iter().flatten().filter(|copy| copy.status() == Status::Active) {
                review::supersede(sql, &copy.id, &event.record_id, &event.actor, &event.at)?;
            }
            store::log(sql, event)
        };
        if let Ok(database) = self.writable(scope).await {
            database.write(self.host, log).await.ok();
        }
    }
}

fn cut_note(is_cut: bool) -> &'static str {
    if is_cut { " Engram has cut off its end; /chalin memory history has the whole text." } else { "" }
}
