//! `-h` fits one screen, and starts with examples. `--help` has every option.

use clap::Command;

const MAIN: &str = "\
Examples:
  cuda-preflight                          Check this machine, and the job in this folder
  cuda-preflight PATH                     Check a project, environment, wheel, program or model
  cuda-preflight --for vllm               Check a package before you install it
  cuda-preflight --min-vram 8GiB --json   Require free memory, and print JSON
  cuda-preflight explain crash.log        Find the cause of an error
  cuda-preflight run -- python train.py   Check, and then start a command

Checks whether GPU work will run on this machine. If not, it shows why and how to fix it.
";
/// What the other commands with many options start with.
const EXAMPLES: [(&str, &str); 6] = [
    (
        "check",
        "  cuda-preflight check .                     A project, with its environment and its files
  cuda-preflight check -r requirements.txt   These packages, before you install them
  cuda-preflight check --python .venv --deep  Also import them, and test them on the GPU",
    ),
    (
        "run",
        "  cuda-preflight run -- python train.py
  cuda-preflight run --min-vram 14GiB --wait 2m -- vllm serve my-model
  cuda-preflight run -- pip install torch",
    ),
    (
        "recommend",
        "  cuda-preflight recommend torch torchvision
  cuda-preflight recommend .",
    ),
    (
        "explain",
        "  cuda-preflight explain crash.log
  cuda-preflight explain 'CUDA error: no kernel image is available'
  cuda-preflight explain driver-too-old",
    ),
    ("snapshot", "  cuda-preflight snapshot --redact --output machine.json"),
    ("summarize", "  srun --ntasks-per-node=1 cuda-preflight --json | cuda-preflight summarize"),
];

/// The program as `-h` shows it.
pub fn short(program: Command) -> Command {
    let more = |name: &str| format!("All options: cuda-preflight {name}--help");
    let program = EXAMPLES.into_iter().fold(program, |program, (name, examples)| {
        let template = format!(
            "Examples:\n{examples}\n\n{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}",
            more(&format!("{name} "))
        );
        program.mut_subcommand(name, |command| command.help_template(template))
    });
    program.help_template(format!("{MAIN}\nCommands:\n{{subcommands}}\n\n{}", more("")))
}
