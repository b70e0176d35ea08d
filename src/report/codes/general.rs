//! Codes that any check can give.

use crate::report::Examined::*;
use crate::report::{CheckId, GeneralFix, Kind, RuledOut, Scope};

codes!(
    pub static REQUIREMENT_UNMET: Kind = Kind {
        code: "requirement-unmet",
        check: None,
        scope: Scope::Job,
        title: "One of your requirements is not met, or could not be checked",
        explanation: "You asked for something with --require, --min-vram or --gpus. The check \
                      fails if the machine does not have it, and also if it cannot tell. Without \
                      these options, an unknown version or size is not a failure.",
        symptoms: &[],
        fix: GeneralFix::advice(
            "Install what the requirement asks for, use another machine, or change the \
             requirement.",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static NOT_CHECKED: Kind = Kind {
        code: "not-checked",
        check: None,
        scope: Scope::Job,
        title: "Something could not be checked",
        explanation: "A part of the check did not run. Time ran out, a system limit is too low, \
                      or it is not clear what the job will install. That part may work or not, so \
                      the result is \"Not sure\". This is a failure when it is the GPU test \
                      itself, and a warning otherwise. What you leave out with --skip or \
                      --no-probe is not reported.",
        symptoms: &[],
        fix: GeneralFix::advice(
            "Check again with more time (--timeout), or with higher limits on open files and \
             processes (ulimit).",
        ),
        ruled_out: RuledOut::Never,
    };

    pub static ENVIRONMENT_LEFT_OUT: Kind = Kind {
        code: "environment-left-out",
        check: Some(CheckId::Project),
        scope: Scope::Job,
        title: "The project has an environment that was not checked",
        explanation: "One Python environment is checked at a time. If your job runs in another \
                      one, the result says nothing about it.",
        symptoms: &[],
        fix: GeneralFix::advice("Name the job's environment with --python."),
        ruled_out: RuledOut::Never,
    };

    pub static OTHER_VERSION_INSTALLED: Kind = Kind {
        code: "other-version-installed",
        check: Some(CheckId::Project),
        scope: Scope::Job,
        title: "The project's environment has another version than its files ask for",
        explanation: "The job runs with what is installed, so that was checked. Installing from \
                      the project's files again would replace it.",
        symptoms: &[],
        fix: GeneralFix::advice("To check what the file would install, give it to -r."),
        ruled_out: RuledOut::Never,
    };

    pub static UNKNOWN_VERSION: Kind = Kind {
        code: "unknown-version",
        check: None,
        scope: Scope::Job,
        title: "This GPU or version is not in the compatibility table",
        explanation: "It is probably newer than this cuda-preflight. It is still checked by \
                      reading its files and running the real tools. Being unknown is never a \
                      failure.",
        symptoms: &[],
        fix: GeneralFix::advice("Update cuda-preflight, or add your own table with --compat."),
        ruled_out: RuledOut::When(&[Framework]),
    };
);
