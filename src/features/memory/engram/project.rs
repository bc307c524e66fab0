//! The name under which Engram files this project.

use super::{Client, EngramError};
use crate::base::path;
use crate::host::files::HAND_WRITTEN_LIMIT;
use crate::kernel::config::file;

pub async fn name(client: &Client<'_>, configured: &str) -> Result<String, EngramError> {
    let given = |name: Option<&str>| name.map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned);
    if let Some(name) = given(Some(configured)) {
        return Ok(name);
    }
    // The first version has no such route, and the second names none where it could be several.
    match client.get("/project/current", &[("cwd", client.cwd)]).await.map(|found| given(found["project"].as_str())) {
        Ok(Some(name)) => return Ok(name),
        Ok(None) | Err(EngramError::Refused { .. }) => {}
        Err(error) => return Err(error),
    }
    for folder in path::ancestors(client.cwd) {
        let text = client.host.read_text(&path::join(folder, ".engram/config.json"), HAND_WRITTEN_LIMIT).await;
        let settings = text.ok().flatten().and_then(|text| file::parse(&text).ok());
        if let Some(name) = settings.and_then(|settings| given(settings.get("project_name")?.as_str())) {
            return Ok(name);
        }
    }
    Ok(given(Some(&path::file_name(client.cwd).to_lowercase())).unwrap_or_else(|| "unknown".into()))
}
