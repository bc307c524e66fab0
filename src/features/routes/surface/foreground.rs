//! The runs that someone waits for: what the user types meanwhile, and sending them to the background.

use std::cell::RefCell;

use super::RoutesFeature;
use crate::base::ids::RunId;
use crate::base::text;
use crate::host::cancel::Cancel;
use crate::kernel::feature::Context;
use crate::view::Screen;

#[derive(Default)]
pub struct Foreground(RefCell<Vec<Waiting>>);

struct Waiting {
    run: RunId,
    /// Whether it is the primary agent that waits, and not a command.
    is_agent: bool,
    /// Fires when the user sends the run to the background.
    released: Cancel,
}

impl Foreground {
    /// Gives a token that fires when nobody is to wait for the run any more.
    pub fn enter(&self, run: &RunId, is_agent: bool) -> Cancel {
        let released = Cancel::default();
        self.0.borrow_mut().push(Waiting { run: run.clone(), is_agent, released: released.clone() });
        released
    }

    pub fn leave(&self, run: &RunId) {
        self.0.borrow_mut().retain(|it| it.run != *run);
    }

    pub fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }
}

/// The primary agent cannot hear the user while it waits for a route, so the steps do. It gets the words afterwards.
pub fn pass_on_typed(cx: &Context, typed: &str) {
    // Pi has yet to turn a skill or a template into its text.
    let is_command = text::first_word(typed).0.strip_prefix('/').is_some_and(|name| !name.contains('/'));
    if typed.trim().is_empty() || is_command {
        return;
    }
    let routes = cx.feature::<RoutesFeature>();
    let words = format!("The user says: {typed}");
    let waiting = routes.dispatch.foreground.0.borrow();
    let runs = waiting.iter().filter(|it| it.is_agent);
    let told = text::short_list(runs.flat_map(|it| routes.runs.live.steer_all(&it.run, &words)), 6);
    if !told.is_empty() {
        cx.host.show(Screen::info(format!("Passed on to {told}. Later steps and the primary agent get it too.")));
    }
}

pub fn background_command(cx: &Context, run: &str) -> Option<Screen> {
    let waiting = cx.feature::<RoutesFeature>().dispatch.foreground.0.borrow();
    let released = waiting.iter().filter(|it| it.run.contains(run)).map(|it| it.released.cancel()).count();
    (released == 0).then(|| Screen::info("No such run is in the foreground."))
}
