//! Where a Python imports from, read from its environment's files. Nothing is run.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};

use crate::probe::binary::Binary;
use crate::probe::files;
use crate::probe::link_map::{Handle, LinkMap};
use crate::probe::loader::Loader;
use crate::snapshot::Os;
use crate::util::input;
use crate::util::units::Version;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// Made by venv, virtualenv or uv.
    Virtual,
    /// Made by conda, mamba or pixi.
    Conda,
    /// Windows' embedded Python, whose `._pth` file lists its folders.
    Embedded,
    /// A whole Python, such as the system's, or one that an app has unpacked.
    #[default]
    Installation,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub kind: Kind,
    pub executable: PathBuf,
    pub version: Option<Version>,
    pub prefix: PathBuf,
    pub base_prefix: PathBuf,
    pub sites: Vec<PathBuf>,
    /// Whether it has the packages of a whole Python, whose maker may have moved them.
    pub sees_installation: bool,
}

/// The interpreter in an environment's folder.
pub fn interpreter_in(prefix: &Path) -> Option<PathBuf> {
    let native = ["bin/python", "bin/python3", "Scripts/python", "python"]
        .map(|name| prefix.join(format!("{name}{EXE_SUFFIX}")));
    // A link whose target is gone is a broken interpreter, and no missing one.
    native.into_iter().find(|path| path.symlink_metadata().is_ok() && !path.is_dir())
}

pub fn is_conda_base(prefix: &Path) -> bool {
    prefix.join("condabin").is_dir()
}

impl Layout {
    /// None if the folder is no Python environment.
    pub fn of(prefix: &Path) -> Option<Self> {
        let for_windows = || {
            let both = ["Scripts/python.exe", "python.exe"].map(|name| prefix.join(name));
            both.into_iter().find(|path| path.is_file())
        };
        let plain = Self {
            executable: interpreter_in(prefix).or_else(for_windows)?,
            prefix: prefix.to_owned(),
            base_prefix: prefix.to_owned(),
            ..Self::default()
        };
        plain.as_virtual().or_else(|| plain.as_embedded()).or_else(|| plain.as_whole())
    }

    /// None unless the files say all that running `program` would.
    pub fn settled_for(program: &Path, loader: &Loader) -> Option<Self> {
        let layout = program.ancestors().skip(1).take(2).find_map(Self::of)?;
        let is_settled = !layout.sees_installation
            && program.parent() == layout.executable.parent()
            && same_file::is_same_file(program, &layout.executable).is_ok_and(|is_same| is_same)
            && files::variable_path("PYTHONHOME").is_none()
            && Binary::open(program).is_ok()
            && layout.has_standard_library()
            && layout.obstacle(loader).is_none();
        is_settled.then(|| Self { executable: program.to_owned(), ..layout })
    }

    /// Why its interpreter cannot start, or would not see these packages.
    pub fn obstacle(&self, loader: &Loader) -> Option<String> {
        if !self.executable.exists() {
            return Some("the Python that it was made with is gone".to_owned());
        }
        if cfg!(unix) && Binary::open_as(&self.executable, Os::Windows).is_ok() {
            return Some("it is for Windows".to_owned());
        }
        let real = files::real(&self.executable);
        let now = files::name(&real).strip_prefix("python").and_then(Version::leading);
        let now = now.filter(|now| now.numbers().len() > 1);
        if let Some((made, now)) = self.version.as_ref().map(Version::release).zip(now)
            && made != now
        {
            return Some(format!("it was made for Python {made}, and now starts Python {now}"));
        }
        // On a cluster, only a loaded module puts it on the library path.
        let needed = Binary::open(&real).ok()?.links(&real).needed;
        let library = needed.iter().find(|name| name.starts_with("libpython"))?;
        let found = LinkMap::new(loader, &real, &[], &[]).locate(library, Handle::default());
        found.is_none().then(|| format!("its Python does not find {library}"))
    }

    /// conda's own base is a tool as much as an environment.
    pub fn is_installation(&self) -> bool {
        self.kind == Kind::Installation || is_conda_base(&self.prefix)
    }

    fn as_virtual(&self) -> Option<Self> {
        let settings = input::read_regular_file(&self.prefix.join("pyvenv.cfg")).ok()?;
        let setting = |wanted: &str| {
            let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
            let found = pairs.rfind(|(key, _)| key.trim().eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.trim())
        };
        let made_with = setting("version").or(setting("version_info")).and_then(Version::leading);
        let library = library_of(&self.prefix, made_with.as_ref())?;
        let home = setting("home").map(PathBuf::from).unwrap_or_default();
        let base_prefix = base_of(&self.executable, &home, &library);
        // The base may have had a patch release since.
        let now = version_in_header(&base_prefix, &library);
        let is_same =
            |now: &Version| made_with.as_ref().is_none_or(|v| v.release() == now.release());
        let version = now.filter(is_same).or(made_with).or_else(|| version_in_name(&library));

        let mut sites = own_sites(&self.prefix, &library);
        let sees_installation = setting("include-system-site-packages")
            .is_none_or(|value| value.eq_ignore_ascii_case("true"));
        if sees_installation {
            sites.extend(user_site(&library, version.as_ref()));
            sites.extend(usual_sites(&base_prefix, &library));
        }
        let kind = Kind::Virtual;
        Some(Self { kind, version, base_prefix, sites, sees_installation, ..self.clone() })
    }

    /// `python312._pth` replaces the usual search, and `import site` in it adds site-packages.
    fn as_embedded(&self) -> Option<Self> {
        if self.executable.parent() != Some(&self.prefix) {
            return None;
        }
        let names: Vec<String> =
            files::entries(&self.prefix).iter().map(|p| files::name(p)).collect();
        let list =
            names.iter().find(|name| name.starts_with("python") && name.ends_with("._pth"))?;
        let minor = |name: &String| name.strip_prefix("python3")?.split('.').next()?.parse().ok();
        let version = names.iter().find_map(minor).map(|minor| Version::new(&[3, minor]));

        let list = input::read_regular_file(&self.prefix.join(list)).ok()?;
        let lines = list.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let (imports, folders): (Vec<_>, Vec<_>) =
            lines.filter(|line| !line.is_empty()).partition(|line| line.starts_with("import "));
        let folder = |line: &str| {
            let path = std::path::absolute(self.prefix.join(line.replace('\\', "/"))).ok()?;
            Some(path.components().collect())
        };
        let mut sites: Vec<PathBuf> = folders.into_iter().filter_map(folder).collect();
        if imports.contains(&"import site") {
            sites.extend(own_sites(&self.prefix, Path::new(WINDOWS_LIBRARY)));
        }
        Some(Self { kind: Kind::Embedded, version, sites, ..self.clone() })
    }

    fn as_whole(&self) -> Option<Self> {
        let records = self.prefix.join("conda-meta");
        let of_python =
            |record: &PathBuf| Version::leading(files::name(record).strip_prefix("python-")?);
        let recorded = files::entries(&records).iter().find_map(of_python);
        let library = library_of(&self.prefix, recorded.as_ref())?;
        let is_conda = records.is_dir();
        if !is_conda && !self.prefix.join(&library).join("os.py").is_file() {
            return None;
        }
        let version = recorded
            .or_else(|| version_in_header(&self.prefix, &library))
            .or_else(|| version_in_name(&library));
        let mut sites = Vec::from_iter(user_site(&library, version.as_ref()));
        let (kind, own) = match is_conda {
            true => (Kind::Conda, own_sites(&self.prefix, &library)),
            false => (Kind::Installation, usual_sites(&self.prefix, &library)),
        };
        sites.extend(own);
        Some(Self { kind, version, sites, sees_installation: !is_conda, ..self.clone() })
    }

    fn has_standard_library(&self) -> bool {
        let Some(version) = &self.version else { return false };
        let library = library_of(&self.base_prefix, Some(version));
        self.kind == Kind::Embedded
            || library.is_some_and(|library| self.base_prefix.join(library).join("os.py").is_file())
    }
}

const WINDOWS_LIBRARY: &str = "Lib";

/// `lib/python3.12`, `lib/python3.13t` or `Lib`, whichever the prefix has for this version.
fn library_of(prefix: &Path, version: Option<&Version>) -> Option<PathBuf> {
    let fits = |folder: &PathBuf| {
        // conda links python3.1 to python3.12.
        let own = version_in_name(folder).filter(|_| !folder.is_symlink());
        own.is_some_and(|own| version.is_none_or(|version| version.release() == own))
    };
    // /usr/lib has thousands of entries, so the usual name is tried before any listing.
    let usual = version.map(|version| prefix.join(format!("lib/python{}", version.release())));
    let listed = || files::entries(prefix.join("lib")).into_iter().rfind(fits);
    match usual.filter(|folder| folder.is_dir()).or_else(listed) {
        Some(folder) => Some(Path::new("lib").join(folder.file_name()?)),
        None => prefix.join(WINDOWS_LIBRARY).is_dir().then(|| WINDOWS_LIBRARY.into()),
    }
}

fn version_in_name(library: &Path) -> Option<Version> {
    let version = Version::leading(files::name(library).strip_prefix("python")?)?;
    (version.numbers().len() == 2).then_some(version)
}

fn version_in_header(prefix: &Path, library: &Path) -> Option<Version> {
    let folder = if library == Path::new(WINDOWS_LIBRARY) { None } else { library.file_name() };
    let header = prefix.join("include").join(folder.unwrap_or_default()).join("patchlevel.h");
    Version::leading(files::defined(&files::read_text(header)?, "PY_VERSION")?)
}

/// The Python that a virtual environment was made with. `home` has its program.
fn base_of(executable: &Path, home: &Path, library: &Path) -> PathBuf {
    if library == Path::new(WINDOWS_LIBRARY) {
        return home.to_owned();
    }
    // `home` may only have a link to it, as ~/.local/bin does.
    let program =
        if executable.is_symlink() { files::real(executable) } else { home.join("python") };
    program.ancestors().nth(2).map(Path::to_owned).unwrap_or_default()
}

fn own_sites(prefix: &Path, library: &Path) -> Vec<PathBuf> {
    let site = prefix.join(library).join("site-packages");
    if library == Path::new(WINDOWS_LIBRARY) { vec![prefix.to_owned(), site] } else { vec![site] }
}

/// Where Debian, Fedora and Python itself put them. Each has only its own folders of these.
fn usual_sites(prefix: &Path, library: &Path) -> Vec<PathBuf> {
    let name = files::name(library);
    let mut sites = Vec::from(
        [
            format!("local/lib/{name}/dist-packages"),
            "lib/python3/dist-packages".to_owned(),
            format!("lib/{name}/dist-packages"),
        ]
        .map(|folder| prefix.join(folder)),
    );
    if prefix.join("lib64").join(&name).join("os.py").is_file() {
        let folders = ["local/lib64", "local/lib", "lib64"];
        sites.extend(folders.map(|folder| prefix.join(folder).join(&name).join("site-packages")));
    }
    sites.extend(own_sites(prefix, library));
    sites.retain(|site| site.is_dir());
    sites
}

fn user_site(library: &Path, version: Option<&Version>) -> Option<PathBuf> {
    if files::variable_path("PYTHONNOUSERSITE").is_some() {
        return None;
    }
    let chosen = files::variable_path("PYTHONUSERBASE");
    let folder = match library == Path::new(WINDOWS_LIBRARY) {
        true => chosen
            .or_else(|| Some(files::variable_path("APPDATA")?.join("Python")))?
            .join(format!("Python3{}", version?.minor())),
        false => chosen.or_else(|| Some(std::env::home_dir()?.join(".local")))?.join(library),
    };
    // Python passes over one that it cannot reach, as under another user's HOME.
    Some(folder.join("site-packages")).filter(|site| site.is_dir())
}
