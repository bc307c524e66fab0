//! Unicode's normal forms. In wasm they are the JavaScript engine's, whose tables every host has
//! already. Unicode never changes the normal forms of a character that it has assigned.

#[derive(Clone, Copy)]
pub enum Form {
    Nfc,
    Nfkc,
    Nfkd,
}

pub fn normalized(text: &str, form: Form) -> String {
    if text.is_ascii() { text.into() } else { by_tables(text, form) }
}

#[cfg(target_arch = "wasm32")]
fn by_tables(text: &str, form: Form) -> String {
    js_sys::JsString::from(text).normalize(["NFC", "NFKC", "NFKD"][form as usize]).into()
}

#[cfg(not(target_arch = "wasm32"))]
fn by_tables(text: &str, form: Form) -> String {
    use unicode_normalization::UnicodeNormalization;
    match form {
        Form::Nfc => text.nfc().collect(),
        Form::Nfkc => text.nfkc().collect(),
        Form::Nfkd => text.nfkd().collect(),
    }
}
