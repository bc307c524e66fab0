//! Programs that destroy things or reach beyond this machine.
//!
//! This list is a seat belt, and the sandbox is the wall. It catches the well-known ways in which one
//! careless command does damage that cannot be taken back.

use super::arguments::{Arg, any_flag, listed, operands};
use super::programs::values_of;
use super::{Hazard, judge::Judge};

/// Programs with the verbs by which they release something or use an account.
const PUBLISHERS: &[(&str, &str)] = &[
    ("npm pnpm yarn bun deno jsr vsce lerna changeset", "publish unpublish deprecate dist-tag owner login adduser"),
    ("cargo", "publish yank owner login"),
    ("twine poetry uv flit hatch pdm", "upload publish"),
    ("gem dotnet nuget helm", "push yank"),
    ("mvn mvnw gradle gradlew make just", "deploy publish release"),
    ("docker podman", "push --push login prune rm rmi down"),
    ("prisma", "reset"),
];
const REMOTE: &str = "ssh scp sftp ftp telnet nc ncat netcat socat mail sendmail gh glab aws az gcloud gsutil kubectl helm \
    terraform tofu pulumi ansible ansible-playbook vercel netlify wrangler fly flyctl heroku firebase";
const SYSTEM: &str = "su pkexec chroot mount umount systemctl service launchctl crontab at shutdown reboot halt poweroff \
    apt apt-get dnf yum pacman brew";
const WIPERS: &str = "dd shred mkfs wipefs fdisk parted dropdb";

pub fn of(judge: &Judge, name: &str, args: &[Arg]) -> Option<(Hazard, &'static str)> {
    let has = |letters, long_names| any_flag(args, letters, long_names);
    let has_verb = |verbs| {
        // Gradle writes `:lib:publish`.
        let own = args.iter().take_while(|arg| !arg.is("--"));
        own.filter_map(|arg| arg.text.rsplit(':').next()).any(|word| listed(verbs, word))
    };
    let is_own_job = |arg: &&Arg| arg.text.starts_with('%') || !arg.is_known;
    let reaches_out = |what| (Hazard::ReachesOut, what);
    Some(match name {
        "rm" if has("rR", "recursive") => (judge.removal(args), "deletes recursively"),
        "rimraf" if args.iter().all(|arg| arg.literal().is_some_and(|path| !path.contains(['*', '?', '{']))) => {
            (judge.removal(args), "deletes recursively")
        }
        "rimraf" => (Hazard::Other, "deletes recursively"),
        "rm" if args.iter().take_while(|arg| !arg.is("--")).any(|arg| arg.may_hide_flag) => {
            (Hazard::Other, "deletes files that are known only when it runs")
        }
        "chmod" | "chown" | "chgrp" if has("R", "recursive") => (Hazard::Other, "changes permissions recursively"),
        "rsync" if operands(args, "").iter().any(|place| place.text.contains(':')) => {
            reaches_out("reaches another machine")
        }
        "rsync" if args.iter().any(|arg| arg.text.starts_with("--del")) => (Hazard::Other, "deletes recursively"),
        "curl" | "wget" if uploads(name, args) && !is_local(args) => reaches_out("sends data to another machine"),
        "kill" if operands(args, "").iter().all(is_own_job) && !args.iter().any(|arg| arg.is("-1")) => return None,
        "kill" | "pkill" | "killall" => (Hazard::Signals, "can end any process"),
        "python" | "python3" if args.first().is_some_and(|flag| flag.is("-m")) => {
            return of(judge, &args.get(1)?.text, &args[2..]);
        }
        _ if listed(WIPERS, name.split('.').next().unwrap_or(name)) => (Hazard::Other, "destroys data"),
        "terraform" | "tofu" | "helm"
            if args.first().is_some_and(|verb| listed("fmt validate lint template", &verb.text)) =>
        {
            return None;
        }
        _ if listed(REMOTE, name) => reaches_out("reaches another machine or an account"),
        _ if listed(SYSTEM, name) => reaches_out("changes the system outside the project"),
        _ if PUBLISHERS.iter().any(|(names, verbs)| listed(names, name) && has_verb(verbs)) => {
            reaches_out("publishes or removes something outside the project")
        }
        "npm" | "pnpm" | "bun" if has_verb("-g --global") => reaches_out("changes the system outside the project"),
        _ => return None,
    })
}

fn uploads(name: &str, args: &[Arg]) -> bool {
    if name == "wget" {
        return any_flag(args, "", "post-data post-file body-data body-file method");
    }
    let only_gets = values_of(args, "-X --request").iter().any(|method| listed("GET HEAD", &method.text));
    any_flag(
        args,
        "dFTK",
        "data data-raw data-binary data-ascii data-urlencode form form-string upload-file json config",
    ) || (any_flag(args, "X", "request") && !only_gets)
}

/// Whether every address among the arguments is this machine's.
fn is_local(args: &[Arg]) -> bool {
    let value_flags =
        "-X --request -H --header -d --data --data-raw --data-binary --json -F --form -T -o --output -w -m --max-time";
    let addresses = operands(args, value_flags);
    let is_loopback = |address: &&Arg| {
        let authority = address
            .text
            .split_once("://")
            .map_or(address.text.as_str(), |(_, rest)| rest)
            .split('/')
            .next()
            .unwrap_or_default();
        let host = authority.trim_end_matches(|it: char| it.is_ascii_digit()).strip_suffix(':').unwrap_or(authority);
        listed("localhost 127.0.0.1 [::1]", host)
    };
    !addresses.is_empty() && addresses.iter().all(is_loopback)
}
