//! Pi's session in memory: the entries of one branch, and how the primary agent is set up.

use serde_json::{Value, json};

pub const USUAL_TOOLS: [&str; 5] = ["read", "bash", "edit", "write", "chalin_route"];

#[derive(Clone)]
pub struct Session {
    pub entries: Vec<(String, Value)>,
    pub primary: Value,
    pub is_busy: bool,
}

impl Default for Session {
    fn default() -> Self {
        let all = ["read", "ls", "grep", "find", "bash", "edit", "write", "chalin_route", "mcp__git__log"];
        let primary = json!({
            "model": "p/main", "thinking": "medium", "activeTools": USUAL_TOOLS, "allTools": all,
            "extensionTools": ["chalin_route", "mcp__git__log"], "branchModel": null, "branchThinking": "off",
        });
        Self { entries: Vec::new(), primary, is_busy: false }
    }
}

impl Session {
    pub fn serve(&mut self, port: &str, input: &Value) -> Value {
        match port {
            "primary.isBusy" => self.is_busy.into(),
            "session.entries" => self
                .entries
                .iter()
                .filter(|(kind, _)| input["customType"] == *kind)
                .map(|(_, data)| data.clone())
                .collect(),
            "session.addEntry" => {
                self.entries.push((input["customType"].as_str().unwrap().into(), input["data"].clone()));
                Value::Null
            }
            "primary.renderPrompt" => {
                let sections = input["sections"].as_object().unwrap().iter();
                let start = format!("{}\n\nPI'S TAIL", input["base"].as_str().unwrap_or("PI'S BASE"));
                sections
                    .fold(start, |prompt, (name, text)| {
                        format!("{prompt}\n\n<{name}>\n{}\n</{name}>", text.as_str().unwrap())
                    })
                    .into()
            }
            _ => self.configure(input),
        }
    }

    fn configure(&mut self, input: &Value) -> Value {
        for (from, to) in [("model", "model"), ("thinking", "thinking"), ("tools", "activeTools")] {
            if !input[from].is_null() {
                self.primary[to] = input[from].clone();
            }
        }
        // As Pi does for a model without that level.
        if self.primary["thinking"] == "xhigh" {
            self.primary["thinking"] = "high".into();
        }
        self.primary.clone()
    }

    /// The model, the thinking level and the tools, on one line.
    pub fn setup(&self) -> String {
        let tools = self.primary["activeTools"].as_array().unwrap().iter();
        let words = [&self.primary["model"], &self.primary["thinking"]].into_iter().chain(tools);
        words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    }
}
