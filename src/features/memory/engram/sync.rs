//! Engram's cloud sync, through its program. Nothing waits for it.

use std::cell::{Cell, RefCell};

use futures::lock::Mutex;

use super::Client;
use crate::base::text;
use crate::features::memory::{Memory, Stores};
use crate::host::system::{RunProcess, loopback_port};
use crate::kernel::config::environment::{ENGRAM_CLOUD_TOKEN, ENGRAM_CLOUD_WITHOUT_AUTH};
use crate::kernel::context::redact;

const LIMIT_MS: u64 = 20_000;

#[derive(Default)]
pub struct State {
    import: Direction,
    export: Direction,
    imported_at: Cell<Option<u64>>,
    running: Mutex<()>,
}

#[derive(Default)]
struct Direction {
    is_wanted: Cell<bool>,
    /// What went wrong in the latest sync in this direction.
    problem: RefCell<Option<String>>,
}

impl State {
    pub fn problems(&self) -> impl Iterator<Item = String> {
        [&self.import, &self.export].into_iter().filter_map(|direction| direction.problem.borrow().clone())
    }
}

impl Stores {
    /// For a Pi that is about to exit.
    pub async fn finish_syncing(&self) {
        drop(self.engram.sync.running.lock().await);
    }
}

impl Memory<'_> {
    fn may_sync(&self) -> bool {
        let is_signed_in =
            self.environment.get(ENGRAM_CLOUD_TOKEN).is_some() || self.environment.is_on(ENGRAM_CLOUD_WITHOUT_AUTH);
        // The program works on this machine's database, which is of no use to a server elsewhere.
        self.config.engram.auto_sync && is_signed_in && loopback_port(&self.engram_url()).is_some()
    }

    /// What it brings is there for later searches.
    pub(in crate::features::memory) fn import_soon(&self) {
        let (state, now) = (&self.stores.engram.sync, self.host.now());
        if self.may_sync() && state.imported_at.get().is_none_or(|at| now >= at + self.config.engram.sync_throttle_ms) {
            state.imported_at.set(Some(now));
            self.want(&state.import);
        }
    }

    /// Changes that come while one export runs share the next.
    pub(super) fn export_soon(&self) {
        if self.may_sync() {
            self.import_soon();
            self.want(&self.stores.engram.sync.export);
        }
    }

    fn want(&self, direction: &Direction) {
        direction.is_wanted.set(true);
        if self.stores.engram.sync.running.try_lock().is_some() {
            self.start_upkeep();
        }
    }

    pub(super) async fn sync_with_cloud(&self, client: &Client<'_>) {
        let state = &self.stores.engram.sync;
        let _alone = state.running.lock().await;
        let directions = [(&state.import, Some("--import"), "import"), (&state.export, None, "export")];
        while let Some((direction, flag, name)) =
            directions.into_iter().find(|(direction, ..)| direction.is_wanted.take())
        {
            // The first version has no such route, and no cloud.
            if client
                .get("/sync/status", &[("project", &client.project)])
                .await
                .is_ok_and(|status| status["enabled"] == true)
            {
                let cause =
                    self.run_sync(client, flag).await.err().map(|cause| text::one_line(&redact::text(&cause), 200));
                direction.problem.replace(cause.map(|cause| format!("Engram's cloud {name} failed: {cause}")));
            }
        }
    }

    async fn run_sync(&self, client: &Client<'_>, flag: Option<&str>) -> Result<(), String> {
        let args = ["sync", "--cloud"]
            .into_iter()
            .chain(flag)
            .chain(["--project", &client.project])
            .map(str::to_owned)
            .collect();
        let (program, cwd) = (self.config.engram.command.clone(), client.cwd.into());
        let run = RunProcess { program, args, cwd, secrets: vec![ENGRAM_CLOUD_TOKEN], ..RunProcess::default() };
        let output = self.host.unless_idle(self.host.request(run), LIMIT_MS).await;
        let output = output
            .ok_or_else(|| format!("it took over {}", text::duration(LIMIT_MS)))?
            .map_err(|error| error.message)?;
        match output.exit_code {
            Some(0) => Ok(()),
            code => Err(format!("exit {}: {} {}", code.unwrap_or(-1), output.stderr, output.stdout)),
        }
    }
}
