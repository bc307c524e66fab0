use chalin::features::guard::settings::Safety;
use chalin::features::guard::shell::Class;
use serde_json::json;

use crate::judged;
use crate::judged_with;

#[test]
fn each_command_has_its_class() {
    let (mut class, mut wrong, mut classes) = (Class::Reads, Vec::new(), Vec::new());
    for line in include_str!("commands.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        match line {
            "[reads]" => class = Class::Reads,
            "[check]" => class = Class::Check,
            "[changes]" => class = Class::Changes,
            "[dangerous]" => class = Class::Dangerous,
            "[forbidden]" => class = Class::Forbidden,
            _ => {
                let verdict = judged(&line.replace('⏎', "\n"));
                classes.push(class);
                if verdict.class != class || verdict.reason.is_empty() != (class == Class::Reads) {
                    wrong.push(format!("{line}: {:?} and not {class:?} ({})", verdict.class, verdict.reason));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let ordinary = classes.iter().filter(|class| **class <= Class::Check).count();
    assert!(classes.len() >= 150 && ordinary * 3 >= classes.len(), "{ordinary} of {}", classes.len());
}

#[test]
fn the_users_lists_apply_to_each_simple_command() {
    let lists = json!({ "allowCommands": ["docker ps", "git push origin feat/*", "make"], "denyCommands": ["git log", "make deploy", "curl", "rm -rf"], "checkCommands": ["./ci/run"] });
    let safety: Safety = serde_json::from_value(lists).unwrap();
    for (command, class) in [
        ("docker ps -a | head", Class::Reads),
        ("git push origin feat/x", Class::Reads),
        ("./ci/run --quick", Class::Check),
        ("docker psx", Class::Changes),
        ("docker ps > out", Class::Changes),
        ("docker ps $(touch a)", Class::Changes),
        ("docker ps; rm -r a", Class::Dangerous),
        ("git push origin main", Class::Dangerous),
        ("make -j2 deploy", Class::Forbidden),
        ("env git -C . log", Class::Forbidden),
        ("sh -c /usr/bin/curl", Class::Forbidden),
        ("echo curl", Class::Reads),
        ("git show --grep log", Class::Reads),
        ("rm -fr a", Class::Forbidden),
    ] {
        assert_eq!(judged_with(command, &safety).class, class, "{command}");
    }
}

#[test]
fn a_huge_or_explosive_command_is_not_taken_for_safe() {
    let loops = (0..12).fold("ls".to_owned(), |body, _| {
        format!("for a in 1 2 3 4 5 6 7 8 9; do {body}; done").replacen("for a", &format!("for a{}", body.len()), 1)
    });
    for command in [
        "ls;".repeat(50_000),
        "(".repeat(50_000),
        "$(".repeat(50_000),
        "${a:-\"".repeat(10_000),
        format!("{}ls", "env ".repeat(20_000)),
        format!("sort {}", "{a,b}".repeat(10_000)),
        format!("find {}", "-exec find ".repeat(5_000)),
        loops,
    ] {
        assert!(judged(&command).class >= Class::Changes, "{}", &command[..30]);
    }
}

#[test]
fn some_commands_need_a_service_that_the_sandbox_hides() {
    let needing = "docker ps|env A=1 podman run x|docker-compose up|ssh-add -l|git fetch|git -C a pull origin main|\
        git clone --depth 1 git@host:a/b|git submodule update --init";
    let others = "docker --version|docker compose -f a.yml config|echo docker|git clone https://host/a|git clone ../a|\
        git fetch ../a|git remote -v|git log origin/main";
    for (commands, count) in [(needing, 1), (others, 0)] {
        commands.split('|').for_each(|command| assert_eq!(judged(command).service_uses.len(), count, "{command}"));
    }
}
