//! Which files are tests, by the conventions of each ecosystem.

use crate::base::{glob, path};

/// In any case. All that is below such a folder counts, fixtures and snapshots too.
const FOLDERS: &str = "test tests __tests__ __snapshots__ __mocks__ __fixtures__ spec testdata e2e cypress \
    *.test *.tests *.unittests *.integrationtests *_tests *-tests";
const NAMES: &str = "test_*.* test-*.* test.* tests.* conftest.py *_test.* *_tests.* *-test.* *_spec.* *_unittest.* \
    *.test.* *.spec.* *.cy.* *.test-d.ts *.snap *.bats *.feature *.t *.tftest.hcl *_SUITE.erl ?*Test.* ?*Tests.* \
    ?*Spec.scala ?*Spec.groovy ?*Spec.hs ?*IT.java";
const PROSE: &str = "*.md *.mdx *.rst *.adoc README* CHANGELOG* CHANGES* NEWS* LICENSE* AUTHORS*";

#[derive(Debug, PartialEq)]
pub enum FileKind {
    Test,
    /// No check is expected to depend on it.
    Prose,
    Code,
}

impl FileKind {
    /// `file` is a path in the tree. `other_tests` are patterns for a path, a name or a folder.
    pub fn of(file: &str, other_tests: &[String]) -> Self {
        let name = path::file_name(file);
        let folders: Vec<&str> = file.split('/').rev().skip(1).collect();
        // Gradle's source sets, such as `src/androidTest`.
        let is_source_set = folders.windows(2).any(|pair| pair[1] == "src" && pair[0].ends_with("Test"));
        let is_in_test_folder =
            is_source_set || folders.iter().any(|folder| glob::matches_any(FOLDERS, &folder.to_lowercase()));
        if is_in_test_folder || other_tests.iter().any(|pattern| is_named_by(pattern, file)) {
            Self::Test
        } else if glob::matches_any(PROSE, name) {
            Self::Prose
        } else if glob::matches_any(NAMES, name) {
            Self::Test
        } else {
            Self::Code
        }
    }
}

fn is_named_by(pattern: &str, file: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_matches('/').replace("**/", "*");
    let ends = file.match_indices('/').map(|(at, _)| at).chain([file.len()]);
    ends.map(|end| &file[..end])
        .any(|place| glob::matches(&pattern, place) || glob::matches(&pattern, path::file_name(place)))
}

#[cfg(test)]
mod tests {
    use super::FileKind::{self, Code, Prose, Test};

    #[test]
    fn each_ecosystem_has_its_conventions() {
        let tests = "tests/data/a.json pkg/test_a.py conftest.py app/tests.py a_test.go src/a.test.tsx test.js src/tests.rs \
            spec/a_spec.rb src/test/java/A.java src/androidTest/A.kt App.Tests/A.cs Tests/A/B.swift lib/ATest.php t/a.t";
        let code = "src/contest.py latest/a.js src/testing.py src/Latest.java attest.go package.json src/inspect.rs";
        for (files, kind) in [(tests, Test), (code, Code), ("README docs/test-plan.md", Prose)] {
            files.split_whitespace().for_each(|file| assert_eq!(FileKind::of(file, &[]), kind, "{file}"));
        }
    }

    #[test]
    fn the_setting_names_others() {
        for pattern in ["checks", "checks/", "./pkg/checks/**", "**/*.check.js", "a.check.*"] {
            assert_eq!(FileKind::of("pkg/checks/a.check.js", &[pattern.into()]), Test, "{pattern}");
            assert_eq!(FileKind::of("pkg/src/a.js", &[pattern.into()]), Code, "{pattern}");
        }
    }
}
