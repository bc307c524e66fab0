use std::path::{Path, PathBuf};

pub struct Backup {
    pub path: PathBuf,
    pub day: String,
    pub held: bool,
}

pub fn backups(folder: &Path) -> std::io::Result<Vec<Backup>> {
    Ok(folder.read_dir()?.flatten().filter_map(|entry| backup(entry.path())).collect())
}

fn backup(path: PathBuf) -> Option<Backup> {
    let stem = path.file_name()?.to_str()?.strip_suffix(".tar.gz")?;
    let (_, day) = stem.rsplit_once('_')?;
    let held = path.with_file_name(format!("{stem}.hold")).exists();
    let day = (day.len() == 10 && day.is_ascii()).then(|| day.to_string())?;
    Some(Backup { path, day, held })
}
