//! What SQLite asks of an operating system, beside files. The bindings' own versions would import
//! JavaScript's global object, and with it everything.
#![allow(unsafe_code)]

/// SQLite sleeps only to wait for a lock, and it is entered with the lock held.
#[unsafe(no_mangle)]
extern "C" fn sqlite_wasm_sleep(_microseconds: u32) {}

#[unsafe(no_mangle)]
extern "C" fn sqlite_wasm_now_ms(milliseconds: &mut i64) -> i32 {
    *milliseconds = js_sys::Date::now() as i64;
    0
}

/// It seeds a journal's checksums and the names of temporary files.
#[unsafe(no_mangle)]
unsafe extern "C" fn sqlite_wasm_random(buffer: *mut u8, length: usize) -> i32 {
    // SAFETY: the bindings pass the parts of a slice.
    let bytes = unsafe { std::slice::from_raw_parts_mut(buffer, length) };
    i32::from(getrandom::fill(bytes).is_err())
}

#[unsafe(no_mangle)]
extern "C" fn sqlite_wasm_tz_offset(_seconds: i64, offset: &mut i32) -> i32 {
    *offset = 0;
    0
}
