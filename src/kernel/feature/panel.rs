//! The panels. Each is a `PanelView`: it says what there is to see, and what a key does there.
//!
//! They have a call of their own, so that the command that opens them ends at once.

use std::cell::RefCell;

use async_trait::async_trait;

use super::command::run_verb;
use super::context::{CallError, Context};
use super::project::{Need, Project};
use crate::base::text;
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::host::session::{GetFacts, Panels};
use crate::host::system::StartCall;
use crate::view::panel::{Panel, Row};
use crate::view::{Mark, Screen};

pub type OpenPanel = fn() -> Box<dyn PanelView>;

#[derive(Default)]
pub(super) struct PanelRequests {
    asked_for: RefCell<Option<OpenPanel>>,
    /// Closes the panels that are open.
    close: RefCell<Cancel>,
}

/// What a view has to work with.
pub struct PanelContext<'a> {
    pub cx: &'a Context,
    pub project: &'a Project,
    pub tab: usize,
    /// Whether it is drawn for the first time, and so may choose another tab.
    pub is_new: bool,
    /// Whether only time has passed since it was last drawn.
    pub is_tick: bool,
}

/// What follows an action.
pub enum Next {
    Stay,
    Tell(Screen),
    Open(Box<dyn PanelView>),
    Back(Screen),
    Close,
}

#[async_trait(?Send)]
pub trait PanelView {
    /// Tells it apart from other views of its kind.
    fn subject(&self) -> &str {
        ""
    }

    fn need(&self) -> Need {
        Need::Agents
    }

    /// Whether what it last showed changes by itself.
    fn is_live(&self) -> bool {
        false
    }

    async fn draw(&mut self, ui: &PanelContext<'_>) -> HostResult<Panel>;

    async fn preview(&self, _ui: &PanelContext<'_>, _row: &str) -> HostResult<Screen> {
        Ok(Screen::info(""))
    }

    async fn open(&mut self, _ui: &PanelContext<'_>, _row: &str) -> HostResult<Next> {
        Ok(Next::Stay)
    }

    /// `rows` is empty for a key of the whole panel.
    async fn press(&mut self, _ui: &PanelContext<'_>, _letter: char, _rows: &[String]) -> HostResult<Next> {
        Ok(Next::Stay)
    }

    /// Follows its `Next::Close`, for what needs the user's screen and editor back.
    async fn after_closing(&mut self, _ui: &PanelContext<'_>) -> HostResult<Option<Screen>> {
        Ok(None)
    }
}

/// A screen to read.
struct Page(String, Screen);

#[async_trait(?Send)]
impl PanelView for Page {
    async fn draw(&mut self, _ui: &PanelContext<'_>) -> HostResult<Panel> {
        Ok(Panel::page(&self.0, self.1.clone()))
    }
}

impl Next {
    pub fn open(view: impl PanelView + 'static) -> Self {
        Self::Open(Box::new(view))
    }

    pub fn page(title: &str, screen: Screen) -> Self {
        Self::open(Page(title.into(), screen))
    }
}

/// Does what `/chalin` does with these arguments.
pub async fn panel_command(ui: &PanelContext<'_>, arguments: &str) -> HostResult<Next> {
    Ok(run_verb(ui.cx, arguments).await?.map_or(Next::Stay, Next::Tell))
}

/// A line from the user, unless they give up or leave it blank.
pub async fn ask_line(ui: &PanelContext<'_>, title: &str) -> Option<String> {
    ui.cx.host.input(title).await.map(|line| line.trim().to_owned()).filter(|line| !line.is_empty())
}

/// Where panels are plain dialogs, the text comes too: a program on the other end may answer no dialog.
pub async fn panel_or(
    cx: &Context,
    panel: Option<OpenPanel>,
    in_text: impl Future<Output = HostResult<Option<Screen>>>,
) -> HostResult<Option<Screen>> {
    let Some(open) = panel else { return in_text.await };
    match cx.host.request(GetFacts).await?.panels {
        None => return in_text.await,
        Some(Panels::Dialogs) => in_text.await?.into_iter().for_each(|screen| cx.host.show(screen)),
        Some(Panels::Drawn) => {}
    }
    cx.session.panels.asked_for.replace(Some(open));
    cx.host.request(StartCall { name: "browse", interruptible: false }).await.map(|()| None)
}

pub async fn browse_panels(cx: &Context, (): ()) -> Result<(), CallError> {
    let Some(open) = cx.session.panels.asked_for.take() else { return Ok(()) };
    let close = Cancel::default();
    cx.session.panels.close.replace(close.clone()).cancel();
    let cx = Context { session: cx.session.clone(), host: cx.host.out_of_turn(), cancel: cx.cancel.clone() };
    Ok(super::browsing::browse(&cx, open(), &close).await?)
}

/// A feature's row in the home panel.
pub struct HomeEntry {
    pub label: &'static str,
    pub shortcut: char,
    pub open: OpenPanel,
    /// In a few words.
    pub state: String,
    /// A row for each thing that waits for the user.
    pub needs: Vec<Row>,
    /// Whether it shows that the user is past the first steps.
    pub is_used: bool,
}

pub const NEEDS_YOU: &str = "Needs you";

impl HomeEntry {
    pub fn new(label: &'static str, shortcut: char, open: OpenPanel, state: String) -> Self {
        Self { label, shortcut, open, state, needs: Vec::new(), is_used: false }
    }

    pub fn counted(count: usize, noun: &str) -> String {
        if count == 0 { "none yet".into() } else { text::count(count, noun) }
    }
}

pub fn needs_you(id: &str, label: String, more: impl AsRef<str>) -> Row {
    Row::new(id, Mark::Attention, label).group(NEEDS_YOU).cell(more)
}

/// Goes on to the panel that this verb of `/chalin` opens.
pub fn open_panel_of(ui: &PanelContext<'_>, verb: &str) -> Next {
    ui.cx.session.verb(verb).and_then(|verb| verb.panel).map_or(Next::Stay, |open| Next::Open(open()))
}
