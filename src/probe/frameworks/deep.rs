//! `--deep`: imports a framework in a child and has it compute on the GPU.

use std::process::Command;

use crate::probe::process::{self, Scratch};
use crate::probe::session::Session;
use crate::snapshot::{Cause, Failure, FrameworkId, Outcome, Python};

/// How `deep.py` says that the framework works, but not on the GPU.
const ON_CPU: i32 = 3;

#[derive(Clone)]
pub struct Runner {
    pub python: Python,
    /// The only GPU that the child may see, if it must keep off the others.
    pub gpu: Option<String>,
}

impl Runner {
    pub fn try_on_gpu(&self, session: &Session, id: FrameworkId) -> Outcome {
        run(session, self, &[&id.to_string()])
    }

    /// Imports a package, after the framework that it links.
    pub fn try_import(&self, session: &Session, modules: &[String]) -> Outcome {
        let modules = modules.iter().map(String::as_str);
        run(session, self, &Vec::from_iter(["--import"].into_iter().chain(modules)))
    }
}

fn run(session: &Session, runner: &Runner, arguments: &[&str]) -> Outcome {
    let home = match Scratch::anywhere() {
        Ok(home) => home,
        Err(error) => {
            let failure = Failure::new("making a temporary folder", Cause::NoResources);
            return Outcome::Failed(failure.with_detail(error));
        }
    };
    let mut command = Command::new(crate::probe::files::path(&runner.python.executable));
    command.envs(runner.gpu.iter().map(|uuid| ("CUDA_VISIBLE_DEVICES", uuid)));
    command
        .args(["-B", "-c", include_str!("deep.py")])
        .arg(home.path())
        .args(arguments)
        .env_remove("PYTHONINSPECT")
        .envs([
            // Take no memory from jobs that are running, and write no kernel cache.
            ("TF_FORCE_GPU_ALLOW_GROWTH", "true"),
            ("XLA_PYTHON_CLIENT_PREALLOCATE", "false"),
            ("PYTHONIOENCODING", "utf-8"),
            ("CUDA_CACHE_DISABLE", "1"),
            ("CUPY_CACHE_IN_MEMORY", "1"),
            ("USE_PYTORCH_KERNEL_CACHE", "0"),
            // Else ONNX Runtime records its use, to send it over the network.
            ("ORT_DISABLE_TELEMETRY", "1"),
        ]);
    let mut stage = "Python".to_owned();
    let mut ended = process::run_streaming(&mut command, "", session.deadline, |line| {
        let Some(step) = line.strip_prefix("@stage ") else { return false };
        stage = step.to_owned();
        session.enter(&format!("--deep: {step}"));
        true
    });
    if ended.cause == Some(Cause::Exit(ON_CPU)) {
        ended.cause = Some(Cause::OnCpu);
    }
    ended.output = error_text(&ended.output);
    ended.into_result(&stage).map(drop).into()
}

/// The last exception, else what was logged above the level of information.
fn error_text(output: &str) -> String {
    let end = output.rsplit("Traceback (most recent call last):").next().unwrap_or(output);
    let is_information = |line: &str| {
        line.starts_with("I0000")
            || line.contains(": I ")
            || ["To enable the following", "WARNING: All log messages"]
                .iter()
                .any(|start| line.starts_with(start))
    };
    // A traceback's frames are indented; its error is not.
    crate::util::text::join(
        end.lines().filter(|line| !line.starts_with(' ') && !is_information(line)),
        "\n",
    )
}
