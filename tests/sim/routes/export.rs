//! `/chalin export`.

use serde_json::json;

use super::drawing;
use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

fn exported_file(world: &mut World) -> String {
    let told = world.command("export");
    told.lines().next().unwrap().strip_prefix("Exported to ").expect(&told).into()
}

fn export(world: &mut World) -> String {
    let file = exported_file(world);
    world.read(&file).unwrap().into()
}

fn writing(replies: impl IntoIterator<Item = Reply>) -> World {
    World::ungated().without_processes().replies(replies)
}

#[test]
fn it_has_the_graph_the_handoffs_each_rounds_findings_the_diff_and_the_cost() {
    let mut world = drawing::world();
    assert_has(world.command("export"), "No route has run in this project yet.");
    world.route(drawing::attempts_and_review());
    let html = export(&mut world.restarted().without_processes());
    for part in [
        "content=\"default-src 'none';",
        "<path class=\"returning\"",
        "href=\"#step-5\"",
        "<h3>Answer</h3><blockquote>## Handoff\nDid find.",
        "fix#2 is chosen, because a reviewer has picked it",
        "<h3>Findings that led to fix round 1</h3><blockquote>It ignores None.",
        "Verdict: approve, from check (reviewer) after 1 fix round.",
        "a.txt (modified, +2 -1)",
        "<div class=\"sides\"><div class=\"removed\">-old</div><div class=\"added\">+mended</div>",
        "<h3>Not chosen, from fix#3 (worker)</h3>",
        " tokens, $",
    ] {
        assert_has(&html, part);
    }
    assert_has(world.command("export nothing"), "There is no run \"nothing\".");
}

#[test]
fn it_overwrites_nothing_stays_out_of_git_and_follows_no_link() {
    let mut world = writing([]);
    world.route(single("scout"));
    let first = exported_file(&mut world);
    let mut world = world.file(&first, "my notes");
    assert_eq!(exported_file(&mut world), first.replace(".html", "-2.html"));
    assert_eq!((world.read(&first), world.read(".pi-chalin/exports/.gitignore")), (Some("my notes"), Some("*\n")));

    let mut world = writing([]).file("docs/a", "").link(".pi-chalin/exports", "/work/docs");
    world.route(single("scout"));
    assert_has(world.command("export"), "never writes its state through a link");
}

#[test]
fn secrets_and_the_home_folder_are_left_out_also_where_the_disk_no_longer_has_them() {
    let secrets = ["old-horse-battery", "new-staple-lantern", "other-plain-phrase", "ghp_0123456789abcdefghijklmnop"];
    let [old, new, untouched, shaped] = secrets;
    let code = format!("connect('{old}', '{new}', '{untouched}')\n{shaped}\ncc -I/home/user/include\n");
    let replies = [write(".env", &format!("DB_PASS={new}\nCOLOUR=teal\n")), write("a.js", &code), say(&code)];
    let mut world = writing(replies)
        .file(".env", format!("DB_PASS={old}\n"))
        .file(".env.local", format!("MAIL_PASS={untouched}\n"))
        .file("a.js", "/home/user/notes\n")
        .answering(&["Allow", "Allow"]);
    world.route(with(single("worker"), "task", format!("Use {untouched} in /home/user")));
    assert_has(world.read(".env").unwrap(), new);
    for then in ["activity", "undo"] {
        world.command(then);
        let html = export(&mut world);
        for hidden in secrets.into_iter().chain(["teal", "/home/user"]) {
            assert!(!html.contains(hidden), "{hidden} after {then}");
        }
        for part in [".env holds credentials", "+connect('[secret withheld]',", "-~/notes", "+cc -I~/include"] {
            assert_has(&html, part);
        }
    }
}

#[test]
fn outside_text_stays_text() {
    let text = "</style></title><script>go()</script><img src=\"//site.test/a\"> [a](b) \u{202e}\u{200f}\u{1b}[2J end";
    let mut world = writing([write("<img src=a>.txt", text), say(text)]);
    world.route(with(single("worker"), "task", text));
    let html = export(&mut world);
    assert!(["<script", "<img", "\u{202e}", "\u{200f}", "\u{1b}"].iter().all(|raw| !html.contains(raw)));
    assert_eq!(html.matches("href=").count(), html.matches("href=\"#step-").count());
    assert_eq!(html.matches(r"&quot;&gt; [a](b) \u{202e}\u{200f}\u{1b}[2J end").count(), 3);
}

#[test]
fn a_run_that_failed_is_rejected_held_undone_or_stopped_says_so() {
    let mut world = World::ungated().replies([write("a", "a")]);
    world.exit_codes = [1; 4].into();
    world.bash_output = "expected 2, got 3".into();
    world.route(route("single", &[with(step("fix", "worker", &[]), "verify", json!(["./check"]))]));
    let html = export(&mut world);
    for part in [": failed</h1>", "<dd>1 failed</dd>", "`./check` failed (exit 1)", "<pre>expected 2, got 3"] {
        assert_has(&html, part);
    }

    let mut world = writing([write("a", "new\n"), say("Done."), say("It is wrong.\nVerdict: changes")]);
    world.route(route("chain", &[step("fix", "worker", &[]), with(step("check", "reviewer", &[]), "fixRounds", 0)]));
    let html = export(&mut world);
    assert!(html.contains(": rejected</h1>") && html.contains("<h3>Review</h3><blockquote>It is wrong."));
    world.command("undo");
    let html = export(&mut world);
    assert!(html.contains(", and undone</h1>") && html.contains(">+new<"));

    let mut world = writing([write("a", "new\n"), say("Done.")]);
    world.route(with(single("worker"), "hold", true));
    let html = export(&mut world);
    assert!(html.contains("held, and not in the tree") && html.contains(">+new<"));

    let mut world = writing([write("a", "new\n"), say("Done.").never()]);
    let call = world.start_route(single("worker"));
    world.advance(1_000);
    assert_has(export(&mut world), ": running</h1>");
    world.command("stop");
    world.finish(call);
    let html = export(&mut world);
    assert!(html.contains(": paused</h1>") && html.contains(">+new<"));
}

#[test]
fn a_run_of_the_first_release_is_exported() {
    let journal = include_str!("fixtures/first-release.jsonl");
    let html = export(&mut World::new().file(".pi-chalin/runs/chalin-mywpiww0-0001.jsonl", journal));
    for part in ["The goal", "Wrote a.txt.", "`make test` passed", "a.txt (added"] {
        assert_has(&html, part);
    }
}

#[test]
fn a_huge_file_is_cut_short_and_crowds_out_no_other() {
    let huge = format!("{}\n", "package ".repeat(100)).repeat(1_500);
    let mut world = writing([all_of([write("a.lock", &huge), write("z.js", "the fix\n")]), say("Done.")]);
    world.models["available"][0]["contextWindow"] = 2_000_000.into();
    world.route(single("worker"));
    let html = export(&mut world);
    assert!(html.len() < 1_100_000);
    for part in ["The diff is over 1 MB", " more lines left out]", ">+the fix<"] {
        assert!(html.contains(part), "{part}");
    }
}
