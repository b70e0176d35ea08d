//! A GGUF header: typed settings, and then each tensor's shape and place.
//!
//! The crates for it keep the whole vocabulary, and refuse a tensor type that is newer than they are.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};

use crate::probe::model::MAX_LAYERS;
use crate::probe::model::shards::Problem;
use crate::util::units::Size;

/// A vocabulary takes some MiB.
const MAX_HEADER: Size = Size::mib(256);
const MAX_SETTINGS: u64 = 4096;
const MAX_TENSORS: u64 = 100_000;
const MAX_NAME_BYTES: u64 = 256;
const MAX_DIMENSIONS: u64 = 4;
/// The most numbers to keep, of all lists together.
const MAX_NUMBERS: usize = 100_000;

const STRING: u64 = 8;
const ARRAY: u64 = 9;

#[derive(Default)]
pub struct Header {
    pub architecture: String,
    /// The settings that are whole numbers, or short lists of them.
    pub numbers: BTreeMap<String, Vec<u64>>,
    pub tensors: Vec<Tensor>,
}

pub struct Tensor {
    pub name: String,
    pub bytes: u64,
}

struct HeaderReader<R>(io::Take<R>);

fn damaged<T>(problem: impl std::fmt::Display) -> Result<T, Problem> {
    Err(Problem::Damaged(format!("its GGUF header is damaged: {problem}")))
}

/// Returns the header, and the length that the file must have.
pub fn read(file: impl BufRead, length: u64) -> Result<(Header, u64), Problem> {
    let mut reader = HeaderReader(file.take(MAX_HEADER.0));
    match reader.header(length) {
        Err(Problem::Truncated) if reader.0.limit() == 0 => reader.too_large(),
        result => result,
    }
}

impl<R: BufRead> HeaderReader<R> {
    fn header(&mut self, length: u64) -> Result<(Header, u64), Problem> {
        if self.number(4)? != u64::from(u32::from_le_bytes(*b"GGUF")) {
            let problem = "this is not a GGUF file, a safetensors file or a model's folder";
            return Err(Problem::Damaged(problem.into()));
        }
        let version = self.number(4)?;
        if !(2..=3).contains(&version) {
            return Err(Problem::Damaged(format!("version {version} of GGUF is not supported")));
        }
        let tensors = self.count(8, MAX_TENSORS, "tensors")?;
        let (mut header, mut kept) = (Header::default(), 0);
        for _ in 0..self.count(8, MAX_SETTINGS, "settings")? {
            let (key, kind) = (self.name()?, self.number(4)?);
            if key == "general.architecture" && kind == STRING {
                header.architecture = self.name()?;
            } else if let Some(numbers) = self.value(kind)?.filter(|_| kept < MAX_NUMBERS) {
                kept += numbers.len();
                header.numbers.insert(key, numbers);
            }
        }
        let mut places = (0..tensors).map(|_| self.tensor()).collect::<Result<Vec<_>, _>>()?;
        let alignment = header.numbers.get("general.alignment").and_then(|own| own.first());
        let Some(start) = self.position().checked_next_multiple_of(*alignment.unwrap_or(&32))
        else {
            return damaged("its alignment is wrong");
        };
        // A tensor of a type that we do not know reaches up to the next one.
        places.sort_by_key(|(_, offset, _)| std::cmp::Reverse(*offset));
        let (mut next, mut needed) = (length.saturating_sub(start), 0);
        for (name, offset, bytes) in places {
            let bytes = bytes.unwrap_or(next.saturating_sub(offset).max(1));
            if needed > 0 && offset.saturating_add(bytes) > next {
                return damaged("its tensors overlap");
            }
            (next, needed) =
                (offset, start.saturating_add(offset).saturating_add(bytes).max(needed));
            header.tensors.push(Tensor { name, bytes });
        }
        Ok((header, needed))
    }

    fn position(&self) -> u64 {
        MAX_HEADER.0 - self.0.limit()
    }

    fn too_large<T>(&self) -> Result<T, Problem> {
        damaged(format!("it is larger than the limit of {MAX_HEADER}"))
    }

    fn number(&mut self, width: usize) -> Result<u64, Problem> {
        let mut bytes = [0; 8];
        self.0.read_exact(&mut bytes[..width])?;
        Ok(u64::from_le_bytes(bytes))
    }

    fn count(&mut self, width: usize, limit: u64, what: &str) -> Result<u64, Problem> {
        match self.number(width)? {
            count if count > limit => {
                damaged(format!("{count} {what}, where the limit is {limit}"))
            }
            count => Ok(count),
        }
    }

    fn name(&mut self) -> Result<String, Problem> {
        let mut bytes = vec![0; self.count(8, MAX_NAME_BYTES, "bytes in a name")? as usize];
        self.0.read_exact(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn skip(&mut self, mut bytes: u64) -> Result<(), Problem> {
        if bytes > self.0.limit() {
            return self.too_large();
        }
        while bytes > 0 {
            let step = bytes.min(self.0.fill_buf()?.len() as u64);
            if step == 0 {
                return Err(Problem::Truncated);
            }
            self.0.consume(step as usize);
            bytes -= step;
        }
        Ok(())
    }

    /// None for what is not kept: texts, fractions and long lists.
    fn value(&mut self, kind: u64) -> Result<Option<Vec<u64>>, Problem> {
        let (kind, count) =
            if kind == ARRAY { (self.number(4)?, self.number(8)?) } else { (kind, 1) };
        if count > self.0.limit() {
            return self.too_large();
        }
        let (width, is_whole) = match kind {
            0 | 1 | 7 => (1, true),
            2 | 3 => (2, true),
            4..=6 => (4, kind != 6),
            10..=12 => (8, kind != 12),
            STRING => {
                for _ in 0..count {
                    let length = self.number(8)?;
                    self.skip(length)?;
                }
                return Ok(None);
            }
            _ => return damaged(format!("a setting has the unknown type {kind}")),
        };
        if !is_whole || count > MAX_LAYERS {
            return self.skip(count * width as u64).map(|()| None);
        }
        (0..count).map(|_| self.number(width)).collect::<Result<_, _>>().map(Some)
    }

    /// Its name, its place in the data, and its size if we know its type.
    fn tensor(&mut self) -> Result<(String, u64, Option<u64>), Problem> {
        let (name, mut values) = (self.name()?, 1u64);
        for _ in 0..self.count(4, MAX_DIMENSIONS, "dimensions")? {
            values = values.saturating_mul(self.number(8)?);
        }
        if values > 1 << 48 {
            return damaged("a tensor is absurdly large");
        }
        let bytes = block_of(self.number(4)?).map(|(length, bytes)| values / length * bytes);
        Ok((name, self.number(8)?, bytes))
    }
}

/// The values and the bytes in one block of a `ggml_type`, as in the gguf package's constants.
fn block_of(kind: u64) -> Option<(u64, u64)> {
    Some(match kind {
        24 => (1, 1),
        1 | 25 | 30 => (1, 2),
        0 | 26 => (1, 4),
        27 | 28 => (1, 8),
        39 => (32, 17),
        2 | 20 => (32, 18),
        3 => (32, 20),
        6 => (32, 22),
        7 => (32, 24),
        8 => (32, 34),
        19 => (256, 50),
        34 => (256, 54),
        29 => (256, 56),
        16 | 35 => (256, 66),
        17 => (256, 74),
        22 => (256, 82),
        10 => (256, 84),
        18 => (256, 98),
        11 | 21 => (256, 110),
        23 => (256, 136),
        12 => (256, 144),
        13 => (256, 176),
        14 => (256, 210),
        _ => return None,
    })
}
