//! Getting a host compiler that nvcc accepts.

use crate::report::{Fix, PackageManager, Step};
use crate::snapshot::{
    CompilerFamily, InstalledCompiler, Nvcc, NvccFlags, Os, Snapshot, folder_of,
};

/// An installed compiler within nvcc's limits, and of a number below `below`. gcc comes first,
/// because PyTorch is built with it.
pub fn switch(machine: &Snapshot, nvcc: &Nvcc, below: Option<u32>) -> Option<Fix> {
    let serves = |other: &&InstalledCompiler| {
        nvcc.limit_against(&other.release).is_none()
            && below.is_none_or(|below| other.release.number() < below)
    };
    let best = nvcc.other_compilers.iter().filter(serves).max_by_key(|other| {
        (other.release.family != CompilerFamily::Clang, other.release.number())
    })?;
    let text = format!("Use {}, which is already installed.", best.release);
    Some(Fix::new(text, select(machine, nvcc, &best.c, &best.cxx)))
}

/// PyTorch reads `CC` and `CXX`. nvcc by itself reads only its flags.
fn select(machine: &Snapshot, nvcc: &Nvcc, c: &str, cxx: &str) -> Vec<Step> {
    let flags = |name| NvccFlags::parse(machine.variable(name).unwrap_or_default());
    let is_last = flags(NvccFlags::APPEND).host_compiler.is_some();
    let variable = if is_last { NvccFlags::APPEND } else { NvccFlags::PREPEND };
    let quote = if cxx.contains(char::is_whitespace) { "\"" } else { "" };
    let option = format!("-ccbin {quote}{cxx}{quote}");
    let words = [flags(variable).others, vec![&option]].concat();
    let for_nvcc = nvcc.reads_flag_variables().then(|| Step::set(variable, words.join(" ")));
    if machine.host.os != Os::Windows {
        return [Step::set("CC", c), Step::set("CXX", cxx)].into_iter().chain(for_nvcc).collect();
    }
    // cmd cannot set a value that contains quotes, so the folder goes on PATH.
    let named_by = nvcc.host_compiler.as_ref().and_then(|compiler| compiler.variable.as_deref());
    let variables = [NvccFlags::APPEND, NvccFlags::PREPEND, "NVCC_CCBIN"].into_iter();
    let unset = variables.filter(|name| named_by == Some(name)).map(Step::UnsetVariable);
    unset.chain([Step::PrependPath("PATH", folder_of(cxx).to_owned())]).collect()
}

/// For a machine with no C++ compiler, or none of the system's own in use.
pub fn install_default(machine: &Snapshot, nvcc: &Nvcc) -> Fix {
    if machine.host.os == Os::Windows {
        return visual_studio(nvcc);
    }
    let Some(manager) = PackageManager::of(&machine.host) else {
        let wanted = nvcc.limit(CompilerFamily::Gcc).map_or("gcc".to_owned(), ToString::to_string);
        return Fix::advice(format!("Install {wanted}, with its C++ compiler g++."));
    };
    let package = if manager == PackageManager::Apt { "g++" } else { "gcc-c++" };
    let mut steps = vec![Step::system_install([package])];
    let is_overruled = nvcc.host_compiler.as_ref().is_some_and(|compiler| {
        compiler.variable.is_some()
            || !(compiler.release.is_absent() || is_systems(&compiler.program))
    });
    if is_overruled {
        steps.extend(select(machine, nvcc, "/usr/bin/gcc", "/usr/bin/g++"));
    }
    Fix::new("Install your system's C++ compiler.", steps)
}

/// For a compiler outside nvcc's limits.
pub fn install_supported(machine: &Snapshot, nvcc: &Nvcc) -> Vec<Fix> {
    if machine.host.os == Os::Windows {
        return vec![visual_studio(nvcc)];
    }
    let newest = nvcc.limit(CompilerFamily::Gcc).and_then(|limit| limit.newest);
    let from_conda = newest.and_then(|major| from_conda(machine, nvcc, major));
    // A distribution has packages of gcc releases older than its own, and rarely of newer ones.
    let is_own_too_new = nvcc.host_compiler.as_ref().is_some_and(|compiler| {
        let is_gcc = compiler.release.known().is_some_and(|one| one.family == CompilerFamily::Gcc);
        is_gcc && is_systems(&compiler.program)
    });
    let from_system = match newest {
        Some(major) if is_own_too_new => older_gcc(machine, nvcc, major),
        _ => install_default(machine, nvcc),
    };
    from_conda.into_iter().chain([from_system]).collect()
}

fn is_systems(program: &str) -> bool {
    matches!(folder_of(program), "/usr/bin" | "/bin")
}

fn from_conda(machine: &Snapshot, nvcc: &Nvcc, major: u32) -> Option<Fix> {
    let prefix = machine.non_empty_variable("CONDA_PREFIX")?;
    let program = |name| machine.host.os.join(prefix, name);
    let mut steps = vec![Step::conda_install([format!("gxx={major}")])];
    steps.extend(select(machine, nvcc, &program("bin/gcc"), &program("bin/g++")));
    Some(Fix::new(format!("Install gcc {major} in this conda environment."), steps))
}

fn older_gcc(machine: &Snapshot, nvcc: &Nvcc, major: u32) -> Fix {
    let is_fedora = machine.host.distribution.first().is_some_and(|id| id == "fedora");
    let package = match PackageManager::of(&machine.host) {
        Some(PackageManager::Apt) => format!("g++-{major}"),
        Some(PackageManager::Zypper) => format!("gcc{major}-c++"),
        Some(PackageManager::Dnf) if is_fedora => format!("gcc{major}-c++"),
        _ => return Fix::advice(format!("Install gcc {major}, and set CC and CXX to it.")),
    };
    let mut steps = vec![Step::system_install([package])];
    let program = |name| format!("/usr/bin/{name}-{major}");
    steps.extend(select(machine, nvcc, &program("gcc"), &program("g++")));
    Fix::new(format!("Install gcc {major}, if your distribution still has it."), steps)
}

fn visual_studio(nvcc: &Nvcc) -> Fix {
    let limit = nvcc.limit(CompilerFamily::Msvc).map(|limit| format!(", and choose {limit}"));
    Fix::advice(format!(
        "Install the Visual Studio Build Tools with \"Desktop development with C++\"{}. Then use \
         their x64 Native Tools Command Prompt.",
        limit.unwrap_or_default()
    ))
}

/// For a compilation that failed while nvcc had extra options.
pub fn without_flags(machine: &Snapshot) -> Option<Fix> {
    let has_options = |name: &&str| {
        !NvccFlags::parse(machine.variable(name).unwrap_or_default()).others.is_empty()
    };
    let set = [NvccFlags::PREPEND, NvccFlags::APPEND].into_iter().filter(has_options);
    let steps: Vec<Step> = set.map(Step::UnsetVariable).collect();
    (!steps.is_empty()).then(|| Fix::new("Try without the extra options for nvcc.", steps))
}
