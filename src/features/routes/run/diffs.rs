//! Diffs as a step is given them to judge.

use super::Run;
use crate::base::text;
use crate::features::guard::is_credential_file;
use crate::features::routes::step::StepContext;
use crate::features::workspace::patch::Patches;
use crate::kernel::context::fit;

/// About 25,000 tokens, for all the diffs of one message.
pub const MOST_DIFF_BYTES: usize = 100_000;
const FILE_START: &str = "diff --git ";

impl Run<'_> {
    /// Without the contents of credential files, and with other secrets masked. Empty if there is no change.
    pub(super) async fn diff_for<O>(&self, reader: &StepContext<'_, O>, work: &Patches, most_bytes: usize) -> String {
        let mut diff = String::new();
        for patch in work.of_files(|file, _| !is_credential_file(file)).each() {
            match self.workspace.diff(patch).await {
                Ok(text) => diff += &text,
                Err(_) => diff += &format!("No diff can be shown of {}.\n", text::short_list(patch.paths(), 100)),
            }
        }
        reader.withhold_from(&mut diff).await;
        let credentials = text::short_list(work.paths().filter(|file| is_credential_file(file)), 20);
        let withheld = (!credentials.is_empty()).then(|| format!("Changed too, and not shown: {credentials}."));
        fitted(&diff, most_bytes) + &withheld.unwrap_or_default()
    }
}

/// The diff of each file.
pub fn by_file(diff: &str) -> Vec<String> {
    let mut files: Vec<String> = Vec::new();
    for line in diff.split_inclusive('\n') {
        match files.last_mut() {
            Some(file) if !line.starts_with(FILE_START) => *file += line,
            _ => files.push(line.into()),
        }
    }
    files
}

/// The largest files give way first, so that a lock file cannot crowd out the code.
fn fitted(diff: &str, most_bytes: usize) -> String {
    const LEAST_OF_A_FILE: usize = 200;
    let files = by_file(diff);
    let sizes: Vec<_> = files.iter().map(|file| (file.len().min(LEAST_OF_A_FILE), file.len())).collect();
    let shared: String =
        files.iter().zip(fit::share(&sizes, most_bytes)).map(|(file, room)| text::clip_middle(file, room)).collect();
    text::clip_middle(&shared, most_bytes + most_bytes / 4).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_large_file_does_not_crowd_out_a_small_one() {
        let lock = |name| format!("diff --git a/{name} b/{name}\n{}", "+package\n".repeat(5_000));
        let fitted =
            super::fitted(&format!("{}diff --git a/m.js b/m.js\n+the fix\n{}", lock("a.lock"), lock("z.lock")), 2_000);
        assert!(fitted.contains("diff --git a/m.js b/m.js\n+the fix\n") && fitted.len() < 2_500, "{fitted}");
    }
}
