//! `/chalin web`.

use super::tool::open_web;
use crate::base::text;
use crate::features::web::Web;
use crate::features::web::audit::{LogEntry, Outcome};
use crate::features::web::bundle::State;
use crate::features::web::cache::Listed;
use crate::features::web::settings::WebConfig;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::trust::Asking;
use crate::view::{Item, Mark, Screen};

const MAX_BUNDLES: usize = 15;
const ENTRIES_IN_OVERVIEW: usize = 8;
const ENTRIES_IN_LOG: usize = 50;
/// Enough of a key to tell it from the others: its kind and a few digits.
const SHORT_KEY_BYTES: usize = 14;

/// Each with its arguments and what it does.
pub const VERBS: [(&str, &str, &str); 3] = [
    ("log", " [count]", "lists more requests"),
    ("refresh", " <key>", "fetches a bundle again"),
    ("drop", " <key>", "removes a bundle"),
];

fn with_verbs(screen: Screen) -> Screen {
    screen.actions(VERBS.map(|(name, arguments, summary)| (format!("/chalin web {name}{arguments}"), summary)))
}

pub async fn web_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let (verb, rest) = text::first_word(arguments);
    let verb = verb.to_lowercase();
    let asking = if verb == "refresh" { Asking::IfUnanswered } else { Asking::Never };
    let project = cx.project(Need::Memory, asking).await?;
    Ok(match verb.as_str() {
        "" => web_overview(cx, &project).await,
        "log" => {
            let entries = open_web(cx, &project).log(rest.parse().unwrap_or(ENTRIES_IN_LOG)).await;
            Screen::info(format!("Web: {}, newest first", text::count(entries.len(), "request")))
                .list("", entries.iter().map(entry_item))
        }
        "refresh" if !project.config.features.web => Screen::error("The web is switched off."),
        "refresh" | "drop" => change_bundle(cx, &project, rest, verb == "refresh").await,
        _ => with_verbs(Screen::error(format!("There is no /chalin web {}.", text::one_line(&verb, 40)))),
    })
}

async fn web_overview(cx: &Context, project: &Project) -> Screen {
    let (web, config) = (open_web(cx, project), project.config.group::<WebConfig>());
    let (keys, entries) = (web.keys().await, web.log(ENTRIES_IN_OVERVIEW).await);
    let (count, used) = (text::count(keys.len(), "bundle"), size(keys.iter().map(|(_, bytes)| bytes).sum()));
    let fields = [
        ("Cache", format!("{count}, {used} of {} MB", config.max_cache_mb)),
        ("Allowed", text::list(&config.allow_hosts)),
        ("Denied", text::list(&config.deny_hosts)),
    ];
    let screen = Screen::info(format!("Web: {}", state_of(&web, project)))
        .fields(fields.into_iter().filter(|(_, value)| !value.is_empty()))
        .list("Newest bundles", web.bundles(MAX_BUNDLES).await.iter().map(bundle_item))
        .list("Latest requests", entries.iter().map(entry_item));
    if keys.is_empty() && entries.is_empty() { screen } else { with_verbs(screen) }
}

async fn change_bundle(cx: &Context, project: &Project, start: &str, is_refresh: bool) -> Screen {
    let web = open_web(cx, project);
    let mut keys = web.keys().await;
    keys.retain(|(key, _)| !start.is_empty() && key.starts_with(start));
    let [(key, _)] = &keys[..] else {
        return Screen::error("Give the start of one bundle's key.").actions([("/chalin web", "lists them")]);
    };
    let (done, result) = match is_refresh {
        true => {
            let refreshed = cx.cancel.guard(Box::pin(web.refresh(key, "user"))).await;
            ("refreshed", refreshed.unwrap_or_else(|_| Err("you stopped it".into())))
        }
        false => ("dropped", web.drop_bundle(key).await),
    };
    match result {
        Ok(()) => Screen::info(format!("{key} is {done}.")),
        Err(why) => Screen::error(format!("{key} is not {done}")).text(why),
    }
}

pub fn state_of(web: &Web, project: &Project) -> &'static str {
    match project.config.features.web {
        false => "switched off",
        true if web.is_offline => "cache only, because PI_OFFLINE is set",
        true if web.config.searxng_url.trim().is_empty() => "searches go to Exa",
        true => "searches go to SearXNG",
    }
}

pub fn size(bytes: u64) -> String {
    format!("{} KB", text::grouped(bytes.div_ceil(1024)))
}

fn bundle_item(Listed { key, bytes, about }: &Listed) -> Item {
    let key = text::start(key, SHORT_KEY_BYTES);
    match about {
        Ok(about) => {
            let mark = if about.state == State::Fresh { Mark::Done } else { Mark::Waiting };
            let sources = text::count(about.sources, "source");
            Item::new(mark, format!("{key} {}", text::one_line(&about.subject, 100))).detail(format!(
                "{}, fetched {}, {sources}, {}",
                about.state,
                about.age,
                size(*bytes)
            ))
        }
        Err(why) => Item::new(Mark::Attention, format!("{key} is not used: {why}")),
    }
}

pub fn entry_mark(outcome: Outcome) -> Mark {
    match outcome {
        Outcome::Fetched | Outcome::Cached | Outcome::NoResults => Mark::Done,
        Outcome::Stale | Outcome::Refused => Mark::Attention,
        Outcome::Failed | Outcome::RateLimited => Mark::Failed,
        Outcome::Cancelled => Mark::Skipped,
    }
}

fn entry_item(LogEntry { at, who, kind, what, outcome, detail, .. }: &LogEntry) -> Item {
    Item::new(entry_mark(*outcome), format!("{outcome}: {kind} {}", text::one_line(what, 100)))
        .detail(format!("{at}, {who}"))
        .detail(text::one_line(detail, 200))
}
