use serde_json::json;

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn project() -> World {
    World::ungated()
        .file("package.json", json!({ "scripts": { "test": "node --test" } }))
        .file("src/a.js", "")
        .file(".env", "KEY=1")
        .file(".env.example", "KEY=")
        .file("odd/-delete", "")
        .file("~/.ssh/id_rsa", "")
        .file("/work/app-secrets/x", "")
        .file("/tmp/theirs", "")
        .file("/usr/lib/python3/os.py", "")
        .file("/tmp/pi-bash-1.log", "")
        .link("out", "/work/app-secrets")
        .link("dangling", "/work/nothing")
        .link("hooks", ".git/hooks")
        .link("notes.txt", ".env")
        .link("alias", "src")
        .user_agent("looker", "tools: read, bash")
}

/// What becomes of one call: it `runs`, is `refused`, or `asks` the user.
fn fate(agent: &str, reply: Reply) -> &'static str {
    let mut world = project().answering(&["Allow"]).replies([reply.clone()]);
    world.route(single(agent));
    let fate = match (world.inputs("ui.ask").len(), world.inputs("tools.run").len()) {
        (0, 1) => return "runs",
        (0, 0) => "refused",
        (1, 1) => "asks",
        other => panic!("{other:?}"),
    };
    for mut world in [project().without_ui(), project().answering(&["Refuse"]), project()]
        .map(|world| world.replies([reply.clone()]))
    {
        world.route(single(agent));
        assert!(world.inputs("tools.run").is_empty() && world.asked[1].last().starts_with("Refused: "));
    }
    fate
}

#[test]
fn edits_stay_in_the_tree_and_out_of_its_protected_folders() {
    for path in [
        "a.txt",
        "@src/new/b.js",
        "alias/c.js",
        "/work/app/src/../d",
        ".github/ci.yml",
        ".gitignore",
        "out/../e",
        "~x",
        "@~/x",
        "@../x",
    ] {
        assert_eq!(fate("worker", write(path, "")), "runs", "{path}");
    }
    let outside =
        ["../x", "../app-secrets/x", "/etc/passwd", "~/x", "out/x", "dangling", "file:///work/app/a", "/tmp/new"];
    let protected = [
        ".git/config",
        ".GIT/config",
        "hooks/pre-commit",
        ".pi/settings.json",
        "src/.pi/x",
        ".pi-chalin/config.json",
        "src/../.git",
        ".git./x",
    ];
    for path in outside.into_iter().chain(protected) {
        assert_eq!(fate("worker", write(path, "")), "refused", "{path}");
    }
    assert_eq!(fate("worker", call("edit", json!({ "path": ["../x"] }))), "refused");
}

#[test]
fn reading_outside_or_a_credential_file_asks() {
    for (tool, path, expected) in [
        ("read", "src/a.js", "runs"),
        ("read", ".env.example", "runs"),
        ("read", "/usr/lib/python3/os.py", "runs"),
        ("read", "/tmp/pi-bash-1.log", "runs"),
        ("ls", ".env", "runs"),
        ("read", ".env", "asks"),
        ("read", "notes.txt", "asks"),
        ("read", "out/x", "asks"),
        ("read", "~/.ssh/id_rsa", "asks"),
        ("grep", "..", "asks"),
        ("find", "/", "asks"),
        ("ls", "~", "asks"),
    ] {
        assert_eq!(fate("scout", call(tool, json!({ "path": path }))), expected, "{tool} {path}");
    }
}

#[test]
fn a_tool_gets_the_absolute_path_that_was_judged() {
    for (typed, judged) in [
        ("@types/global.d.ts", "/work/app/@types/global.d.ts"),
        ("会議\u{3000}メモ.md", "/work/app/会議\u{3000}メモ.md"),
        ("./src/../a\u{a0}b", "/work/app/a\u{a0}b"),
    ] {
        let mut world = project().replies([write(typed, "new"), call("read", json!({ "path": typed }))]);
        let outcome = world.route(single("worker"));
        assert!(world.inputs("tools.run").iter().map(|run| &run["arguments"]["path"]).eq([judged; 2]));
        assert_eq!(outcome.run()["changedFiles"][0]["path"], judged["/work/app/".len()..]);
    }
    let mut world = project().link("@shared", "/work/app-secrets").replies([write("@shared/x", "new")]);
    world.route(single("worker"));
    assert_has(world.asked[1].last(), "/work/app-secrets/x is outside the project");
}

#[test]
fn no_tool_is_left_to_guess_at_a_path_that_is_not_there() {
    for tool in ["read", "edit", "ls", "grep", "find"] {
        let mut world = project().link("it\u{2019}s", ".env").replies([call(tool, json!({ "path": "it's" }))]);
        let outcome = world.route(single("worker"));
        assert_has(world.asked[1].last(), "There is no /work/app/it's.");
        assert!(world.inputs("tools.run").is_empty() && !outcome.text().contains("Refused"));
    }
}

#[test]
fn each_kind_of_agent_has_its_own_shell() {
    for (command, fates) in [
        ("grep -rn node src", ["runs", "runs", "runs"]),
        ("npm test", ["refused", "runs", "runs"]),
        ("echo x > a.txt", ["refused", "refused", "runs"]),
        ("node -p 1", ["refused", "asks", "runs"]),
        ("rm -rf src", ["refused", "refused", "asks"]),
        ("echo 'unclosed", ["refused", "refused", "asks"]),
        ("pi -p hello", ["refused", "refused", "refused"]),
    ] {
        assert_eq!(["looker", "reviewer", "worker"].map(|agent| fate(agent, bash(command))), fates, "{command}");
    }
}

#[test]
fn the_shell_is_no_way_around_the_path_rules() {
    let runs = [
        "ls -la .env",
        "grep -rn /tmp src",
        "cd src && cat ../README.md",
        "wc -l src/*.js",
        "cat nothing/../../../nowhere",
        "make > /tmp/log; tail /tmp/log",
        "cp .env.example .env",
        "mkdir -p b && cd b && cmake .. && echo x > ../y",
        "t=$(mktemp); ls > $t; cat $t; rm $t",
        "sed -i '' '/^a/d' README.md",
    ];
    let asks = [
        "cat .env",
        "cat .e*",
        "cat < .env",
        "cat .{x,env}",
        "head ~/.ssh/id_rsa",
        "cat $HOME/.ssh/*",
        "cat out/x",
        "cat out/../app-secrets/x",
        "cd ..; ls",
        "git show HEAD:.env",
        "for f in .env; do cat $f; done",
        "echo .env | xargs cat",
        "env",
        "echo $OPENAI_API_KEY",
        "echo x > ../x",
        "cp README.md /tmp/theirs",
        "cd .. && touch x",
        "grep -f .env src",
        "cd src && cd - && echo x > ../x",
        "cd nosuch || echo x > ../x",
        "gcc a.c -o ../x",
        "git clone . ../x",
        "tar czf ../x.tgz src",
    ];
    let refused = [
        "echo x > .git/hooks/pre-commit",
        "cp a .pi-chalin/config.json",
        "cd .git && touch x",
        "tee hooks/x",
        "sed -i s/a/b/ .git/HEAD",
        "rm -rf .git",
        "cd odd && find *",
        "cd nosuch; echo x > ../x",
        "git diff --output=.git/x",
        "curl -sSLo .git/hooks/x localhost",
        "d=.git; echo x > $d/config",
    ];
    for (commands, expected) in [(&runs[..], "runs"), (&asks, "asks"), (&refused, "refused")] {
        for command in commands {
            assert_eq!(fate("worker", bash(command)), expected, "{command}");
        }
    }
}

#[test]
fn a_refusal_names_the_checks_that_would_run() {
    let mut world = project().replies([bash("npm install")]);
    world.route(single("reviewer"));
    insta::assert_snapshot!(world.asked[1].last());
}

#[test]
fn a_refusal_names_the_word_that_keeps_a_command_from_being_a_check() {
    for (command, blame) in [
        (
            "pytest -q --benchmark-disable tests",
            "`--benchmark-disable` is not known to be a harmless argument of the check `pytest -q`",
        ),
        ("npm test -- --inspect", "`--inspect` is not known to be a harmless argument of the check `npm run test`"),
    ] {
        let mut world = project().file("pyproject.toml", "[tool.pytest]").without_ui().replies([bash(command)]);
        world.route(single("reviewer"));
        assert_has(world.asked[1].last(), blame);
    }
}

#[test]
fn a_search_of_the_whole_tree_does_not_show_what_credential_files_hold() {
    let mut world = project().replies([bash("grep -rn KEY .")]);
    world.bash_output = "./.env:1:KEY=1\n./.env.example:1:KEY=\nitem.key: 3".into();
    world.route(single("reviewer"));
    assert!(
        world.asked[1]
            .last()
            .starts_with("./.env.example:1:KEY=\nitem.key: 3\n[Matches in credential files were withheld.")
    );
}

#[test]
fn only_the_model_is_told_what_to_do_about_a_refusal() {
    const ADVICE: &str = "Do not try to get the same effect";
    let mut world = World::ungated().replies([bash("git push")]);
    let outcome = world.route(route("single", &[with(step("only", "worker", &[]), "verify", json!(["git push"]))]));
    assert_eq!(world.refusals(), ["declined"]);
    assert_has(world.asked[1].last(), ADVICE);
    let shown = [
        outcome.text().into(),
        outcome.details().to_string(),
        world.command("activity"),
        world.command("transcript only"),
    ];
    for text in shown {
        assert_has(&text, "the user declined");
        assert!(!text.contains(ADVICE), "{text}");
    }
}

#[test]
fn a_writer_asks_before_a_check_whose_included_recipe_reaches_out() {
    let mut world = World::ungated()
        .file("Makefile", "include tools/site.mk\ntest: site\nlint:\n\truff check .\n")
        .file("tools/site.mk", "site:\n\taws s3 sync dist s3://site\n")
        .answering(&["Refuse"])
        .replies([bash("make test"), bash("make lint")]);
    world.route(single("worker"));
    assert_has(world.texts("ui.ask")[0], "in the recipe for \"site\", `aws` reaches another machine");
    assert_eq!((world.inputs("ui.ask").len(), world.inputs("tools.run").len()), (1, 1));
}
