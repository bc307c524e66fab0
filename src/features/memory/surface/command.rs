//! `/chalin memory` and its verbs.

use super::recalling::{MEMORY_IS_OFF, open_memory};
use super::screens;
use crate::base::{path, text};
use crate::features::memory::engram::Urgency;
use crate::features::memory::record::Scope;
use crate::features::memory::review::Decision;
use crate::features::memory::write::{Candidate, Source};
use crate::features::memory::{Memory, MemoryError, location};
use crate::host::files::WriteMode;
use crate::host::session::{Facts, GetFacts};
use crate::host::ui::Download;
use crate::host::{HostErrorKind, HostResult};
use crate::kernel::feature::{Candidates, Context, Need, Usage};
use crate::kernel::trust::Asking;
use crate::view::Screen;

/// Each verb with its arguments and what it does. Anything else is searched for.
pub const VERBS: [(&str, &str, &str); 12] = [
    ("search", "<words>", "Find records; the verb can be left out"),
    ("add", "[--user] [category:] <text>", "Remember something, for this project or for all"),
    ("approve", "<id>…", "Let records be recalled, or confirm that they still hold"),
    ("reject", "<id>…", "Stop records from being recalled or saved again"),
    ("revise", "<id> <text>", "Change a record's text"),
    ("delete", "<id>…", "Remove records"),
    ("unused", "", "List the records that were never recalled"),
    ("prune", "", "Remove the unused records"),
    ("history", "[id]", "Show what happened to a record"),
    ("export", "[file]", "Write all records and events as JSON lines"),
    ("import", "<file>", "Add those of such a file"),
    ("push", "", "Copy the built-in store's active records to Engram"),
];

const CATEGORIES: &str = "project-fact pattern tooling testing workflow bugfix failure validation artifact decision preference architecture safety security agent-note";
const MOST_LISTED: usize = 20;
const YES: &str = "--yes";
const DEFAULT_EXPORT: &str = "chalin-memory.jsonl";
const MAX_IMPORT_BYTES: u64 = 200 << 20;

pub fn verbs_on_host(facts: &Facts) -> impl Iterator<Item = Usage> {
    VERBS.into_iter().filter(|(verb, ..)| *verb != "push" || !facts.lacks_network)
}

pub async fn verb_candidates(cx: &Context) -> HostResult<Candidates> {
    let facts = cx.host.request(GetFacts).await?;
    Ok(verbs_on_host(&facts).map(|(verb, _, summary)| (format!("{verb} "), summary.into())).collect())
}

pub async fn memory_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Memory, Asking::IfUnanswered).await?;
    let Some(memory) = open_memory(cx, &project).await else {
        return Ok(Screen::error(MEMORY_IS_OFF));
    };
    let outcome =
        cx.cancel.guard(memory_verb(cx, &memory, arguments)).await.unwrap_or_else(|_| Ok(Screen::info("Stopped.")));
    Ok(outcome.unwrap_or_else(|error| Screen::error(error.to_string())))
}

async fn memory_verb(cx: &Context, memory: &Memory<'_>, arguments: &str) -> Result<Screen, MemoryError> {
    let (verb, rest) = text::first_word(arguments);
    let facts = &memory.layout.facts;
    let by_user = |category: &str, content: &str| Candidate {
        category: category.into(),
        content: content.into(),
        confidence: 1.0,
        ..Candidate::default()
    };
    Ok(match (verb.to_lowercase().as_str(), rest) {
        ("", _) => {
            let (standing, overview) = (memory.standing().await, memory.overview().await);
            screens::overview(&overview, standing, memory.embeddings_problem())
        }
        ("push", "") if facts.lacks_network => {
            Screen::error("There is no /chalin memory push here: this host gives Chalin no network.")
        }
        ("push", "") => {
            let show = |done: usize, all| {
                if done.is_multiple_of(50) {
                    cx.host.progress(Screen::info(format!("Copying to Engram: {done} of {all}")));
                }
            };
            screens::pushed(&memory.push(show).await?)
        }
        ("unused", "") => screens::never_recalled(&memory.never_recalled().await?),
        ("prune", "" | YES) => {
            let never = memory.never_recalled().await?;
            if never.unused.is_empty() {
                return Ok(screens::never_recalled(&never));
            }
            let ids: Vec<&str> = never.unused.iter().map(|record| record.id.as_str()).chain([rest]).collect();
            decide(cx, memory, &ids.join(" "), Decision::Delete, "Deleted").await?
        }
        ("history", id) => screens::history(id, &memory.history(id).await?),
        ("export", _) => export(cx, memory, rest).await?,
        ("help", "") => screens::usage(Screen::info("Memory's commands"), facts, ""),
        (verb, "") if VERBS.iter().any(|(name, ..)| *name == verb) => {
            screens::usage(Screen::error("That needs more."), facts, verb)
        }
        ("add", _) => {
            let (scope, rest) =
                rest.strip_prefix("--user ").map_or((Scope::Project, rest), |rest| (Scope::User, rest.trim_start()));
            let is_category = |word: &&str| CATEGORIES.split(' ').any(|category| category == *word);
            let (category, content) = rest.split_once(": ").filter(|(word, _)| is_category(word)).unwrap_or(("", rest));
            screens::saved(memory.write(by_user(category, content), Source::User, scope).await?)
        }
        ("revise", _) => {
            let (id, content) = text::first_word(rest);
            screens::saved(memory.revise(id, by_user("", content), "Revised by the user.", Source::User).await?)
        }
        ("approve", _) => decide(cx, memory, rest, Decision::Approve, "Approved").await?,
        ("reject", _) => decide(cx, memory, rest, Decision::Reject, "Rejected").await?,
        ("delete", _) => decide(cx, memory, rest, Decision::Delete, "Deleted").await?,
        ("import", _) => import(cx, memory, rest).await?,
        (verb, _) => {
            let query = if verb == "search" { rest } else { arguments };
            let mut found = memory.search(query, 10, Urgency::User).await;
            found.notes.extend(memory.distrust.clone().map(|reason| MemoryError::Distrusted(reason).to_string()));
            screens::found(query, &found)
        }
    })
}

/// Every id is looked up before anything changes.
async fn decide(
    cx: &Context,
    memory: &Memory<'_>,
    arguments: &str,
    decision: Decision,
    done: &str,
) -> Result<Screen, MemoryError> {
    let ids: Vec<&str> = arguments.split([' ', ',']).filter(|word| !word.is_empty() && *word != YES).collect();
    let records = memory.get_all(&ids).await?;
    let first_few = || records.iter().take(MOST_LISTED).map(|(_, record)| record);
    let count = text::count(records.len(), "record");
    let question =
        Screen::warning(format!("{} {count}?", if decision == Decision::Delete { "Delete" } else { "Reject" }));
    let copies = if decision == Decision::Approve { Vec::new() } else { memory.copies_in_engram(&records).await };
    let copies = copies.iter().map(|(id, content)| format!("{id}: {}", text::one_line(content, 100)));
    let question =
        question.list("", first_few().map(screens::item)).bullets("Their copies in Engram are deleted too", copies);
    if decision != Decision::Approve && !confirm(cx, memory, arguments, question).await? {
        return Ok(Screen::info("Nothing was changed."));
    }
    memory.decide_all(&records, decision).await?;
    Ok(Screen::info(format!("{done} {count}."))
        .bullets("", first_few().map(|record| text::one_line(&record.content, 300))))
}

async fn confirm(cx: &Context, memory: &Memory<'_>, arguments: &str, question: Screen) -> Result<bool, MemoryError> {
    match (arguments.split(' ').any(|word| word == YES), memory.layout.facts.has_ui) {
        (true, _) => Ok(true),
        (false, true) => Ok(cx.host.ask(question, &[("No", false), ("Yes", true)]).await == Some(true)),
        (false, false) => {
            Err(MemoryError::Invalid(format!("That must be confirmed, and there is no UI to ask in. Add {YES}.")))
        }
    }
}

/// An export has personal records, so it goes into the project only where the user names a file there.
async fn export(cx: &Context, memory: &Memory<'_>, arguments: &str) -> Result<Screen, MemoryError> {
    let (text, records) = memory.export().await?;
    let exported = |place: String| {
        let left_out = memory.distrust.clone().map(MemoryError::Distrusted);
        Screen::info(format!("Exported {} {place}.", text::count(records, "record"))).bullets("", left_out)
    };
    let file = match file_of(memory, arguments) {
        Some(file) => file,
        None => {
            let download =
                Download { name: DEFAULT_EXPORT.into(), media_type: "application/jsonl", text: text.clone() };
            match cx.host.request(download).await {
                Ok(()) => return Ok(exported(format!("as the download {DEFAULT_EXPORT}"))),
                Err(error) if error.kind == HostErrorKind::Unsupported => {
                    memory.layout.open_private_folder(&cx.host, DEFAULT_EXPORT).await?
                }
                Err(error) => return Err(MemoryError::Invalid(format!("Nothing was exported: {error}"))),
            }
        }
    };
    let shown = memory.layout.display(&file);
    if path::file_name(&file).to_lowercase().starts_with(location::FILE) {
        return Err(MemoryError::Invalid(format!(
            "{shown} is the name of a store. Export to a file such as {DEFAULT_EXPORT}."
        )));
    }
    let is_there = cx.host.stat(&file).await.is_ok_and(|entry| entry.is_some());
    if is_there && !confirm(cx, memory, arguments, Screen::warning(format!("Replace {shown}?"))).await? {
        return Ok(Screen::info("Nothing was written."));
    }
    let written = cx.host.write(&file, text, WriteMode::Replace).await;
    written.map_err(|error| MemoryError::Failed { path: shown.clone(), cause: error.message })?;
    Ok(exported(format!("to {shown}")))
}

async fn import(cx: &Context, memory: &Memory<'_>, arguments: &str) -> Result<Screen, MemoryError> {
    let file = file_of(memory, arguments).ok_or_else(|| MemoryError::Invalid("Name the file to import.".into()))?;
    let unread = |cause: String| MemoryError::Invalid(format!("{file} was not imported, because {cause}."));
    let text = cx.host.read_text(&file, MAX_IMPORT_BYTES).await.map_err(|error| unread(error.to_string()))?;
    let imported = memory.import(&text.ok_or_else(|| unread("there is no such file".into()))?).await?;
    let differing = (!imported.differing.is_empty()).then(|| {
        format!("Kept as they are here, though the file has other text: {}", text::short_list(&imported.differing, 10))
    });
    Ok(Screen::info(format!(
        "Imported {}; {} already there.",
        text::count(imported.added, "record"),
        imported.already_there
    ))
    .bullets("", differing))
}

fn file_of(memory: &Memory, arguments: &str) -> Option<String> {
    let facts = &memory.layout.facts;
    let typed = arguments
        .trim_start_matches(YES)
        .trim_end_matches(YES)
        .trim()
        .trim_start_matches('@')
        .trim_matches(['"', '\'']);
    (!typed.is_empty()).then(|| path::resolve(&facts.cwd, &path::expand_home(typed, &facts.home)))
}
