//! The file of `--output`: whether it may be written, and how to write it whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::ranks;
use crate::probe;
use crate::render::looks_like_report;
use crate::util::input::BadInput;
use crate::util::used_files;

/// Which of the files that we have not read may be replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Replaces {
    AnyText,
    /// Nobody can tell which files a job will use.
    OnlyReports,
}

/// Where the result goes.
pub struct OutputFile {
    path: PathBuf,
    way: Way,
}

enum Way {
    /// Our output is redirected to the file, so whatever else is printed must stay in it.
    Stdout,
    Stderr,
    /// A device, a FIFO, or a file that somebody holds open for us.
    Stream,
    /// The file behind any links.
    Replace(PathBuf),
}

impl OutputFile {
    /// Refuses a file whose contents would be missed.
    pub fn new(given: &Path, replaces: Replaces) -> Result<Self, BadInput> {
        let path = match file_behind(given) {
            Some(_) => ranks::own_file(given, &probe::host_name(), |name| std::env::var(name).ok()),
            None => given.to_owned(),
        };
        let way = file_behind(&path).map_or(Way::Stream, Way::Replace);
        if !path.is_file() {
            return Ok(Self { path, way });
        }
        let refuse =
            |why| Err(BadInput::in_file(&path, format!("{why}. Give --output another file")));
        if used_files::contains(&path) {
            return refuse("it is an input too");
        }
        if let Some(way) = own_output(&path) {
            return Ok(Self { path, way });
        }
        let start = start_of(&path).map_err(|error| BadInput::in_file(&path, error))?;
        // PowerShell's `>` saves text as UTF-16.
        if start.contains(&0) && !start.starts_with(b"\xff\xfe") {
            return refuse("it is not a text file, so it was left as it is");
        }
        let text = String::from_utf8_lossy(&start);
        if replaces == Replaces::OnlyReports && !text.trim().is_empty() && !looks_like_report(&text)
        {
            return refuse("it is not an earlier report, and your job may need it");
        }
        Ok(Self { path, way })
    }

    pub fn write(&self, contents: &[u8]) -> Result<(), BadInput> {
        let written = match &self.way {
            Way::Stdout => io::stdout().write_all(contents).and_then(|()| io::stdout().flush()),
            Way::Stderr => io::stderr().write_all(contents),
            Way::Stream => fs::write(&self.path, contents),
            Way::Replace(file) => replace(file, contents),
        };
        written.map_err(|error| BadInput::in_file(&self.path, error))
    }
}

/// The regular file that the path leads to, which need not exist yet. None for a stream.
fn file_behind(path: &Path) -> Option<PathBuf> {
    const MAX_LINKS: usize = 40;
    let is_file = match fs::metadata(path) {
        Ok(found) => found.is_file(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    };
    if !is_file {
        return None;
    }
    let mut path = std::path::absolute(path).ok()?;
    for _ in 0..MAX_LINKS {
        let folder = path.parent()?;
        if folder == Path::new("/dev")
            || folder == Path::new("/dev/fd")
            || folder.starts_with("/proc")
        {
            return None;
        }
        let Ok(next) = fs::read_link(&path) else { return Some(path) };
        path = folder.join(next);
    }
    None
}

fn own_output(path: &Path) -> Option<Way> {
    let file = Handle::from_path(path).ok()?;
    if Handle::stdout().is_ok_and(|stdout| stdout == file) {
        return Some(Way::Stdout);
    }
    Handle::stderr().is_ok_and(|stderr| stderr == file).then_some(Way::Stderr)
}

fn start_of(path: &Path) -> io::Result<Vec<u8>> {
    const ENOUGH: u64 = 1 << 20;
    let mut start = Vec::new();
    File::open(path)?.take(ENOUGH).read_to_end(&mut start)?;
    Ok(start)
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    // Writing beyond `ulimit -f` would kill us.
    #[cfg(unix)]
    if rustix::process::getrlimit(rustix::process::Resource::Fsize)
        .current
        .is_some_and(|limit| contents.len() as u64 > limit)
    {
        return Err(ErrorKind::FileTooLarge.into());
    }
    // A rename would replace even a file that we may not write.
    let old = match File::options().write(true).open(path) {
        Ok(old) => old.metadata()?,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return rename_onto(path, contents, None);
        }
        Err(error) => return Err(error),
    };
    // The folder may be closed to us, or the file may be a mount of its own, as in a container.
    rename_onto(path, contents, Some(&old)).or_else(|_| overwrite(path, contents))
}

fn rename_onto(path: &Path, contents: &[u8], old: Option<&Metadata>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut new = tempfile::Builder::new()
        .prefix(".cuda-preflight-")
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
        }
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file_mut().write_all(contents)?;
    // A network's disk may only now say that it is full.
    new.as_file().sync_data()?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

/// The file grows first, so that a full disk leaves the old contents.
fn overwrite(path: &Path, contents: &[u8]) -> io::Result<()> {
    let mut file = File::options().write(true).open(path)?;
    let old_length = file.seek(SeekFrom::End(0))?;
    let (start, growth) = contents.split_at(contents.len().min(old_length as usize));
    if let Err(error) = file.write_all(growth) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind()?;
    file.write_all(start)?;
    file.set_len(contents.len() as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_written_in_place_grows_and_shrinks() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for contents in ["middle", "the longest of them", "few", ""] {
            overwrite(file.path(), contents.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&file).unwrap(), contents);
        }
    }
}
