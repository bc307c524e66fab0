//! Durable knowledge about a project, in SQLite or Engram, with review.
//!
//! There are two stores, the project's and the user's. Neither is opened or made until it is needed.
//! SQL runs only inside `Database::read` and `write`, under a lock and with nothing awaited.

mod database;
mod embeddings;
pub(crate) mod engram;
mod evidence;
mod health;
mod import_file;
pub(crate) mod lessons;
mod location;
pub(crate) mod proving;
pub(crate) mod recall;
mod record;
mod review;
mod schema;
pub(crate) mod search;
pub mod settings;
mod store;
pub(crate) mod surface;
mod symbols;
mod terms;
pub(crate) mod tools;
mod transfer;
mod usage;
pub(crate) mod write;
mod write_guard;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use self::database::Database;
pub use self::database::MemoryError;
use self::record::Scope;
use self::settings::MemoryConfig;
use crate::base::time;
use crate::host::Host;
use crate::kernel::config::environment::Environment;
use crate::kernel::layout::Layout;

/// What lasts from one call to the next.
#[derive(Default)]
pub struct Stores {
    databases: RefCell<HashMap<String, Rc<Database>>>,
    pub embedder: embeddings::Embedder,
    engram: engram::Link,
    pub tracking: location::Tracking,
    /// Whether text from the web has reached a model of this session. It travels in handoffs, so no agent is free of it then.
    pub has_seen_web: Cell<bool>,
}

/// Memory, as one call sees it.
pub struct Memory<'a> {
    pub host: &'a Host,
    pub stores: &'a Stores,
    pub layout: &'a Layout,
    pub config: &'a MemoryConfig,
    pub environment: &'a Environment,
    /// Where the project's store is: in the main checkout, for a linked worktree.
    pub home: &'a Layout,
    /// Why the project's store must not be used, if it must not.
    pub distrust: Option<String>,
}

impl Memory<'_> {
    fn database(&self, scope: Scope) -> Rc<Database> {
        let path = match scope {
            Scope::Project => self.home.project_file(location::FILE),
            Scope::User => self.layout.user_file(location::FILE),
        };
        self.stores.databases.borrow_mut().entry(path).or_insert_with_key(|path| Rc::new(Database::new(path))).clone()
    }

    /// The stores that may be read, the project's first.
    fn readable_scopes(&self) -> impl Iterator<Item = Scope> {
        Scope::ALL.iter().copied().filter(|scope| *scope == Scope::User || self.distrust.is_none())
    }

    fn readable(&self) -> Vec<Rc<Database>> {
        self.readable_scopes().map(|scope| self.database(scope)).collect()
    }

    /// False where there is neither a store nor an Engram.
    async fn may_have_records(&self) -> bool {
        let databases = self.readable();
        let found = futures::future::join_all(databases.iter().map(|database| database.exists(self.host))).await;
        found.contains(&true) || self.may_have_engram().await
    }

    /// A store that is ready to be made or written to.
    async fn writable(&self, scope: Scope) -> Result<Rc<Database>, MemoryError> {
        let database = self.database(scope);
        match (scope, &self.distrust) {
            (Scope::Project, Some(reason)) => return Err(MemoryError::Distrusted(reason.clone())),
            (Scope::Project, None) if !database.is_open() => self.home.open_state(self.host).await?,
            _ => {}
        }
        Ok(database)
    }

    fn timestamp(&self) -> String {
        time::timestamp(self.host.now())
    }
}
