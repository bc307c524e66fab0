//! Masking the values of the project's and the environment's secrets, outside a run.

use serde_json::Value;

use super::RoutesFeature;
use crate::features::guard::{Safeguards, SkillFiles};
use crate::features::sandbox::Sandboxing;
use crate::kernel::feature::Context;
use crate::kernel::layout::Layout;

/// For work outside a run that starts no command.
pub async fn safeguards_without_shell(cx: &Context, layout: &Layout) -> Safeguards {
    let sandbox = cx.feature::<RoutesFeature>().sandboxes.sandbox(&cx.host, layout, Sandboxing::Off, false).await;
    Safeguards::new(&cx.host, sandbox, SkillFiles::default())
}

pub async fn mask_known_secrets(cx: &Context, layout: &Layout, mut values: Vec<&mut Value>) {
    let safeguards = safeguards_without_shell(cx, layout).await;
    safeguards.learn_secrets(&cx.host, layout).await;
    while let Some(value) = values.pop() {
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(members) => values.extend(members.values_mut()),
            Value::String(text) => {
                if let Some(masked) = safeguards.secrets.mask(&cx.host, layout, text, &[]).await {
                    *text = masked;
                }
            }
            _ => {}
        }
    }
}
