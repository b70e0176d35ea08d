//! The host compilers that a toolkit accepts, as its own `crt/host_config.h` states them.

use std::env::consts::ARCH;
use std::path::Path;

use crate::probe::files;
use crate::snapshot::{CompilerFamily, CompilerLimit};

/// The words of each family's `#error`, and the macro that the `#if` above it compares.
const REFUSALS: [(CompilerFamily, &str, &str); 3] = [
    (CompilerFamily::Gcc, "unsupported GNU version", "__GNUC__"),
    (CompilerFamily::Clang, "unsupported clang version", "__clang_major__"),
    (CompilerFamily::Msvc, "unsupported Microsoft Visual Studio version", "_MSC_VER"),
];

pub fn limits(root: &Path) -> Vec<CompilerLimit> {
    let for_arch = format!("targets/{ARCH}-linux/include");
    let read = |folder| files::read_text(root.join(folder).join("crt/host_config.h"));
    // In conda, `include` can hold another release's headers, which nvcc does not use.
    let header = [&for_arch, "targets/sbsa-linux/include", "include"].into_iter().find_map(read);
    header.map(|header| parse(&header)).unwrap_or_default()
}

fn parse(header: &str) -> Vec<CompilerLimit> {
    let mut limits = Vec::new();
    let mut condition = None;
    for directive in header.lines().filter_map(|line| line.trim_start().strip_prefix('#')) {
        let directive = directive.trim_start();
        if let Some(message) = directive.strip_prefix("error") {
            let refusal = REFUSALS.iter().find(|(_, words, _)| message.contains(words));
            limits.extend(refusal.and_then(|(family, _, name)| limit(*family, name, condition?)));
        }
        condition = directive.strip_prefix("if ").or_else(|| directive.strip_prefix("elif "));
    }
    limits
}

/// Reads only plain comparisons. Skipping the others may miss a limit, but never reports a false one.
fn limit(family: CompilerFamily, name: &str, condition: &str) -> Option<CompilerLimit> {
    let condition: String = condition.split("/*").next()?.split_whitespace().collect();
    let mut limit = CompilerLimit { family, oldest: None, newest: None };
    for (operator, number) in alternatives(&condition).filter_map(|term| comparison(term, name)) {
        match operator {
            ">" => limit.newest = Some(number),
            ">=" => limit.newest = number.checked_sub(1),
            "<" => limit.oldest = Some(number),
            "<=" => limit.oldest = number.checked_add(1),
            _ => {}
        }
    }
    limit.oldest.or(limit.newest).map(|_| limit)
}

/// The parts between each `||` that is outside all brackets.
fn alternatives(condition: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    condition.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '|' && depth == 0
    })
}

fn comparison<'a>(term: &'a str, name: &str) -> Option<(&'a str, u32)> {
    let rest = term.trim_matches(['(', ')']).strip_prefix(name)?;
    let (operator, number) = rest.split_at(rest.find(|c: char| c.is_ascii_digit())?);
    Some((operator, number.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_the_condition_above_a_refusal() {
        for (condition, refused, expected) in [
            ("__GNUC__ > 13", "GNU", "gcc 13 or older"),
            ("__GNUC__ > 5 || (__GNUC__ == 5 && __GNUC_MINOR__ > 3)", "GNU", "gcc 5 or older"),
            ("(__clang_major__ >= 18) || (__clang_major__ < 3)", "clang", "clang 3 to 17"),
            (
                "_MSC_VER < 1910 || _MSC_VER >= 1950",
                "Microsoft Visual Studio",
                "MSVC 19.10 to 19.49",
            ),
            ("__clang_major__ >= 18", "HOS clang", ""),
            ("X && (Y || __GNUC__ > 9 || Z)", "GNU", ""),
            ("__GNUC__ > 9 && X", "GNU", ""),
            ("__GNUC__ > 99999999999", "GNU", ""),
            ("__GNUC__ >= 0", "GNU", ""),
        ] {
            let header = format!("#if {condition}\n\n#error -- unsupported {refused} version!\n");
            assert_eq!(crate::util::text::list(parse(&header)), expected, "{condition}");
        }
    }

    #[test]
    fn a_refusal_that_was_commented_out_is_none() {
        assert_eq!(parse("#if __GNUC__ > 13\n// #error -- unsupported GNU version!\n#endif"), []);
    }
}
