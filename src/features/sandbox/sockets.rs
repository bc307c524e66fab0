//! The sockets through which a command could use the user's keys, or have a program run outside the sandbox.

use std::collections::BTreeSet;

use crate::base::{glob, path};
use crate::host::Host;
use crate::host::session::{Facts, Variables};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Service {
    /// An agent for SSH or GnuPG keys, or an SSH connection that is logged in.
    Keys,
    Containers,
    /// D-Bus, systemd and tmux.
    Session,
}

struct Kind {
    service: Service,
    /// Each holds an address.
    variables: &'static str,
    /// Sockets, or folders that hold nothing else of use. `@` is the user's runtime folder.
    places: &'static str,
    /// Patterns for the sockets that are listening, wherever they are.
    patterns: &'static str,
}

const KINDS: [Kind; 3] = [
    Kind {
        service: Service::Keys,
        variables: "SSH_AUTH_SOCK GPG_AGENT_INFO",
        places: "@/gnupg @/keyring @/gcr @/openssh_agent @/ssh-agent.socket ~/.1password/agent.sock \
            ~/.bitwarden-ssh-agent.sock",
        patterns: "*/ssh-*/agent.* */S.gpg-agent*",
    },
    Kind {
        service: Service::Containers,
        variables: "DOCKER_HOST CONTAINER_HOST CONTAINERD_ADDRESS BUILDKIT_HOST",
        places: "/var/run/docker.sock /run/docker.sock /run/docker /run/podman /run/containerd /run/k3s/containerd \
            /run/crio /run/buildkit @/docker.sock @/docker @/podman @/containerd-rootless @/buildkit ~/.docker/run \
            ~/.docker/desktop ~/.orbstack/run ~/.rd/docker.sock ~/.colima ~/.config/colima ~/.lima \
            ~/.local/share/containers/podman/machine ~/Library/Containers/com.docker.docker/Data",
        patterns: "*/docker.sock */docker.*.sock */podman.sock */containerd.sock",
    },
    Kind {
        service: Service::Session,
        variables: "DBUS_SESSION_BUS_ADDRESS TMUX",
        places: "@/bus @/systemd",
        patterns: "",
    },
];
/// Through these, root can have systemd start any program.
const OF_ROOT: [&str; 2] = ["/run/systemd/private", "/run/dbus/system_bus_socket"];

/// The paths at which each service may be. Most are not there.
pub async fn places(host: &Host, facts: &Facts) -> Vec<(Service, Vec<String>)> {
    let names = KINDS.iter().flat_map(|kind| kind.variables.split(' ')).chain(["XDG_RUNTIME_DIR"]).collect();
    let variables = host.request(Variables { names, secrets: Vec::new() }).await.unwrap_or_default();
    let user = facts.system.as_ref().map(|system| system.user_id);
    let runtime: BTreeSet<String> =
        variables.get("XDG_RUNTIME_DIR").cloned().into_iter().chain(user.map(|id| format!("/run/user/{id}"))).collect();
    let listening = listening(host).await;
    let of_kind = |kind: &Kind| {
        let addresses = kind.variables.split(' ').filter_map(|name| variables.get(name));
        let mut paths: Vec<String> = addresses.filter_map(|address| path_in(address)).map(str::to_owned).collect();
        for place in kind.places.split_whitespace() {
            match place.strip_prefix("@/") {
                Some(name) => paths.extend(runtime.iter().map(|folder| path::join(folder, name))),
                None => paths.push(path::expand_home(place, &facts.home)),
            }
        }
        let fits = |socket: &&String| glob::matches_any(kind.patterns, socket);
        paths.extend(listening.iter().filter(fits).cloned());
        if kind.service == Service::Session && user == Some(0) {
            paths.extend(OF_ROOT.map(String::from));
        }
        (kind.service, paths)
    };
    KINDS.iter().map(of_kind).collect()
}

/// The paths of the sockets that are in use. Only Linux tells.
pub async fn listening(host: &Host) -> BTreeSet<String> {
    const MAX_TABLE_BYTES: u64 = 8 << 20;
    let table = host.read_lossy("/proc/net/unix", MAX_TABLE_BYTES).await.ok().flatten().unwrap_or_default();
    table.lines().filter_map(|line| Some(line[line.find(" /")? + 1..].to_owned())).collect()
}

/// The path in `/a`, `unix:///a`, `unix:path=/a,guid=1` or `/a:12:1`. Nothing for an address on the network.
fn path_in(address: &str) -> Option<&str> {
    let rest = ["unix://", "unix:path=", "unix:"].iter().find_map(|scheme| address.strip_prefix(scheme));
    rest.unwrap_or(address).split([',', ';', ':']).next().filter(|path| path.starts_with('/'))
}
