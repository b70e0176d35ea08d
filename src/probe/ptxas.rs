//! Finds each ptxas, asks its version, and has those in use assemble the test kernel.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::session::{Session, Slot, Task, lock};
use super::{KERNEL, files, process};
use crate::snapshot::{Cause, Fact, Failure, Origin, Outcome, Ptxas, PtxasSearch, Toolkit, Trial};
use crate::util::units::{Capability, Version};

/// Tells the ptxas runs which architectures are present. Dropping it tells them none.
pub struct Architectures {
    present: BTreeSet<Capability>,
    slot: Slot<BTreeSet<Capability>>,
}

impl Architectures {
    pub fn announce(mut self, present: impl IntoIterator<Item = Capability>) {
        self.present.extend(present);
    }
}

impl Drop for Architectures {
    fn drop(&mut self) {
        self.slot.set(std::mem::take(&mut self.present));
    }
}

/// Runs each ptxas file once for each purpose, however many searches reach it.
#[derive(Clone)]
pub struct PtxasRunner {
    session: Session,
    architectures: Slot<BTreeSet<Capability>>,
    versions: Runs<Fact<Version>>,
    trials: Runs<Vec<Trial>>,
}

/// The runs that were started, by file and purpose.
type Runs<T> = Arc<Mutex<HashMap<(PathBuf, String), Task<T>>>>;

impl PtxasRunner {
    pub fn new(session: &Session) -> (Architectures, Self) {
        let slot = Slot::default();
        let architectures = Architectures { present: BTreeSet::new(), slot: slot.clone() };
        (
            architectures,
            Self {
                session: session.clone(),
                architectures: slot,
                versions: Runs::default(),
                trials: Runs::default(),
            },
        )
    }

    /// Starts the runs now, with trials for the GPUs that `use_for` serves; the closure waits.
    pub fn examine(
        &self,
        path: &Path,
        origin: Origin,
        use_for: Option<PtxasSearch>,
    ) -> impl FnOnce() -> Ptxas + use<> {
        let version = self.once(&self.versions, path, "--version", |session, path| {
            ask_version(session, path).into()
        });
        let trials = use_for.map(|search| self.start_trials(path, search));
        let path = files::text(path);
        move || match trials.map(|task| task.result()).transpose() {
            Err(failure) if failure.cause == Cause::NoResources => {
                Ptxas { path, origin, version: Fact::Failed(failure), trials: Vec::new() }
            }
            trials => {
                let trials = trials.ok().flatten().unwrap_or_default();
                Ptxas { path, origin, version: version.fact(), trials }
            }
        }
    }

    fn start_trials(&self, path: &Path, search: PtxasSearch) -> Task<Vec<Trial>> {
        let from = search.from.map(|from| format!(" from {}", from.sm())).unwrap_or_default();
        let below = search.below.map(|below| format!(" below {}", below.sm())).unwrap_or_default();
        let purpose = format!("on the test kernel{from}{below}");
        let architectures = self.architectures.clone();
        self.once(&self.trials, path, &purpose, move |session, path| {
            let mut present = architectures.wait_until(session.deadline).unwrap_or_default();
            present.retain(|capability| search.serves(*capability));
            assemble_for_each(session, path, present)
        })
    }

    fn once<T: Clone + Send + 'static>(
        &self,
        runs: &Runs<T>,
        path: &Path,
        purpose: &str,
        run: impl FnOnce(&Session, &Path) -> T + Send + 'static,
    ) -> Task<T> {
        let file = files::real(path);
        let (name, path) = (format!("{} {purpose}", path.display()), path.to_owned());
        let start = || self.session.spawn(&name, move |session| run(session, &path));
        lock(runs).entry((file, purpose.to_owned())).or_insert_with(start).clone()
    }
}

/// Every ptxas on PATH, then the active toolkit's, which its nvcc uses whatever PATH says.
pub fn find_all(
    session: &Session,
    ptxas_runner: &PtxasRunner,
    toolkits: &Task<Fact<Vec<Toolkit>>>,
) -> Fact<Vec<Ptxas>> {
    session.note_searched("ptxas", files::variable_paths("PATH"));
    let mut on_path: Vec<PathBuf> = which::which_all("ptxas").into_iter().flatten().collect();
    files::dedup_by_file(&mut on_path, |path| path);
    // Started before waiting for the toolkits, whose nvcc may be slow.
    let examine = |(place, path): (usize, &PathBuf)| {
        ptxas_runner.examine(path, Origin::Path, (place == 0).then(PtxasSearch::default))
    };
    let mut started: Vec<_> = on_path.iter().enumerate().map(examine).collect();
    let toolkits = toolkits.fact();
    let active = toolkits.items().iter().find(|toolkit| toolkit.active);
    if let Some(own) = active.and_then(|toolkit| toolkit.ptxas.as_ref()).map(files::path) {
        let own = own.as_path();
        let is_own = |path: &PathBuf| path == own || (cfg!(windows) && files::is_same(path, own));
        let examine = |origin| ptxas_runner.examine(own, origin, Some(PtxasSearch::default()));
        match on_path.iter().position(is_own) {
            Some(place) => started[place] = examine(Origin::Path),
            None => started.push(examine(Origin::Toolkit)),
        }
    }
    Fact::from_found(started.into_iter().map(|finish| finish()).collect())
}

/// For ptxas or nvcc, which both print `Cuda compilation tools, release 11.8, V11.8.89`.
pub fn ask_version(session: &Session, program: &Path) -> Result<Version, Failure> {
    let stage = format!("{} --version", files::name(program));
    session.enter(&stage);
    let output = process::run(Command::new(program).arg("--version"), session.deadline)
        .into_result(&stage)?;
    version_in(&output).ok_or_else(|| {
        Failure::unreadable(stage, format!("its output contains no version: '{}'", output.trim()))
    })
}

fn version_in(banner: &str) -> Option<Version> {
    let after = |mark: &str| Version::leading(banner.split_once(mark)?.1);
    after(", V").or_else(|| after("release "))
}

/// For one that must not be run. Its file has the line that `--version` prints.
pub fn read(path: &Path, origin: Origin) -> Ptxas {
    let version = find_banner(path).ok().flatten().map_or(Fact::Skipped, Fact::Known);
    Ptxas { path: files::text(path), origin, version, trials: Vec::new() }
}

/// From the end, because its texts lie behind tens of megabytes of code.
fn find_banner(path: &Path) -> io::Result<Option<Version>> {
    const BANNER: &str = "Cuda compilation tools, release ";
    const LINE: usize = 64;
    const PIECE: usize = 256 << 10;
    const MAX_PIECES: usize = 1024;
    let mut file = files::open(path)?;
    let mut piece = Vec::with_capacity(PIECE + LINE);
    for number in (0..file.metadata()?.len().div_ceil(PIECE as u64)).rev().take(MAX_PIECES) {
        piece.clear();
        file.seek(SeekFrom::Start(number * PIECE as u64))?;
        (&mut file).take((PIECE + LINE) as u64).read_to_end(&mut piece)?;
        let at = |start: usize| {
            let line = piece[start..].split(|byte| *byte == 0).next()?;
            version_in(&String::from_utf8_lossy(&line[..line.len().min(LINE)]))
        };
        let starts = memchr::memmem::find_iter(&piece, BANNER);
        if let Some(version) = starts.filter(|start| *start < PIECE).find_map(at) {
            return Ok(Some(version));
        }
    }
    Ok(None)
}

fn assemble_for_each(
    session: &Session,
    ptxas: &Path,
    architectures: BTreeSet<Capability>,
) -> Vec<Trial> {
    let start = |capability: Capability| {
        let ptxas = ptxas.to_owned();
        let name = format!("{} -arch={}", ptxas.display(), capability.sm());
        (capability, session.spawn(&name, move |session| assemble(session, &ptxas, capability)))
    };
    let started: Vec<_> = architectures.into_iter().map(start).collect();
    let finish = |(compute_capability, task): (_, Task<Outcome>)| Trial {
        compute_capability,
        outcome: task.result().unwrap_or_else(Outcome::Failed),
    };
    started.into_iter().map(finish).collect()
}

fn assemble(session: &Session, ptxas: &Path, capability: Capability) -> Outcome {
    let target = format!("-arch={}", capability.sm());
    let mut command = Command::new(ptxas);
    // Unlike standard input, a string needs no writable temp folder.
    command.args([
        target.as_str(),
        "--input-as-string",
        KERNEL,
        "-o",
        if cfg!(windows) { "NUL" } else { "/dev/null" },
    ]);
    process::use_huge_pages(&mut command);
    session.enter(&format!("ptxas {target}"));
    let mut ended = process::run(&mut command, session.deadline);
    if ended.cause.is_some() && ended.output.contains("is not defined for option 'gpu-name'") {
        ended.cause = Some(Cause::UnknownTarget);
    }
    ended.into_result(&format!("ptxas {target}")).map(drop).into()
}
