//! Refuses the requirements on which pep508_rs would panic.

use crate::util::secrets;

/// Real names, extras and ranges are some tens of bytes.
const MAX_REQUIREMENT_BYTES: usize = 2048;
/// The parser adds one to a version's numbers, in 64 bits.
const MAX_DIGITS: usize = 19;

/// The user's text in a message: short, and with no credentials.
pub fn quote(typed: &str) -> String {
    const MAX_CHARACTERS: usize = 200;
    let shown = secrets::without_credentials(typed.trim());
    match shown.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("'{}...'", &shown[..end]),
        None => format!("'{shown}'"),
    }
}

pub fn length(requirement: &str) -> Result<(), String> {
    if requirement.len() > MAX_REQUIREMENT_BYTES {
        return Err(format!("it is longer than the limit of {MAX_REQUIREMENT_BYTES} bytes"));
    }
    Ok(())
}

fn is_in_names(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_.".contains(c)
}

pub fn name(name: &str) -> Result<(), String> {
    length(name)?;
    let is_end = |c: char| c.is_ascii_alphanumeric();
    if !name.starts_with(is_end) || !name.ends_with(is_end) || !name.chars().all(is_in_names) {
        return Err(format!("{} is not a package's name", quote(name)));
    }
    Ok(())
}

fn ascii(text: &str) -> Result<(), String> {
    match text.chars().find(|c| !c.is_ascii()) {
        Some(character) => Err(format!("'{character}' is not allowed; use only ASCII characters")),
        None => Ok(()),
    }
}

/// A requirement without its location and its marker.
pub fn requirement(requirement: &str) -> Result<(), String> {
    length(requirement)?;
    ascii(requirement)?;
    let names = requirement.split(['<', '>', '=', '!', '~']).next().unwrap_or_default();
    match names.split(|c| !is_in_names(c)).find(|name| name.ends_with(['-', '_', '.'])) {
        Some(name) => Err(format!("'{name}' must end in a letter or a digit")),
        None => Ok(()),
    }
}

/// One comparison of a marker.
pub fn comparison(comparison: &str) -> Result<(), String> {
    length(comparison)?;
    ascii(comparison)?;
    let is_quoted = |rest: &str| rest.trim_start().starts_with(['\'', '"']);
    if !comparison.split("~=").skip(1).all(is_quoted) {
        return Err("in a marker, a version in quotes must follow ~=".to_owned());
    }
    if comparison.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() > MAX_DIGITS) {
        return Err("a number in the marker is too large".to_owned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::requirements::Spec;

    #[test]
    fn what_would_break_the_parser_is_refused() {
        for (requirement, cause) in [
            ("nvidia-cudnn-==9", "'nvidia-cudnn-' must end in"),
            ("jax[cuda12_]", "'cuda12_' must end in"),
            ("torch; os_name == \u{201c}nt\u{201d}", "'\u{201c}' is not allowed"),
            ("torch; os_name == 'nt' \u{fffd}\u{fffd}", "is not allowed"),
            ("torch; 'a' ~= os_name", "must follow ~="),
            ("torch; python_version > '3.18446744073709551615'", "too large"),
            (&format!("torch{}", ">1,".repeat(999)), "limit of 2048"),
            (&format!("torch; {}", "(".repeat(99_999)), "limit of 32"),
        ] {
            let problem = requirement.parse::<Spec>().unwrap_err();
            assert!(problem.contains(cause), "{problem}");
        }
    }

    #[test]
    fn their_valid_neighbours_are_not() {
        for requirement in ["jax[cuda12_pip]==0.4.*", "torch; python_version ~= '3.9'"] {
            requirement.parse::<Spec>().unwrap();
        }
    }
}
