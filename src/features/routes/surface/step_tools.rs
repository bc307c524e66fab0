//! The features behind the tools that steps get from Chalin itself.

use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::features::agents::rights::{Capability, Rights, Tool};
use crate::features::artifacts::Artifacts;
use crate::features::guard::Safeguards;
use crate::features::memory::Memory;
use crate::features::memory::write::Source;
use crate::features::routes::step::{Caller, Toolbox};
use crate::features::web::surface::ask_web;
use crate::features::web::{Egress, GivenAddresses};
use crate::features::{artifacts, discovery, memory, web};
use crate::host::message::ToolCall;
use crate::host::tools::ToolSpec;
use crate::kernel::feature::{Context, Project};

const KEEP_ARTIFACTS: [Capability; 4] =
    [Capability::MemoryWrite, Capability::Validate, Capability::EditFiles, Capability::Coordinate];

pub struct StepTools<'a> {
    pub cx: &'a Context,
    pub project: &'a Project,
    pub run_id: &'a str,
    /// Nothing where memory is switched off.
    pub memory: Option<&'a Memory<'a>>,
    /// Nothing unless the route needs them.
    pub artifacts: Option<&'a Artifacts<'a>>,
    /// Empty for none.
    pub feature_id: &'a str,
    pub safeguards: &'a Safeguards,
    pub given: GivenAddresses,
}

impl Toolbox for StepTools<'_> {
    fn specs(&self, rights: &Rights) -> Vec<ToolSpec> {
        let has = |capability| rights.capabilities.contains(&capability);
        let groups = [
            rights.tools.contains(&Tool::Ls).then(discovery::specs),
            (self.artifacts.is_some() && KEEP_ARTIFACTS.into_iter().any(has)).then(artifacts::step_specs),
            self.memory.map(|_| memory::tools::specs_for(rights)),
            rights.web.then(|| vec![web::spec()]),
        ];
        groups.into_iter().flatten().flatten().collect()
    }

    fn only_reads(&self, name: &str) -> bool {
        [discovery::INDEX, discovery::SNAPSHOT, memory::tools::SEARCH, web::TOOL].contains(&name)
    }

    fn hear(&self, words: &str) {
        self.given.hear(words);
    }

    fn feature_notes(&self) -> LocalBoxFuture<'_, String> {
        async {
            let artifacts = match self.artifacts {
                Some(artifacts) if !self.feature_id.is_empty() => artifacts,
                _ => return String::new(),
            };
            let stored = artifacts.context_of(self.feature_id).await.map_or_else(|why| why, |feature| feature.text);
            format!("featureId: {}\n\n{stored}", self.feature_id)
        }
        .boxed_local()
    }

    fn call<'a>(&'a self, call: ToolCall<'a>, caller: Caller<'a>) -> LocalBoxFuture<'a, Result<String, String>> {
        let ToolCall { name, arguments, .. } = call;
        match (self.memory, self.artifacts) {
            (Some(memory), _) if memory::tools::NAMES.contains(&name) => {
                let source = Source::Step { agent: caller.agent, files_read: caller.files_read };
                let answer = memory.call_tool(name, arguments, source);
                answer.map(|answer| answer.map(|it| it.text).map_err(|error| error.to_string())).boxed_local()
            }
            (_, Some(artifacts)) if name == artifacts::WRITE => {
                artifacts.write_tool(arguments, caller.agent).boxed_local()
            }
            _ if name == web::TOOL => async move {
                let who = format!("{} in {}", caller.agent, self.run_id);
                let Caller { label: asker, knows_project, .. } = caller;
                let egress = Egress { given: &self.given, safeguards: self.safeguards, asker, knows_project };
                let answer = ask_web(self.cx, self.project, arguments, &who, Some(egress)).await;
                if answer.is_error { Err(answer.text) } else { Ok(answer.text) }
            }
            .boxed_local(),
            _ => discovery::call_tool(&self.cx.host, caller.layout, name, arguments).boxed_local(),
        }
    }
}
