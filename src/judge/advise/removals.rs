//! The installed distributions that would clash with a new build, and that pip would leave there.

use crate::judge::stack::Stack;
use crate::matrix::Published;
use crate::matrix::libraries::Library;
use crate::matrix::profiles::{Compiler, profile};
use crate::snapshot::{Framework, FrameworkId, Python};
use crate::util::units::Version;

/// The wheels that a uv project pins itself, and that a new PyTorch pins otherwise.
pub fn pinned_by_project(stack: &Stack, build: &Published) -> Vec<String> {
    let project =
        stack.machine.uv_project.iter().filter(|_| profile(build.id).libraries.pins_wheels);
    let mut names: Vec<String> = project.flat_map(|one| one.dependencies.clone()).collect();
    names.retain(|name| stack.job.packages.pinned_parts().any(|spec| spec.name == *name));
    names
}

pub fn conflicting(stack: &Stack, build: &Published) -> Vec<String> {
    let machine = stack.machine;
    let Some(old) = machine.frameworks.iter().find(|framework| framework.id == build.id) else {
        return Vec::new();
    };
    let Some(python) = machine.python.known() else { return Vec::new() };
    let mut names = with_same_files(python, old, build);
    let Some(major) = build.wheel.cuda.as_ref().map(Version::major) else { return names };
    if build.id == FrameworkId::Jax {
        let others = python.jax_plugins().into_iter().filter(|(own, _)| *own != major);
        names.extend(others.map(|(_, package)| package.name.clone()));
    }
    let left = old.cuda().map(Version::major).filter(|left| *left != major);
    if let Some(left) = left.filter(|left| !has_other_users(stack, build.id, *left)) {
        names.extend(in_shared_folders(python, left, major));
    }
    if !has_other_users(stack, build.id, major + 1) {
        names.extend(found_first(stack, python, old, major + 1));
    }
    names
}

/// Two distributions of one framework overwrite each other's files, and removing one takes them.
fn with_same_files(python: &Python, old: &Framework, build: &Published) -> Vec<String> {
    let shared = python.overwrites.iter().find(|file| file.claimed_by.contains(&old.distribution));
    match shared {
        Some(file) => file.claimed_by.clone(),
        None => {
            Vec::from_iter((old.distribution != build.name()).then(|| old.distribution.clone()))
        }
    }
}

fn has_other_users(stack: &Stack, id: FrameworkId, major: u32) -> bool {
    let is_meant = |cuda: Option<&Version>| cuda.is_some_and(|cuda| cuda.major() == major);
    let mut others = stack.machine.frameworks.iter().filter(|other| other.id != id);
    let mut untied = stack.packages().filter(|package| !package.links(id));
    others.any(|other| is_meant(other.cuda())) || untied.any(|package| is_meant(package.cuda()))
}

/// The wheels of these libraries have the same files for two CUDA majors.
fn in_shared_folders(python: &Python, left: u32, new: u32) -> Vec<String> {
    let mut names = Vec::new();
    for library in [Library::Cudnn, Library::Nccl, Library::CusparseLt, Library::Nvshmem] {
        let installed = |major| library.wheel(major).filter(|name| python.package(name).is_some());
        // Removing it would take the files of the other too.
        names.extend(installed(left).filter(|_| installed(new).is_none()));
    }
    names
}

/// JAX takes the ptxas of a `later` CUDA before its own, and CuPy all that CUDA's libraries.
fn found_first(stack: &Stack, python: &Python, framework: &Framework, later: u32) -> Vec<String> {
    let mut names: Vec<String> = match profile(framework.id).compiler {
        Compiler::XlaForAll => {
            let wheels = stack.matrix.ptxas.wheel.iter().filter(|(cuda, _)| cuda.major() == later);
            wheels.map(|(_, wheel)| wheel.package.clone()).collect()
        }
        Compiler::NvrtcForAll => {
            let libraries = framework.libraries.iter().filter_map(|library| library.kind());
            libraries.chain([Library::Cudart]).filter_map(|library| library.wheel(later)).collect()
        }
        _ => Vec::new(),
    };
    names.retain(|name| python.package(name).is_some());
    names.sort();
    names.dedup();
    names
}
