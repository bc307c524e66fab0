//! Memory as the user sees it.

use super::command::verbs_on_host;
use crate::base::text;
use crate::features::memory::engram::{Pushed, Standing};
use crate::features::memory::record::{Event, Record, Status};
use crate::features::memory::review::{LISTED_OF_ENGRAM, Overview};
use crate::features::memory::search::Found;
use crate::features::memory::usage::{LEAST_RECALLS, NeverRecalled, UNUSED_AFTER_DAYS};
use crate::features::memory::write::Saved;
use crate::host::session::Facts;
use crate::view::{Item, Mark, Screen, Tone};

pub fn item(record: &Record) -> Item {
    // What is up for approval is shown whole.
    let (mark, max_chars) =
        if record.status() == Status::Pending { (Mark::Waiting, usize::MAX) } else { (Mark::Plain, 300) };
    let facts = [
        Some(record.id.clone()),
        Some(format!("{} from {}", record.category, record.source_agent)),
        (record.scope == "user").then(|| "for all projects".into()),
        (record.use_count > 0).then(|| format!("recalled {}", times_recalled(record))),
        record.would_replace().map(|old| format!("would replace {old}")),
        record.conflicts_with.as_ref().map(|other| format!("may conflict with {other}")),
    ];
    let evidence = record.evidence.as_ref().map(|evidence| format!("Evidence: {}", text::one_line(evidence, 160)));
    Item::new(mark, text::one_line(&record.titled(), max_chars))
        .detail(facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
        .detail(evidence.unwrap_or_default())
}

pub fn times_recalled(record: &Record) -> String {
    match usize::try_from(record.use_count) {
        Ok(count @ 1..) => text::count(count, "time"),
        _ => "never".into(),
    }
}

pub fn never_recalled(NeverRecalled { unused, too_soon }: &NeverRecalled) -> Screen {
    let rule = format!(
        "A record is unused if it was never recalled and has not been changed or approved for {UNUSED_AFTER_DAYS} days, in a store with at least {LEAST_RECALLS} recalls."
    );
    let actions = [("/chalin memory prune", "deletes the unused ones"), ("/chalin memory approve <id>", "keeps one")];
    Screen::info(text::count(unused.len(), "unused record"))
        .text(rule)
        .list("", unused.iter().take(100).map(item))
        .list("Never recalled, but too soon to tell", too_soon.iter().take(20).map(item))
        .actions(actions.into_iter().filter(|_| !unused.is_empty()))
}

fn with_changes(record: &Record, changed_files: &[String]) -> Item {
    item(record).detail(if changed_files.is_empty() {
        String::new()
    } else {
        format!("Possibly stale: {} changed", text::list(changed_files))
    })
}

pub fn overview(overview: &Overview, standing: Standing, embeddings_problem: Option<String>) -> Screen {
    let in_engram = match overview.observations.len() {
        0 => None,
        LISTED_OF_ENGRAM => Some(format!("{LISTED_OF_ENGRAM} or more in Engram")),
        count => Some(format!("{count} in Engram")),
    };
    let counts = text::list(
        in_engram.into_iter().chain(overview.counts.iter().map(|(status, count)| format!("{count} {status}"))),
    );
    let unsearched = (overview.unsearched > 0).then(|| {
        format!(
            "Only Engram is searched, and the built-in store has {}. /chalin memory push copies them.",
            text::count(overview.unsearched, "active record")
        )
    });
    let problems = overview
        .problems
        .iter()
        .map(ToString::to_string)
        .chain(standing.problems)
        .chain(embeddings_problem)
        .chain(unsearched);
    let title = match (counts.is_empty(), overview.problems.is_empty()) {
        (true, true) => Screen::info("Nothing is remembered yet."),
        (true, false) => Screen::warning("Memory could not be read."),
        (false, _) => Screen::info(format!("Memory: {counts}")),
    };
    let is_listed = |record: &&Record| {
        record.conflicts_with.is_some() || overview.stale.iter().any(|(stale, _)| stale.id == record.id)
    };
    let screen = title
        .fields([("Store", standing.store)])
        .list("Waiting for your review", overview.pending.iter().map(item))
        .list(
            "Their files have changed",
            overview.stale.iter().take(20).map(|(record, files)| {
                with_changes(record, files).detail(overview.findings.get(&record.id).cloned().unwrap_or_default())
            }),
        )
        .list("Possible conflicts", overview.conflicting.iter().map(item))
        .list("Newest", overview.newest.iter().filter(|record| !is_listed(record)).take(10).map(item))
        .list("Newest in Engram", overview.observations.iter().take(10).map(item))
        .bullets("Problems", problems.collect::<std::collections::BTreeSet<_>>());
    let needs_review = !(overview.pending.is_empty() && overview.stale.is_empty() && overview.conflicting.is_empty());
    let next = if needs_review {
        ("/chalin memory approve <id>", "or reject, revise or delete")
    } else {
        ("/chalin memory add <text>", "remembers something")
    };
    screen.actions([next, ("/chalin memory help", "lists the commands")])
}

pub fn saved(Saved { record, outcome }: Saved) -> Screen {
    Screen::new(if record.status() == Status::Rejected { Tone::Warning } else { Tone::Info }, outcome)
}

pub fn found(query: &str, found: &Found) -> Screen {
    if found.has_failed && found.hits.is_empty() {
        return Screen::error("Memory could not be searched.").bullets("", &found.notes);
    }
    Screen::info(format!("{} for \"{}\"", text::count(found.hits.len(), "record"), text::one_line(query, 60)))
        .list("", found.hits.iter().map(|hit| with_changes(&hit.record, &hit.changed_files)))
        .bullets("Problems", found.notes.iter().chain(&found.outage))
}

pub fn pushed(Pushed { copied, already_there, held, failure }: &Pushed) -> Screen {
    let mut title = format!("Copied {} to Engram; {already_there} already there.", text::count(*copied, "record"));
    title.extend((*held > 0).then(|| format!(" Held {} for your review.", text::count(*held, "revision"))));
    match failure {
        None => Screen::info(title),
        Some(error) => {
            Screen::warning(title).text(error.to_string()).actions([("/chalin memory push", "copies the rest")])
        }
    }
}

pub fn history(id: &str, events: &[Event]) -> Screen {
    let item = |event: &Event| {
        let text = |label, content: &Option<String>| {
            content
                .as_ref()
                .map_or_else(String::new, |content| format!("{label}: {}", text::one_line(content, usize::MAX)))
        };
        Item::new(
            Mark::Plain,
            format!("{} {} {} by {}: {}", event.at, event.kind, event.record_id, event.actor, event.summary),
        )
        .detail(text("Before", &event.previous_content))
        .detail(text("After", &event.next_content))
    };
    let of = if id.is_empty() { String::new() } else { format!(" of {}", text::one_line(id, 60)) };
    Screen::info(format!("{}{of}", text::count(events.len(), "event"))).list("", events.iter().map(item))
}

/// Adds the usage of one verb, or of all for an empty one.
pub fn usage(screen: Screen, facts: &Facts, verb: &str) -> Screen {
    let verbs = verbs_on_host(facts).filter(|(name, ..)| verb.is_empty() || *name == verb);
    screen.actions(verbs.map(|(name, arguments, summary)| (format!("/chalin memory {name} {arguments}"), summary)))
}
