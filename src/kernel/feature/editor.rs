//! Editing a hand-written file in the host's editor.

use super::context::Context;
use crate::host::files::HAND_WRITTEN_LIMIT;

/// Whatever keeps the text from being saved opens it again, so that nothing typed is lost.
/// Nothing if the user gives up.
pub async fn edit_until_saved<Saved>(
    cx: &Context,
    shown_path: &str,
    hint: &str,
    mut text: String,
    mut save: impl AsyncFnMut(&str) -> Result<Saved, String>,
) -> Option<(Saved, String)> {
    let mut title = format!("{shown_path}{hint}");
    loop {
        text = format!("{}\n", cx.host.edit(&title, text).await?.trim_end());
        let saved = match text.len() as u64 > HAND_WRITTEN_LIMIT {
            true => Err(format!("it is larger than {} KB", HAND_WRITTEN_LIMIT / 1024)),
            false => save(&text).await,
        };
        match saved {
            Ok(saved) => return Some((saved, text)),
            Err(problem) => title = format!("{shown_path} is not saved: {problem}."),
        }
    }
}
