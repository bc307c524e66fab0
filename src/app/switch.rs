//! `/chalin on` and `/chalin off`.

use serde_json::Value;

use crate::host::HostResult;
use crate::kernel::config::Persistence;
use crate::kernel::feature::{CONFIG_FILE, Context, Need, offer_tools, store_settings};
use crate::kernel::trust::Asking;
use crate::view::Screen;

const SETTING: &str = "enabled";

pub async fn switch_routing(cx: &Context, on: bool) -> HostResult<Screen> {
    let layout = cx.layout().await?;
    let path = layout.display(&layout.project_file(CONFIG_FILE));
    if let Err(problem) =
        store_settings(cx, &layout, Persistence::Project, &[(vec![SETTING.into()], on.into())].into_iter().collect())
            .await
    {
        return Ok(Screen::error("Routing was not switched.").text(problem));
    }
    store_settings(cx, &layout, Persistence::Session, &[(vec![SETTING.into()], Value::Null)].into_iter().collect())
        .await
        .ok();
    let project = cx.project(Need::Agents, Asking::Never).await?;
    offer_tools(cx, &project).await?;
    Ok(match (on, project.config.routing_is_on()) {
        (true, false) => {
            Screen::warning(format!("Saved in {path}, but routing stays off while features.routes is false."))
        }
        _ => Screen::info(format!("Routing is {} in this project. Saved in {path}.", if on { "on" } else { "off" })),
    })
}
