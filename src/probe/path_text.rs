//! Paths as text, and back. A snapshot holds text, but on Linux a name can be any bytes.
//!
//! A byte that is no UTF-8 becomes a private-use character, U+EF00 plus its value. `describe.py`
//! writes paths in the same way.

use std::path::PathBuf;

const FIRST_ESCAPE: u32 = 0xef00;

fn escaped(byte: &u8) -> char {
    char::from_u32(FIRST_ESCAPE + u32::from(*byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn unescaped(character: char) -> Option<u8> {
    u32::from(character).checked_sub(FIRST_ESCAPE)?.try_into().ok()
}

pub fn from_bytes(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match unescaped(character) {
                // A real name with one of our characters in it.
                Some(_) => text.extend(character.to_string().as_bytes().iter().map(escaped)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().map(escaped));
    }
    text
}

/// The path that `files::text` made this text of.
pub fn path(text: impl AsRef<str>) -> PathBuf {
    let mut bytes = Vec::new();
    for character in text.as_ref().chars() {
        match unescaped(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    #[cfg(unix)]
    let name: std::ffi::OsString = std::os::unix::ffi::OsStringExt::from_vec(bytes);
    #[cfg(windows)]
    let name = String::from_utf8_lossy(&bytes).into_owned();
    name.into()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn any_name_comes_back_and_an_ordinary_one_stays_as_it_is() {
        for name in [&b"/home/jos\xe9/env"[..], b"\xd6\xd0\xce\xc4", "/a\u{efe9}".as_bytes()] {
            assert_eq!(path(from_bytes(name)).as_os_str().as_encoded_bytes(), name);
        }
        assert_eq!(from_bytes("/home/josé/中文".as_bytes()), "/home/josé/中文");
    }
}
