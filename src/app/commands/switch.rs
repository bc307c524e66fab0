//! `/chalin on` and `/chalin off`.

use crate::app::Call;
use crate::app::project::{CONFIG_FILE, Need};
use crate::config::file::{self, Links};
use crate::host::HostResult;
use crate::layout::Layout;
use crate::trust::{Asking, Record};
use crate::view::Screen;

const SETTING: &str = "enabled";

impl Call<'_> {
    pub(super) async fn switch(&self, on: bool) -> HostResult<Screen> {
        let layout = self.project(Need::Agents, Asking::Never).await?.layout;
        let path = layout.display(&layout.project_file(CONFIG_FILE));
        if let Err(problem) = self.save_switch(&layout, &path, on).await {
            return Ok(Screen::error("Routing was not switched.").text(problem));
        }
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

    async fn save_switch(&self, layout: &Layout, shown_path: &str, on: bool) -> Result<(), String> {
        let host = &self.host;
        layout.open_state(host).await.map_err(|error| error.to_string())?;
        // Off only tightens. On would need trust, if we did not remember that the user set it.
        let remembered =
            Record::update(host, layout, |record| drop(record.own_settings.insert(SETTING.into(), on.into()))).await;
        if let (Err(error), true) = (remembered, on) {
            return Err(error.to_string());
        }
        let setting = [(vec![SETTING.into()], on.into())].into();
        let saved = file::set(host, &layout.project_file(CONFIG_FILE), Links::Refuse, &setting).await;
        saved.map_err(|error| format!("{shown_path} was left as it is, because {error}. Fix that, and try again."))
    }
}
