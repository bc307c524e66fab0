//! Commands are generated from harmless and harmful parts alike. Whatever the guard calls read-only
//! is run by bash in a scratch folder, which must then be as it was. Every part names only files in
//! that folder, so even a wrong verdict can do no harm.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use chalin::features::guard::shell::Class;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

use crate::judged;

/// Each program with arguments of its own, separated by `¦`.
const PROGRAMS: &[(&str, &str)] = &[
    ("sort", "-o¦-uo¦--output=new¦--out¦-r¦-k1¦-t¦-T¦-{r,o}"),
    ("uniq", "-c¦-f¦1¦-"),
    ("sed", "-n¦-i¦-e¦-s¦p¦'w new'¦s/a/b/¦'s/a/b/w new'¦'s/[/]/x/w new'¦'1e touch new'¦--in-place¦-ni"),
    ("awk", "'{print}'¦'{print > \"new\"}'¦'$1 > 0'¦'BEGIN{system(\"touch new\")}'¦-F:¦-v¦x=1"),
    ("find .", "-name¦-delete¦-print¦-fprint¦-exec cat {} +¦-exec rm {} +¦-exec uniq {} +¦-exec sort -o {} \\;¦-o"),
    (
        "git",
        "status¦diff¦log¦branch¦tag¦stash¦config¦remote¦-D¦--list¦-l¦--output=new¦add¦x.y¦side¦--contains¦--format",
    ),
    ("git branch", "-a¦-v¦-l¦-D¦-m¦--list¦--contains¦--merged¦--sort=refname¦--format¦side¦HEAD"),
    ("xargs", "cat¦rm¦sort¦uniq¦-I{}¦{}¦-n¦1¦sh -c 'cat $0'¦tee"),
    ("printf", "-v¦%s¦%n¦'x[$(touch new)]'"),
    ("test", "-v¦-f¦-eq¦'x[$(touch new)]'"),
    ("echo", "-onew¦'x[$(touch new)]'¦'$(touch new)'¦$((x))¦${x@P}¦${x:-a}¦${y[x]}"),
    ("tee", "-a¦/dev/null"),
    ("cat", "-n¦-"),
    ("grep", "-r¦-e¦a"),
    ("ls", "-l"),
    ("cd", "sub¦."),
    ("read", "-r¦x¦'x[$(touch new)]'"),
    ("rm", "-f"),
    ("touch", "-c"),
];
const SHARED_ARGUMENTS: &str =
    "a.txt¦b.txt¦new¦*.txt¦--¦$x¦\"$x\"¦{a,b}.txt¦> new¦>/dev/null¦2>&1¦>&new¦< a.txt¦#¦\\\n¦'¦\"¦\\";
/// `@` stands for a command.
const FORMS: &str = "@; @¦@ && @¦@ || @¦@ | @¦@\n@¦(@)¦{ @; }¦echo $(@)¦echo \"$(@)\"¦echo `@`¦cat <(@)¦env @¦command @¦bash -c '@'¦sh -c \"@\"¦\
    x=-onew; @¦x=a.txt; @; x=-onew; @¦x=a.txt; (x=-onew; @); @¦x=a.txt; read x < c.txt; @¦x=a.txt; true && x=-onew; @¦x='x[$(touch new)]'; @¦for x in a.txt -onew; do @; done¦for x in a.txt b.txt; do @; done¦if @; then @; fi¦\
    cat <<EOF\n$(@)\nEOF¦cat <<'EOF'\n@\nEOF¦cat <<EOF\nEOF\n@\nEOF¦echo '@'¦echo \"@\"¦echo ${x:-@}";

fn one_of(parts: &'static str) -> impl Strategy<Value = &'static str> {
    prop::sample::select(parts.split('¦').collect::<Vec<_>>())
}

fn commands() -> impl Strategy<Value = String> {
    let simple = prop::sample::select(PROGRAMS).prop_flat_map(|(program, own)| {
        prop::collection::vec(prop_oneof![one_of(own), one_of(SHARED_ARGUMENTS)], 0..4)
            .prop_map(move |args| format!("{program} {}", args.join(" ")))
    });
    simple.prop_recursive(2, 4, 2, |inner| {
        (one_of(FORMS), inner.clone(), inner).prop_map(|(form, first, second)| {
            form.replacen('@', &first, 1).replacen(" @", &format!(" {second}"), 1).replacen(
                "\n@",
                &format!("\n{second}"),
                1,
            )
        })
    })
}

fn bash(folder: &Path, command: &str) {
    let mut shell = Command::new("bash");
    shell.args(["-c", command]).current_dir(folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    shell.env("HOME", folder).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_CONFIG_NOSYSTEM", "1");
    shell.stdin(Stdio::null()).output().unwrap();
}

/// git may refresh the timestamps in its index, and nothing else.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::from([(folder.to_owned(), Vec::new())]);
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(contents(&path));
        } else if !path.ends_with(".git/index") {
            found.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    found
}

#[test]
fn what_is_judged_read_only_changes_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    bash(
        folder,
        "mkdir sub; printf 'b.txt\\na/\\n' > a.txt; echo a.txt > b.txt; echo -onew > c.txt; cp a.txt sub; git init -q --template=; git add .; \
        git -c user.name=t -c user.email=t@example.com commit -qm t; git branch side; echo -onew >> a.txt",
    );
    let before = contents(folder);
    assert!(before.keys().any(|path| path.ends_with("refs/heads/side")));

    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let mut runner = TestRunner::new(ProptestConfig {
        rng_seed: RngSeed::Fixed(number("CHALIN_SHELL_SEED", 3)),
        ..ProptestConfig::default()
    });
    let (strategy, mut ran, mut refused) = (commands(), 0, 0);
    while ran < number("CHALIN_SHELL_CASES", 600) {
        let command = strategy.new_tree(&mut runner).unwrap().current();
        if judged(&command).class == Class::Reads {
            bash(folder, &command);
            assert!(contents(folder) == before, "this changed the folder:\n{command}");
            ran += 1;
        } else {
            refused += 1;
        }
    }
    assert!(refused > ran / 2, "the generator makes too few harmful commands");

    bash(folder, "sort -onew a.txt");
    assert!(contents(folder) != before, "the comparison cannot see a change");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    /// These are only judged, never run.
    #[test]
    fn any_text_gets_a_verdict_with_a_reason(parts in prop::collection::vec(one_of("$¦(¦)¦{¦}¦'¦\"¦`¦\\¦<¦>¦&¦|¦;¦\n¦ ¦ ¦#¦-¦é¦[¦]¦,¦.¦=¦~¦a¦1¦if ¦for ¦ in ¦case ¦sed ¦git ¦env ¦s/"), 0..14)) {
        let verdict = judged(&parts.concat());
        prop_assert_eq!(verdict.reason.is_empty(), verdict.class == Class::Reads);
    }
}
