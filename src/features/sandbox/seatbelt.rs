//! Walls as a profile for the sandbox of macOS. Of the rules for one operation, the last that fits decides.

use super::walls::{Rule, Walls};

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The words before the program that is to run.
pub fn launcher(walls: &Walls) -> Vec<String> {
    let mut profile = include_str!("seatbelt.sb").to_owned();
    if !walls.has_network {
        profile += "(deny network*)\n";
    }
    for (place, rule) in &walls.rules {
        let place = format!("\"{}\"", place.replace('\\', "\\\\").replace('"', "\\\""));
        let (reading, writing) = match rule {
            Rule::Write | Rule::WriteInside => ("allow", "allow"),
            Rule::Read | Rule::Absent(_) | Rule::AbsentFile | Rule::Layer(_) | Rule::Private(_) => ("allow", "deny"),
            Rule::HiddenFile | Rule::HiddenFolder => ("deny", "deny"),
        };
        // Names and sizes stay visible, or no path could lead through a hidden folder to one that is not.
        profile +=
            &format!("({reading} file-read-data (subpath {place}))\n({writing} file-write* (subpath {place}))\n");
        if *rule == Rule::Write && !walls.has_network {
            // Some tools talk to themselves through a socket in the temp folder.
            profile += &format!("(allow network-bind (local unix-socket (subpath {place})))\n");
            profile += &format!("(allow network-outbound (remote unix-socket (subpath {place})))\n");
        }
        if matches!(rule, Rule::HiddenFile | Rule::HiddenFolder) {
            // Connecting to a socket counts as neither reading nor writing it.
            profile += &format!("(deny network-outbound (remote unix-socket (subpath {place})))\n");
        }
        if *rule == Rule::WriteInside {
            profile += &format!("(deny file-write* (literal {place}))\n");
        }
    }
    vec![PROGRAM.into(), "-p".into(), profile]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deeper_rules_come_later_and_paths_stay_text() {
        let mut walls = Walls { has_network: true, ..Walls::default() };
        walls.add("/Users/me/a \"b\"/.git/hooks", Rule::Read);
        walls.add("/Users/me/a \"b\"", Rule::Write);
        walls.add("/Users/me/.aws", Rule::HiddenFolder);
        let profile = launcher(&walls).remove(2);
        let rules: Vec<&str> = profile.lines().skip_while(|line| *line != "(deny lsopen)").skip(1).collect();
        assert_eq!(
            rules,
            [
                r#"(deny file-read-data (subpath "/Users/me/.aws"))"#,
                r#"(deny file-write* (subpath "/Users/me/.aws"))"#,
                r#"(deny network-outbound (remote unix-socket (subpath "/Users/me/.aws")))"#,
                r#"(allow file-read-data (subpath "/Users/me/a \"b\""))"#,
                r#"(allow file-write* (subpath "/Users/me/a \"b\""))"#,
                r#"(allow file-read-data (subpath "/Users/me/a \"b\"/.git/hooks"))"#,
                r#"(deny file-write* (subpath "/Users/me/a \"b\"/.git/hooks"))"#,
            ]
        );
    }
}
