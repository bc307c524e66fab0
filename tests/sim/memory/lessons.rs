//! What a run has observed becomes a pending record.

use serde_json::{Value, json};

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

/// Has a worker run each command with its exit code. `edit` stands for a change to a file.
fn run(world: World, commands: &[(&str, i32)]) -> World {
    let reply = |&(command, _): &(&str, i32)| if command == "edit" { write("a.py", "fixed") } else { bash(command) };
    let mut world = world.replies(commands.iter().map(reply).chain([say("Done.")]).collect::<Vec<_>>());
    world.exit_codes = commands.iter().filter(|it| it.0 != "edit").map(|it| it.1).collect();
    let before = world.asked.len();
    world.route(single("worker"));
    assert_eq!((world.asked.len() - before, world.exit_codes.len()), (commands.len() + 1, 0), "{commands:?}");
    world
}

fn records(world: &mut World) -> Vec<Value> {
    world.command("memory export --yes all.jsonl");
    let lines = world.read("all.jsonl").unwrap().lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter_map(|line| line.get("record").cloned()).collect()
}

fn pending(world: &mut World) -> Vec<String> {
    let waiting = records(world).into_iter().filter(|it| it["status"] == "pending");
    waiting.map(|it| it["content"].as_str().unwrap().to_owned()).collect()
}

const PYTEST: [(&str, i32); 2] = [("pytest -q", 127), (".venv/bin/pytest -q tests", 0)];

#[test]
fn another_way_to_start_a_command_is_a_lesson() {
    let missing =
        |failed: &str, worked: &str| format!("`{failed}` fails here with \"command not found\"; `{worked}` works.");
    let cases: [(&[(&str, i32)], String); 7] = [
        (&PYTEST, missing("pytest", ".venv/bin/pytest")),
        (
            &[("pytest", 127), ("which pytest", 0), ("uv run pytest", 1), ("edit", 0), ("uv run pytest 2>&1", 0)],
            missing("pytest", "uv run pytest"),
        ),
        (&[("python a.py", 127), ("python3 a.py", 0)], missing("python", "python3")),
        (&[("yarn test", 127), ("npm test", 0)], missing("yarn test", "npm test")),
        (
            &[("npm test", 254), ("ls", 0), ("cd web && npm test", 0)],
            "`npm test` fails here; `cd web && npm test` works.".into(),
        ),
        (&[("pytest", 2), ("PYTHONPATH=src pytest", 0)], "`pytest` fails here; `PYTHONPATH=src pytest` works.".into()),
        (
            &[("make -phunter2", 2), ("AUTH=hunter2 make -phunter2", 0)],
            "`make` fails here; `AUTH=… make` works.".into(),
        ),
    ];
    for (commands, lesson) in cases {
        let mut world = run(World::ungated(), commands);
        assert_eq!(pending(&mut world), [lesson]);
        assert_has(records(&mut world)[0]["evidence"].to_string(), &format!("exited with {}", commands[0].1));
        assert!(!world.read("all.jsonl").unwrap().contains("hunter2"));
    }
}

#[test]
fn a_fix_a_retry_and_a_narrower_run_are_no_lesson() {
    let cases: [&[(&str, i32)]; 9] = [
        &[("pytest", 1), ("edit", 0), ("pytest", 0)],
        &[("pytest", 1), ("edit", 0), ("python -m pytest", 0)],
        &[("pytest", 1), ("sed -i s/a/b/ a.py", 0), ("python -m pytest", 0)],
        &[("pytest", 1), ("pytest", 0)],
        &[("pytest", 1), ("pytest -k one", 0)],
        &[("pytest", 1), ("CI=1 pytest", 0), ("pytest", 0)],
        &[("pytest", 127), ("pip show pytest", 0), ("ls .venv/bin/pytest", 0)],
        &[("pytest", 127), (".venv/bin/pytest | tail", 0)],
        &[("grep -r x .", 1), ("cd web && grep -r x .", 0)],
    ];
    for commands in cases {
        assert_eq!(pending(&mut run(World::ungated(), commands)), [""; 0], "{commands:?}");
    }
}

#[test]
fn a_lesson_is_proposed_once_whatever_the_user_did_with_it() {
    let mut world = run(run(World::ungated(), &PYTEST), &PYTEST);
    let id = records(&mut world)[0]["id"].as_str().unwrap().to_owned();
    assert_has(world.command("memory history"), "1 event");
    for verb in ["reject", "delete"] {
        world.command(&format!("memory {verb} --yes {id}"));
        world = run(world, &PYTEST);
        assert!(pending(&mut world).is_empty());
    }
}

#[test]
fn answers_are_proposed_without_secrets_and_a_run_proposes_three_at_most() {
    let questions =
        ["Which queue?", "Which logins do testers have?", "Which user?", "Which port?", "Which zone?", "Which font?"];
    let replies = questions.map(|question| say(&format!("Step: blocked {question}")));
    let mut world = World::new().file(".env", "DB_PASSWORD=correct9horse7battery").replies(replies);
    world.route(single("scout"));
    for answer in ["Redis", "hunter2", "Use correct9horse7battery", "8123", "Europe", "Serif"] {
        world.resume(json!({ "answer": answer }));
    }
    let expected = [("queue", "Redis"), ("port", "8123"), ("zone", "Europe")];
    assert_eq!(
        pending(&mut world),
        expected
            .map(|(it, answer)| format!("Asked \"Which {it}?\", the primary agent, for the user, answered: {answer}"))
    );
    assert_has(records(&mut world)[0]["evidence"].to_string(), "The primary agent, for the user, gave the answer.");
}
