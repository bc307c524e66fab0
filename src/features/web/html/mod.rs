//! HTML to Markdown in one pass, with no tree and no recursion. Tags that are left open end where a
//! browser would end them, in the common cases. A tree builder would take quadratic time on deep nesting.

mod content;
mod elements;
mod markdown;
mod reader;
#[cfg(test)]
mod tests;
mod tokens;

use self::content::Content;
use self::reader::Reader;
use self::tokens::Tokens;
use crate::base::url::Url;

#[derive(Default)]
pub struct Page {
    pub title: String,
    pub text: String,
    pub is_cut: bool,
}

pub fn convert(html: &str, url: &Url) -> Page {
    let tokens = || Tokens::new(html);
    let read = |keeps_frame| Reader::new(url, Content::new(tokens(), keeps_frame)).read(tokens());
    // A page may be all navigation, or have left it open.
    Some(read(false)).filter(|page| !page.text.is_empty()).unwrap_or_else(|| read(true))
}
