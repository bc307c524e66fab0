//! Walls as the arguments of bubblewrap.

use super::walls::{Rule, Walls};
use crate::base::path;
use crate::host::session::System;

/// What root needs in order to work as usual. None of them can undo a mount.
const CAPABILITIES_OF_ROOT: [&str; 8] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_KILL",
    "CAP_SETGID",
    "CAP_SETUID",
    "CAP_NET_BIND_SERVICE",
];
/// Takes the layer's folder, and then the command. The paths are relative, since a comma in one would end the option.
const MOUNT_LAYER: &str = r#"(cd "$1" && PATH=/usr/bin:/bin:/usr/sbin:/sbin mount -n -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work overlay merged) && shift && exec "$@""#;

#[derive(Clone, Copy, PartialEq)]
pub enum Overlay {
    /// From version 0.11 on, bubblewrap mounts one itself.
    Own,
    /// An outer bubblewrap gives `mount` the right to.
    Mounted,
}

#[derive(Clone)]
pub struct Bubblewrap {
    pub program: String,
    /// How a throwaway layer is mounted. Nothing where the system allows no overlay.
    pub overlay: Option<Overlay>,
    pub user: System,
    /// The entries of /dev that are passed on.
    pub devices: Vec<String>,
}

impl Bubblewrap {
    /// The words before the program that is to run.
    pub fn launcher(&self, walls: &Walls) -> Vec<String> {
        let mut words = Vec::new();
        let mut add = |more: &[&str]| words.extend(more.iter().map(|word| word.to_string()));
        let is_root = self.user.user_id == 0;
        let user = self.user.user_id.to_string();
        let group = self.user.group_id.to_string();
        let layer = walls
            .rules
            .iter()
            .find_map(|(tree, rule)| if let Rule::Layer(layer) = rule { Some((tree, layer)) } else { None });
        let mounted = if self.overlay == Some(Overlay::Mounted) { layer } else { None };
        if let Some((tree, layer)) = mounted {
            add(&[
                &self.program,
                "--die-with-parent",
                "--dev-bind",
                "/",
                "/",
                "--bind",
                tree,
                &path::join(layer, "lower"),
            ]);
            if !is_root {
                add(&["--unshare-user", "--uid", "0", "--gid", "0"]);
            }
            add(&["--cap-add", "ALL", "/bin/sh", "-c", MOUNT_LAYER, "sh", layer]);
        }
        // When the first process of its namespace ends, the kernel ends all the others.
        add(&[&self.program, "--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"]);
        if is_root {
            CAPABILITIES_OF_ROOT.iter().for_each(|capability| add(&["--cap-add", capability]));
        } else if mounted.is_some() {
            add(&["--unshare-user", "--uid", &user, "--gid", &group]);
        }
        if !walls.has_network {
            add(&["--unshare-net", "--unshare-ipc"]);
        }
        add(&["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]);
        for device in self.devices.iter().map(|name| path::join("/dev", name)) {
            add(&["--dev-bind-try", &device, &device]);
        }
        for (place, rule) in &walls.rules {
            match rule {
                Rule::Read => add(&["--ro-bind-try", place, place]),
                Rule::Write | Rule::WriteInside => add(&["--bind-try", place, place]),
                // Opening a device there is denied.
                Rule::HiddenFile => add(&["--ro-bind", "/dev/null", place]),
                Rule::HiddenFolder => add(&["--tmpfs", place]),
                Rule::Private(folder) => add(&["--bind", folder, place]),
                Rule::Absent(stand_in) => add(&["--ro-bind", stand_in, place]),
                Rule::AbsentFile => {}
                Rule::Layer(layer) if mounted.is_some() => add(&["--bind", &path::join(layer, "merged"), place]),
                Rule::Layer(layer) => {
                    add(&[
                        "--overlay-src",
                        place,
                        "--overlay",
                        &path::join(layer, "upper"),
                        &path::join(layer, "work"),
                        place,
                    ]);
                }
            }
        }
        // Only now, since the rules for paths below them need places to mount at.
        for (place, _) in walls.rules.iter().filter(|(_, rule)| **rule == Rule::HiddenFolder) {
            add(&["--remount-ro", place]);
        }
        words
    }
}
