//! Questions for a server that wants every word to match, letter for letter.
//!
//! Each word is asked for by itself, and the union is ranked here. The newest observations are
//! ranked with it, since Engram knows no stems and no words in scripts without spaces.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{join3, try_join_all};

use super::client::PAGE;
use super::observation::Observation;
use super::{Client, EngramError};
use crate::base::text;
use crate::features::memory::search::{self, Hit};
use crate::features::memory::terms;

const MAX_WORDS: usize = 8;
const MAX_SYMBOLS: usize = 4;
const MAX_PAIRS: usize = 10;
const NEWEST: usize = 100;
/// Other programs save whole reports.
const RANKED_BYTES: usize = 4_000;

impl Client<'_> {
    /// What may bear on a text.
    pub(super) async fn gather(&self, text: &str) -> Result<Vec<Observation>, EngramError> {
        let words = terms::as_written(text, MAX_WORDS);
        let spellings: BTreeSet<String> = words.iter().flat_map(|word| terms::inflections(word)).collect();
        let symbols = terms::symbols_as_written(text, MAX_SYMBOLS);
        let all = (words.len() > 1).then(|| words.join(" "));
        let queries: Vec<&String> = words.iter().chain(&symbols).chain(&spellings).chain(&all).collect();
        let searches = try_join_all(queries.iter().map(|query| self.search(query)));
        let personal = [("scope", "personal"), ("limit", "50")];
        let (pages, newest, personal) =
            join3(searches, self.recent(NEWEST), self.list("/observations/recent", &personal)).await;
        let pages = pages?;

        // A full page may have left the answer out. Two common words together are rarer.
        let common: Vec<&String> =
            words.iter().zip(&pages).filter(|(_, page)| page.len() >= PAGE).map(|(word, _)| word).collect();
        let pairs = common
            .iter()
            .enumerate()
            .flat_map(|(at, first)| common[at + 1..].iter().map(move |second| format!("{first} {second}")));
        let narrower = try_join_all(pairs.take(MAX_PAIRS).map(|pair| async move { self.search(&pair).await })).await?;

        let found = pages.into_iter().chain(narrower).chain([newest?, personal.unwrap_or_default()]).flatten();
        Ok(found.map(|it| (it.id, it)).collect::<BTreeMap<_, _>>().into_values().collect())
    }

    /// Scored by BM25, on the scale of the built-in store's hits.
    pub async fn find(&self, query: &str, terms: &[String], limit: usize) -> Result<Vec<Hit>, EngramError> {
        const SATURATION: f64 = 1.2;
        const LENGTH_WEIGHT: f64 = 0.75;
        let found = self.gather(query).await?;
        let count = |observation: &Observation| {
            let mut record = observation.to_record();
            record.content = format!("{} {}", observation.title, text::start(&record.content, RANKED_BYTES));
            let own = terms::of_record(&record);
            (own.len() as f64, terms.iter().map(|term| own.iter().filter(|it| *it == term).count() as f64).collect())
        };
        let counted: Vec<(f64, Vec<f64>)> = found.iter().map(count).collect();
        let (all, usual_length) =
            (counted.len() as f64, counted.iter().map(|(length, _)| length).sum::<f64>() / counted.len() as f64);
        let rarity = |at: usize| {
            let having = counted.iter().filter(|(_, counts)| counts[at] > 0.0).count() as f64;
            search::rarity(having, all)
        };
        let rarities: Vec<f64> = (0..terms.len()).map(rarity).collect();
        let score = |(length, counts): &(f64, Vec<f64>)| {
            let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / usual_length);
            counts.iter().zip(&rarities).map(|(count, rarity)| rarity * count / (count + damping)).sum()
        };
        let mut ranked: Vec<(usize, f64)> =
            counted.iter().map(score).enumerate().filter(|(_, score)| *score > 0.0).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));

        let best = ranked.first().map_or(1.0, |(_, score)| *score);
        let hit = |(at, score): (usize, f64)| {
            let highlights =
                terms.iter().zip(&counted[at].1).filter(|(_, count)| **count > 0.0).map(|(term, _)| term.clone());
            Hit {
                record: found[at].to_record(),
                score: score / best,
                highlights: highlights.collect(),
                similarity: 0.0,
                changed_files: Vec::new(),
            }
        };
        Ok(Hit::made_comparable(ranked.into_iter().take(limit).map(hit).collect(), terms.len()))
    }
}
