use std::{env, path::PathBuf};

pub struct Options {
    pub folder: PathBuf,
    pub keep: usize,
    pub dry_run: bool,
}

pub fn read() -> Options {
    let args: Vec<String> = env::args().skip(1).collect();
    let flag = args.iter().skip_while(|arg| *arg != "--keep").nth(1).cloned();
    Options {
        folder: args.first().map_or(".", String::as_str).into(),
        keep: env::var("PRUNE_KEEP").ok().or(flag).map_or(7, |count| count.parse().unwrap_or_default()),
        dry_run: args.iter().any(|arg| arg == "--dry-run"),
    }
}
