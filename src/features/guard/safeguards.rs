//! What stands between the steps of one run and the user's things.

use std::cell::Cell;

use futures::lock::Mutex;

use super::consents::Consents;
use super::secrets::Secrets;
use super::skills::SkillFiles;
use super::survey::Survey;
use crate::features::sandbox::Sandbox;
use crate::host::Host;
use crate::kernel::layout::Layout;

pub struct Safeguards {
    pub sandbox: Sandbox,
    pub consents: Consents,
    pub secrets: Secrets,
    pub survey: Survey,
    pub skills: SkillFiles,
    /// When the run began or was resumed.
    pub began_at: u64,
    /// How many looks for secrets have begun.
    looks_begun: Cell<u64>,
    /// The number of the latest look that was finished. It is locked during a look.
    last_look: Mutex<u64>,
}

impl Safeguards {
    pub fn new(host: &Host, sandbox: Sandbox, skills: SkillFiles) -> Self {
        Self {
            skills,
            sandbox,
            consents: Consents::default(),
            secrets: Secrets::default(),
            survey: Survey::default(),
            began_at: host.now(),
            looks_begun: Cell::default(),
            last_look: Mutex::default(),
        }
    }

    /// Learns the secrets that are there now. `layout` is that of the user's tree.
    pub async fn learn_secrets(&self, host: &Host, layout: &Layout) {
        let begun_before = self.looks_begun.get();
        let mut last_look = self.last_look.lock().await;
        // Steps that ask at once share a look, as long as it began after they asked.
        if *last_look > begun_before {
            return;
        }
        self.looks_begun.set(self.looks_begun.get() + 1);
        self.secrets.learn(host, layout, self.survey.credential_files(host, layout).await).await;
        *last_look = self.looks_begun.get();
    }
}
