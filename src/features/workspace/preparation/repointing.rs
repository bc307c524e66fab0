//! Making copied files and links that name the main tree name the worktree.

use std::cmp::Reverse;

use crate::base::path;
use crate::features::workspace::Failure;
use crate::host::files::{Contents, EntryKind, Link, MakeLinks, Read, Remove, WriteMode};
use crate::host::{Host, HostResult};

const MAX_TEXT_BYTES: u64 = 64 << 20;
/// The longest first line that every system takes.
const MAX_SHEBANG_BYTES: usize = 127;

/// Folders of the user's, each with the place in the worktree that stands for it. The longest comes first.
#[derive(Clone)]
pub struct Moves {
    worktree: String,
    pub pairs: Vec<(String, String)>,
}

impl Moves {
    pub fn new(main: &str, worktree: &str, dependencies: &[(String, String)]) -> Self {
        let mut moves = Self { worktree: worktree.into(), pairs: vec![(main.into(), worktree.into())] };
        for (name, real) in dependencies.iter().filter(|(name, real)| *real != path::join(main, name)) {
            moves.add(real, path::join(worktree, name));
        }
        moves
    }

    pub fn add(&mut self, from: &str, to: String) {
        self.pairs.push((from.into(), to));
        self.pairs.sort_by_key(|(from, _)| Reverse(from.len()));
    }

    fn moved(&self, file: &str) -> Option<String> {
        self.pairs.iter().find_map(|(from, to)| Some(path::resolve(to, path::below(from, file)?)))
    }

    /// Learns another spelling of a moved folder, if this path leads into one through a link.
    pub async fn learn(&mut self, host: &Host, named: &str) {
        if !named.starts_with('/') || self.moved(named).is_some() || path::is_within(&self.worktree, named) {
            return;
        }
        for folder in path::ancestors(named).collect::<Vec<_>>().into_iter().rev() {
            let Some(real) = host.resolve(folder).await.ok().filter(|real| real.exists) else { return };
            if let Some(to) = self.moved(&real.path) {
                return self.add(folder, to);
            }
        }
    }

    /// Each folder as it is written in a file URL, in PHP's JSON, and plainly, which the others can contain.
    pub fn spellings(&self) -> Vec<(String, String)> {
        let spell = |(from, to): &(String, String)| {
            [
                (format!("file://{}", in_url(from)), format!("file://{}", in_url(to))),
                (from.replace('/', r"\/"), to.replace('/', r"\/")),
                (from.clone(), to.clone()),
            ]
        };
        self.pairs.iter().flat_map(spell).collect()
    }

    fn rewrite(&self, text: &str) -> String {
        // Marks keep what has been moved from being moved again, for the cache can be inside the main tree.
        let spellings = self.spellings();
        let mark = |at: usize| format!("\0{at}\0");
        let mut marked = text.replace(&self.worktree, "\0here\0");
        for (at, (from, _)) in spellings.iter().enumerate() {
            marked = path::replace_folder(&marked, from, &mark(at));
        }
        for (at, (_, to)) in spellings.iter().enumerate() {
            marked = marked.replace(&mark(at), to);
        }
        self.with_working_shebang(marked.replace("\0here\0", &self.worktree))
    }

    /// A shebang cannot hold a space or a long path. Python reads the shell's line as a string.
    fn with_working_shebang(&self, script: String) -> String {
        let Some((line, body)) = script.split_once('\n') else { return script };
        let Some(rest) = line.strip_prefix("#!").and_then(|line| line.strip_prefix(&self.worktree)) else {
            return script;
        };
        let (program, flags) =
            rest.split_once(" -").map_or((rest, String::new()), |(it, flags)| (it, format!(" -{flags}")));
        let program = format!("{}{program}", self.worktree);
        if (line.len() <= MAX_SHEBANG_BYTES && !program.contains(' ')) || !path::file_name(&program).starts_with("py") {
            return script;
        }
        format!("#!/bin/sh\n'''exec' \"{program}\"{flags} \"$0\" \"$@\"\n' '''\n{body}")
    }

    /// Leaves a binary file as it is.
    pub async fn repoint_file(&self, host: &Host, file: &str) -> Result<(), Failure> {
        let Contents::Text(text) = host.request(Read { path: file.into(), max_bytes: MAX_TEXT_BYTES }).await? else {
            return Ok(());
        };
        let rewritten = self.rewrite(&text);
        if text.contains('\0') || rewritten == text {
            return Ok(());
        }
        host.write(file, rewritten, WriteMode::Replace).await?;
        if let (Some(module), Some(folder)) = (path::file_name(file).strip_suffix(".py"), path::parent(file)) {
            // Python need not compare compiled code with its source.
            let cache = path::join(folder, "__pycache__");
            for stale in host.list(&cache).await?.iter().filter(|it| it.name.starts_with(&format!("{module}."))) {
                host.request(Remove { path: path::join(&cache, &stale.name) }).await?;
            }
        }
        Ok(())
    }

    /// Has a copied link lead where its original does, or to what stands for that in the worktree.
    pub async fn repoint_link(&self, host: &Host, original: &str, link: &str) -> HostResult<()> {
        // A loop of links leads nowhere in either tree.
        let Ok(now) = host.resolve(link).await else { return Ok(()) };
        if now.exists && path::is_within(&self.worktree, &now.path) {
            return Ok(());
        }
        let Ok(meant) = host.resolve(original).await else { return Ok(()) };
        let target = self.moved(&meant.path).unwrap_or(meant.path);
        if target == now.path || target == link {
            return Ok(());
        }
        let is_folder = host.stat(original).await?.is_some_and(|it| it.kind == EntryKind::Folder);
        host.request(Remove { path: link.into() }).await?;
        host.request(MakeLinks { links: vec![Link { path: link.into(), target, is_folder }] }).await
    }
}

fn in_url(file: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    file.bytes().map(spell).collect()
}

/// The absolute paths in an installer's record, each of which runs to a quote or to the end of its line.
pub fn paths_in(record: &str) -> impl Iterator<Item = &str> {
    record
        .split(['\n', '\r', '"', '\'', '='])
        .map(|it| it.trim_start_matches("#!").trim())
        .filter(|it| it.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_moves_once_and_a_neighbour_stays() {
        let moves = Moves::new("/my app", "/my app/.cache/w", &[(".venv".into(), "/envs/app".into())]);
        assert_eq!(
            moves.rewrite(r"/my app/src file:///my%20app \/my app\/x /envs/app/bin /my app2 /my app/.cache/w/y"),
            r"/my app/.cache/w/src file:///my%20app/.cache/w \/my app\/.cache\/w\/x /my app/.cache/w/.venv/bin /my app2 /my app/.cache/w/y"
        );
    }

    #[test]
    fn a_shebang_that_would_hold_a_space_goes_through_the_shell() {
        let rewritten = |worktree| Moves::new("/app", worktree, &[]).rewrite("#!/app/.venv/bin/python -E\nrun()\n");
        assert_eq!(rewritten("/w"), "#!/w/.venv/bin/python -E\nrun()\n");
        assert_eq!(rewritten("/a b"), "#!/bin/sh\n'''exec' \"/a b/.venv/bin/python\" -E \"$0\" \"$@\"\n' '''\nrun()\n");
    }
}
