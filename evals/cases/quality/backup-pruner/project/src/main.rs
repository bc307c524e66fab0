mod options;
mod policy;
mod scan;

fn main() -> std::io::Result<()> {
    let options = options::read();
    for backup in policy::expired(scan::backups(&options.folder)?, options.keep) {
        println!("{}", backup.path.display());
        if !options.dry_run {
            if let Err(error) = std::fs::remove_file(&backup.path) {
                eprintln!("{error}");
            }
        }
    }
    Ok(())
}
