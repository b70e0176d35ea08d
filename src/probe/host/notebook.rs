//! Recognises a notebook's kernel by the module or script that its Python was started with.

use std::path::{Path, PathBuf};

use super::{OtherProcess, ancestors, os, shell_named};
use crate::probe::files::{self, is_python};

/// As in ipykernel_launcher, colab_kernel_launcher, spyder_kernels.console and xpython_launcher.
const LAUNCHERS: [&str; 4] = ["ipykernel", "kernel_launcher", "spyder_kernels", "xpython_launcher"];

pub fn is_kernel(program: &OtherProcess) -> bool {
    let mut words = program.arguments.iter().map(String::as_str);
    let started_as = words.next().unwrap_or_default();
    let is_launcher =
        |word| LAUNCHERS.iter().any(|name| files::name(Path::new(word)).contains(name));
    (is_python(Path::new(started_as)) || is_python(&program.file))
        && main_module(words).is_some_and(is_launcher)
}

fn main_module<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    loop {
        match words.next()? {
            "-X" | "-W" => drop(words.next()),
            "-m" => return words.next(),
            "-c" => return None,
            word if word.starts_with("-m") || !word.starts_with('-') => return Some(word),
            _ => {}
        }
    }
}

/// The interpreter of the kernel that started us, through shells or not.
pub fn calling_kernels_python() -> Option<PathBuf> {
    let mut callers = ancestors().skip_while(|program| shell_named(&program.name).is_some());
    let kernel = callers.next().filter(is_kernel)?;
    // On Windows a virtual environment's python.exe only starts the real one.
    let launcher =
        callers.next().filter(|parent| parent.arguments.get(1..) == kernel.arguments.get(1..));
    os::path_as_started(launcher.as_ref().unwrap_or(&kernel))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_known_by_what_python_runs() {
        for (command, expected) in [
            ("/env/bin/python -m ipykernel_launcher -f k.json", true),
            ("python3.12 -Xfrozen_modules=off -W ignore -m ipykernel -f k.json", true),
            ("/usr/bin/python3 -m colab_kernel_launcher -f k.json", true),
            ("python /databricks/db_ipykernel_launcher.py -f k.json", true),
            ("python -m pip install ipykernel", false),
            ("python /src/ipykernel/train.py", false),
            ("python -c ipykernel", false),
            ("vim ipykernel_launcher.py", false),
        ] {
            let arguments = command.split(' ').map(str::to_owned).collect();
            assert_eq!(
                is_kernel(&OtherProcess { arguments, ..OtherProcess::default() }),
                expected,
                "{command}"
            );
        }
    }
}
