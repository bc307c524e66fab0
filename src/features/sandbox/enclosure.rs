//! The sandbox around one command, from before it starts until it has ended.

use super::walls::{Rule, ScratchFolders, Site, Walls};
use super::{Confinement, Mechanism, Profile, Sandbox, State, denial, layer, seatbelt};
use crate::base::{path, text};
use crate::host::Host;
use crate::host::files::{MakeFolder, Remove, WriteMode};
use crate::host::system::RunProcess;

pub struct Enclosure<'a> {
    host: &'a Host,
    mechanism: &'a Mechanism,
    profile: Profile,
    site: Site<'a>,
    walls: Walls,
    script: String,
    layer: Option<String>,
    /// The empty folders that bubblewrap leaves in the tree, where it has mounted a stand-in.
    mount_points: Vec<String>,
}

impl Mechanism {
    /// Writes a script that puts up the walls, and returns a command for the same shell that runs `command`
    /// within them. So a shell tool that has rules of its own finds no words but the model's.
    pub(super) async fn wrap(&self, host: &Host, walls: &Walls, script: &str, command: &str) -> Result<String, String> {
        let launcher = match self {
            Self::Bubblewrap(bubblewrap) => bubblewrap.launcher(walls),
            Self::Seatbelt => seatbelt::launcher(walls),
        };
        let exports =
            walls.variables.iter().map(|(name, value)| format!("export {name}={}\n", text::shell_word(value)));
        let launcher: Vec<String> = launcher.iter().map(|word| text::shell_word(word)).collect();
        let text = format!("{}exec {} \"$@\"\n", exports.collect::<String>(), launcher.join(" "));
        host.write(script, text, WriteMode::Create).await.map_err(|error| error.to_string())?;
        // It is read by the shell itself, since another shell in between would drop exported functions.
        Ok(format!("set -- \"$0\" -c {}\n. {}", text::shell_word(command), text::shell_word(script)))
    }
}

impl Sandbox {
    pub async fn enclose<'a>(
        &'a self,
        host: &'a Host,
        site: Site<'a>,
        confinement: &Confinement,
        command: &str,
    ) -> Result<Enclosure<'a>, String> {
        let State::On(mechanism) = &self.state else { return Err("there is none".into()) };
        let scratch = self.scratch(host, site.layout).await?;
        let profile = confinement.profile;
        let number = self.commands_begun.replace(self.commands_begun.get() + 1);
        let layer =
            (profile != Profile::Writer && self.has_layers()).then(|| path::join(scratch, &format!("layer-{number}")));
        let temp = self.private_temp(site.step).unwrap_or_default();
        let script = path::join(scratch, &format!("walls-{number}.sh"));
        let scratch_folders = ScratchFolders { temp, layer, stand_in: path::join(scratch, "stand-in") };
        if let Some(layer) = &scratch_folders.layer {
            layer::make(host, layer).await?;
        }
        let builds = site.beside_worktree.iter().map(|[_, builds]| builds);
        for folder in builds.chain((profile == Profile::Throwaway).then_some(&scratch_folders.temp)) {
            host.request(MakeFolder { path: folder.clone(), private: true })
                .await
                .map_err(|error| error.to_string())?;
        }
        let walls = Box::pin(Walls::of(host, &site, confinement, &scratch_folders, command)).await;
        let absent = walls.rules.iter().filter(|(_, rule)| matches!(rule, Rule::Absent(_)));
        let mut mount_points: Vec<String> = absent.map(|(place, _)| place.clone()).collect();
        mount_points.retain(|_| matches!(mechanism, Mechanism::Bubblewrap(_)));
        if !mount_points.is_empty() {
            // `git clean` would fail on a folder that it does not ignore and cannot remove.
            host.write(&path::join(&scratch_folders.stand_in, ".gitignore"), "*\n".into(), WriteMode::Create)
                .await
                .ok();
        }
        Ok(Enclosure { host, mechanism, profile, site, walls, script, layer: scratch_folders.layer, mount_points })
    }
}

impl Enclosure<'_> {
    pub async fn wrap(&self, command: &str) -> Result<String, String> {
        self.mechanism.wrap(self.host, &self.walls, &self.script, command).await
    }

    /// For when the command has ended. Gives what its model should be told of the sandbox, if anything.
    pub async fn close(mut self, output: &str, has_failed: bool) -> Option<String> {
        if !self.mount_points.is_empty() {
            layer::run(self.host, "rmdir", std::mem::take(&mut self.mount_points)).await;
        }
        let mut discarded = Vec::new();
        if let Some(layer) = &self.layer {
            let contents = (self.profile == Profile::Check).then_some(&self.site.contents);
            discarded = layer::settle(self.host, layer, &self.site.layout.tree, contents).await;
            layer::remove(self.host, layer).await;
        }
        denial::explain(&self.walls, self.profile, &self.site.layout.facts, output, has_failed, &discarded)
    }
}

impl Drop for Enclosure<'_> {
    /// This also covers a command that was stopped, whose layer goes with the run's scratch folder.
    fn drop(&mut self) {
        for (file, _) in self.walls.rules.iter().filter(|(_, rule)| **rule == Rule::AbsentFile) {
            self.host.notify(Remove { path: file.clone() });
        }
        if !self.mount_points.is_empty() {
            let args = std::mem::take(&mut self.mount_points);
            self.host.notify(RunProcess { program: "rmdir".into(), args, cwd: "/".into(), ..RunProcess::default() });
        }
    }
}
