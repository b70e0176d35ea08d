//! Can the frameworks write to the folders in which they compile kernels?

use super::gpu_frameworks;
use crate::judge::stack::Stack;
use crate::matrix::profiles::{Compiler, Profile};
use crate::report::symptoms::{
    CANNOT_MAP_SEGMENT, DISK_FULL, FOLDER_DENIED, FOLDER_MISSING, Placeholder,
};
use crate::report::{Finding, Fix, Step, codes};
use crate::snapshot::{Folder, FolderFault, FolderUse, Os};
use crate::util::text;

pub fn unusable(stack: &Stack) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    let mut temp: Option<(&Folder, Finding)> = None;
    for folder in &stack.machine.host.folders {
        let Some(finding) = problem(stack, folder) else { continue };
        if folder.purpose == FolderUse::Temp {
            temp = Some((folder, finding.clone()));
        }
        // torch.compile's cache is in the temporary folder, unless it is moved.
        let is_same = |(other, _): &&(&Folder, Finding)| {
            other.path == folder.path && other.purpose != folder.purpose
        };
        findings.push(finding.hidden_by(temp.iter().filter(is_same).map(|(_, cause)| cause)));
    }
    findings
}

fn problem(stack: &Stack, folder: &Folder) -> Option<Finding> {
    let (state, symptom) = match folder.fault? {
        FolderFault::Missing => ("does not exist", FOLDER_MISSING),
        FolderFault::Unwritable => ("is not writable", FOLDER_DENIED),
        FolderFault::Full => ("is full", DISK_FULL),
        FolderFault::NoExec => ("is mounted with noexec", CANNOT_MAP_SEGMENT),
    };
    let users = gpu_frameworks(stack).filter(|(_, profile)| needs(stack, profile, folder));
    let users = text::list(users.map(|(_, profile)| profile.name));
    if users.is_empty() {
        return None;
    }
    let (name, variable) = match folder.purpose {
        FolderUse::Temp if stack.machine.host.os == Os::Windows => ("The temporary folder", "TMP"),
        FolderUse::Temp => ("The temporary folder", "TMPDIR"),
        FolderUse::TritonCache => ("Triton's cache folder", "TRITON_CACHE_DIR"),
        FolderUse::InductorCache => ("torch.compile's cache folder", "TORCHINDUCTOR_CACHE_DIR"),
        FolderUse::CupyCache => ("CuPy's cache folder", "CUPY_CACHE_DIR"),
    };
    let finding = codes::FOLDER_UNUSABLE
        .warn(format!("{name} {state}."))
        .detail(format!("{users} cannot compile kernels without it."))
        .detail(format!("Folder: {}", folder.path))
        .fix(another_folder(stack, folder, variable));
    if folder.purpose == FolderUse::Temp {
        return Some(finding);
    }
    Some(finding.typical(symptom).error_value(Placeholder::Found, &folder.path))
}

fn needs(stack: &Stack, profile: &Profile, folder: &Folder) -> bool {
    if !profile.folders.contains(&folder.purpose) {
        return false;
    }
    match folder.purpose {
        // Python's tempfile and gcc move on to /tmp. XLA does not.
        FolderUse::Temp if profile.compiler == Compiler::OwnPtxas => folder.path == "/tmp",
        FolderUse::InductorCache => {
            gpu_frameworks(stack).any(|(other, _)| Some(other.id) == profile.companion_of)
        }
        FolderUse::Temp | FolderUse::TritonCache | FolderUse::CupyCache => true,
    }
}

fn another_folder(stack: &Stack, folder: &Folder, variable: &'static str) -> Fix {
    let host = &stack.machine.host;
    let is_usable = |other: &&Folder| {
        other.fault.is_none()
            && other.purpose == FolderUse::InductorCache
            && other.path != folder.path
    };
    let Some(usable) = host.folders.iter().find(is_usable) else {
        return Fix::advice(format!(
            "Set {variable} to a writable folder that has free space and is not mounted with \
             noexec. With Docker, --tmpfs /tmp:exec creates one."
        ));
    };
    let path = match folder.purpose {
        FolderUse::Temp => usable.path.clone(),
        _ => host.os.join(&usable.path, &variable.to_lowercase()),
    };
    Fix::new("Use another folder.", [Step::set(variable, path)])
}
