//! Masking the values of the project's and the environment's secrets, outside a run.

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

pub async fn mask_known_secrets(cx: &Context, layout: &Layout, texts: Vec<&mut String>) {
    let safeguards = safeguards_without_shell(cx, layout).await;
    safeguards.learn_secrets(&cx.host, layout).await;
    safeguards.secrets.mask_all(&cx.host, layout, texts).await;
}
