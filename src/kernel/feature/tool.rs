//! A tool of the primary agent: its schema, when it is offered, what it does, and how that is shown.

use std::cell::RefCell;
use std::rc::Rc;

use futures::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use ts_rs::TS;

use super::context::{CallError, Context};
use super::overlap::taken_names;
use super::project::{Need, Project};
use super::rendering::{Renderer, renderer};
use super::tool_call::CallHeading;
use crate::base::{arguments, json, schema, text};
use crate::host::HostResult;
use crate::host::ports::Port;
use crate::host::tools::{OfferTools, OfferedTool, ToolSpec};
use crate::kernel::trust::Asking;
use crate::view::digest::Digest;

type Condition = Box<dyn for<'a> Fn(&'a Context, &'a Project) -> LocalBoxFuture<'a, bool>>;
type Handler =
    Box<dyn for<'a> Fn(&'a Context, Project, &'a Value) -> LocalBoxFuture<'a, Result<ToolResult, CallError>>>;

pub struct Tool {
    offer: OfferedTool,
    need: Need,
    pub(super) rank: u8,
    is_offered: Condition,
    /// Nothing for a tool that is always declared, or that has been declared in this session.
    awaited_subject: RefCell<Option<Rc<Condition>>>,
    run: Handler,
    pub(super) heading: CallHeading<'static>,
    pub(super) render: Renderer,
}

impl Tool {
    pub fn new(
        spec: ToolSpec,
        label: &'static str,
        is_offered: impl AsyncFn(&Context, &Project) -> bool + Copy + 'static,
        run: impl AsyncFn(&Context, Project, &Value) -> Result<ToolResult, CallError> + Copy + 'static,
    ) -> Self {
        Self {
            offer: OfferedTool {
                spec,
                label,
                snippet: None,
                needs: None,
                is_for_steps: false,
                is_undeclared: false,
                output_schema: None,
            },
            need: Need::Memory,
            rank: u8::MAX,
            is_offered: Box::new(move |cx, project| Box::pin(async move { is_offered(cx, project).await })),
            awaited_subject: RefCell::default(),
            run: Box::new(move |cx, project, arguments| Box::pin(async move { run(cx, project, arguments).await })),
            heading: CallHeading { label, subjects: &[], notes: &[] },
            render: Box::new(|_, _| None),
        }
    }

    pub fn spec(&self) -> &ToolSpec {
        &self.offer.spec
    }

    pub fn offer(&self) -> &OfferedTool {
        &self.offer
    }

    pub fn needing(self, need: Need) -> Self {
        Self { need, ..self }
    }

    /// A lower rank comes earlier in the model's list of tools. Those without one come last.
    pub fn ranked(self, rank: u8) -> Self {
        Self { rank, ..self }
    }

    /// A host that lacks this port leaves the tool out.
    pub fn on_port<P: Port>(mut self) -> Self {
        self.offer.needs = Some(P::NAME);
        self
    }

    /// Spares each request its schema until it has something to work on, where a later declaration keeps the cache.
    pub fn declared_once(self, has_subject: impl AsyncFn(&Context, &Project) -> bool + Copy + 'static) -> Self {
        let condition: Condition = Box::new(move |cx, project| Box::pin(async move { has_subject(cx, project).await }));
        Self { awaited_subject: RefCell::new(Some(Rc::new(condition))), ..self }
    }

    /// Once it is declared it stays so, since a removal would cost the cache.
    async fn is_undeclared(&self, cx: &Context, project: &Project) -> bool {
        let Some(has_subject) = self.awaited_subject.borrow().clone() else { return false };
        let is_declared = !project.layout.facts.takes_tools_later || has_subject(cx, project).await;
        if is_declared {
            self.awaited_subject.take();
        }
        !is_declared
    }

    pub fn shared_with_steps(mut self) -> Self {
        self.offer.is_for_steps = true;
        self
    }

    /// Lets scripts call it. Each of its results but an error must then be made `with_output` of this type.
    pub fn returning<Output: JsonSchema>(mut self) -> Self {
        self.offer.output_schema = Some(schema::of_output::<Output>());
        self
    }

    /// Gives it a line in the system prompt's list of tools.
    pub fn with_snippet(mut self, snippet: &'static str) -> Self {
        self.offer.snippet = Some(snippet);
        self
    }

    /// A call is shown with this label, the first of the arguments `subjects` that is given, and all of `notes`.
    pub fn headed(self, label: &'static str, subjects: &'static [&str], notes: &'static [&str]) -> Self {
        Self { heading: CallHeading { label, subjects, notes }, ..self }
    }

    /// A result whose details are not of this type, as a refusal's are not, is shown as its text.
    pub fn rendered_by<Details: DeserializeOwned + 'static>(self, render: fn(&str, Details) -> Digest) -> Self {
        Self { render: renderer(render), ..self }
    }
}

#[derive(Deserialize, TS)]
pub struct ToolCall {
    name: String,
    #[ts(type = "unknown")]
    arguments: Value,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub text: String,
    // Private, so that it is always made from a type.
    details: Value,
    /// True when the call itself was wrong. A refused or failed route is an ordinary result.
    pub is_error: bool,
    /// What a script gets in place of the text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional)]
    structured_content: Option<Value>,
}

/// The details of a call that did nothing.
#[derive(Serialize, Deserialize)]
pub(super) struct Refused {
    pub diagnostics: Vec<String>,
}

impl ToolResult {
    pub fn new(text: String, details: impl Serialize) -> Self {
        Self { text, details: json!(details), is_error: false, structured_content: None }
    }

    pub fn with_output(self, output: impl Serialize) -> Self {
        Self { structured_content: Some(json!(output)), ..self }
    }

    pub fn error(text: String) -> Self {
        Self { is_error: true, ..Self::refusal(text) }
    }

    /// For a call that was right, and cannot be granted.
    pub fn refusal(text: String) -> Self {
        Self::new(text::printable(&text), Refused { diagnostics: vec![text] })
    }
}

/// Reads a parameter that the offered schema does not spell out, as leniently as those that it does.
pub fn leniently<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: DeserializeOwned + JsonSchema + Default,
    D: serde::Deserializer<'de>,
{
    let settings = schemars::generate::SchemaSettings::draft07().with(|it| it.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<T>();
    // As a member of an object, it is dropped if it stands for nothing.
    let mut holder = json!({ "value": Value::deserialize(deserializer)? });
    arguments::mend(&json!({ "type": "object", "properties": { "value": schema } }), &mut holder);
    holder.get("value").map_or_else(|| Ok(T::default()), |value| json::read(value).map_err(serde::de::Error::custom))
}

/// At any depth of a JSON Schema.
fn remove_parameter(schema: &mut Value, name: &str) {
    if let Some(members) = schema.as_object_mut() {
        members.get_mut("properties").and_then(Value::as_object_mut).map(|properties| properties.shift_remove(name));
        members.values_mut().for_each(|inner| remove_parameter(inner, name));
    }
}

async fn before_tools(cx: &Context) {
    for feature in cx.session.features() {
        feature.before_tools(cx).await;
    }
}

/// Brings the primary agent's tools in line with the settings, and returns those that are active.
pub async fn offer_tools(cx: &Context, project: &Project) -> HostResult<Vec<String>> {
    before_tools(cx).await;
    let taken = taken_names(cx).await;
    let mut tools = Vec::new();
    for tool in cx.session.tools() {
        if !taken.contains(&tool.spec().name) && (tool.is_offered)(cx, project).await {
            tools.push(OfferedTool { is_undeclared: tool.is_undeclared(cx, project).await, ..tool.offer.clone() });
        }
    }
    if project.layout.facts.lacks_processes {
        tools.iter_mut().for_each(|tool| remove_parameter(&mut tool.spec.parameters, "verify"));
    }
    cx.host.request(OfferTools { tools }).await
}

/// For a host that checks arguments against the schema itself. It makes no request.
pub async fn mend_arguments(cx: &Context, mut call: ToolCall) -> Result<Value, CallError> {
    if let Some(tool) = cx.session.tool(&call.name) {
        arguments::mend(&tool.spec().parameters, &mut call.arguments);
    }
    Ok(call.arguments)
}

pub async fn run_tool(cx: &Context, mut call: ToolCall) -> Result<ToolResult, CallError> {
    let tool = cx.session.tool(&call.name).ok_or(CallError::Unknown { kind: "tool", name: call.name })?;
    arguments::mend(&tool.spec().parameters, &mut call.arguments);
    let project = cx.project(tool.need, Asking::IfUnanswered).await?;
    before_tools(cx).await;
    let may_declare = project.layout.facts.takes_tools_later;
    let result = (tool.run)(cx, project, &call.arguments).await;
    // The call may have made the first run or record, and its result may name the tool for that.
    if may_declare
        && cx.session.tools().iter().any(|tool| tool.awaited_subject.borrow().is_some())
        && let Ok(project) = cx.project(Need::Memory, Asking::Never).await
    {
        offer_tools(cx, &project).await.ok();
    }
    result
}
