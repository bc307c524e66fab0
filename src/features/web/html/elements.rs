//! What is known of an element by its tag alone.

use super::tokens::Tag;

pub const VOID: &str = "area base br col embed hr img input link meta param source track wbr";
pub const UNREAD: &str = "template svg canvas object audio video select datalist dialog annotation";
pub const PARAGRAPHS: &str = "p h ul dl pre blockquote table td main article section aside figure details form hr";
pub const LINES: &str = "div li dd tr caption figcaption summary header footer nav address center fieldset";

pub fn is_in(names: &str, name: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

/// One name for the elements that end each other.
pub fn family(name: &str) -> &str {
    match name {
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => "h",
        "ol" | "menu" => "ul",
        "th" => "td",
        "dt" => "dd",
        _ => name,
    }
}

pub fn is_hidden(tag: &Tag) -> bool {
    let style = tag.get("style").unwrap_or_default().to_ascii_lowercase().replace(' ', "");
    let is_hidden = tag.get("hidden").is_some_and(|value| value != "until-found")
        || tag.get("aria-hidden") == Some("true")
        || style.split(';').any(|rule| rule.starts_with("display:none") || rule.starts_with("visibility:hidden"));
    // A tab is one click away.
    is_hidden && tag.get("role") != Some("tabpanel")
}
