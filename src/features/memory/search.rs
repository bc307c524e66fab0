//! Ranking: by relevance first. Confidence, importance and age only break near-ties.

use std::collections::{BTreeSet, HashMap};

use rusqlite::Connection;

use super::embeddings::{self, Vector};
use super::engram::{EngramError, Urgency};
use super::record::Record;
use super::symbols::is_symbol;
use super::terms::{self, Gist, Likeness};
use super::{Memory, MemoryError, schema, store};
use crate::kernel::context::redact;

/// How many records of one store the words propose when they are fused with meanings.
const FUSED_POOL: usize = 200;
/// The share of meaning in a fused score.
const MEANING_WEIGHT: f64 = 0.7;
/// Below this cosine, a record that shares no word with the query is no match.
const LEAST_SIMILARITY: f64 = 0.25;
/// A prompt waits this long for the embeddings endpoint, and a tool call the other.
const PROMPT_PATIENCE_MS: u64 = 1_000;
const PATIENCE_MS: u64 = 10_000;
const TIE_BREAK: f64 = 0.01;
const STALE_FACTOR: f64 = 0.5;

pub struct Hit {
    pub record: Record,
    pub score: f64,
    /// The query's terms that it has.
    pub highlights: Vec<String>,
    /// Its cosine with the query, or 0 without embeddings.
    pub similarity: f64,
    /// The files of its evidence that have changed or are gone.
    pub changed_files: Vec<String>,
}

#[derive(Default)]
pub struct Found {
    pub hits: Vec<Hit>,
    pub query_terms: usize,
    /// What kept the search from being complete.
    pub notes: Vec<String>,
    /// Whether that is a store that could not be read.
    pub has_failed: bool,
    /// A sentence that says that Engram answered before and no longer does.
    pub outage: Option<String>,
}

impl Memory<'_> {
    /// Only active records are found.
    pub async fn search(&self, query: &str, limit: usize, urgency: Urgency) -> Found {
        let terms = terms::of_query(query);
        let mut found = Found { query_terms: terms::count_asked(&terms), ..Found::default() };
        let mut meaning = None;
        let patience_ms = if urgency == Urgency::Prompt { PROMPT_PATIENCE_MS } else { PATIENCE_MS };
        match self.search_engram(query, &terms, limit + 4, urgency).await {
            Ok(hits) => found.hits = hits,
            Err(error) => (found.has_failed, found.notes) = (true, vec![error.to_string()]),
        }
        found.outage = self.outage();
        let databases = if self.uses_built_in() { self.readable() } else { Vec::new() };
        for database in databases {
            // Without a store there is nothing to compare with, so the query is not sent anywhere.
            if meaning.is_none() && self.config.embeddings.is_set() && database.exists(self.host).await {
                let embedded = self.embed_query(query, patience_ms).await;
                meaning = Some(embedded.map_err(|problem| found.notes.push(problem)).ok());
            }
            let meaning =
                meaning.as_ref().and_then(Option::as_ref).map(|vector| (self.config.embeddings.model.as_str(), vector));
            // A few more than are wanted, since stale ones sink and near-duplicates go.
            match database.read(self.host, |sql| candidates(sql, &terms, meaning, limit + 4)).await {
                Ok(Some((hits, note))) => {
                    found.hits.extend(hits);
                    found.notes.extend(note);
                }
                Ok(None) => {}
                Err(error) => {
                    found.has_failed = true;
                    found.notes.push(error.to_string());
                }
            }
        }
        if meaning.is_some() {
            self.wake_embedder();
        }

        let changed = self.changed_files(&found.hits.iter().map(|hit| &hit.record).collect::<Vec<_>>()).await;
        for (hit, changed_files) in found.hits.iter_mut().zip(changed) {
            hit.score *=
                1.0 + TIE_BREAK * (hit.record.confidence.clamp(0.0, 1.0) + hit.record.importance.clamp(0.0, 1.0));
            hit.score *= if changed_files.is_empty() { 1.0 } else { STALE_FACTOR };
            if terms::has_other_spelling(&hit.record.content, &terms) {
                hit.score *= 1.0 - TIE_BREAK;
            }
            hit.changed_files = changed_files;
        }
        found
            .hits
            .sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| b.record.changed_at().cmp(a.record.changed_at())));
        keep_distinct(&mut found.hits, limit);
        found
    }

    async fn search_engram(
        &self,
        query: &str,
        terms: &[String],
        limit: usize,
        urgency: Urgency,
    ) -> Result<Vec<Hit>, MemoryError> {
        let Some(client) = self.engram(urgency).await? else { return Ok(Vec::new()) };
        self.import_soon();
        match client.find(&redact::text(query), terms, limit).await {
            // A server that is up and refuses is no outage, and must not pass for an empty store.
            Err(error @ EngramError::Refused { .. }) => Err(error.into()),
            found => Ok(self.or_built_in(found)?.unwrap_or_default()),
        }
    }
}

impl Hit {
    /// Scores are relative to a store's best record. How good that one is makes the stores comparable.
    pub(super) fn made_comparable(mut hits: Vec<Self>, terms: usize) -> Vec<Self> {
        let quality = |best: &Self| best.similarity.max((best.highlights.len() as f64).max(0.5) / terms.max(1) as f64);
        let quality = hits.first().map_or(0.0, quality);
        hits.iter_mut().for_each(|hit| hit.score *= quality);
        hits
    }
}

/// Ranks texts that are in no store as a store would: the position and the score of each match, best first.
pub fn rank(query: &str, contents: Vec<String>, limit: usize) -> rusqlite::Result<Vec<(usize, f64)>> {
    let sql = schema::connect(":memory:")?;
    sql.execute_batch("BEGIN")?;
    schema::upgrade(&sql)?;
    let count = contents.len();
    // Of two with one score, a store puts the later first.
    for (at, content) in contents.into_iter().enumerate().rev() {
        store::save(&sql, &Record { id: at.to_string(), content, ..Record::default() })?;
    }
    let (mut hits, _) = candidates(&sql, &terms::of_query(query), None, count)?;
    keep_distinct(&mut hits, limit);
    Ok(hits.iter().filter_map(|hit| Some((hit.record.id.parse().ok()?, hit.score))).collect())
}

/// Keeps the first `limit` that are no near-duplicate of a better one.
fn keep_distinct(hits: &mut Vec<Hit>, limit: usize) {
    let mut kept: Vec<Gist> = Vec::new();
    hits.retain(|hit| {
        let gist = (kept.len() < limit).then(|| Gist::of(&hit.record.titled()));
        gist.filter(|gist| kept.iter().all(|better| better.likeness(gist) != Likeness::NearDuplicate))
            .map(|gist| kept.push(gist))
            .is_some()
    });
}

/// The keys of the best records, best first: BM25 for their words, plus the rarity of each symbol that they share.
fn by_terms(sql: &Connection, terms: &[String], limit: usize) -> rusqlite::Result<Vec<(i64, f64)>> {
    let mut scores: HashMap<i64, f64> = HashMap::new();
    let symbols: Vec<&String> = terms.iter().filter(|term| is_symbol(term)).collect();
    let all = if symbols.is_empty() { 0.0 } else { f64::from(store::count_active(sql)?) };
    for symbol in symbols {
        let keys = store::having_symbol(sql, symbol)?;
        let rarity = rarity(keys.len() as f64, all);
        keys.into_iter().for_each(|key| *scores.entry(key).or_default() += rarity);
    }
    // A symbol can lift a record from any place.
    let pool = if scores.is_empty() { limit } else { all as usize };
    let mut by_words = store::matches(sql, &terms::expression(terms, " OR "), pool)?;
    if by_words.is_empty() {
        by_words = store::matches(sql, &terms::prefix_expression(terms), pool)?;
    }
    by_words.into_iter().for_each(|(key, score)| *scores.entry(key).or_default() += score);
    Ok(best_first(scores, limit))
}

/// BM25's weight for a term that `having` of `all` records have.
pub(super) fn rarity(having: f64, all: f64) -> f64 {
    (1.0 + (all - having + 0.5) / (having + 0.5)).ln()
}

fn best_first(scores: HashMap<i64, f64>, limit: usize) -> Vec<(i64, f64)> {
    let mut ranked: Vec<(i64, f64)> = scores.into_iter().collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    ranked.truncate(limit);
    ranked
}

/// One store's best records, and a note if some could be found by their words only.
fn candidates(
    sql: &Connection,
    terms: &[String],
    meaning: Option<(&str, &Vector)>,
    limit: usize,
) -> rusqlite::Result<(Vec<Hit>, Option<String>)> {
    let pool = if meaning.is_some() { FUSED_POOL } else { limit };
    let by_words = by_terms(sql, terms, pool)?;
    let best = by_words.first().map_or(1.0, |(_, score)| *score);
    let mut scores: HashMap<i64, f64> = by_words.iter().map(|&(key, score)| (key, score / best)).collect();
    let (mut similarities, mut note) = (HashMap::new(), None);
    if let Some((model, vector)) = meaning {
        similarities = embeddings::similarities(sql, model, vector)?;
        fuse(&mut scores, &similarities);
        let waiting = embeddings::count_waiting(sql, model)?;
        note = (waiting > 0).then(|| {
            format!("{waiting} of the records have no vector from {model} yet, and were searched by their words only.")
        });
    }

    let mut hits = Vec::new();
    for (key, score) in best_first(scores, limit) {
        let Some(record) = store::by_key(sql, key)?.map(Record::redacted) else { continue };
        let own: BTreeSet<String> = terms::of_record(&record).into_iter().collect();
        let highlights = terms.iter().filter(|term| own.contains(*term)).cloned().collect();
        hits.push(Hit {
            record,
            score,
            highlights,
            similarity: similarities.get(&key).copied().unwrap_or(0.0),
            changed_files: Vec::new(),
        });
    }
    Ok((Hit::made_comparable(hits, terms.len()), note))
}

/// A weighted mean of the two scores, each scaled to the range from 0 to 1.
fn fuse(scores: &mut HashMap<i64, f64>, similarities: &HashMap<i64, f64>) {
    let mut sorted: Vec<f64> = similarities.values().copied().collect();
    sorted.sort_by(|a, b| b.total_cmp(a));
    let Some(&best) = sorted.first() else { return };
    let floor = sorted.get(FUSED_POOL).copied().unwrap_or(0.0);
    for (key, similarity) in similarities {
        let by_meaning = ((similarity - floor) / (best - floor).max(f64::EPSILON)).max(0.0);
        if scores.contains_key(key) || *similarity >= floor.max(LEAST_SIMILARITY) {
            let score = scores.entry(*key).or_default();
            *score = MEANING_WEIGHT * by_meaning + (1.0 - MEANING_WEIGHT) * *score;
        }
    }
}
