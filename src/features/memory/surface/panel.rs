//! The records of memory, to review them.

use async_trait::async_trait;

use super::recalling::{MEMORY_IS_OFF, open_memory};
use crate::base::text;
use crate::features::memory::record::{Record, Status};
use crate::features::memory::review::Overview;
use crate::features::memory::{Memory, engram};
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
            Self::Engram => ("Engram", "Engram has no observation for this project yet."),
        }
    }

    fn statuses(self) -> &'static [Status] {
        match self {
            Self::Pending => &[Status::Pending],
            Self::Active => &[Status::Active],
            Self::Stale => &[Status::Stale],
            Self::Rejected => &[Status::Rejected, Status::Superseded, Status::Quarantined],
            Self::Engram => &[],
        }
    }

    fn count(self, overview: &Overview) -> usize {
        let more = match self {
            Self::Active => overview.unsearched,
            Self::Stale => overview.stale.len(),
            _ => 0,
        };
        more + self.statuses().iter().filter_map(|status| overview.counts.get(status)).sum::<usize>()
    }
}

pub struct Records;

/// One record in full, by its id.
struct Detail(String);

fn with_keys(panel: Panel, one: Target, many: Target) -> Panel {
    panel.key('a', "approve", many).key('r', "reject", many).key('e', "revise", one).key('d', "delete", many)
}

fn row(record: &Record, is_stale: bool) -> Row {
    let (mark, note) = match (record.status(), &record.conflicts_with) {
        (Status::Pending | Status::Active, Some(_)) => (Mark::Attention, "conflict"),
        _ if is_stale => (Mark::Attention, "stale"),
        (Status::Pending, _) => (Mark::Waiting, record.category.as_str()),
        (Status::Active, _) => (Mark::Plain, record.category.as_str()),
        (status, _) => (Mark::Skipped, status.name()),
    };
    Row::new(&record.id, mark, record.titled())
        .cell(note)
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
    let day = record.changed_at().get(.."2000-01-01".len()).unwrap_or_default();
    let fields = [
        ("Evidence", record.evidence.clone().unwrap_or("none".into())),
        ("Changed since", text::list(memory.changed_files(&[&record]).await.concat())),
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
        tabs.extend((!memory.uses_built_in() || !overview.observations.is_empty()).then_some(Tab::Engram));
        let tab = match (Tab::Pending.count(&overview), overview.observations.is_empty()) {
            _ if !ui.is_new => ui.tab.min(tabs.len() - 1),
            (1.., _) => 0,
            (0, true) => 1,
            (0, false) => tabs.len() - 1,
        };
        let records = match tabs[tab] {
            Tab::Engram => memory.observations(MOST_OF_ENGRAM).await,
            it => memory.with_status(it.statuses()).await,
        };
        let records = records.unwrap_or_else(|error| {
            overview.problems.push(error);
            Vec::new()
        });
        let stale: std::collections::BTreeSet<&str> = overview.stale.iter().map(|(it, _)| it.id.as_str()).collect();
        let changed = if tabs[tab] == Tab::Stale { &overview.stale[..] } else { &[] };
        let changed = changed.iter().map(|(record, _)| record);
        let rows = changed.chain(&records).map(|record| row(record, stale.contains(record.id.as_str())));
        let label = |it: &Tab| match it.count(&overview) {
            0 => it.words().0.to_owned(),
            count => format!("{} {}", it.words().0, text::grouped(count as u64)),
        };
        let problem = overview.problems.first().map(ToString::to_string).or(standing.problems.first().cloned());
        let empty = if overview.problems.is_empty() { tabs[tab].words().1 } else { "Not all of memory could be read." };
        let panel = Panel::list("Memory", rows, "history", empty)
            .tabs(tabs.iter().map(label), tab)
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
