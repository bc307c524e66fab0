//! The user's decisions, as far as they reach Engram.

use super::observation::{self, Observation};
use super::{Client, EngramError, Urgency};
use crate::features::memory::record::{self, Event, Record, Scope, Status};
use crate::features::memory::review::{self, Decision, by_user};
use crate::features::memory::{Memory, MemoryError, store};

impl Memory<'_> {
    pub(in crate::features::memory) async fn decide_in_engram(
        &self,
        id: &str,
        decision: Decision,
    ) -> Result<(), MemoryError> {
        let (client, found) = self.observation(id, Urgency::User).await?;
        let (record, now) = (found.to_record(), self.timestamp());
        if decision == Decision::Approve {
            self.note(record.scope(), by_user("approve", &record.id, "Approved.", &now)).await;
            return Ok(());
        }
        client.delete(found.id).await?;
        self.export_soon();
        let kind = if decision == Decision::Reject { "reject" } else { "delete" };
        let event = by_user(kind, &record.id, "Deleted in Engram.", &now);
        self.note(record.scope(), Event { previous_content: Some(record.content.clone()), ..event }).await;
        if decision == Decision::Reject {
            // Engram forgets what is deleted, so an agent could save it again.
            let keep_out = |sql: &_| {
                let (id, status) =
                    (store::free_id(sql, &record::natural_id(&record.content))?, Status::Rejected.name().into());
                store::save(sql, &Record { id, status, reviewed_at: Some(now), ..record.clone() })
            };
            self.writable(record.scope()).await?.write(self.host, keep_out).await?;
        }
        Ok(())
    }

    /// Sends a record that the user approves, and returns its id there. Nothing where it stays in the built-in store.
    pub(in crate::features::memory) async fn hand_over(&self, record: &Record) -> Result<Option<String>, MemoryError> {
        // Bringing back a record that was replaced undoes that replacement.
        let mut replaced = record.superseded_by.as_deref().or(record.supersedes_id.as_deref());
        if let Some(id) = record.superseded_by.as_deref().filter(|id| observation::is_id(id))
            && self.history(id).await?.iter().all(|event| event.previous_content.is_none())
        {
            // Nothing was replaced there: that observation only had the same text, and may be a teammate's.
            replaced = None;
        }
        let sent = match replaced.and_then(observation::number_of) {
            // Approved here alone, it would stand beside the text that it is meant to replace.
            Some(number) if self.may_use_engram() => Some(self.replace_on_approval(number, record).await?),
            _ => match self.engram(Urgency::User).await? {
                Some(client) => self.or_built_in(self.send_approved(&client, record, replaced).await)?,
                None => None,
            },
        };
        let Some(id) = sent.map(observation::id_of) else { return Ok(None) };
        self.export_soon();
        let event = by_user("approve", &id, &format!("Approved as {}.", record.id), &self.timestamp());
        self.note(record.scope(), Event { next_content: Some(record.content.clone()), ..event }).await;
        Ok(Some(id))
    }

    /// Moves a record that is active already to Engram.
    pub(in crate::features::memory) async fn move_to_engram(
        &self,
        record: &Record,
        scope: Scope,
    ) -> Result<Option<String>, MemoryError> {
        let Some(id) = self.hand_over(record).await? else { return Ok(None) };
        let retire = |sql: &_| review::supersede(sql, &record.id, &id, &record.source_agent, &self.timestamp());
        self.database(scope).write(self.host, retire).await?;
        Ok(Some(id))
    }

    /// It takes the place of its own copy, or of that of the built-in record that it replaces, and of nothing else.
    async fn send_approved(
        &self,
        client: &Client<'_>,
        record: &Record,
        replaced: Option<&str>,
    ) -> Result<u64, EngramError> {
        let mut copies = self.copies_of(client, record).await?;
        if copies.is_empty()
            && let Some(id) = replaced
            && let Ok((.., old)) = self.find(id).await
        {
            copies = self.copies_of(client, &old).await?;
        }
        let is_same = |it: &&Observation| it.scope() == record.scope() && it.says(&record.content);
        match copies.first() {
            Some(copy) if copy.says(&record.content) => Ok(copy.id),
            Some(copy) => self.replace_on_approval(copy.id, record).await,
            None => match client.gather(&record.content).await?.iter().find(is_same) {
                Some(same) => Ok(same.id),
                None => client.add_beside(record).await,
            },
        }
    }

    async fn replace_on_approval(&self, number: u64, record: &Record) -> Result<u64, EngramError> {
        let client = self.connect(Urgency::User).await?;
        let old = match client.fetch(number).await {
            Err(error) if error.is_not_found() => return client.add_beside(record).await,
            old => old?,
        };
        client.update(&old, record).await?;
        let old = old.to_record();
        let event = by_user("revise", &old.id, &format!("Replaced by {}.", record.id), &self.timestamp());
        self.note(record.scope(), Event { previous_content: Some(old.content), ..event }).await;
        Ok(number)
    }
}
