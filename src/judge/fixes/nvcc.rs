//! Getting an nvcc that suits the GPUs, the driver and PyTorch.

use super::toolkit;
use crate::judge::stack::Stack;
use crate::report::{Fix, Step};
use crate::snapshot::Os;
use crate::util::units::Version;

/// None if no release is `wanted` and suits the machine.
pub fn another(stack: &Stack, wanted: impl Fn(&Version) -> bool) -> Option<Fix> {
    let own = stack.extension_builder().map(|(_, cuda)| cuda);
    let matches =
        |cuda: &Version| wanted(cuda) && own.is_none_or(|own| own.major() == cuda.major());
    switch(stack, matches).or_else(|| Some(install(stack, release(stack, matches)?)))
}

/// For when [`another`] finds none.
pub fn no_release(stack: &Stack) -> String {
    match stack.extension_builder() {
        Some((framework, cuda)) => format!(
            "{} needs the nvcc of CUDA {}, which does not support this driver or GPU. Use a build for \
             another CUDA version, and install that toolkit.",
            framework.label(),
            cuda.major()
        ),
        None => toolkit::no_release(stack).to_owned(),
    }
}

fn switch(stack: &Stack, wanted: impl Fn(&Version) -> bool) -> Option<Fix> {
    let in_use = stack.nvcc().known().map(|nvcc| nvcc.path.clone());
    let all = stack.machine.toolkits.items().iter();
    let others = all.filter(|toolkit| toolkit.nvcc.is_some() && toolkit.nvcc != in_use);
    let versioned = others.filter_map(|toolkit| Some((toolkit.version.as_ref()?, &toolkit.root)));
    let (cuda, root) = toolkit::best(stack, versioned.filter(|(cuda, _)| wanted(cuda)))?;
    let text = format!("Use the nvcc of CUDA {}, which is already installed.", cuda.release());
    Some(Fix::new(text, toolkit::select(stack.machine, root)))
}

/// The framework's own if it can be. With no driver to go by, the newest.
fn release<'a>(stack: &Stack<'a>, wanted: impl Fn(&Version) -> bool) -> Option<&'a Version> {
    let exactly = |one: &Version| toolkit::best_release(stack, |cuda| cuda == one && wanted(cuda));
    let own = stack.extension_builder().and_then(|(_, cuda)| exactly(&cuda.release()));
    own.or_else(|| match stack.driver_cuda() {
        Some(_) => toolkit::best_release(stack, &wanted),
        None => stack.matrix.cuda.toolkits().rev().find_map(exactly),
    })
}

pub fn install(stack: &Stack, cuda: &Version) -> Fix {
    let (machine, cuda) = (stack.machine, cuda.release());
    let prefix = machine.non_empty_variable("CONDA_PREFIX");
    // conda-forge's CUDA 11 has no compiler.
    let Some(prefix) = prefix.filter(|_| cuda.major() >= 12) else {
        return toolkit::install(stack, &cuda);
    };
    // PyTorch's headers include those of cuBLAS and cuSPARSE.
    let headers = stack.extension_builder().map(|_| "cuda-libraries-dev");
    let version = format!("cuda-version={cuda}");
    let install = Step::conda_install(["cuda-nvcc"].into_iter().chain(headers).chain([&*version]));
    let root = match machine.host.os {
        Os::Windows => Os::Windows.join(prefix, "Library"),
        Os::Linux | Os::Wsl => prefix.to_owned(),
    };
    let steps = [install].into_iter().chain(toolkit::select(machine, &root));
    Fix::new(format!("Install nvcc {cuda} in this conda environment."), steps)
}
