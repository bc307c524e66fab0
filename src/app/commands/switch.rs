//! `/chalin on` and `/chalin off`.

use serde_json::Value;

use crate::app::Call;
use crate::app::project::{CONFIG_FILE, Need};
use crate::host::HostResult;
use crate::kernel::config::Persistence;
use crate::kernel::trust::Asking;
use crate::view::Screen;

const SETTING: &str = "enabled";

impl Call<'_> {
    pub(super) async fn switch(&self, on: bool) -> HostResult<Screen> {
        let layout = self.layout().await?;
        let path = layout.display(&layout.project_file(CONFIG_FILE));
        if let Err(problem) = self
            .store_settings(&layout, Persistence::Project, &[(vec![SETTING.into()], on.into())].into_iter().collect())
            .await
        {
            return Ok(Screen::error("Routing was not switched.").text(problem));
        }
        self.store_settings(
            &layout,
            Persistence::Session,
            &[(vec![SETTING.into()], Value::Null)].into_iter().collect(),
        )
        .await
        .ok();
        let project = self.project(Need::Agents, Asking::Never).await?;
        self.offer_tools(&project).await?;
        Ok(match (on, project.config.routing_is_on()) {
            (true, false) => {
                Screen::warning(format!("Saved in {path}, but routing stays off while features.routes is false."))
            }
            _ => {
                Screen::info(format!("Routing is {} in this project. Saved in {path}.", if on { "on" } else { "off" }))
            }
        })
    }
}
