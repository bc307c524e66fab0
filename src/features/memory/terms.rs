//! From text in any language to the terms that are indexed, searched for and compared.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};
use sha2::{Digest, Sha256};
use unicode_normalization::char::is_combining_mark;

use super::record::Record;
use super::symbols::{self, is_symbol};
use crate::base::unicode::{Form, normalized};

const MAX_QUERY_TERMS: usize = 48;
const MAX_QUERY_SYMBOLS: usize = 16;
const MAX_TERM_BYTES: usize = 64;

/// Words that say nothing of what a text is about. They only affect ranking, never what is stored.
const STOP_WORDS: &str = include_str!("stop_words.txt");
const NEGATIONS: &str = "not no never none nor cannot without t nicht kein keine nie ohne ne pas jamais sans non nunca sin nao sem не нет 不 没 無 无 未 別 ない ませ 않 안 못";

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Separator,
    Spaced,
    /// Written without spaces, or with endings glued on. These are indexed by pairs of characters.
    Han,
    Hiragana,
    OtherUnspaced,
}

fn script(character: char) -> Script {
    match character {
        '\u{3040}'..='\u{309f}' => Script::Hiragana,
        '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{2ffff}' | '々' => Script::Han,
        '\u{30a1}'..='\u{30fa}'
        | 'ー'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{e01}'..='\u{eff}'
        | '\u{1000}'..='\u{109f}'
        | '\u{1780}'..='\u{17d3}' => Script::OtherUnspaced,
        _ if character.is_alphanumeric() || is_combining_mark(character) => Script::Spaced,
        _ => Script::Separator,
    }
}

/// Whether it belongs to a word of a script that is written with spaces.
pub(super) fn is_word_character(character: char) -> bool {
    script(character) == Script::Spaced
}

/// Without accents or width variants. Marks that change a letter in other scripts stay.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() {
        text.into()
    } else {
        let bare = normalized(text, Form::Nfkd).replace(|mark| ('\u{300}'..='\u{36f}').contains(&mark), "");
        normalized(&bare, Form::Nfc).replace('ß', "ss")
    }
}

fn runs(text: &str) -> impl Iterator<Item = (Script, &str)> {
    let mut rest = text;
    let next = move || {
        let kind = script(rest.chars().next()?);
        let (run, after) = rest.split_at(rest.find(|character| script(character) != kind).unwrap_or(rest.len()));
        rest = after;
        Some((kind, run))
    };
    std::iter::from_fn(next).filter(|(kind, _)| *kind != Script::Separator)
}

/// `parse`, `HTTP`, `Retry` and `2` of `parseHTTPRetry2`.
fn parts(word: &str) -> Vec<&str> {
    let characters: Vec<(usize, char)> = word.char_indices().collect();
    let starts_part = |at: usize| {
        let (before, this) = (characters[at - 1].1, characters[at].1);
        // The `s` of `URLs` starts no word.
        let has_tail = characters[at + 1..].iter().take(2).filter(|(_, next)| next.is_lowercase()).count() == 2;
        before.is_numeric() != this.is_numeric() || (this.is_uppercase() && (before.is_lowercase() || has_tail))
    };
    let starts = (1..characters.len()).filter(|&at| starts_part(at)).map(|at| characters[at].0);
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([word.len()]).collect();
    bounds.windows(2).map(|pair| &word[pair[0]..pair[1]]).collect()
}

fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    WORDS.contains(word)
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// All that a query could ask for.
    Index,
    /// What a text is about.
    Content,
    /// What a text is about, and also the words that are usually passed over.
    Everything,
}

fn terms(text: &str, purpose: Purpose) -> Vec<String> {
    let (stemmer, folded, mut terms) = (Stemmer::create(Algorithm::English), fold(text), Vec::new());
    for (kind, run) in runs(&folded) {
        if kind == Script::Spaced {
            let parts = parts(run);
            // Also whole, so that `PostgreSQL` is found by `postgresql`.
            let words = parts.iter().copied().chain((parts.len() > 1).then_some(run)).map(str::to_lowercase);
            let words = words
                .filter(|word| word.len() <= MAX_TERM_BYTES && (purpose != Purpose::Content || !is_stop_word(word)));
            terms.extend(words.map(|word| stemmer.stem(&word).into_owned()));
        } else if kind != Script::Hiragana || purpose != Purpose::Content {
            let characters: Vec<char> = run.chars().collect();
            terms.extend(
                characters
                    .windows(2)
                    .map(String::from_iter)
                    .filter(|pair| purpose != Purpose::Content || !is_stop_word(pair)),
            );
            if characters.len() == 1 || (purpose == Purpose::Index && kind == Script::Han) {
                terms.extend(characters.iter().map(char::to_string));
            }
        }
    }
    terms
}

fn symbol_terms(text: &str) -> impl Iterator<Item = String> {
    symbols::searchable(text).filter(|symbol| symbol.len() <= MAX_TERM_BYTES)
}

/// Each term once, in order.
fn first_distinct(terms: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    let mut seen = BTreeSet::new();
    terms.into_iter().filter(|term| seen.insert(term.clone())).take(most).collect()
}

pub fn of_record(record: &Record) -> Vec<String> {
    // Nearly every record has the plain category, so it would match any question about the project.
    let category = Some(record.category.as_str()).filter(|category| *category != "project-fact");
    let texts = [Some(record.content.as_str()), record.evidence.as_deref(), category];
    texts
        .into_iter()
        .flatten()
        .flat_map(|text| terms(text, Purpose::Index).into_iter().chain(first_distinct(symbol_terms(text), usize::MAX)))
        .collect()
}

/// What a text is about, or all of its words if none says anything. Its symbols come last.
pub fn of_query(text: &str) -> Vec<String> {
    let mut words = terms(text, Purpose::Content);
    if words.is_empty() {
        words = terms(text, Purpose::Everything);
    }
    [first_distinct(words, MAX_QUERY_TERMS), first_distinct(symbol_terms(text), MAX_QUERY_SYMBOLS)].concat()
}

/// How many things the terms of a query ask for. `node.js` adds none to `node` and `js`.
pub fn count_asked(terms: &[String]) -> usize {
    terms.iter().filter(|term| !is_symbol(term) || is_operator(term)).count()
}

/// Whether a text has a word of a query inside a symbol that was not asked for, as `C++` has `C`.
pub fn has_other_spelling(text: &str, query: &[String]) -> bool {
    let holds_asked_word = |symbol: &str| terms(symbol, Purpose::Index).iter().any(|word| query.contains(word));
    symbol_terms(text).any(|symbol| !query.contains(&symbol) && holds_asked_word(&symbol))
}

fn is_operator(symbol: &str) -> bool {
    symbol.len() > 1 && symbol.bytes().all(|sign| b"<>=!&|?:.+".contains(&sign))
}

/// The symbols of a text that a search that is not ours can find, since they hold a word.
pub fn symbols_as_written(text: &str, most: usize) -> Vec<String> {
    first_distinct(symbol_terms(text).filter(|symbol| symbol.contains(is_word_character)), most)
}

/// The words that a text is about, unstemmed, for a search that is not ours. Of too many, the longest.
pub fn as_written(text: &str, most: usize) -> Vec<String> {
    let folded = fold(text).to_lowercase();
    let all = || {
        folded
            .split(|character| script(character) == Script::Separator)
            .filter(|word| (1..=MAX_TERM_BYTES).contains(&word.len()))
    };
    let has_content = all().any(|word| !is_stop_word(word));
    let words: BTreeSet<&str> = all().filter(|word| !has_content || !is_stop_word(word)).collect();
    let mut words: Vec<String> = words.into_iter().map(str::to_owned).collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words.truncate(most);
    words
}

/// The likeliest other spellings of an English word: with or without its ending.
pub fn inflections(word: &str) -> Vec<String> {
    if word.len() < 3 || !word.bytes().all(|letter| letter.is_ascii_lowercase()) {
        return Vec::new();
    }
    let stem = Stemmer::create(Algorithm::English).stem(word);
    let others = match word.strip_suffix('s').filter(|rest| !rest.ends_with('s')) {
        Some(singular) => vec![singular.into()],
        None if word.ends_with("ing") || word.ends_with("ed") => vec![format!("{stem}s"), stem.into()],
        None => vec![format!("{word}s")],
    };
    others.into_iter().filter(|other| other != word).collect()
}

pub fn of_content(text: &str) -> BTreeSet<String> {
    terms(text, Purpose::Content).into_iter().chain(symbol_terms(text).filter(|it| is_operator(it))).collect()
}

/// What a text is about first, which is mostly its subject.
pub fn subject(text: &str) -> Option<String> {
    terms(text, Purpose::Content).into_iter().next()
}

/// For when no term is found whole: compounds, and the endings of languages that are not stemmed.
pub fn prefix_expression(terms: &[String]) -> String {
    let is_long = |term: &&String| term.chars().count() >= 6 && !is_symbol(term);
    let prefix = |term: &String| {
        term.chars().take(term.chars().count() - if term.is_ascii() { 0 } else { 2 }).collect::<String>()
    };
    terms.iter().filter(is_long).map(|term| format!("\"{}\"*", prefix(term))).collect::<Vec<_>>().join(" OR ")
}

/// An FTS5 expression for the plain words among the terms. They hold no quote, so no text is ever syntax.
pub fn expression(terms: &[String], operator: &str) -> String {
    terms.iter().filter(|term| !is_symbol(term)).map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(operator)
}

/// The same for texts that differ only in case, spacing, quotes, articles and closing punctuation.
pub fn fingerprint(text: &str) -> i64 {
    let (text, mut hash) = (normalized(text, Form::Nfkc), Sha256::new());
    for typed in text.split_whitespace() {
        let bare = typed
            .trim_end_matches(|edge| ".,;:!?。、`'\"“”‘’)".contains(edge))
            .trim_start_matches(|edge| "`'\"“”‘’(".contains(edge));
        // In a flag or a path, case and punctuation matter.
        let word = match bare {
            "" => typed.to_owned(),
            _ if bare.starts_with('-') || bare.contains('/') => bare.to_owned(),
            _ if bare.contains(char::is_numeric) => bare.to_lowercase(),
            _ => bare.to_lowercase().replace('-', " "),
        };
        if word != "the" {
            hash.update(word + " ");
        }
    }
    hash.update(symbols::of(&text).join(" "));
    hash.finalize().iter().take(8).fold(0, |number, &byte| number << 8 | i64::from(byte))
}

#[derive(PartialEq)]
pub enum Likeness {
    Unrelated,
    /// Nearly the same words, but a number, a negation, a symbol or a thing differs.
    MayConflict,
    NearDuplicate,
}

/// A text's words, for comparing it with others.
pub struct Gist {
    text: String,
    /// Without numbers and negations.
    words: BTreeSet<String>,
}

fn is_claim(term: &str) -> bool {
    static WORDS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| NEGATIONS.split(' ').collect());
    term.contains(char::is_numeric) || WORDS.contains(term)
}

/// Whether `whole` has all of `part`, in the same order.
fn is_within(part: &[String], whole: &[String]) -> bool {
    let mut rest = whole.iter();
    part.iter().all(|term| rest.any(|later| later == term))
}

impl Gist {
    pub fn of(text: &str) -> Self {
        Self {
            text: text.into(),
            words: terms(text, Purpose::Content).into_iter().filter(|term| !is_claim(term)).collect(),
        }
    }

    /// Its words in order, with those such as "before" and "not" that search passes over.
    fn sequence(&self) -> Vec<String> {
        let mut sequence = terms(&self.text, Purpose::Index);
        sequence.retain(|term| !matches!(term.as_str(), "the" | "a" | "an" | "is" | "are"));
        sequence
    }

    pub fn likeness(&self, other: &Self) -> Likeness {
        let shared = self.words.intersection(&other.words).count();
        let swapped = self.words.len().min(other.words.len()) - shared;
        let overlap = shared as f64 / (self.words.len() + other.words.len() - shared).max(1) as f64;
        if overlap < 0.5 {
            return Likeness::Unrelated;
        }
        let mut sequences = [self.sequence(), other.sequence()];
        sequences.sort_by_key(Vec::len);
        let [shorter, longer] = &sequences;
        let claims_agree = shorter.iter().filter(|term| is_claim(term)).eq(longer.iter().filter(|term| is_claim(term)));
        let only_adds_words = is_within(shorter, longer);
        let mut spellings = [symbols::of(&self.text), symbols::of(&other.text)];
        spellings.sort_by_key(Vec::len);
        let [fewer, more] = &spellings;
        // Another subject with another number is another fact. Pairs of characters shift when one is put in.
        let is_other_fact = swapped > 0 && !claims_agree && self.text.is_ascii();
        match (claims_agree && only_adds_words, is_other_fact) {
            (true, _) if overlap >= 0.8 && fewer == more => Likeness::NearDuplicate,
            (true, _) if overlap >= 0.8 || !is_within(fewer, more) => Likeness::MayConflict,
            (false, false) => Likeness::MayConflict,
            _ => Likeness::Unrelated,
        }
    }
}

/// Finds the texts that have two of this one's four longest words. Asking for pairs keeps a write
/// from scoring every record that shares one common word.
pub fn expression_for_alike(text: &str) -> String {
    let mut words: Vec<String> = Gist::of(text).words.into_iter().collect();
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    words.truncate(4);
    if words.len() <= 2 {
        return expression(&words, " OR ");
    }
    let pairs =
        (0..words.len() - 1).map(|at| format!("(\"{}\" AND ({}))", words[at], expression(&words[at + 1..], " OR ")));
    pairs.collect::<Vec<_>>().join(" OR ")
}
