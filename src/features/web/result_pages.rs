//! Reading the pages that a search has found. A search service gives only excerpts, from its own index.

use futures::future::join_all;

use super::request::{Depth, Freshness, Search, Subject};
use super::{Served, Visit, Web, egress};
use crate::base::text;

impl Web<'_> {
    /// Puts each page's text in the place of its excerpt, if the call asks for content or for fresh text.
    pub(super) async fn read_result_pages(&self, search: &Search, found: &mut Served, visit: &Visit<'_>) {
        if search.depth == Depth::Snippets && visit.freshness == Freshness::CacheOk {
            return;
        }
        let read = async |url: &str| {
            // A service may answer an address in a query with that very address, which a step has made up.
            let is_echo = self.egress.is_some() && search.query.contains(&egress::key(url));
            if is_echo { None } else { self.serve(&Subject::Page(url.into()), visit).await.ok() }
        };
        let sources = &mut found.bundle.sources;
        let pages = join_all(sources.iter().map(|source| read(&source.url))).await;
        let share = search.depth.bytes(true) / sources.len().max(1);
        let (mut unread, mut stale) = (Vec::new(), Vec::new());
        for ((source, page), number) in sources.iter_mut().zip(pages).zip(1..) {
            match page.as_ref().and_then(|page| Some((page.bundle.sources.first()?, page.is_fallback))) {
                Some((read, is_fallback)) => {
                    source.content = from_best_passage(&read.content, &search.query, share);
                    stale.extend(is_fallback.then_some(number));
                }
                None if visit.freshness == Freshness::MustBeFresh => {
                    source.content.clear();
                    unread.push(number);
                }
                None => unread.push(number),
            }
        }
        let instead = match visit.freshness {
            Freshness::MustBeFresh => "so they have no text",
            _ => "so they have the search service's excerpt, which may be old",
        };
        let notes = [(unread, instead), (stale, "so they have a stale copy from the cache")];
        found.notes.extend(notes.into_iter().filter(|(numbers, _)| !numbers.is_empty()).map(|(numbers, instead)| {
            format!("The pages of these sources could not be fetched, {instead}: {}.", text::list(numbers))
        }));
    }
}

/// A page that does not fit starts at the first paragraph with the most of the query's words, unless that fits anyway.
fn from_best_passage(page: &str, query: &str, bytes: usize) -> String {
    let query = query.to_lowercase();
    let words: Vec<&str> = query.split_whitespace().filter(|word| word.len() > 2).take(20).collect();
    let (mut start, mut most, mut offset) = (0, 0, 0);
    for paragraph in page.split_inclusive("\n\n") {
        let lower = paragraph.to_lowercase();
        let count = words.iter().filter(|word| lower.contains(**word)).count();
        if count > most {
            (start, most) = (offset, count);
        }
        offset += paragraph.len();
    }
    if page.len() <= bytes || start < bytes / 2 { page.into() } else { format!("…\n{}", &page[start..]) }
}
