//! Ports for files, and the reading of files that people write by hand.

use std::rc::{Rc, Weak};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::exchange::Pending;
use super::ports::Port;
use super::{Host, HostError, HostErrorKind, HostResult};
use crate::named_enum;

named_enum! {
    pub enum EntryKind { File = "file", Folder = "folder", Other = "other" }
}

/// For a link, `kind`, `size` and `changedAt` are those of its target.
#[derive(Clone, Debug, PartialEq, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub name: String,
    pub kind: EntryKind,
    pub is_link: bool,
    pub size: u64,
    pub changed_at: f64,
    /// The earlier of when it was made and when it was last written. Moving it changes neither.
    #[ts(optional)]
    pub dates_from: Option<f64>,
    /// Tells a file from one that has taken its place, where the system can.
    #[ts(optional)]
    pub inode: Option<f64>,
    /// As `chmod` takes them, where the system has such.
    #[ts(optional)]
    pub permissions: Option<u32>,
}

#[derive(Serialize, TS)]
pub struct Stat {
    pub paths: Vec<String>,
}

/// The entries of one folder, in any order.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct List {
    pub path: String,
    /// Only `name`, `kind` and `isLink` are read, so the host may give 0 for sizes and times.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[ts(as = "Option<bool>", optional)]
    pub kinds_only: bool,
}

/// Where a path leads once every link on the way is followed, whether or not anything is there.
#[derive(Serialize, TS)]
pub struct Resolve {
    pub path: String,
}

#[derive(Deserialize, TS)]
pub struct Resolved {
    pub path: String,
    pub exists: bool,
}

/// Reads a regular file. One over `maxBytes` fails as `tooLarge` without being read.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Read {
    pub path: String,
    pub max_bytes: u64,
}

/// Text when the file is valid UTF-8, and base64 otherwise.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub enum Contents {
    Text(String),
    Base64(String),
}

/// For each path, a string that changes when its content or mode does. Null for a missing one.
#[derive(Serialize, TS)]
pub struct Fingerprint {
    pub paths: Vec<String>,
}

named_enum! {
    pub enum WriteMode {
        /// Fails as `exists` when anything is there, even a link.
        Create = "create",
        /// Atomic: a reader sees the old file or the new one. A link is replaced, not followed.
        Replace = "replace",
        Append = "append",
        /// Like `create`, for the owner's eyes only.
        CreatePrivate = "createPrivate",
    }
}

/// Writes UTF-8, and makes the folders above the file. Writes happen in the order of their requests.
#[derive(Serialize, TS)]
pub struct Write {
    pub path: String,
    pub text: String,
    pub mode: WriteMode,
}

/// Removes a file or a link, never what the link leads to.
#[derive(Serialize, TS)]
pub struct Remove {
    pub path: String,
}

/// Moves a file, and makes the folders above its new place. At every moment it is whole in one of the two.
#[derive(Serialize, TS)]
pub struct Move {
    pub from: String,
    pub to: String,
}

/// For each path, what tells that folder from a copy of it. Null for a missing one.
#[derive(Serialize, TS)]
pub struct IdentifyFolders {
    pub paths: Vec<String>,
}

/// On a host without git: the files in a folder, at any depth, that came with the project and that Chalin did not
/// make there. Each is a path from that folder on.
#[derive(Serialize, TS)]
pub struct ListLoaded {
    pub path: String,
}

/// A rename changes none of these.
#[derive(Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct FolderId {
    pub device: String,
    pub inode: String,
    pub birth: String,
}

/// Removes a folder with all that is in it, and follows no link. One that is not there is no failure.
#[derive(Serialize, TS)]
pub struct RemoveFolder {
    pub path: String,
}

/// Makes the folders above it too. One that is there is no failure.
#[derive(Serialize, TS)]
pub struct MakeFolder {
    pub path: String,
    /// For the owner's eyes only.
    pub private: bool,
}

/// Makes symbolic links, and the folders above them. A path that is taken is left as it is.
#[derive(Serialize, TS)]
pub struct MakeLinks {
    pub links: Vec<Link>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Link {
    pub path: String,
    pub target: String,
    pub is_folder: bool,
}

#[derive(Serialize, TS)]
pub struct SetPermissions {
    pub path: String,
    pub permissions: u32,
}

/// Takes a lock that other processes see. The host replies at once if it is taken. Otherwise it
/// pulses, and holds the lock until the request is aborted or its process dies.
#[derive(Serialize, TS)]
pub struct Lock {
    pub path: String,
}

named_enum! {
    /// Who has a lock. Of one on another machine or in another container, nobody can tell if it lives.
    pub enum Holder { LiveProcess = "liveProcess", Elsewhere = "elsewhere" }
}

/// Releases its lock when dropped.
pub struct HeldLock {
    _request: Pending<Holder>,
    _path: Option<Rc<str>>,
}

/// The limit for config and agent files.
pub const HAND_WRITTEN_LIMIT: u64 = 100 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("it is larger than {}", size(*.0))]
    TooLarge(u64),
    #[error("it holds binary data, not text")]
    Binary,
    #[error("it is not valid {0}; save it as UTF-8")]
    Malformed(&'static str),
    #[error("it could not be read ({0})")]
    Host(HostError),
}

fn size(bytes: u64) -> String {
    if bytes < 1 << 20 { format!("{} KB", bytes >> 10) } else { format!("{} MB", bytes >> 20) }
}

impl Host {
    pub async fn stat(&self, path: &str) -> HostResult<Option<Entry>> {
        Ok(self.request(Stat { paths: vec![path.into()] }).await?.pop().flatten())
    }

    pub async fn resolve(&self, path: &str) -> HostResult<Resolved> {
        self.request(Resolve { path: path.into() }).await
    }

    /// A folder's entries by name. A missing folder is empty.
    pub async fn list(&self, path: &str) -> HostResult<Vec<Entry>> {
        self.entries(List { path: path.into(), kinds_only: false }).await
    }

    /// Like `list`, but sizes and times may be 0. That saves the host a look at each entry.
    pub async fn list_kinds(&self, path: &str) -> HostResult<Vec<Entry>> {
        self.entries(List { path: path.into(), kinds_only: true }).await
    }

    async fn entries(&self, list: List) -> HostResult<Vec<Entry>> {
        let mut entries = match self.request(list).await {
            Err(error) if error.kind == HostErrorKind::NotFound => Vec::new(),
            listed => listed?,
        };
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    pub async fn write(&self, path: &str, text: String, mode: WriteMode) -> HostResult<()> {
        self.request(Write { path: path.into(), text, mode }).await
    }

    /// On a host that cannot move files, a text file is copied and then removed.
    pub async fn move_file(&self, from: &str, to: &str) -> HostResult<()> {
        const MAX_BYTES: u64 = 128 << 20;
        match self.request(Move { from: from.into(), to: to.into() }).await {
            Err(error) if error.kind == HostErrorKind::Unsupported => {}
            moved => return moved,
        }
        let Contents::Text(text) = self.request(Read { path: from.into(), max_bytes: MAX_BYTES }).await? else {
            return Err(HostError::failed("this host can only move text"));
        };
        self.write(to, text, WriteMode::Replace).await?;
        self.request(Remove { path: from.into() }).await
    }

    /// A file's text, or nothing if there is no such file. It is UTF-8 unless a byte order mark says otherwise.
    pub async fn read_text(&self, path: &str, max_bytes: u64) -> Result<Option<String>, ReadError> {
        match self.read_decoded(path, max_bytes).await? {
            Some(Decoded { encoding, had_errors: true, .. }) => Err(ReadError::Malformed(encoding.name())),
            decoded => Ok(decoded.map(|decoded| decoded.text)),
        }
    }

    /// Like `read_text`, but invalid bytes become U+FFFD. It is for logs, whose last line a crash may
    /// have cut within a character, and for other programs' files that are only searched.
    pub async fn read_lossy(&self, path: &str, max_bytes: u64) -> Result<Option<String>, ReadError> {
        Ok(self.read_decoded(path, max_bytes).await?.map(|decoded| decoded.text))
    }

    async fn read_decoded(&self, path: &str, max_bytes: u64) -> Result<Option<Decoded>, ReadError> {
        match self.request(Read { path: path.into(), max_bytes }).await {
            Ok(contents) => contents.decode().map(Some),
            Err(error) if error.kind == HostErrorKind::NotFound => Ok(None),
            Err(error) if error.kind == HostErrorKind::TooLarge => Err(ReadError::TooLarge(max_bytes)),
            Err(error) => Err(ReadError::Host(error)),
        }
    }

    /// The lock, or who has it.
    pub async fn hold(&self, lock: impl Port<Output = Holder>) -> HostResult<Result<HeldLock, Holder>> {
        let request = self.request(lock);
        match request.first_pulse().await {
            true => Ok(Ok(HeldLock { _request: request, _path: None })),
            false => request.await.map(Err),
        }
    }

    /// Like `hold`, for a lock that `has_lock` is to know of.
    pub async fn hold_path(&self, path: &str) -> HostResult<Result<HeldLock, Holder>> {
        let taken = self.hold(Lock { path: path.into() }).await?;
        Ok(taken.map(|lock| {
            let path: Rc<str> = path.into();
            let mut own = self.exchange.own_locks.borrow_mut();
            own.retain(|it| it.strong_count() > 0);
            own.push(Rc::downgrade(&path));
            HeldLock { _path: Some(path), ..lock }
        }))
    }

    /// Whether any call of this core holds the lock.
    pub fn has_lock(&self, path: &str) -> bool {
        self.exchange.own_locks.borrow().iter().filter_map(Weak::upgrade).any(|own| &*own == path)
    }
}

struct Decoded {
    text: String,
    encoding: &'static encoding_rs::Encoding,
    had_errors: bool,
}

impl Contents {
    fn decode(self) -> Result<Decoded, ReadError> {
        let bytes = match self {
            Self::Text(text) => text.into_bytes(),
            Self::Base64(data) => {
                BASE64_STANDARD.decode(data).map_err(|error| ReadError::Host(HostError::failed(error)))?
            }
        };
        let (text, encoding, had_errors) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') {
            return Err(ReadError::Binary);
        }
        Ok(Decoded { text: text.into_owned(), encoding, had_errors })
    }
}
