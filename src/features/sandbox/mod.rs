//! The sandbox in which steps' commands run: bubblewrap on Linux, and Seatbelt on macOS.
//!
//! `walls` decides what a command may touch, and the two mechanisms only spell that out. This module
//! knows nothing of what a command means: the guard picks its profile.

mod bubblewrap;
mod caches;
mod denial;
mod enclosure;
mod layer;
mod probe;
mod repository;
mod seatbelt;
mod sockets;
mod walls;

use std::cell::{Cell, OnceCell};

use self::bubblewrap::Bubblewrap;
pub use self::enclosure::Enclosure;
pub use self::probe::{Probes, Sandboxing};
pub use self::walls::{Contents, Site};
use crate::base::{path, sha256, text};
use crate::host::Host;
use crate::host::files::{MakeFolder, RemoveFolder};
use crate::kernel::layout::Layout;
use crate::view::{Finding, Mark};

/// What a killed Pi has left in the scratch folder goes once it is this old.
const STALE_MS: f64 = 7.0 * 86_400_000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    /// Writes in its tree, the temp folder and package managers' caches.
    Writer,
    /// A reader's run of one of the project's checks. Like a writer, but the project's files stay as they are.
    Check,
    /// Nothing that it writes lasts, and it has no network.
    Throwaway,
}

/// What the guard has decided about one command.
#[derive(Clone)]
pub struct Confinement {
    pub profile: Profile,
    pub only_reads: bool,
    /// The real paths that it removes or moves.
    pub removed: Vec<String>,
    pub writes_git: bool,
    pub fetches_packages: bool,
    /// The paths among its words.
    pub named: Vec<String>,
    /// The real paths that the user has let it read.
    pub readable: Vec<String>,
}

#[derive(Clone)]
enum Mechanism {
    Bubblewrap(Bubblewrap),
    Seatbelt,
}

enum State {
    On(Mechanism),
    /// By the user's choice, or because no command will run.
    Off,
    Missing {
        why: Absence,
        is_required: bool,
    },
}

struct Absence {
    /// A clause that follows "because".
    cause: String,
    fix: &'static str,
    can_be_mended: bool,
}

impl Absence {
    fn new(cause: impl Into<String>, fix: &'static str) -> Self {
        Self { cause: cause.into(), fix, can_be_mended: true }
    }
}

/// The sandbox of one run.
pub struct Sandbox {
    state: State,
    /// Made when it is first needed.
    scratch: OnceCell<String>,
    commands_begun: Cell<u32>,
}

impl Sandbox {
    fn new(state: State) -> Self {
        Self { state, scratch: OnceCell::new(), commands_begun: Cell::default() }
    }

    pub fn off() -> Self {
        Self::new(State::Off)
    }

    pub fn is_on(&self) -> bool {
        matches!(self.state, State::On(_))
    }

    /// Whether a reader's command can write in the project, to a layer that is thrown away.
    pub fn has_layers(&self) -> bool {
        matches!(&self.state, State::On(Mechanism::Bubblewrap(bubblewrap)) if bubblewrap.overlay.is_some())
    }

    /// Fails where no command may run.
    pub fn check_requirement(&self) -> Result<(), String> {
        match &self.state {
            State::Missing { why, is_required: true } => Err(format!(
                "safety.sandbox is \"required\", and there is no sandbox, because {}. {}",
                why.cause, why.fix
            )),
            _ => Ok(()),
        }
    }

    /// Which protection is in force.
    pub fn describe(&self) -> String {
        match &self.state {
            State::On(Mechanism::Bubblewrap(_)) => "Commands run in a sandbox (bubblewrap)".into(),
            State::On(Mechanism::Seatbelt) => "Commands run in a sandbox (Seatbelt)".into(),
            State::Off => "Commands run without a sandbox, because safety.sandbox is off".into(),
            State::Missing { why, is_required: true } => {
                format!("No command runs without a sandbox, and {}", why.cause)
            }
            State::Missing { why, .. } => format!("Commands run without a sandbox, because {}", why.cause),
        }
    }

    pub fn finding(&self) -> Finding {
        match &self.state {
            State::On(_) if self.has_layers() => Finding::fine(self.describe()),
            State::On(_) => Finding::fine(format!("{}. A reader's cannot write beside tracked files", self.describe())),
            State::Off => Finding::new(Mark::Skipped, self.describe(), ""),
            State::Missing { why, is_required: true } => Finding::failed(self.describe(), why.fix),
            State::Missing { why, .. } if !why.can_be_mended => Finding::new(Mark::Skipped, self.describe(), why.fix),
            State::Missing { why, .. } => Finding::doubtful(self.describe(), why.fix),
        }
    }

    /// Where the files really are that a reader's commands have put into the temp folder.
    pub fn private_temp(&self, step: &str) -> Option<String> {
        Some(path::join(self.scratch.get()?, &format!("temp-{}", &sha256(step)[..12])))
    }

    /// A folder of this run's own, in which no command can write unless it is given a part of it.
    async fn scratch(&self, host: &Host, layout: &Layout) -> Result<&str, String> {
        if self.scratch.get().is_none() {
            let chance = host.random();
            let name = format!("{}-{}", text::base36(host.now(), 8), text::base36(chance.into(), 7));
            let folder = path::join(&scratch_root(layout), &name);
            host.request(MakeFolder { path: folder.clone(), private: true })
                .await
                .map_err(|error| error.to_string())?;
            let real = host.resolve(&folder).await.map_err(|error| error.to_string())?.path;
            if let Err(surplus) = self.scratch.set(real) {
                host.request(RemoveFolder { path: surplus }).await.ok();
            }
        }
        Ok(self.scratch.get().map_or("", String::as_str))
    }

    /// Removes what the run's commands have left in their own folders.
    pub async fn close(&self, host: &Host, layout: &Layout) {
        let Some(own) = self.scratch.get() else { return };
        let root = scratch_root(layout);
        let others = host.list(&root).await.unwrap_or_default();
        let stale = others.iter().filter(|entry| entry.changed_at + STALE_MS < host.now() as f64);
        for folder in stale.map(|entry| path::join(&root, &entry.name)).chain([own.clone()]) {
            layer::remove(host, &folder).await;
        }
    }
}

/// Holds the stores of file versions, the worktrees and the scratch folders.
fn own_cache(layout: &Layout) -> String {
    path::parent(&layout.trees_folder()).unwrap_or_default().into()
}

fn scratch_root(layout: &Layout) -> String {
    path::join(&own_cache(layout), "scratch")
}
