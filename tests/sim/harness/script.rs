//! What a scripted model sees and says.

use serde_json::{Value, json};

/// One request to a model.
#[derive(Clone)]
pub struct Asked {
    pub input: Value,
    pub at: u64,
    /// When it was answered or aborted.
    pub until: Option<u64>,
}

fn text_of(message: &Value) -> String {
    message["content"].as_array().unwrap().iter().filter_map(|block| block["text"].as_str()).collect()
}

impl Asked {
    pub fn messages(&self) -> &[Value] {
        self.input["messages"].as_array().unwrap()
    }

    pub fn system(&self) -> &str {
        self.input["systemPrompt"].as_str().unwrap()
    }

    pub fn model(&self) -> String {
        format!("{}/{}", self.input["provider"].as_str().unwrap(), self.input["model"].as_str().unwrap())
    }

    /// Which part an advisor plays, by a mark in its prompt.
    pub fn plays(&self, part: &str) -> bool {
        self.system().contains(part)
    }

    pub fn opening(&self) -> String {
        text_of(&self.messages()[0])
    }

    pub fn has_heard(&self, words: &str) -> bool {
        self.messages().iter().any(|message| text_of(message).contains(words))
    }

    pub fn last(&self) -> String {
        text_of(self.messages().last().unwrap())
    }

    /// The step's own task.
    pub fn task(&self) -> String {
        self.opening().split("# Your task\n\n").last().unwrap().lines().next().unwrap().into()
    }

    pub fn turn(&self) -> usize {
        self.messages().iter().filter(|message| message["role"] == "assistant").count()
    }

    pub fn tools(&self) -> Vec<&str> {
        self.input["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
    }
}

#[derive(Clone)]
pub struct Reply {
    pub output: Value,
    pub after_ms: u64,
    /// How often it shows a sign of life until then.
    pub pulse_every_ms: Option<u64>,
}

pub fn blocks(content: Value, stop_reason: &str) -> Reply {
    let usage = json!({ "input": 100, "output": 10, "totalTokens": 110, "cost": { "total": 0.0025 } });
    let message = json!({ "role": "assistant", "content": content, "stopReason": stop_reason, "usage": usage });
    Reply {
        output: json!({ "message": message, "transient": false, "overflow": false }),
        after_ms: 10,
        pulse_every_ms: None,
    }
}

pub fn say(text: &str) -> Reply {
    blocks(json!([{ "type": "text", "text": text }]), "stop")
}

pub fn call(name: &str, arguments: Value) -> Reply {
    blocks(json!([{ "type": "toolCall", "id": "call-1", "name": name, "arguments": arguments }]), "toolUse")
}

/// One reply with the calls of all of these.
pub fn all_of(replies: impl IntoIterator<Item = Reply>) -> Reply {
    let call =
        |(at, reply): (usize, Reply)| with(reply.output["message"]["content"][0].clone(), "id", format!("call-{at}"));
    blocks(replies.into_iter().enumerate().map(call).collect(), "toolUse")
}

pub fn bash(command: &str) -> Reply {
    call("bash", json!({ "command": command }))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write", json!({ "path": path, "content": content }))
}

pub fn error(message: &str) -> Reply {
    let message = json!({ "role": "assistant", "content": [], "stopReason": "error", "errorMessage": message });
    Reply { output: json!({ "message": message, "transient": false, "overflow": false }), ..say("") }
}

impl Reply {
    pub fn after(self, after_ms: u64) -> Self {
        Self { after_ms, ..self }
    }

    pub fn cut_off(mut self) -> Self {
        self.output["message"]["stopReason"] = "length".into();
        self
    }

    pub fn never(self) -> Self {
        self.after(u64::MAX / 2)
    }

    pub fn with(mut self, field: &str, value: Value) -> Self {
        self.output[field] = value;
        self
    }
}

/// A step whose id is also its task, and that need not change anything.
pub fn step(id: &str, agent: &str, after: &[&str]) -> Value {
    json!({ "id": id, "agent": agent, "task": id, "after": after, "expectChanges": false })
}

pub fn route(topology: &str, steps: &[Value]) -> Value {
    json!({ "task": "The goal", "topology": topology, "steps": steps })
}

pub fn single(agent: &str) -> Value {
    route("single", &[step("only", agent, &[])])
}

pub fn with(mut request: Value, field: &str, value: impl Into<Value>) -> Value {
    request[field] = value.into();
    request
}
