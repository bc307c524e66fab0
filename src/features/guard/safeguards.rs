//! What stands between the steps of one run and the user's things.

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
        }
    }

    /// Learns the secrets that are there now. `layout` is that of the user's tree.
    pub async fn learn_secrets(&self, host: &Host, layout: &Layout) {
        self.secrets.learn(host, layout, self.survey.credential_files(host, layout).await).await;
    }
}
