//! Finding an agent by what it is for. A rare word counts for more than a common one, and a word in
//! the name for more than one in the description.

use std::rc::Rc;

use super::{Agent, Catalog};

const MAX_WORDS: usize = 32;

impl Catalog {
    /// The reachable agents that match any word of the query, best first.
    pub fn search(&self, query: &str) -> Vec<(&str, &Rc<Agent>)> {
        let mut scored: Vec<_> = self.reachable().map(|found| (0.0, found)).collect();
        let texts: Vec<_> = scored
            .iter()
            .map(|(_, (_, agent))| {
                (format!("{} {}", agent.name, agent.stem).to_lowercase(), agent.description.to_lowercase())
            })
            .collect();
        let query = query.to_lowercase();
        for word in words(&query).take(MAX_WORDS) {
            let weights: Vec<f64> =
                texts.iter().map(|(name, description)| 2.0 * weight(name, word) + weight(description, word)).collect();
            let matches = weights.iter().filter(|&&weight| weight > 0.0).count();
            let rarity = (1.0 + texts.len() as f64 / matches.max(1) as f64).ln();
            scored.iter_mut().zip(weights).for_each(|((score, _), weight)| *score += weight * rarity * rarity);
        }
        scored.retain(|(score, _)| *score > 0.0);
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, found)| found).collect()
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && !matches!(character, '+' | '#'))
        .filter(|word| !word.is_empty())
}

/// 1 for the word itself, and less for another form of it.
fn weight(text: &str, wanted: &str) -> f64 {
    let likeness = |word: &str| {
        let shared = word.chars().zip(wanted.chars()).take_while(|(a, b)| a == b).count();
        let shorter = word.chars().count().min(wanted.chars().count());
        // Scripts without spaces have no words to compare, only runs of text.
        let within = !wanted.is_ascii() && !word.is_ascii() && (word.contains(wanted) || wanted.contains(word));
        match word == wanted {
            true => 1.0,
            false if within || (shared >= 4 && shared + 2 >= shorter) => 0.6,
            false => 0.0,
        }
    };
    words(text).map(likeness).fold(0.0, f64::max)
}
