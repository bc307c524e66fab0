//! Commands that need a container daemon or the user's logins, which the sandbox hides. They are no danger by
//! that alone, so their class stays as it is.

use super::arguments::{Arg, listed, operands};

const CONTAINER_CLIENTS: &str = "docker docker-compose podman podman-compose nerdctl ctr crictl buildctl";
const OPEN_ADDRESSES: [&str; 6] = ["https://", "http://", "git://", "file://", "/", "."];
const VALUED_FOR_GIT: &str = "-C -c -b -o -j --branch --origin --depth --jobs --filter";

/// Why this program cannot do its work in the sandbox, as a clause.
pub fn needed_by(name: &str, args: &[Arg]) -> Option<String> {
    let words = |valued| operands(args, valued).into_iter().map(|arg| arg.text.as_str()).collect::<Vec<_>>();
    match name {
        _ if args.iter().any(|arg| arg.is("--help")) => None,
        "ssh-add" => Some("`ssh-add` uses your SSH agent".into()),
        "git" => {
            let words = words(VALUED_FOR_GIT);
            may_log_in(&words).then(|| format!("`git {}` may need your login to a remote", words[0]))
        }
        _ if listed(CONTAINER_CLIENTS, name) => match words("-f --file")[..] {
            [] | ["help", ..] | ["compose", "config" | "version", ..] => None,
            ["config" | "version", ..] if name.ends_with("-compose") => None,
            _ => Some(format!("`{name}` uses a container daemon, which has the rights to do anything")),
        },
        _ => None,
    }
}

fn may_log_in(words: &[&str]) -> bool {
    let is_open = |address: &str| OPEN_ADDRESSES.iter().any(|start| address.starts_with(start));
    match words {
        ["clone", address, ..] | ["submodule", "add", address, ..] => address.contains(':') && !is_open(address),
        ["fetch" | "pull" | "ls-remote", address, ..] => !is_open(address),
        ["fetch" | "pull" | "ls-remote"] | ["submodule" | "remote", "update", ..] | ["remote", "show", _, ..] => true,
        _ => false,
    }
}
