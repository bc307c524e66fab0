//! Finding a sandbox, and trying it before anything relies on it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::json;

use super::bubblewrap::{Bubblewrap, Overlay};
use super::walls::{Rule, Walls};
use super::{Absence, Mechanism, Sandbox, State, layer};
use crate::base::{path, text};
use crate::host::Host;
use crate::host::message::Block;
use crate::host::session::{System, Variables};
use crate::host::system::RunProcess;
use crate::host::tools::{RunTool, ShellCommand};
use crate::kernel::layout::Layout;
use crate::named_enum;

named_enum! {
    pub enum Sandboxing { Required = "required", Auto = "auto", Off = "off" }
}

const TIMEOUT_MS: u64 = 20_000;
const INSTALL: &str = "Install the package bubblewrap, as with `apt-get install bubblewrap`.";
const PERMIT: &str = "Let bubblewrap make user namespaces. A container mostly forbids that, and Ubuntu needs an AppArmor profile for it.";
const CONTAIN: &str = "For code that you do not trust, run Pi in a container.";
/// Devices that builds and tests use, and that a fresh /dev lacks.
const DEVICES: [&str; 5] = ["dri", "dxg", "kfd", "kvm", "nvidia"];

/// The mechanism that was found to work, by tree. A failure is not kept, so that an install counts at once.
#[derive(Default)]
pub struct Probes(RefCell<BTreeMap<String, Mechanism>>);

impl Probes {
    /// With a foreign shell, the sandbox is tried through that too, since it may run elsewhere.
    pub async fn sandbox(&self, host: &Host, layout: &Layout, setting: Sandboxing, has_foreign_shell: bool) -> Sandbox {
        if setting == Sandboxing::Off {
            return Sandbox::off();
        }
        let known = if has_foreign_shell { None } else { self.0.borrow().get(&layout.tree).cloned() };
        let found = match known {
            Some(mechanism) => Ok(mechanism),
            None => {
                let place = Sandbox::off();
                let found = Box::pin(find(host, layout, &place, has_foreign_shell)).await;
                place.close(host, layout).await;
                found
            }
        };
        Sandbox::new(match found {
            Ok(mechanism) => {
                self.0.borrow_mut().insert(layout.tree.clone(), mechanism.clone());
                State::On(mechanism)
            }
            Err(why) => State::Missing { why, is_required: setting == Sandboxing::Required },
        })
    }
}

async fn find(host: &Host, layout: &Layout, place: &Sandbox, has_foreign_shell: bool) -> Result<Mechanism, Absence> {
    let (candidates, fix) = match &layout.facts.system {
        Some(system) if system.platform == "linux" => (bubblewraps(host, layout, system).await?, PERMIT),
        Some(system) if system.platform == "darwin" => {
            (vec![Mechanism::Seatbelt], "Start Pi outside any other sandbox.")
        }
        _ => return Err(Absence { can_be_mended: false, ..Absence::new("this system or host has none", CONTAIN) }),
    };
    let scratch = place.scratch(host, layout).await.map_err(|error| Absence {
        cause: format!("it needs a folder in the cache ({error})"),
        fix: "Make the cache writable, or set XDG_CACHE_HOME.",
        can_be_mended: true,
    })?;
    let mut failure = String::new();
    for (at, mechanism) in candidates.into_iter().enumerate() {
        let trial = Trial { host, layout, folder: path::join(scratch, &at.to_string()), mechanism };
        match trial.run(false).await {
            Err(said) => failure = said,
            Ok(()) if !has_foreign_shell => return Ok(trial.mechanism),
            Ok(()) => {
                let trial = Trial { folder: path::join(scratch, "foreign"), ..trial };
                return trial.run(true).await.map(|()| trial.mechanism.clone()).map_err(|said| Absence {
                    cause: format!("it does not start in the shell of another extension ({said})"),
                    fix: "Steps' commands have whatever protection that extension gives.",
                    can_be_mended: false,
                });
            }
        }
    }
    Err(Absence::new(format!("it does not work here ({failure})"), fix))
}

/// The ways to try, the best first.
async fn bubblewraps(host: &Host, layout: &Layout, system: &System) -> Result<Vec<Mechanism>, Absence> {
    let variables = host.request(Variables { names: vec!["PATH"], secrets: Vec::new() }).await.unwrap_or_default();
    for folder in variables.get("PATH").into_iter().flat_map(|path| path.split(':')).filter(|it| it.starts_with('/')) {
        let Ok(program) = host.resolve(&path::join(folder, "bwrap")).await else { continue };
        // A step could put a program of that name into the project's own bin folder.
        if !program.exists || path::is_within(&layout.tree, &program.path) {
            continue;
        }
        let devices = host.list("/dev").await.unwrap_or_default().into_iter().map(|entry| entry.name);
        let devices: Vec<String> = devices.filter(|name| DEVICES.iter().any(|start| name.starts_with(start))).collect();
        let with = |overlay| Bubblewrap {
            program: program.path.clone(),
            overlay,
            user: system.clone(),
            devices: devices.clone(),
        };
        return Ok([Some(Overlay::Own), Some(Overlay::Mounted), None].map(with).map(Mechanism::Bubblewrap).into());
    }
    Err(Absence::new("bubblewrap is not installed", INSTALL))
}

struct Trial<'a> {
    host: &'a Host,
    layout: &'a Layout,
    folder: String,
    mechanism: Mechanism,
}

impl Trial<'_> {
    /// It works if a write that is allowed arrives, and one that is not does not.
    async fn run(&self, through_tool: bool) -> Result<(), String> {
        let host = self.host;
        let inner = |name| path::join(&self.folder, name);
        layer::make(host, &self.folder).await?;
        let mut walls = Walls::default();
        walls.add(&self.folder, Rule::Read);
        walls.add(&inner("work"), Rule::Write);
        if matches!(&self.mechanism, Mechanism::Bubblewrap(bubblewrap) if bubblewrap.overlay.is_some()) {
            layer::make(host, &inner("layer")).await?;
            walls.add(&self.layout.tree, Rule::Layer(inner("layer")));
        }
        let allowed = inner("work/allowed");
        let denied = inner("denied");
        let script = format!("(: > {}) 2>/dev/null; : > {}", text::shell_word(&denied), text::shell_word(&allowed));
        let said =
            self.shell(self.mechanism.wrap(host, &walls, &inner("walls.sh"), &script).await?, through_tool).await;
        match (host.stat(&allowed).await, host.stat(&denied).await) {
            (Ok(Some(_)), Ok(None)) => Ok(()),
            (_, Ok(Some(_))) => Err("it let a forbidden write through".into()),
            _ => Err(text::one_line(&said, 200)),
        }
    }

    /// What it printed.
    async fn shell(&self, command: String, through_tool: bool) -> String {
        let host = self.host;
        let said = if through_tool {
            let run = RunTool::new("bash", json!({ "command": command }));
            let run = RunTool { shell: Some(ShellCommand { command, environment: BTreeMap::new() }), ..run };
            host.unless_idle(host.request(run), TIMEOUT_MS).await.map(|it| it.map(|it| Block::all_text(&it.content)))
        } else {
            let args = vec!["-c".into(), command];
            let run = RunProcess { program: "/bin/sh".into(), args, cwd: "/".into(), ..RunProcess::default() };
            host.unless_idle(host.request(run), TIMEOUT_MS).await.map(|it| it.map(|it| it.stderr))
        };
        said.map_or("it timed out".into(), |said| said.unwrap_or_else(|error| error.to_string()))
    }
}
