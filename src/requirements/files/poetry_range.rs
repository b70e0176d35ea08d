//! Poetry's own way to write a range: `^1.2`, `~1.2`, `1.2.*`, `>=1 <2`, `^1 || ^2`.

use pep440_rs::VersionSpecifier;

use crate::requirements::spec::{Marker, parse_range};
use crate::requirements::validate;
use crate::util::text;
use crate::util::units::Version;

/// Of alternatives, the last: Poetry takes the newest release, and people write that last.
pub fn of_package(range: &str) -> Result<Vec<VersionSpecifier>, String> {
    Ok(alternatives(range, "")?.pop().unwrap_or_default())
}

/// Here a bare `3.10` stands for all its patch releases.
pub fn of_python(range: &str) -> Result<Marker, String> {
    Ok(Marker::any_of(alternatives(range, ".*")?.into_iter().map(Marker::Python)))
}

fn alternatives(range: &str, after_bare_minor: &str) -> Result<Vec<Vec<VersionSpecifier>>, String> {
    validate::length(range)?;
    let parse = |alternative: &str| {
        let clauses = clauses(alternative).into_iter().filter(|clause| clause != "*");
        let standard = clauses.map(|clause| to_standard(&clause, after_bare_minor));
        parse_range(&text::join(standard, ","))
            .map_err(|_| format!("{} is not a range of versions", validate::quote(range)))
    };
    range.replace("||", "|").split('|').map(parse).collect()
}

/// A comma or a space divides them, but a space may also follow an operator.
fn clauses(alternative: &str) -> Vec<String> {
    let mut clauses: Vec<String> = Vec::new();
    for word in alternative.split([',', ' ']).filter(|word| !word.is_empty()) {
        match clauses.last_mut() {
            Some(open) if open.ends_with(['<', '>', '=', '^', '~']) => open.push_str(word),
            _ => clauses.push(word.to_owned()),
        }
    }
    clauses
}

fn to_standard(clause: &str, after_bare_minor: &str) -> String {
    let version = clause.trim_start_matches(['^', '~', '=']);
    let Some(leading) = Version::leading(version) else { return clause.to_owned() };
    let numbers = leading.numbers();
    let last = numbers.len() - 1;
    let fixed = match &clause[..clause.len() - version.len()] {
        "^" => numbers.iter().position(|number| *number > 0).unwrap_or(last),
        "~" => last.min(1),
        "" | "=" if last < 2 && !version.contains('*') => {
            return format!("=={version}{after_bare_minor}");
        }
        "" | "=" => return format!("=={version}"),
        _ => return clause.to_owned(),
    };
    let mut above = numbers[..=fixed].to_vec();
    above[fixed] = above[fixed].saturating_add(1);
    let lowest = version.split('+').next().unwrap_or_default().trim_end_matches(".*");
    format!(">={lowest},<{}", Version::new(&above))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_mean_what_poetrys_manual_says() {
        for (range, standard) in [
            ("^1.2.3", ">=1.2.3,<2"),
            ("^0.2.3", ">=0.2.3,<0.3"),
            ("^0.0.3", ">=0.0.3,<0.0.4"),
            ("^0.0", ">=0.0,<0.1"),
            ("^2.1.0+cu118", ">=2.1.0,<3"),
            ("~1.2.3", ">=1.2.3,<1.3"),
            ("~1", ">=1,<2"),
            ("~=1.2", "~=1.2"),
            ("1.2.*", "==1.2.*"),
            ("=1.2.3+cpu", "==1.2.3+cpu"),
            (">= 1.2 < 1.5, !=1.3", ">=1.2,!=1.3,<1.5"),
            ("^1 || ^2", ">=2,<3"),
            ("*", ""),
        ] {
            assert_eq!(text::join(of_package(range).unwrap(), ","), standard, "{range}");
        }
        assert!(of_package("latest").unwrap_err().contains("'latest' is not a range"));
    }
}
