//! A host in memory. Nothing takes real time: the clock jumps to whatever is due next.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use chalin::base::path;
use chalin::bridge::Core;
use chalin::host::exchange::Link;
use serde_json::{Value, json};

use crate::harness::disk::{Disk, PortResult};
use crate::harness::kept_requests::KeptRequests;
use crate::harness::script::{Asked, Reply, say};
use crate::harness::session::Session;

pub const PROJECT: &str = "/work/app";
pub const HOME: &str = "/home/user";
/// Where the conversation text of `PROJECT` is kept.
pub const PRIVATE: &str = "/home/user/.pi/chalin/projects/70467eff2e0a2364";
pub const START: u64 = 1_800_000_000_000;
const PI_TOOLS: [&str; 7] = ["read", "ls", "grep", "find", "bash", "edit", "write"];

#[derive(Clone, Default)]
struct Wire {
    sent: Rc<RefCell<VecDeque<Value>>>,
    elapsed: Rc<Cell<u64>>,
    last_random: Rc<Cell<u32>>,
}

impl Link for Wire {
    fn send(&self, message: Value) {
        self.sent.borrow_mut().push_back(message);
    }

    /// A timer is on the agenda like any request.
    fn start_timer(&self, id: u32, ms: u64) {
        self.send(json!({ "type": "request", "id": id, "port": "clock.sleep", "input": { "ms": ms } }));
    }

    fn drop_timer(&self, id: u32) {
        self.send(json!({ "type": "abort", "id": id }));
    }

    fn now(&self) -> u64 {
        START + self.elapsed.get()
    }

    fn random(&self) -> u32 {
        self.last_random.set(self.last_random.get() + 1);
        self.last_random.get()
    }
}

enum Due {
    Reply(PortResult),
    Pulse { every_ms: u64 },
}

pub type Service = Box<dyn FnMut(&str, &Value) -> Option<(u64, PortResult)>>;

pub struct World {
    core: Core,
    wire: Wire,
    last_call: u32,
    /// By time and request.
    agenda: BTreeMap<(u64, u32, bool), Due>,
    results: BTreeMap<u32, Value>,
    asked_by_request: BTreeMap<u32, usize>,
    kept_requests: KeptRequests,
    /// The paths of the locks that this Pi holds, by request.
    locks: BTreeMap<u32, String>,
    /// Those that other Pis hold.
    pub foreign_locks: Vec<String>,
    script: Box<dyn FnMut(&Asked) -> Reply>,

    pub disk: Disk,
    /// SQLite needs real files. They stand in this folder for the paths that the core names.
    databases: Rc<tempfile::TempDir>,
    database_locks: Vec<u32>,
    pub database_busy_until: u64,
    pub tracks_memory: bool,
    /// The details of the messages in the context of the primary agent.
    pub context: Vec<Value>,
    /// The vector for a text, or nothing while the endpoint is down.
    pub embed: fn(&str) -> Option<Vec<f32>>,
    /// The primary agent's conversation.
    pub messages: Vec<Value>,
    /// What a program other than git prints, and after how long.
    pub program: (u64, PortResult),
    /// Sees each request first. It may answer it, after so many milliseconds.
    pub services: Service,
    pub session: Session,
    /// What the user makes of the text in each editor. With none left, editors are dismissed.
    pub edits: VecDeque<fn(&str) -> String>,
    pub facts: Value,
    pub variables: Value,
    pub models: Value,
    /// What the user has set in Pi for requests to models.
    pub model_settings: Value,
    pub pi_trust: Value,
    pub other_tools: Vec<&'static str>,
    pub inventory: Value,
    pub tracked_runs: String,
    /// Until when another process has the writer's lock.
    pub locked_elsewhere_until: u64,
    pub other_lock_holder: &'static str,
    pub inactive_tools: Vec<&'static str>,
    /// The start of the label that the user picks in each dialog, or what they type. With none left, dialogs are dismissed.
    pub answers: VecDeque<&'static str>,
    pub answer_after_ms: u64,
    pub bash_takes_ms: u64,
    pub bash_output: String,
    /// The exit codes of the next commands. With none left it is 0.
    pub exit_codes: VecDeque<i32>,

    pub asked: Vec<Asked>,
    /// Every request, as its port and input.
    pub requests: Vec<(String, Value)>,
    /// Each request as it crossed the bridge: its port, and the bytes of its input.
    pub traffic: Vec<(String, usize)>,
}

pub fn model(key: &str, context_window: u32) -> Value {
    let (provider, id) = key.split_once('/').unwrap();
    json!({ "provider": provider, "id": id, "name": id, "contextWindow": context_window, "maxTokens": 4096, "thinkingLevels": ["off", "low", "medium", "high"], "prices": [{ "input": 3, "output": 15 }] })
}

impl World {
    pub fn new() -> Self {
        let wire = Wire::default();
        let available = [model("p/main", 128_000), model("p/other", 128_000), model("p/small", 8_000)];
        let world = Self {
            core: Core::new(wire.clone()),
            wire,
            last_call: 0,
            agenda: BTreeMap::new(),
            results: BTreeMap::new(),
            asked_by_request: BTreeMap::new(),
            kept_requests: KeptRequests::default(),
            locks: BTreeMap::new(),
            foreign_locks: Vec::new(),
            script: Box::new(|asked| say(&format!("## Handoff\nDid {}.", asked.task()))),
            disk: Disk::default(),
            databases: Rc::new(tempfile::tempdir().unwrap()),
            database_locks: Vec::new(),
            database_busy_until: 0,
            tracks_memory: false,
            context: Vec::new(),
            embed: |_| None,
            services: Box::new(|_, _| None),
            session: Session::default(),
            edits: VecDeque::new(),
            messages: vec![json!({ "role": "user", "content": "Please help." })],
            program: (0, Ok(json!({ "exitCode": 0, "stdout": "From the program." }))),
            facts: json!({
                "cwd": PROJECT, "home": HOME, "agentDir": format!("{HOME}/.pi/agent"), "tempDir": "/tmp",
                "process": { "machine": "here", "pid": 1 }, "hasUi": true, "flags": {},
            }),
            variables: json!({ "PI_CHALIN_MEMORY_PROVIDER": "pi-chalin" }),
            models: json!({ "current": available[0], "available": available, "thinking": "medium" }),
            model_settings: json!({}),
            pi_trust: json!({ "cwdTrusted": true, "cwdNeededDecision": false }),
            other_tools: Vec::new(),
            inventory: json!([]),
            tracked_runs: String::new(),
            locked_elsewhere_until: 0,
            other_lock_holder: "liveProcess",
            inactive_tools: vec!["ls", "grep", "find"],
            answers: VecDeque::new(),
            answer_after_ms: 0,
            bash_takes_ms: 0,
            bash_output: "ok".into(),
            exit_codes: VecDeque::new(),
            asked: Vec::new(),
            requests: Vec::new(),
            traffic: Vec::new(),
        };
        world.file(".git/HEAD", "").file("README.md", "A project.")
    }

    /// A world in which the gate never asks.
    pub fn ungated() -> Self {
        Self::new().user_config(json!({ "safety": { "approvalRiskThreshold": "none" } }))
    }

    /// As in a browser, where the versions of files are plain copies.
    pub fn without_processes(mut self) -> Self {
        self.facts["lacksProcesses"] = true.into();
        self
    }

    /// The same machine, with a new Pi session.
    pub fn restarted(&self) -> Self {
        Self { disk: self.disk.clone(), databases: self.databases.clone(), ..Self::new() }
    }

    /// A second Pi on the same machine, while this one lives.
    pub fn beside(&self) -> Self {
        let other = Self { foreign_locks: self.locks.values().cloned().collect(), ..self.restarted() };
        self.locks.values().fold(other, |other, lock| other.file(&format!("{lock}/owner"), ""))
    }

    /// The real file behind a database's path.
    pub fn database(&self, name: &str) -> std::path::PathBuf {
        self.databases.path().join(absolute(name).replace('/', "_"))
    }

    /// Takes a path in the project, or one that starts with `~` or `/`.
    pub fn file(mut self, name: &str, text: impl ToString) -> Self {
        self.disk.files.insert(absolute(name), text.to_string());
        self
    }

    pub fn link(mut self, name: &str, target: &str) -> Self {
        self.disk.links.insert(absolute(name), absolute(target));
        self
    }

    pub fn read(&self, name: &str) -> Option<&str> {
        self.disk.files.get(&absolute(name)).map(String::as_str)
    }

    pub fn user_config(self, config: Value) -> Self {
        self.file("~/.pi/chalin/config.json", config)
    }

    pub fn advisors(self, config: Value) -> Self {
        self.file("~/.pi/agent/bpx-consult.json", config)
    }

    pub fn editing(self, edits: &[fn(&str) -> String]) -> Self {
        Self { edits: edits.iter().copied().collect(), ..self }
    }

    /// How a new prompt changes the system prompt.
    pub fn prompt_edits(&mut self) -> Value {
        self.call("promptStart", json!({ "prompt": "Hello" }))
    }

    /// The latest text in one place of the footer.
    pub fn footer(&self, key: &str) -> Option<&str> {
        self.inputs("ui.status").into_iter().rfind(|status| status["key"] == key)?["text"].as_str()
    }

    /// Who was asked, in order.
    pub fn models_asked(&self) -> Vec<String> {
        self.asked.iter().map(Asked::model).collect()
    }

    pub fn user_agent(self, name: &str, frontmatter: &str) -> Self {
        self.file(&format!("~/.pi/chalin/agents/{name}.md"), format!("---\n{frontmatter}\n---\nYou are {name}."))
    }

    pub fn script(self, script: impl FnMut(&Asked) -> Reply + 'static) -> Self {
        Self { script: Box::new(script), ..self }
    }

    /// The model gives these replies in turn, and then says that it is done.
    pub fn replies(self, replies: impl IntoIterator<Item = Reply>) -> Self {
        let mut replies: VecDeque<Reply> = replies.into_iter().collect();
        self.script(move |_| replies.pop_front().unwrap_or_else(|| say("Done.")))
    }

    pub fn answering(self, answers: &[&'static str]) -> Self {
        Self { answers: answers.iter().copied().collect(), ..self }
    }

    pub fn without_ui(mut self) -> Self {
        self.facts["hasUi"] = false.into();
        self
    }

    pub fn now(&self) -> u64 {
        self.wire.elapsed.get()
    }

    pub fn start(&mut self, name: &str, input: Value) -> u32 {
        self.last_call += 1;
        self.core.call(self.last_call, name.into(), input.to_string());
        self.last_call
    }

    pub fn start_route(&mut self, request: Value) -> u32 {
        self.start("tool", json!({ "name": "chalin_route", "arguments": request }))
    }

    pub fn cancel(&mut self, call: u32) {
        self.core.cancel(call);
    }

    pub fn advance(&mut self, ms: u64) {
        let until = self.now() + ms;
        while self.tick(until) {}
        self.wire.elapsed.set(until);
    }

    pub fn finish(&mut self, call: u32) -> Value {
        const A_DAY: u64 = 86_400_000;
        let until = self.now() + A_DAY;
        while !self.results.contains_key(&call) {
            assert!(self.tick(until), "the call hangs");
        }
        self.results.remove(&call).unwrap()
    }

    /// Makes a call, and checks that it leaves no timer, request or lock behind.
    pub fn call(&mut self, name: &str, input: Value) -> Value {
        let call = self.start(name, input);
        let result = self.finish(call);
        self.assert_idle();
        result
    }

    pub fn assert_idle(&mut self) {
        self.advance(0);
        assert!(
            self.agenda.is_empty() && self.locks.is_empty() && self.database_locks.is_empty(),
            "something is still pending"
        );
        assert!(self.kept_requests.is_empty(), "the host still keeps a conversation");
    }

    pub fn route(&mut self, request: Value) -> Outcome {
        Outcome(self.call("tool", json!({ "name": "chalin_route", "arguments": request })))
    }

    pub fn resume(&mut self, request: Value) -> Outcome {
        Outcome(self.call("tool", json!({ "name": "chalin_resume", "arguments": request })))
    }

    pub fn consult(&mut self, request: Value) -> Outcome {
        Outcome(self.call("tool", json!({ "name": "consult", "arguments": request })))
    }

    /// The guidance that a new prompt gets.
    pub fn prompt(&mut self) -> Option<String> {
        self.prompt_edits()["sections"]["chalin"].as_str().map(str::to_owned)
    }

    /// What `/chalin <arguments>` shows.
    pub fn command(&mut self, arguments: &str) -> String {
        self.slash("chalin", arguments)
    }

    pub fn slash(&mut self, name: &str, arguments: &str) -> String {
        let from = self.requests.len();
        let call = self.start("command", json!({ "name": name, "arguments": arguments }));
        self.finish(call);
        let shown = self.requests[from..]
            .iter()
            .filter(|(port, _)| ["ui.show", "ui.card", "session.post"].contains(&port.as_str()));
        shown.map(|(_, input)| input["text"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
    }

    pub fn inputs(&self, port: &str) -> Vec<&Value> {
        self.requests.iter().filter(|(name, _)| name == port).map(|(_, input)| input).collect()
    }

    pub fn texts(&self, port: &str) -> Vec<&str> {
        self.inputs(port).into_iter().map(|input| input["text"].as_str().unwrap()).collect()
    }

    /// The kind of each refusal in the journals of runs, in order.
    pub fn refusals(&self) -> Vec<String> {
        let journals = self.disk.files.iter().filter(|(file, _)| file.contains("/runs/") && file.ends_with(".jsonl"));
        let records =
            journals.flat_map(|(_, text)| text.lines()).filter_map(|line| serde_json::from_str::<Value>(line).ok());
        records.filter_map(|record| Some(record["event"]["refusal"]["kind"].as_str()?.to_owned())).collect()
    }

    pub fn routing_tools(&self) -> Vec<&str> {
        self.offered_tools().into_iter().filter(|name| ["chalin_route", "chalin_agents"].contains(name)).collect()
    }

    pub fn offered_tools(&self) -> Vec<&str> {
        self.inputs("tools.offer").last().unwrap()["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["spec"]["name"].as_str().unwrap())
            .collect()
    }

    /// Does the next thing that is due by `until`, and says whether there was one.
    fn tick(&mut self, until: u64) -> bool {
        let message = self.wire.sent.borrow_mut().pop_front();
        if let Some(message) = message {
            self.receive(&message);
            return true;
        }
        let Some(entry) = self.agenda.first_entry().filter(|entry| entry.key().0 <= until) else { return false };
        let ((at, id, _), due) = entry.remove_entry();
        self.wire.elapsed.set(at);
        match due {
            Due::Pulse { every_ms } => {
                self.agenda.insert((at + every_ms, id, true), Due::Pulse { every_ms });
                self.core.pulse(id);
            }
            Due::Reply(result) => {
                self.close(id);
                let answer = result.map_or_else(
                    |(kind, message)| json!({ "error": { "kind": kind, "message": message } }),
                    |value| json!({ "ok": value }),
                );
                self.core.reply(id, answer.to_string());
            }
        }
        true
    }

    fn is_free(&self, lock: &str) -> bool {
        !self.locks.values().chain(&self.foreign_locks).any(|held| held == lock)
            && (self.now() >= self.locked_elsewhere_until || !lock.ends_with("/writer"))
    }

    fn close(&mut self, id: u32) {
        self.agenda.retain(|(_, request, _), _| *request != id);
        self.database_locks.retain(|holder| *holder != id);
        self.locks.remove(&id);
        if let Some(index) = self.asked_by_request.remove(&id) {
            self.asked[index].until = Some(self.now());
        }
    }

    fn receive(&mut self, message: &Value) {
        let number = |field: &str| message[field].as_u64().unwrap() as u32;
        match message["type"].as_str().unwrap() {
            "result" => drop(self.results.insert(number("call"), message["value"].clone())),
            "failure" => drop(self.results.insert(number("call"), json!({ "failure": message["message"] }))),
            "abort" => self.close(number("id")),
            "forget" => self.kept_requests.forget(&message["conversation"]),
            _ => {
                let (id, port, input) = (number("id"), message["port"].as_str().unwrap(), &message["input"]);
                self.traffic.push((port.into(), input.to_string().len()));
                let whole = (port == "models.complete").then(|| self.kept_requests.make_whole(input));
                let input = whole.as_ref().unwrap_or(input);
                self.requests.push((port.into(), input.clone()));
                if port == "files.lock" && self.is_free(input["path"].as_str().unwrap()) {
                    self.locks.insert(id, input["path"].as_str().unwrap().into());
                    return self.core.pulse(id);
                }
                if port == "database.lock" && self.database_locks.is_empty() && self.now() >= self.database_busy_until {
                    std::fs::File::options()
                        .append(true)
                        .create(true)
                        .open(self.database(input["path"].as_str().unwrap()))
                        .unwrap();
                    self.database_locks.push(id);
                    return self.core.pulse(id);
                }
                let (after_ms, result) = self.serve(id, port, input);
                self.agenda.insert((self.now() + after_ms, id, false), Due::Reply(result));
            }
        }
    }

    fn serve(&mut self, id: u32, port: &str, input: &Value) -> (u64, PortResult) {
        if let Some(answer) = (self.services)(port, input) {
            return answer;
        }
        let value = match port {
            "clock.sleep" => return (input["ms"].as_u64().unwrap(), Ok(Value::Null)),
            "database.lock" => "liveProcess".into(),
            "database.identify" => {
                let file = self.database(input["path"].as_str().unwrap());
                json!(file.exists().then(|| json!({ "identity": "same", "location": file })))
            }
            "session.messageDetails" => self.context.clone().into(),
            "calls.start" => {
                self.start(input["name"].as_str().unwrap(), Value::Null);
                Value::Null
            }
            "http.json" if input["method"] == "GET" => return (0, Err(("failed", "ECONNREFUSED".into()))),
            "http.json" => {
                let body: Value = serde_json::from_str(input["body"].as_str().unwrap()).unwrap();
                let embed = |text: &Value| Some(json!({ "embedding": (self.embed)(text.as_str()?)? }));
                let data: Option<Value> = body["input"].as_array().unwrap().iter().map(embed).collect();
                let response = data.map(|data| json!({ "status": 200, "body": json!({ "data": data }).to_string() }));
                return (0, response.ok_or(("failed", "ECONNREFUSED".into())));
            }
            "session.messages" => self.messages.clone().into(),
            "process.run" if input["program"] != "git" => return self.program.clone(),
            "process.run" if input["args"].as_array().unwrap().contains(&json!("memory.sqlite")) => {
                json!({ "exitCode": 0, "stdout": if self.tracks_memory { "memory.sqlite" } else { "" } })
            }
            "process.run" if input["args"].as_array().unwrap().contains(&json!("ls-files")) => {
                json!({ "exitCode": 0, "stdout": self.tracked_runs })
            }
            "process.run" => return (0, Err(("unsupported", "there is no git here".into()))),
            "ui.download" => return (0, Err(("unsupported", "the user can reach the files here".into()))),
            "session.variables" => self.variables.clone(),
            "session.prompts" => return (0, Err(("unsupported", "checkpoints are tested on real files".into()))),
            "session.allVariables" => json!({}),
            "session.facts" => self.facts.clone(),
            "session.trust" => self.pi_trust.clone(),
            "session.inventory" => self.inventory.clone(),
            "session.conversation" => {
                json!({ "userMessage": "Please help.", "contextFiles": [{ "path": "AGENTS.md", "content": "Use tabs." }] })
            }
            "session.entries"
            | "session.addEntry"
            | "primary.isBusy"
            | "primary.configure"
            | "primary.renderPrompt" => self.session.serve(port, input),
            "ui.edit" => json!(self.edits.pop_front().map(|edit| edit(input["text"].as_str().unwrap()))),
            "ui.input" => json!(self.answers.pop_front()),
            "ui.pick" => {
                let pick = |answer| {
                    input["choices"].as_array().unwrap().iter().position(|it| it.to_string().contains(answer)).unwrap()
                };
                json!(self.answers.pop_front().map(pick))
            }
            "models.listKnown" => json!(["p/main", "q/locked"]),
            "models.probe" => return (0, Err(("unsupported", "no such port".into()))),
            "models.list" => self.models.clone(),
            "models.settings" => self.model_settings.clone(),
            "models.keepConnection" => return (u64::MAX / 2, Ok(Value::Null)),
            "models.complete" => return self.complete(id, input),
            "tools.offer" => self.offered_tools().into(),
            "tools.list" => {
                let spec = |name| json!({ "name": name, "description": name, "parameters": { "properties": { "prompt": { "type": "string" } } } });
                let available: Value = PI_TOOLS.iter().chain(&self.other_tools).map(spec).collect();
                json!({ "available": available, "inactive": self.inactive_tools })
            }
            "tools.run" => return self.run_tool(input),
            "ui.ask" => {
                let labels = input["choices"].as_array().unwrap();
                let pick = |answer| {
                    labels.iter().position(|label| label.as_str().unwrap().starts_with(answer)).expect("no such choice")
                };
                return (self.answer_after_ms, Ok(json!(self.answers.pop_front().map(pick))));
            }
            "events.emit" => Value::Null,
            "files.lock" => self.other_lock_holder.into(),
            "calls.detach" | "models.recordUsage" | "session.post" | "ui.show" | "ui.card" | "ui.progress"
            | "ui.status" => Value::Null,
            _ => return (0, self.disk.serve(port, input)),
        };
        (0, Ok(value))
    }

    fn complete(&mut self, id: u32, input: &Value) -> (u64, PortResult) {
        let asked = Asked { input: input.clone(), at: self.now(), until: None };
        let reply = (self.script)(&asked);
        self.asked_by_request.insert(id, self.asked.len());
        self.asked.push(asked);
        if let Some(every_ms) = reply.pulse_every_ms {
            self.agenda.insert((self.now() + every_ms, id, true), Due::Pulse { every_ms });
        }
        (reply.after_ms, Ok(reply.output))
    }

    fn run_tool(&mut self, input: &Value) -> (u64, PortResult) {
        let file = self.disk.real(&absolute(input["arguments"]["path"].as_str().unwrap_or(".")));
        let (after_ms, text, exit_code) = match input["name"].as_str().unwrap() {
            "bash" => (self.bash_takes_ms, self.bash_output.clone(), self.exit_codes.pop_front().or(Some(0))),
            "read" => (0, self.disk.files.get(&file).cloned().unwrap_or_default(), None),
            "write" => {
                self.disk.files.insert(file, input["arguments"]["content"].as_str().unwrap().into());
                (0, "written".into(), None)
            }
            _ => (0, "ok".into(), None),
        };
        (
            after_ms,
            Ok(json!({ "content": [{ "type": "text", "text": text }], "isError": false, "exitCode": exit_code })),
        )
    }
}

fn absolute(name: &str) -> String {
    path::resolve(PROJECT, &path::expand_home(name, HOME))
}

/// The result of a tool.
pub struct Outcome(pub Value);

impl Outcome {
    pub fn text(&self) -> &str {
        self.0["text"].as_str().unwrap()
    }

    pub fn details(&self) -> &Value {
        &self.0["details"]
    }

    pub fn run(&self) -> &Value {
        &self.0["details"]["run"]
    }

    pub fn statuses(&self) -> Vec<&str> {
        self.run()["steps"].as_array().into_iter().flatten().map(|step| step["status"].as_str().unwrap()).collect()
    }

    pub fn approval(&self) -> &str {
        self.0["details"]["approval"]["action"].as_str().unwrap()
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in:\n{}", text.as_ref());
}
