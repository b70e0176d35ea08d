//! Choosing and installing a cuDNN.

use super::{own_folder, prepend_libraries, toolkit};
use crate::judge::stack::Stack;
use crate::matrix::libraries::Library;
use crate::report::{Fix, Install, Installable, Step};
use crate::snapshot::{Cudnn, Origin};
use crate::util::units::Version;

pub const ARCHIVE: &str = "https://developer.nvidia.com/cudnn-archive";

/// Installs, in place of `current`, the newest wanted release that supports the GPUs.
pub fn install(stack: &Stack, current: Option<&Cudnn>, wanted: impl Fn(&Version) -> bool) -> Fix {
    let (machine, os) = (stack.machine, stack.machine.host.os);
    let newest_for = |major| {
        let version = stack.matrix.cudnn.newest_wheel(os, major, stack.oldest_gpu(), &wanted)?;
        Some((major, Library::Cudnn.wheel(major)?, version))
    };
    let majors = cuda_majors(stack, current);
    let Some((major, wheel, version)) = majors.iter().copied().find_map(newest_for) else {
        return from_archive(stack, &majors, wanted);
    };
    let requirement = Installable::exactly(wheel, version);
    if current.is_some_and(is_in_wheel) {
        let install = Step::Install(Install::again([requirement]));
        return Fix::new(format!("Install cuDNN {version}."), [install]);
    }
    let target = own_folder(machine, &format!("cudnn-{version}"));
    let folder = os.join(&target, &Library::Cudnn.wheel_folder(os, major));
    Fix::new(
        format!("Install cuDNN {version}, and put it first on {}.", os.library_path_variable()),
        [
            Step::Install(
                Install { is_alone: true, ..Install::of([requirement]) }.into_folder(&target),
            ),
            prepend_libraries(machine, [folder]),
        ],
    )
}

/// For the releases that have no wheel.
fn from_archive(stack: &Stack, cuda_majors: &[u32], wanted: impl Fn(&Version) -> bool) -> Fix {
    let mut rows = stack.matrix.cudnn.release.iter().rev().filter(|(version, row)| {
        wanted(version) && !row.unverified.0 && supports_gpus(stack, version)
    });
    let found = rows.find_map(|(version, row)| {
        Some((version, cuda_majors.iter().find(|major| row.cuda.contains(major))?))
    });
    Fix::advice(match found {
        Some((version, major)) => {
            format!("Install cuDNN {version} for CUDA {major} from {ARCHIVE}")
        }
        None => "No cuDNN supports both your GPU and a CUDA version that works here.".to_owned(),
    })
}

pub fn supports_gpus(stack: &Stack, cudnn: &Version) -> bool {
    let row = stack.matrix.cudnn.row(cudnn);
    row.is_some_and(|row| stack.oldest_gpu().is_none_or(|gpu| gpu >= row.oldest_gpu))
}

fn is_in_wheel(cudnn: &Cudnn) -> bool {
    cudnn.origin == Origin::Wheel
}

/// The CUDA majors that a new cuDNN may be built for, the best first.
fn cuda_majors(stack: &Stack, current: Option<&Cudnn>) -> Vec<u32> {
    // A wheel brings its own CUDA, so the toolkit does not matter to it.
    let toolkit = if current.is_some_and(is_in_wheel) { None } else { future_toolkit(stack) };
    let known = toolkit.map(Version::major).or(current.and_then(|cudnn| cudnn.cuda_major));
    let mut majors = known.map_or(vec![12, 11], |major| vec![major]);
    majors.retain(|major| !stack.is_driver_too_old_for(&Version::new(&[*major])));
    majors
}

/// The toolkit in use or, if that is too new for this machine, the one that its fix installs.
pub fn future_toolkit<'a>(stack: &Stack<'a>) -> Option<&'a Version> {
    let active = stack.toolkit_version()?;
    if stack.is_driver_too_old_for(active) || stack.no_longer_supported(Some(active), &[]).is_some()
    {
        return toolkit::best_release(stack, |_| true).or(Some(active));
    }
    Some(active)
}
