//! The panels. Each is a `Place`: it says what there is to see, and what a key does there.
//!
//! They have a call of their own, so that the command that opens them ends at once.

mod activity;
mod agents;
mod artifacts;
mod browsing;
mod consult;
mod diff;
mod home;
mod memory;
mod pickers;
mod settings;
mod step;
mod web;

use std::cell::RefCell;

use async_trait::async_trait;

use super::project::{Need, Project};
use super::{Call, CallError};
use crate::host::HostResult;
use crate::host::cancel::Cancel;
use crate::host::session::{GetFacts, Panels};
use crate::host::system::StartCall;
use crate::view::Screen;
use crate::view::panel::Panel;

/// The panels that a command opens.
#[derive(Clone, Copy, PartialEq)]
pub enum Entrance {
    Home,
    Settings,
    Agents,
    Activity,
    Memory,
    Artifacts,
    Web,
    Consult,
}

impl Entrance {
    fn place(self) -> Box<dyn Place> {
        match self {
            Self::Home => Box::<home::Home>::default(),
            Self::Settings => Box::new(settings::Settings),
            Self::Agents => Box::new(agents::Agents),
            Self::Activity => Box::<activity::Run>::default(),
            Self::Memory => Box::new(memory::Records),
            Self::Artifacts => Box::<artifacts::Features>::default(),
            Self::Web => Box::<web::Web>::default(),
            Self::Consult => Box::new(consult::Advisors),
        }
    }
}

#[derive(Default)]
pub struct Lobby {
    asked_for: RefCell<Option<Entrance>>,
    /// Closes the panels that are open.
    close: RefCell<Cancel>,
}

/// What a place has to work with.
struct Scene<'a> {
    call: &'a Call<'a>,
    project: &'a Project,
    tab: usize,
    /// Whether it is drawn for the first time, and so may choose another tab.
    is_new: bool,
    /// Whether only time has passed since it was last drawn.
    is_tick: bool,
}

/// What follows an action.
enum Next {
    Stay,
    Tell(Screen),
    Open(Box<dyn Place>),
    Back(Screen),
    Close,
}

#[async_trait(?Send)]
trait Place {
    /// Tells it apart from other places of its kind.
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

    async fn draw(&mut self, scene: &Scene<'_>) -> HostResult<Panel>;

    async fn preview(&self, _scene: &Scene<'_>, _row: &str) -> HostResult<Screen> {
        Ok(Screen::info(""))
    }

    async fn open(&mut self, _scene: &Scene<'_>, _row: &str) -> HostResult<Next> {
        Ok(Next::Stay)
    }

    /// `rows` is empty for a key of the whole panel.
    async fn press(&mut self, _scene: &Scene<'_>, _letter: char, _rows: &[String]) -> HostResult<Next> {
        Ok(Next::Stay)
    }
}

/// A screen to read.
struct Page(String, Screen);

#[async_trait(?Send)]
impl Place for Page {
    async fn draw(&mut self, _scene: &Scene<'_>) -> HostResult<Panel> {
        Ok(Panel::page(&self.0, self.1.clone()))
    }
}

impl Next {
    fn open(place: impl Place + 'static) -> Self {
        Self::Open(Box::new(place))
    }

    fn page(title: &str, screen: Screen) -> Self {
        Self::open(Page(title.into(), screen))
    }
}

impl Scene<'_> {
    /// Does what `/chalin` does with these arguments.
    async fn command(&self, arguments: &str) -> HostResult<Next> {
        Ok(Box::pin(self.call.chalin_in_text(arguments)).await?.map_or(Next::Stay, Next::Tell))
    }

    /// A line from the user, unless they give up or leave it blank.
    async fn line(&self, title: &str) -> Option<String> {
        self.call.host.input(title).await.map(|line| line.trim().to_owned()).filter(|line| !line.is_empty())
    }
}

impl Call<'_> {
    /// Where panels are plain dialogs, the text comes too: a program on the other end may answer no dialog.
    pub(super) async fn panel_or(
        &self,
        entrance: Option<Entrance>,
        in_text: impl Future<Output = HostResult<Option<Screen>>>,
    ) -> HostResult<Option<Screen>> {
        let Some(entrance) = entrance else { return in_text.await };
        match self.host.request(GetFacts).await?.panels {
            None => return in_text.await,
            Some(Panels::Dialogs) => in_text.await?.into_iter().for_each(|screen| self.host.show(screen)),
            Some(Panels::Drawn) => {}
        }
        self.app.lobby.asked_for.replace(Some(entrance));
        self.host.request(StartCall { name: "browse", interruptible: false }).await.map(|()| None)
    }

    pub(super) async fn browse(&self, (): ()) -> Result<(), CallError> {
        let Some(entrance) = self.app.lobby.asked_for.take() else { return Ok(()) };
        let close = Cancel::default();
        self.app.lobby.close.replace(close.clone()).cancel();
        let call = Call { app: self.app, host: self.host.out_of_turn(), cancel: self.cancel.clone() };
        Ok(browsing::browse(&call, entrance.place(), &close).await?)
    }
}
