//! The doctor's check of Pi's `find` and `grep` tools, which steps get by default. Each runs a
//! program that may be too old for the flags that Pi passes, so the tool itself is tried.

use serde_json::json;

use crate::base::text;
use crate::host::files::{MakeFolder, RemoveFolder, WriteMode};
use crate::host::message::Block;
use crate::host::system::RunProcess;
use crate::host::tools::{ListTools, RunTool};
use crate::host::{Host, HostResult};
use crate::kernel::config::environment::{Environment, OFFLINE};
use crate::kernel::layout::Layout;
use crate::view::{Finding, Mark};

const TIME_LIMIT_MS: u64 = 10_000;
/// The name and the content of the file that the tools must find.
const NEEDLE: &str = "needle";

struct SearchTool {
    name: &'static str,
    program: &'static str,
    /// The program's names on PATH, in the order in which Pi tries them.
    commands: &'static [&'static str],
}

const SEARCH_TOOLS: [SearchTool; 2] = [
    SearchTool { name: "find", program: "fd", commands: &["fd", "fdfind"] },
    SearchTool { name: "grep", program: "rg", commands: &["rg"] },
];

pub async fn check(host: &Host, layout: &Layout, environment: &Environment) -> Vec<Finding> {
    if layout.facts.lacks_processes {
        return Vec::new();
    }
    let available = host.request(ListTools).await.map(|tools| tools.available).unwrap_or_default();
    let mut findings = Vec::new();
    for tool in SEARCH_TOOLS.iter().filter(|tool| available.iter().any(|spec| spec.name == tool.name)) {
        let deadline = host.working_time() + TIME_LIMIT_MS;
        let finding = match tool.installed_version(host, layout, deadline).await {
            Some(version) => tool.check_installed(host, layout, &version, deadline).await,
            // Running the tool now would make Pi download the program.
            None => tool.missing(environment),
        };
        findings.push(finding);
    }
    findings
}

impl SearchTool {
    /// Pi keeps the programs that it downloads here, and prefers them to those on PATH.
    fn own_copy(&self, layout: &Layout) -> String {
        format!("{}/bin/{}", layout.facts.agent_dir, self.program)
    }

    /// The program as it names itself, such as "fdfind 8.6.0". Nothing if none can be started.
    async fn installed_version(&self, host: &Host, layout: &Layout, deadline: u64) -> Option<String> {
        let own_copy = self.own_copy(layout);
        for command in [own_copy.as_str()].iter().chain(self.commands) {
            // Not in the project, because Windows looks for a program in the working folder first.
            let cwd = layout.facts.home.clone();
            let run =
                RunProcess { program: command.to_string(), args: vec!["--version".into()], cwd, ..Default::default() };
            let printed = match host.before(Some(deadline), host.request(run)).await {
                Some(Ok(output)) => output.stdout,
                Some(Err(_)) => continue,
                None => String::new(),
            };
            return Some(text::one_line(printed.lines().next().unwrap_or(command), 60));
        }
        None
    }

    fn missing(&self, environment: &Environment) -> Finding {
        let Self { name, program, .. } = self;
        if environment.is_on(OFFLINE) {
            let what = format!("The {name} tool lacks {program}, and Pi cannot download it while offline");
            return Finding::failed(
                what,
                format!("Install {program} on your PATH, or start Pi once without {OFFLINE}."),
            );
        }
        let what = format!("The {name} tool was not tried, because {program} is not installed");
        Finding::new(Mark::Skipped, what, "Pi downloads it when the tool is first used.")
    }

    async fn check_installed(&self, host: &Host, layout: &Layout, version: &str, deadline: u64) -> Finding {
        let Self { name, program, .. } = self;
        // Outside a repository Pi asks the most of fd.
        let folder = format!("{}/chalin-doctor-{}", layout.facts.temp_dir, host.random());
        let finding = match write_needle(host, &folder).await {
            Err(error) => {
                let what = format!("The {name} tool was not tried, because no test folder could be made ({error})");
                Finding::new(Mark::Skipped, what, "")
            }
            Ok(()) => match self.search(host, &folder, deadline).await {
                Ok(()) => Finding::fine(format!("The {name} tool works, with {version}")),
                Err(cause) => {
                    let own_copy = layout.display(&self.own_copy(layout));
                    Finding::failed(
                        format!("The {name} tool fails in a test folder, with {version}: {cause}"),
                        format!(
                            "Steps search with it. Put a current {program} at {own_copy}, which Pi prefers, \
                             or remove this one, and Pi downloads its own."
                        ),
                    )
                }
            },
        };
        // A folder that stays is the system's to clear, like any other in its temporary folder.
        let _ = host.request(RemoveFolder { path: folder }).await;
        finding
    }

    /// Fails with the first line of what went wrong.
    async fn search(&self, host: &Host, folder: &str, deadline: u64) -> Result<(), String> {
        let run = RunTool::new(self.name, json!({ "pattern": NEEDLE, "path": folder }));
        let complaint = match host.before(Some(deadline), async { host.request(run).await }).await {
            None => format!("no answer in {}", text::duration(TIME_LIMIT_MS)),
            Some(Err(error)) => error.message,
            Some(Ok(output)) if output.is_error => Block::all_text(&output.content),
            Some(Ok(output)) if Block::all_text(&output.content).contains(NEEDLE) => return Ok(()),
            Some(Ok(_)) => "it missed a file that is there".into(),
        };
        Err(text::one_line(complaint.lines().next().unwrap_or_default(), 160))
    }
}

async fn write_needle(host: &Host, folder: &str) -> HostResult<()> {
    host.request(MakeFolder { path: folder.into(), private: true }).await?;
    host.write(&format!("{folder}/{NEEDLE}"), NEEDLE.into(), WriteMode::Create).await
}
