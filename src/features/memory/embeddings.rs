//! Search by meaning, through an OpenAI-compatible embeddings endpoint. It is optional: whatever
//! goes wrong here, search by words carries on.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use rusqlite::{Connection, params};
use serde::Deserialize;
use serde_json::json;

use super::{Memory, MemoryError};
use crate::base::json;
use crate::base::text;
use crate::host::system::{JsonRequest, StartCall};
use crate::host::ui::SetStatus;
use crate::kernel::context::redact;

/// The call that fills in missing vectors.
pub const FILL_CALL: &str = "embedMemory";
const BATCH: usize = 16;
const BATCH_PATIENCE_MS: u64 = 120_000;
/// After a failure the endpoint is left alone for this long, so a dead one costs one wait.
const REST_MS: u64 = 60_000;
const MAX_INPUT_CHARS: usize = 2_000;
/// A refused text is halved until it is no longer than this.
const SHORTEST_INPUT_CHARS: usize = 64;
/// Any working endpoint embeds this, so it tells a refused text from a broken endpoint.
const PROBE: &str = "test";

/// A direction, with one byte for each dimension: a quarter of the size of floats, and as good for ranking.
/// An empty one is stored for a text that the endpoint refuses, so that it is not sent again.
#[derive(Default)]
pub struct Vector(Vec<u8>);

/// Why a request brought no vectors.
enum Failure {
    /// The texts may be to blame.
    Refused(String),
    Down(String),
}

#[derive(Default)]
pub struct Embedder {
    is_filling: Cell<bool>,
    /// The last failure, and when it was.
    failure: RefCell<Option<(String, u64)>>,
}

impl Vector {
    fn new(floats: &[f32]) -> Self {
        let largest = floats.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Self(floats.iter().map(|value| (value / largest * 127.0).round() as i8 as u8).collect())
    }
}

fn dot(a: &[u8], b: &[u8]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| i64::from(a as i8) * i64::from(b as i8)).sum::<i64>() as f64
}

pub(super) fn similarities(sql: &Connection, model: &str, query: &Vector) -> rusqlite::Result<HashMap<i64, f64>> {
    let query_square = dot(&query.0, &query.0);
    let mut vectors =
        sql.prepare_cached("SELECT key, vector FROM memory_vectors WHERE model = ? AND length(vector) = ?")?;
    let cosine = |row: &rusqlite::Row| {
        let vector = row.get_ref(1)?.as_bytes().unwrap_or_default();
        Ok((row.get(0)?, dot(vector, &query.0) / (dot(vector, vector) * query_square).sqrt().max(1.0)))
    };
    vectors.query_map(params![model, query.0.len() as i64], cosine)?.collect()
}

/// Only active records have terms, so only those are ever sent to the endpoint.
const WAITING: &str =
    "FROM memory_terms_docsize t WHERE NOT EXISTS (SELECT 1 FROM memory_vectors WHERE key = t.id AND model = ?1)";

pub(super) fn count_waiting(sql: &Connection, model: &str) -> rusqlite::Result<u32> {
    sql.prepare_cached(&format!("SELECT count(*) {WAITING}"))?.query_row([model], |row| row.get(0))
}

impl Memory<'_> {
    pub fn embeddings_problem(&self) -> Option<String> {
        let failure = self.stores.embedder.failure.borrow();
        failure.as_ref().filter(|(_, at)| self.host.now() < at + REST_MS).map(|(problem, _)| problem.clone())
    }

    /// Has missing vectors filled in, without waiting for it.
    pub fn wake_embedder(&self) {
        if self.config.embeddings.is_set()
            && !self.stores.embedder.is_filling.get()
            && self.embeddings_problem().is_none()
        {
            self.host.notify(StartCall { name: FILL_CALL, interruptible: true });
        }
    }

    pub(super) async fn embed_query(&self, query: &str, patience_ms: u64) -> Result<Vector, String> {
        let vector = self.embed(&[query], patience_ms).await?.remove(0);
        if vector.0.is_empty() {
            return Err("The embeddings endpoint refused this query, so it was searched by its words only.".into());
        }
        Ok(vector)
    }

    /// A vector for each text. After an error the endpoint is left alone for a while.
    async fn embed(&self, texts: &[&str], patience_ms: u64) -> Result<Vec<Vector>, String> {
        if let Some(problem) = self.embeddings_problem() {
            return Err(problem);
        }
        let input: Vec<String> =
            texts.iter().map(|text| text::one_line(&redact::text(text), MAX_INPUT_CHARS)).collect();
        self.embed_together_or_apart(&input, patience_ms).await.map_err(|failure| {
            let (Failure::Refused(cause) | Failure::Down(cause)) = failure;
            let url = self.config.embeddings.url();
            let problem =
                format!("The embeddings endpoint {url} failed ({cause}), so memory is searched by words only.");
            let problem = redact::text(&problem).into_owned();
            self.stores.embedder.failure.replace(Some((problem.clone(), self.host.now())));
            problem
        })
    }

    async fn embed_together_or_apart(&self, input: &[String], patience_ms: u64) -> Result<Vec<Vector>, Failure> {
        let give_up_at = self.host.now() + patience_ms;
        match self.request_vectors(input, patience_ms).await {
            Err(Failure::Refused(_)) if input != [PROBE] => {}
            answer => return answer,
        }
        self.request_vectors(&[PROBE.into()], give_up_at.saturating_sub(self.host.now())).await?;
        let mut vectors = Vec::new();
        for text in input {
            vectors.push(self.embed_shortening(text, patience_ms).await?);
        }
        Ok(vectors)
    }

    /// The vector of as much of a text's start as the endpoint takes, or an empty one.
    async fn embed_shortening(&self, text: &str, patience_ms: u64) -> Result<Vector, Failure> {
        let mut length = text.chars().count();
        loop {
            match self.request_vectors(&[text.chars().take(length).collect()], patience_ms).await {
                Err(Failure::Refused(_)) if length > SHORTEST_INPUT_CHARS => length /= 2,
                Err(Failure::Refused(_)) => break,
                answer => return Ok(answer?.remove(0)),
            }
        }
        // The text is to blame only if the endpoint has not broken down meanwhile.
        self.request_vectors(&[PROBE.into()], patience_ms).await?;
        Ok(Vector::default())
    }

    async fn request_vectors(&self, input: &[String], patience_ms: u64) -> Result<Vec<Vector>, Failure> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Embedding>,
        }
        #[derive(Deserialize)]
        struct Embedding {
            #[serde(default)]
            index: usize,
            embedding: Vec<f32>,
        }
        let settings = &self.config.embeddings;
        let body = json!({ "model": settings.model, "input": input }).to_string();
        let request = self.host.request(JsonRequest::new("POST", settings.url(), Some(body), &settings.api_key_env));
        let answer = self.host.unless_idle(request, patience_ms).await;
        // A server may break down over a long text, and a gateway may forbid one. A probe tells that from an outage.
        let may_be_to_blame = input.iter().any(|text| text.chars().count() > SHORTEST_INPUT_CHARS);
        let unclear = if may_be_to_blame { Failure::Refused } else { Failure::Down };
        let response = answer
            .ok_or_else(|| Failure::Down(format!("no answer within {}", text::duration(patience_ms))))?
            .map_err(|error| unclear(error.to_string()))?;
        let cause = || format!("HTTP {}: {}", response.status, text::one_line(&response.body, 160));
        match response.status {
            200 => match json::parse::<Reply>(&response.body) {
                Ok(Reply { mut data })
                    if data.len() == input.len() && data.iter().all(|item| !item.embedding.is_empty()) =>
                {
                    data.sort_by_key(|item| item.index);
                    Ok(data.iter().map(|item| Vector::new(&item.embedding)).collect())
                }
                _ => Err(Failure::Refused("its answer holds no embeddings".into())),
            },
            403 | 502 => Err(unclear(cause())),
            // These speak of the key, the address or the load. Local servers refuse a long text even with 500.
            401 | 402 | 404 | 405 | 407 | 408 | 429 | 503 | 504 => Err(Failure::Down(cause())),
            _ => Err(Failure::Refused(cause())),
        }
    }

    /// Embeds every active record that has no vector from the configured model, and shows progress.
    pub async fn fill_vectors(&self) -> Result<(), MemoryError> {
        /// Ends the progress line when it is dropped, also in a call that is cancelled.
        struct Filling<'a>(&'a Memory<'a>, Cell<bool>);
        impl Drop for Filling<'_> {
            fn drop(&mut self) {
                self.0.stores.embedder.is_filling.set(false);
                if self.1.get() {
                    self.0.host.notify(SetStatus { key: "chalin", text: None });
                }
            }
        }
        if !self.config.embeddings.is_set() || self.stores.embedder.is_filling.replace(true) {
            return Ok(());
        }
        let (filling, model) = (Filling(self, Cell::new(false)), &self.config.embeddings.model);
        let next = format!(
            "SELECT key, content FROM memory_keys JOIN memory_records USING (id) WHERE key IN (SELECT t.id {WAITING} AND t.id > ?2 ORDER BY t.id LIMIT {BATCH}) ORDER BY key"
        );
        for database in self.readable() {
            let total = database.read(self.host, |sql| count_waiting(sql, model)).await?.unwrap_or(0);
            let (mut done, mut after) = (0, 0_i64);
            loop {
                let read = |sql: &Connection| {
                    sql.prepare_cached(&next)?
                        .query_map(params![model, after], |row| Ok((row.get(0)?, row.get(1)?)))?
                        .collect()
                };
                let batch: Vec<(i64, String)> = database.read(self.host, read).await?.unwrap_or_default();
                let Some((last, _)) = batch.last() else { break };
                filling.1.set(true);
                self.host.notify(SetStatus {
                    key: "chalin",
                    text: Some(format!("memory: embedding {done} of {}", total.max(done + 1))),
                });
                let texts: Vec<&str> = batch.iter().map(|(_, content)| content.as_str()).collect();
                let Ok(vectors) = self.embed(&texts, BATCH_PATIENCE_MS).await else { return Ok(()) };
                // A record that changed meanwhile must not get the vector of its old text.
                let insert = "INSERT OR REPLACE INTO memory_vectors SELECT key, ?2, ?3 FROM memory_keys JOIN memory_records USING (id) \
                              WHERE key = ?1 AND content = ?4 AND key IN (SELECT id FROM memory_terms_docsize)";
                let save = |sql: &Connection| {
                    batch.iter().zip(&vectors).try_for_each(|((key, content), vector)| {
                        sql.prepare_cached(insert)?.execute(params![key, model, vector.0, content]).map(drop)
                    })
                };
                database.write(self.host, save).await?;
                done += batch.len() as u32;
                after = *last;
            }
        }
        Ok(())
    }
}
