//! SQLite's file system, on the host's files, page by page.
//!
//! It takes no locks: `memory::database` holds the host's lock around every transaction.

use sqlite_wasm_rs::WasmOsCallback;
use sqlite_wasm_rs::vfs::{
    AccessMode, LockLevel, OpenAccess, OpenOptions, OpenRequest, OpenedFile, SQLiteIoMethods, SQLiteVfs, SyncOptions,
    VfsError, VfsErrorCode, VfsFile, VfsResult, VfsStore, register_vfs,
};
use wasm_bindgen::JsValue;
use wasm_bindgen::prelude::wasm_bindgen;

// Offsets are floats, since that is what a JavaScript host counts in.
#[wasm_bindgen(js_namespace = ["chalinHost", "pages"])]
extern "C" {
    #[wasm_bindgen(catch)]
    fn open(path: &str, create: bool) -> Result<u32, JsValue>;
    #[wasm_bindgen(catch)]
    fn close(file: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(catch)]
    fn read(file: u32, into: &mut [u8], offset: f64) -> Result<u32, JsValue>;
    #[wasm_bindgen(catch)]
    fn write(file: u32, bytes: &[u8], offset: f64) -> Result<(), JsValue>;
    #[wasm_bindgen(catch)]
    fn truncate(file: u32, size: f64) -> Result<(), JsValue>;
    #[wasm_bindgen(catch)]
    fn sync(file: u32) -> Result<(), JsValue>;
    #[wasm_bindgen(catch)]
    fn size(file: u32) -> Result<f64, JsValue>;
    #[wasm_bindgen(catch, js_name = isShared)]
    fn is_shared(file: u32) -> Result<bool, JsValue>;
    #[wasm_bindgen(catch)]
    fn exists(path: &str) -> Result<bool, JsValue>;
    #[wasm_bindgen(catch)]
    fn remove(path: &str, sync_folder: bool) -> Result<(), JsValue>;
}

fn failing_as<T>(code: VfsErrorCode, result: Result<T, JsValue>) -> VfsResult<T> {
    result.map_err(|_| VfsError::new(code, "the host's file operation failed".into()))
}

struct File(u32);

impl VfsFile for File {
    fn read(&mut self, buffer: &mut [u8], offset: u64) -> VfsResult<usize> {
        failing_as(VfsErrorCode::IoRead, read(self.0, buffer, offset as f64)).map(|count| count as usize)
    }

    fn write(&mut self, bytes: &[u8], offset: u64) -> VfsResult<()> {
        failing_as(VfsErrorCode::IoWrite, write(self.0, bytes, offset as f64))
    }

    fn truncate(&mut self, size: u64) -> VfsResult<()> {
        failing_as(VfsErrorCode::IoTruncate, truncate(self.0, size as f64))
    }

    fn sync(&mut self, _: SyncOptions) -> VfsResult<()> {
        failing_as(VfsErrorCode::IoSync, sync(self.0))
    }

    fn size(&self) -> VfsResult<u64> {
        failing_as(VfsErrorCode::IoStat, size(self.0)).map(|size| size as u64)
    }

    fn lock(&mut self, _: LockLevel) -> VfsResult<()> {
        Ok(())
    }

    fn unlock(&mut self, _: LockLevel) -> VfsResult<()> {
        Ok(())
    }

    /// Under the exclusive lock a journal is a dead writer's, and must be rolled back. Under a
    /// shared one it may be a live writer's, and must not be touched.
    fn check_reserved_lock(&self) -> VfsResult<bool> {
        failing_as(VfsErrorCode::IoCheckReservedLock, is_shared(self.0))
    }
}

struct HostFiles;

impl VfsStore for HostFiles {
    type File = File;
    type AppData = WasmOsCallback;

    /// Temporary tables are kept in memory, so every file has a name.
    fn open_file(_: &WasmOsCallback, request: OpenRequest<'_>) -> VfsResult<OpenedFile<File>> {
        let path = request.filename.map_or("", |name| name.path());
        let file = File(failing_as(VfsErrorCode::CantOpen, open(path, request.options.create()))?);
        Ok(OpenedFile { file, access: OpenAccess::ReadWrite })
    }

    fn close_file(_: &WasmOsCallback, _: Option<&str>, file: File, _: OpenOptions) -> VfsResult<()> {
        failing_as(VfsErrorCode::IoClose, close(file.0))
    }

    fn access(_: &WasmOsCallback, path: &str, _: AccessMode) -> VfsResult<bool> {
        failing_as(VfsErrorCode::IoAccess, exists(path))
    }

    fn full_pathname(_: &WasmOsCallback, path: &str) -> VfsResult<String> {
        Ok(path.into())
    }

    fn delete_file(_: &WasmOsCallback, path: &str, sync_folder: bool) -> VfsResult<()> {
        failing_as(VfsErrorCode::IoDelete, remove(path, sync_folder))
    }
}

impl SQLiteIoMethods for HostFiles {
    type Store = Self;
}

impl SQLiteVfs<Self> for HostFiles {
    type Os = WasmOsCallback;

    fn os(os: &WasmOsCallback) -> &WasmOsCallback {
        os
    }
}

#[allow(unsafe_code)]
pub fn register() {
    // SAFETY: the module has one thread, this runs once, and the trait's own layouts are used.
    let registration = unsafe { register_vfs::<HostFiles, HostFiles>("chalin", WasmOsCallback, true) };
    registration.expect("no other file system has this name").into_raw();
}
