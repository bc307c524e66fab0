//! What each reply has cost, and who asked for it: a line in one file a month, in the user's folder.

use serde::{Deserialize, Serialize};

use crate::base::ids::{ModelRef, RunId};
use crate::base::json;
use crate::base::{path, time};
use crate::host::Host;
use crate::host::files::{ReadError, Write, WriteMode};
use crate::host::message::Usage;
use crate::kernel::layout::Layout;

const MAX_FILE_BYTES: u64 = 128 << 20;

/// Who is asking a model.
#[derive(Clone, Copy)]
pub struct Spender<'a> {
    pub layout: &'a Layout,
    /// How Pi's record of usage names the request.
    pub label: &'a str,
    /// The run that asks. Nothing for an advisor.
    pub run: Option<&'a RunId>,
    /// The agent or the advisor.
    pub name: &'a str,
}

/// What one reply has cost. This is a stored format.
#[derive(Serialize, Deserialize)]
pub struct Charge {
    pub version: u64,
    pub at: u64,
    pub run: Option<RunId>,
    pub name: String,
    pub model: ModelRef,
    pub tokens: u64,
    pub usd: f64,
}

const VERSION: u64 = 1;

fn file_for(layout: &Layout, at: u64) -> String {
    path::join(&layout.costs_folder(), &format!("{}.jsonl", &time::timestamp(at)[.."2000-01".len()]))
}

pub(super) fn record(host: &Host, spender: Spender, model: ModelRef, usage: Usage) {
    let at = host.now();
    let run = spender.run.cloned();
    let name = spender.name.to_owned();
    let charge = Charge { version: VERSION, at, run, name, model, tokens: usage.tokens(), usd: usage.cost.total };
    let text = format!("{}\n", serde_json::json!(charge));
    host.notify(Write { path: file_for(spender.layout, at), text, mode: WriteMode::Append });
}

/// This project's charges from that time on. A line that cannot be read is passed over.
pub async fn since(host: &Host, layout: &Layout, from: u64) -> Result<Vec<Charge>, ReadError> {
    let folder = layout.costs_folder();
    let first = file_for(layout, from);
    let mut charges = Vec::new();
    for entry in host.list(&folder).await.map_err(ReadError::Host)? {
        let file = path::join(&folder, &entry.name);
        if file >= first && file.ends_with(".jsonl") {
            let text = host.read_lossy(&file, MAX_FILE_BYTES).await?.unwrap_or_default();
            let lines = text.lines().filter_map(|line| json::parse::<Charge>(line).ok());
            charges.extend(lines.filter(|charge| charge.version <= VERSION && charge.at >= from));
        }
    }
    Ok(charges)
}
