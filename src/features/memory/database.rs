//! One SQLite file that several processes share.
//!
//! The lock is the host's, and is waited for before SQLite is entered, so that waiting never blocks
//! the thread. SQLite's own file system (`bridge::vfs`) therefore needs no locks.

use std::cell::RefCell;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::schema;
use crate::host::database::{DatabaseFile, Identify, LockDatabase};
use crate::host::files::HeldLock;
use crate::host::{Host, HostError};
use crate::kernel::layout::StateError;

const LOCK_WAIT_MS: u64 = 30_000;
const LONGEST_PAUSE_MS: u32 = 20;

#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error(
        "{0} is damaged or is not a memory store, and was left untouched. Move it away to start afresh, or restore a backup."
    )]
    Corrupt(String),
    #[error("A newer Chalin wrote {0}, so it was left untouched. Update Chalin to use it.")]
    Newer(String),
    #[error(
        "{0} stayed locked. Close any database viewer that has it open; if no other Pi is running, delete {0}.lock."
    )]
    Locked(String),
    #[error("{path} could not be used: {cause}. Check that the disk has room and the folder is writable.")]
    Failed { path: String, cause: String },
    #[error("The project's memory is not used, because it is {0}.")]
    Distrusted(String),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Engram(#[from] super::engram::EngramError),
    #[error("There is no memory \"{0}\". /chalin memory lists them.")]
    Unknown(String),
    #[error("{0}")]
    Invalid(String),
}

pub struct Database {
    path: String,
    /// With the identity of the file that it was opened on. A checkout can replace the file.
    connection: RefCell<Option<(String, Connection)>>,
}

impl Database {
    pub fn new(path: &str) -> Self {
        Self { path: path.into(), connection: RefCell::default() }
    }

    pub fn is_open(&self) -> bool {
        self.connection.borrow().is_some()
    }

    pub async fn exists(&self, host: &Host) -> bool {
        self.identify(host).await.is_ok_and(|found| found.is_some())
    }

    /// Nothing if there is no such file. None is made.
    pub async fn read<T>(
        &self,
        host: &Host,
        query: impl Fn(&Connection) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, MemoryError> {
        if self.identify(host).await?.is_none() {
            return Ok(None);
        }
        let lock = self.lock(host, false).await?;
        let answer =
            self.transact(TransactionBehavior::Deferred, |sql| schema::is_ready(sql)?.then(|| query(sql)).transpose())?;
        drop(lock);
        match answer {
            Some(answer) => Ok(Some(answer)),
            None => self.write(host, query).await.map(Some),
        }
    }

    /// One transaction. When this returns a value, the change is on disk.
    pub async fn write<T>(
        &self,
        host: &Host,
        change: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, MemoryError> {
        let _lock = self.lock(host, true).await?;
        self.prepare(host.now())?;
        self.transact(TransactionBehavior::Immediate, change)
    }

    async fn identify(&self, host: &Host) -> Result<Option<DatabaseFile>, MemoryError> {
        host.request(Identify { path: self.path.clone() }).await.map_err(|error| self.host_failure(error))
    }

    /// Takes the lock and opens the connection, so that nothing is awaited between opening and use.
    async fn lock(&self, host: &Host, write: bool) -> Result<HeldLock, MemoryError> {
        let give_up_at = host.now() + LOCK_WAIT_MS;
        let lock = loop {
            match host
                .hold(LockDatabase { path: self.path.clone(), write })
                .await
                .map_err(|error| self.host_failure(error))?
            {
                Ok(lock) => break lock,
                Err(_) if host.now() >= give_up_at => return Err(MemoryError::Locked(self.path.clone())),
                Err(_) => host.sleep((1 + host.random() % LONGEST_PAUSE_MS).into()).await,
            }
        };
        let found = self.identify(host).await?;
        let found = found.ok_or_else(|| self.host_failure(HostError::failed("it was removed")))?;
        let mut slot = self.connection.borrow_mut();
        if slot.as_ref().is_none_or(|(identity, _)| *identity != found.identity) {
            *slot = None;
            *slot = Some((found.identity, schema::connect(&found.location).map_err(|error| self.failure(error))?));
        }
        Ok(lock)
    }

    /// Brings the file up to this version, after a backup if it is pi-chalin's.
    fn prepare(&self, now: u64) -> Result<(), MemoryError> {
        let state = self.with_connection(|sql| schema::state(sql))?;
        match state {
            schema::State::Ready => Ok(()),
            schema::State::Newer => Err(MemoryError::Newer(self.path.clone())),
            schema::State::Unusable => Err(MemoryError::Corrupt(self.path.clone())),
            schema::State::Outdated => self.transact(TransactionBehavior::Immediate, |sql| {
                schema::index_anew(sql).and_then(|()| schema::flag_conflicts_of_symbols(sql))
            }),
            schema::State::Inherited | schema::State::Incomplete => {
                if state == schema::State::Inherited {
                    self.with_connection(|sql| schema::back_up(sql, now))?;
                }
                self.transact(TransactionBehavior::Immediate, schema::upgrade)
            }
        }
    }

    fn transact<T>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, MemoryError> {
        self.with_connection(|connection| {
            let transaction = connection.transaction_with_behavior(behavior)?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        })
    }

    fn with_connection<T>(&self, work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>) -> Result<T, MemoryError> {
        let mut slot = self.connection.borrow_mut();
        let (_, connection) = slot.as_mut().expect("taking the lock opens the connection");
        let result = work(connection);
        // After a failure its cache cannot be trusted. The next use starts from the file.
        result.map_err(|error| {
            *slot = None;
            self.failure(error)
        })
    }

    fn failure(&self, error: rusqlite::Error) -> MemoryError {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => MemoryError::Corrupt(self.path.clone()),
            _ => MemoryError::Failed { path: self.path.clone(), cause: error.to_string() },
        }
    }

    fn host_failure(&self, error: HostError) -> MemoryError {
        MemoryError::Failed { path: self.path.clone(), cause: error.message }
    }
}
