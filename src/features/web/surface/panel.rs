//! What came from the web, and the log of who asked for it.

use async_trait::async_trait;

use super::command::{entry_mark, size, state_of};
use super::tool::open_web;
use crate::base::text;
use crate::features::web::audit::LogEntry;
use crate::features::web::bundle::State;
use crate::features::web::cache::Listed;
use crate::host::HostResult;
use crate::kernel::feature::{Next, PanelContext, PanelView, panel_command};
use crate::view::panel::{Panel, Row, Target};
use crate::view::{Format, Mark, Screen};

const TABS: [&str; 2] = ["Bundles", "Audit log"];
/// Each is read to be listed.
const MOST_BUNDLES: usize = 200;
const MOST_ENTRIES: usize = 5_000;
const NOTHING: &str = "Nothing has come from the web yet. Ask the agent to look something up, and it shows here.";

#[derive(Default)]
pub struct Web {
    log: Vec<LogEntry>,
}

fn bundle_row(Listed { key, bytes, about }: &Listed) -> Row {
    match about {
        Ok(about) => {
            Row::new(key, if about.state == State::Fresh { Mark::Done } else { Mark::Waiting }, &about.subject)
                .cell(about.state.name())
                .cell(&about.age)
                .cell(text::count(about.sources, "source"))
                .cell(size(*bytes))
        }
        Err(_) => Row::new(key, Mark::Attention, key).cell("not used").only_if(false, "r"),
    }
}

impl Web {
    async fn describe(&self, ui: &PanelContext<'_>, row: &str, in_full: bool) -> Screen {
        if let Some(it) = row.parse().ok().and_then(|at: usize| self.log.get(at)) {
            let fields = [("Who", &it.who), ("When", &it.at), ("What", &it.what), ("Detail", &it.detail)];
            let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
            return Screen::info(format!("{}: {}", it.kind, it.outcome))
                .fields(fields.map(|(label, it)| (label, it.clone())));
        }
        let bundle = match open_web(ui.cx, ui.project).load(row).await {
            Some(Ok(bundle)) => bundle,
            Some(Err(why)) => return Screen::warning(format!("It is not used: {why}")),
            None => return Screen::warning("It is gone."),
        };
        let now = ui.cx.host.now();
        let fields =
            [("Fetched", format!("{}, {}", bundle.age(now), bundle.state(now))), ("From", bundle.provider.clone())];
        let screen = Screen::info(&bundle.query).fields(fields).bullets("Warnings", &bundle.warnings);
        match in_full {
            false => screen.bullets("Sources", bundle.sources.iter().map(|source| &source.url)),
            true => {
                bundle.sources.iter().fold(screen, |screen, it| screen.passage(&it.url, Format::Markdown, &it.content))
            }
        }
    }
}

#[async_trait(?Send)]
impl PanelView for Web {
    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel> {
        let web = open_web(ui.cx, ui.project);
        let keys = web.keys().await;
        let panel = if ui.tab == 0 {
            Panel::list("Web", web.bundles(MOST_BUNDLES).await.iter().map(bundle_row), "read", NOTHING)
                .key('r', "refresh", Target::Row)
                .key('d', "drop", Target::Rows)
        } else {
            self.log = web.log(MOST_ENTRIES).await;
            let row = |(at, it): (usize, &LogEntry)| {
                let when = it.at.get("2000-".len().."2000-01-01T00:00".len()).unwrap_or_default().replace('T', " ");
                Row::new(at.to_string(), entry_mark(it.outcome), &it.what)
                    .cell(it.outcome.name())
                    .cell(&it.who)
                    .cell(when)
            };
            Panel::list("Web", self.log.iter().enumerate().map(row), "open", NOTHING)
        };
        let used = size(keys.iter().map(|(_, bytes)| bytes).sum());
        let summary = format!("{}, {used} · {}", text::count(keys.len(), "bundle"), state_of(&web, ui.project));
        Ok(panel.tabs(TABS, ui.tab).summary(summary))
    }

    async fn preview(&self, ui: &PanelContext<'_>, row: &str) -> HostResult<Screen> {
        Ok(self.describe(ui, row, false).await)
    }

    async fn open(&mut self, ui: &PanelContext<'_>, row: &str) -> HostResult<Next> {
        Ok(Next::page(if ui.tab == 0 { "Bundle" } else { "Request" }, self.describe(ui, row, true).await))
    }

    async fn press(&mut self, ui: &PanelContext<'_>, letter: char, rows: &[String]) -> HostResult<Next> {
        if letter == 'r' {
            return panel_command(ui, &format!("web refresh {}", rows.concat())).await;
        }
        for key in rows {
            if let Err(why) = open_web(ui.cx, ui.project).drop_bundle(key).await {
                return Ok(Next::Tell(Screen::error(format!("{key} is not dropped")).text(why)));
            }
        }
        Ok(Next::Tell(Screen::info(format!("Dropped {}.", text::count(rows.len(), "bundle")))))
    }
}
