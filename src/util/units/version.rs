use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use smallvec::SmallVec;

/// A dotted version. It compares by number and prints as it was spelled (`535.104.05`).
#[derive(Clone, Debug)]
pub struct Version {
    numbers: SmallVec<[u32; 4]>,
    /// Only where the numbers do not give it. The search for a fix copies thousands of versions.
    spelling: Option<Box<str>>,
}

serde_as_text!(Version);

impl Version {
    pub fn new(numbers: &[u32]) -> Self {
        Self { numbers: numbers.into(), spelling: None }
    }

    /// From the integer that CUDA's API and headers use: 12020 is 12.2.
    pub fn from_cuda_integer(value: u32) -> Self {
        Self::new(&[value / 1000, value % 1000 / 10])
    }

    /// The version that `text` starts with, whatever follows it.
    pub fn leading(text: &str) -> Option<Self> {
        let end = text.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.')).count();
        text[..end].trim_end_matches('.').parse().ok()
    }

    pub fn numbers(&self) -> &[u32] {
        &self.numbers
    }

    pub fn major(&self) -> u32 {
        self.number(0)
    }

    pub fn minor(&self) -> u32 {
        self.number(1)
    }

    /// False for a major alone, which stands for any of its releases.
    pub fn has_minor(&self) -> bool {
        self.numbers.len() > 1
    }

    /// Major and minor alone: 11.8 for 11.8.89.
    pub fn release(&self) -> Self {
        Self::new(&[self.major(), self.minor()])
    }

    pub fn to_semver(&self) -> semver::Version {
        semver::Version::new(self.major().into(), self.minor().into(), self.number(2).into())
    }

    fn number(&self, place: usize) -> u32 {
        self.numbers.get(place).copied().unwrap_or(0)
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let spelling = text.trim();
        let (mut numbers, mut is_padded) = (SmallVec::new(), false);
        for digits in spelling.as_bytes().split(|byte| *byte == b'.') {
            let not_one = || format!("'{text}' is not a version; write one such as 12.1");
            numbers.push(number_of(digits).ok_or_else(not_one)?);
            is_padded |= matches!(digits, [b'0', _, ..]);
        }
        Ok(Self { numbers, spelling: is_padded.then(|| spelling.into()) })
    }
}

/// Rust's own parser would accept "+1".
fn number_of(digits: &[u8]) -> Option<u32> {
    digits.first()?;
    digits.iter().try_fold(0u32, |number, digit| {
        number.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?)
    })
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(spelling) = &self.spelling {
            return f.write_str(spelling);
        }
        let Some((first, rest)) = self.numbers.split_first() else { return Ok(()) };
        write!(f, "{first}")?;
        rest.iter().try_for_each(|number| write!(f, ".{number}"))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.numbers.len() == other.numbers.len() {
            return self.numbers.cmp(&other.numbers);
        }
        let places = 0..self.numbers.len().max(other.numbers.len());
        places.clone().map(|at| self.number(at)).cmp(places.map(|at| other.number(at)))
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

#[cfg(test)]
mod tests {
    use super::*;

    fn v(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn compares_by_number_and_keeps_the_spelling() {
        assert!(v("535.104.05") > v("535.54.03"));
        assert!(v("9.10") > v("9.9.7.84"));
        assert_eq!(v("12.1"), v("12.1.0"));
        assert_eq!(v("535.104.05").to_string(), "535.104.05");
    }

    #[test]
    fn reads_a_version_at_the_start_of_text() {
        assert_eq!(Version::leading("2.1.0a0+git"), Some(v("2.1.0")));
        assert_eq!(Version::leading("2.5.0.dev2024"), Some(v("2.5.0")));
        assert_eq!(Version::leading("x1"), None);
    }

    #[test]
    fn refuses_what_is_not_a_version() {
        for text in ["", "1..2", "+1", "12.x", "99999999999"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
