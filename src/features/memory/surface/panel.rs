//! The records of memory, to review them.

use std::collections::HashSet;

use async_trait::async_trait;

use super::recalling::{MEMORY_IS_OFF, open_memory};
use super::screens::times_recalled;
use crate::base::text;
use crate::features::memory::record::{Record, Status};
use crate::features::memory::review::{LISTED_OF_ENGRAM, Overview};
use crate::features::memory::{Memory, MemoryError, engram};
use crate::host::HostResult;
use crate::kernel::feature::{
    Context, HomeEntry, Need, Next, PanelContext, PanelView, Project, ask_line, needs_you, panel_command,
};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Item, Mark, Screen};

const MOST_OF_ENGRAM: usize = 1_000;

#[derive(Clone, Copy, PartialEq)]
enum Tab {
    Pending,
    Active,
    Stale,
    Rejected,
    Unused,
    Engram,
}

impl Tab {
    /// Its name, and what to say when it is empty.
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Pending => {
                ("Pending", "Nothing waits for your review. What agents want remembered without proof waits here.")
            }
            Self::Active => ("Active", "Nothing is remembered yet. Add something, or tell the agent to remember it."),
            Self::Stale => ("Stale", "No record rests on a file that has changed."),
            Self::Rejected => ("Rejected", "Nothing has been rejected or replaced."),
            Self::Unused => ("Unused", "Every record has been of use."),
            Self::Engram => ("Engram", "Engram has no observation for this project yet."),
        }
    }

    fn statuses(self) -> &'static [Status] {
        match self {
            Self::Pending => &[Status::Pending],
            Self::Active => &[Status::Active],
            Self::Stale => &[Status::Stale],
            Self::Rejected => &[Status::Rejected, Status::Superseded, Status::Quarantined],
            Self::Unused | Self::Engram => &[],
        }
    }

    async fn records(
        self,
        memory: &Memory<'_>,
        overview: &Overview,
        unused: &[Record],
    ) -> Result<Vec<Record>, MemoryError> {
        Ok(match self {
            Self::Engram if overview.observations.len() < LISTED_OF_ENGRAM => overview.observations.clone(),
            Self::Engram => memory.observations(MOST_OF_ENGRAM).await?,
            Self::Unused => unused.to_vec(),
            Self::Stale => {
                let changed = overview.stale.iter().map(|(record, _)| record.clone());
                changed.chain(memory.with_status(self.statuses()).await?).collect()
            }
            _ => memory.with_status(self.statuses()).await?,
        })
    }

    fn label(self, count: usize) -> String {
        let name = self.words().0;
        if count == 0 || self == Self::Engram { name.into() } else { format!("{name} {}", text::grouped(count as u64)) }
    }
}

pub struct Records;

/// One record in full, by its id.
struct Detail(String);

fn with_keys(panel: Panel, one: Target, many: Target) -> Panel {
    panel.key('a', "approve", many).key('r', "reject", many).key('e', "revise", one).key('d', "delete", many)
}

/// `doubt` is why an active record needs a look, if it does.
fn row(record: &Record, doubt: Option<&str>) -> Row {
    let (mark, note) = match (record.status(), &record.conflicts_with, doubt) {
        (Status::Pending | Status::Active, Some(_), _) => (Mark::Attention, "conflict"),
        (_, _, Some(doubt)) => (Mark::Attention, doubt),
        (Status::Pending, ..) => (Mark::Waiting, record.category.as_str()),
        (Status::Active, ..) => (Mark::Plain, record.category.as_str()),
        (status, ..) => (Mark::Skipped, status.name()),
    };
    let recalls = if record.use_count > 0 { format!("recalled {}", times_recalled(record)) } else { String::new() };
    Row::new(&record.id, mark, record.titled())
        .cell(note)
        .cell(recalls)
        .only_if(mark != Mark::Plain, "a")
        .only_if(record.status() != Status::Rejected && !engram::is_id(&record.id), "r")
}

async fn describe(memory: &Memory<'_>, id: &str) -> Screen {
    let record = match memory.get(id).await {
        Ok(record) => record,
        Err(error) => return Screen::warning(error.to_string()),
    };
    let replaced = record.would_replace();
    let rival =
        replaced.map(|id| ("Would replace", id)).or(record.conflicts_with.as_ref().map(|id| ("May conflict with", id)));
    let mut screen = Screen::info("").text(record.titled());
    if let Some((relation, id)) = rival
        && let Ok(other) = memory.get(id).await
    {
        screen = Screen::info("").comparison([("This record", &record.content), (relation, &other.content)]);
    }
    let is_counted = !engram::is_id(&record.id) && memory.counts_recalls(record.scope()).await;
    let last_recall = record.last_used_at.as_ref().and_then(|at| at.get(.."2000-01-01".len()));
    let recalls = times_recalled(&record) + &last_recall.map(|day| format!(", last on {day}")).unwrap_or_default();
    let day = record.changed_at().get(.."2000-01-01".len()).unwrap_or_default();
    let fields = [
        ("Evidence", record.evidence.clone().unwrap_or("none".into())),
        ("Changed since", text::list(memory.changed_files(&[&record]).await.concat())),
        ("Found by", memory.open_findings(&[&record.id]).await.remove(&record.id).unwrap_or_default()),
        ("Recalled", if is_counted { recalls } else { String::new() }),
        ("From", format!("{}, {day}", record.source_agent)),
        ("Kind", format!("{}, {}, {} scope", record.status(), record.category, record.scope())),
        ("Id", record.id.clone()),
    ];
    screen.fields(fields.into_iter().filter(|(_, value)| !value.is_empty()))
}

pub async fn ask_and_remember(ui: &PanelContext<'_>) -> HostResult<Next> {
    match ask_line(ui, "What should be remembered?").await {
        Some(text) => panel_command(ui, &format!("memory add {text}")).await,
        None => Ok(Next::Stay),
    }
}

async fn review(ui: &PanelContext<'_>, letter: char, ids: &[String]) -> HostResult<Next> {
    let all = ids.join(" ");
    match letter {
        'a' => panel_command(ui, &format!("memory approve {all}")).await,
        // Approving takes one back, so that needs no question.
        'r' if ids.len() == 1 && !has_copy_in_engram(ui, &all).await => {
            panel_command(ui, &format!("memory reject --yes {all}")).await
        }
        'r' => panel_command(ui, &format!("memory reject {all}")).await,
        'd' => panel_command(ui, &format!("memory delete {all}")).await,
        _ => revise(ui, &all).await,
    }
}

async fn has_copy_in_engram(ui: &PanelContext<'_>, id: &str) -> bool {
    let Some(memory) = open_memory(ui.cx, ui.project).await else { return false };
    let records = memory.get_all(&[id]).await.unwrap_or_default();
    !memory.copies_in_engram(&records).await.is_empty()
}

/// A text that is refused opens again, so that nothing typed is lost.
async fn revise(ui: &PanelContext<'_>, id: &str) -> HostResult<Next> {
    let Some(memory) = open_memory(ui.cx, ui.project).await else { return Ok(Next::Stay) };
    let Ok(record) = memory.get(id).await else { return Ok(Next::Stay) };
    let (mut title, mut text) = ("Revise the record".to_owned(), record.content.clone());
    while let Some(edited) = ui.cx.host.edit(&title, text).await.filter(|it| it.trim() != record.content) {
        let next = panel_command(ui, &format!("memory revise {id} {edited}")).await?;
        let Next::Tell(screen) = &next else { return Ok(next) };
        let Some(complaint) = screen.complaint() else { return Ok(next) };
        title = complaint.into();
        text = edited;
    }
    Ok(Next::Stay)
}

#[async_trait(?Send)]
impl PanelView for Records {
    fn need(&self) -> Need {
        Need::Memory
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let Some(memory) = open_memory(ui.cx, ui.project).await else {
            return Ok(Panel::page("Memory", Screen::info(MEMORY_IS_OFF)));
        };
        let (standing, mut overview) = (memory.standing().await, memory.overview().await);
        let mut tabs = vec![Tab::Pending, Tab::Active, Tab::Stale, Tab::Rejected];
        let unused = memory.never_recalled().await.unwrap_or_default().unused;
        tabs.extend((!unused.is_empty()).then_some(Tab::Unused));
        tabs.extend((!memory.uses_built_in() || !overview.observations.is_empty()).then_some(Tab::Engram));
        let tab = match (overview.pending.len(), overview.observations.is_empty()) {
            _ if !ui.is_new => ui.tab.min(tabs.len() - 1),
            (1.., _) => 0,
            (0, true) => 1,
            (0, false) => tabs.len() - 1,
        };
        let mut lists = Vec::new();
        for it in &tabs {
            lists.push(it.records(&memory, &overview, &unused).await.unwrap_or_else(|error| {
                overview.problems.push(error);
                Vec::new()
            }));
        }
        let stale: HashSet<&String> = overview.stale.iter().map(|(record, _)| &record.id).collect();
        let unused: HashSet<&String> = unused.iter().map(|record| &record.id).collect();
        let doubt = |id: &String| match () {
            _ if overview.findings.contains_key(id) => Some("stale, checked by a step"),
            _ if stale.contains(id) => Some("stale"),
            _ => unused.contains(id).then_some("never recalled"),
        };
        let rows = lists[tab].iter().map(|record| row(record, doubt(&record.id)));
        // A stale or unused record is also an active one.
        let mut listed: HashSet<&String> = lists[tab].iter().map(|record| &record.id).collect();
        let mut elsewhere = Vec::new();
        for (it, records) in tabs.iter().zip(&lists) {
            let others = records.iter().filter(|record| listed.insert(&record.id));
            elsewhere.extend(others.map(|record| row(record, doubt(&record.id)).group(format!("In {}", it.words().0))));
        }
        let problem = overview.problems.first().map(ToString::to_string).or(standing.problems.first().cloned());
        let empty = if overview.problems.is_empty() { tabs[tab].words().1 } else { "Not all of memory could be read." };
        let panel = Panel::list("Memory", rows, "history", empty)
            .searching_also(elsewhere)
            .tabs(tabs.iter().zip(&lists).map(|(it, records)| it.label(records.len())), tab)
            .summary(problem.unwrap_or(format!("Store: {}", standing.store)));
        Ok(with_keys(panel, Target::Row, Target::Rows).key('n', "new", Target::Panel))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        let Some(memory) = open_memory(ui.cx, ui.project).await else { return Ok(Screen::info(MEMORY_IS_OFF)) };
        Ok(describe(&memory, row).await)
    }

    async fn open(&mut self, _ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::open(Detail(row.into())))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        if rows.is_empty() { ask_and_remember(ui).await } else { review(ui, letter, rows).await }
    }
}

#[async_trait(?Send)]
impl PanelView for Detail {
    fn subject(&self) -> &str {
        &self.0
    }

    fn need(&self) -> Need {
        Need::Memory
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let Some(memory) = open_memory(ui.cx, ui.project).await else {
            return Ok(Panel::page("Record", Screen::info(MEMORY_IS_OFF)));
        };
        let events = memory.history(&self.0).await.unwrap_or_default();
        let history = events.iter().map(|event| {
            let when = event.at.get(.."2000-01-01T00:00".len()).unwrap_or(&event.at).replace('T', " ");
            let before = event.next_content.as_ref().and(event.previous_content.as_ref());
            Item::new(Mark::Plain, format!("{when} {}: {}", event.actor, event.summary))
                .detail(before.map(|text| format!("Before: {text}")).unwrap_or_default())
        });
        let screen = describe(&memory, &self.0).await.list("History", history);
        Ok(with_keys(Panel::page("Record", screen), Target::Panel, Target::Panel))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, _rows: &[String]) -> HostResult<Next> {
        Ok(match review(ui, letter, std::slice::from_ref(&self.0)).await? {
            Next::Tell(screen) => Next::Back(screen),
            other => other,
        })
    }
}

pub async fn home_entry(cx: &Context, project: &Project) -> HomeEntry {
    let mut entry = HomeEntry::new("Memory", 'm', || Box::new(Records), "off".into());
    let Some(memory) = open_memory(cx, project).await else { return entry };
    let (standing, overview) = (memory.standing().await, memory.overview().await);
    let count = |status| overview.counts.get(&status).copied().unwrap_or(0);
    if let Some(first) = overview.pending.first() {
        let label = format!("{} to review", text::count(count(Status::Pending), "record"));
        entry.needs.push(needs_you("review", label, &first.content));
    }
    let problem = overview.problems.first().map(ToString::to_string).or(standing.problems.into_iter().next());
    entry.needs.extend(problem.map(|problem| needs_you("doctor memory", "Memory has a problem".into(), problem)));
    let stale = (!overview.stale.is_empty()).then(|| format!("{} stale", overview.stale.len()));
    let active = (count(Status::Active) > 0).then(|| format!("{} active", text::grouped(count(Status::Active) as u64)));
    entry.is_used = !overview.counts.is_empty() || !overview.observations.is_empty();
    let nothing = (!entry.is_used).then(|| "nothing yet".into());
    entry.state = text::list([active, stale, nothing, Some(standing.store)].into_iter().flatten());
    entry
}
