//! The commands and options. Their doc comments are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Args, ColorChoice, Parser, Subcommand, ValueEnum};

use crate::facts::assume::Assumption;
use crate::judge::job::{CacheType, Requirement, tokens};
use crate::matrix;
use crate::report::{CheckId, codes};
use crate::requirements::Spec;
use crate::snapshot::{GpuCount, GpuRequest};
use crate::summary::Expected;
use crate::util::units::Size;

const AFTER_HELP: &str = "\
Without a command, it runs check. To see the options of another command: cuda-preflight run --help

You can also set any option as an environment variable, such as CUDA_PREFLIGHT_MIN_VRAM=8GiB. \
Separate several values with ';'. With CUDA_PREFLIGHT_DISABLE=1, run starts your command unchecked.

Exit codes:
  0    No failure (there may be warnings)
  1    Not ready
  2    A wrong option, or a file that cannot be read
  125  run did not start your command, because the check failed
  126  run could not start your command
  127  run did not find your command";

/// Checks whether GPU work will run on this machine. If not, it shows why and how to fix it.
#[derive(Debug, Parser)]
#[command(version, after_help = AFTER_HELP, max_term_width = 100, args_override_self = true)]
#[command(bin_name = env!("CARGO_PKG_NAME"))]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub check: CheckOptions,
    /// The Python to check if nothing else names one. The Python module passes its own.
    #[arg(long, global = true, hide = true)]
    pub default_python: Option<PathBuf>,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Check this machine (the default)
    Check(CheckOptions),
    /// Check this machine, then start your command if it is ready
    Run {
        /// The command and its arguments. Put -- before it
        #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
        command: Vec<std::ffi::OsString>,
        #[command(flatten)]
        options: Options,
        /// Start the command even if the check fails
        #[arg(long, help_heading = "The result")]
        warn_only: bool,
    },
    /// Find the newest versions that work here, and show how to install them
    Recommend {
        /// Frameworks such as torch or jax, packages such as torchvision or vllm, or a project. You
        /// can limit the version, as in 'torch<2.8' [default: all frameworks except triton]
        #[arg(value_name = "PACKAGE|PATH")]
        named: Vec<PathBuf>,
        #[command(flatten)]
        packages: PackageOptions,
        #[command(flatten)]
        machine: MachineOptions,
        #[command(flatten)]
        output: OutputOptions,
    },
    /// Find the cause of an error in a log, or explain a code such as driver-too-old
    Explain {
        /// A log file (- for standard input), the text of an error, or a code [default: list all
        /// codes]
        #[arg(value_name = "FILE|TEXT|CODE")]
        what: Vec<PathBuf>,
        #[command(flatten)]
        needs: NeedOptions,
        #[command(flatten)]
        probes: ProbeOptions,
        #[command(flatten)]
        cache: CacheOptions,
        #[command(flatten)]
        packages: PackageOptions,
        #[command(flatten)]
        machine: MachineOptions,
        #[command(flatten)]
        verdict: VerdictOptions,
        #[command(flatten)]
        output: OutputOptions,
        /// Print more details
        #[arg(short, long, help_heading = "Output")]
        verbose: bool,
    },
    /// Print the facts about this machine as JSON, for a bug report or for --from
    Snapshot {
        /// Number of GPUs that the job needs, or 'all' [default: what the launcher says, or 1]
        #[arg(long, value_name = "N", help_heading = "Your job")]
        gpus: Option<GpuCount>,
        #[command(flatten)]
        probes: ProbeOptions,
        #[command(flatten)]
        machine: MachineOptions,
        #[command(flatten)]
        output: OutputOptions,
    },
    /// Combine the JSON reports of many machines into one table
    Summarize {
        /// Files with the output of `cuda-preflight --json` [default: standard input]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        needs: NeedOptions,
        /// A folder with your own compatibility tables
        #[arg(long, value_name = "DIR", help_heading = "The machine")]
        compat: Option<PathBuf>,
        #[command(flatten)]
        verdict: VerdictOptions,
        /// The hosts that must report: a number, or names such as gpu[01-08]
        #[arg(long, value_name = "N|HOSTS", help_heading = "The result")]
        expect: Option<Expected>,
        /// Print only these hosts, in the form that sbatch --exclude takes
        #[arg(long, value_name = "WHICH", help_heading = "Output")]
        list: Option<HostList>,
        #[command(flatten)]
        output: OutputOptions,
        /// Leave out host and user names, home folders, GPU UUIDs and process names
        #[arg(long, help_heading = "Output")]
        redact: bool,
        #[command(flatten)]
        detail: DetailOptions,
    },
    /// Print the compatibility tables
    Matrix {
        /// One table [default: all]
        #[arg(ignore_case = true, value_parser = PossibleValuesParser::new(matrix::table_names()))]
        table: Option<String>,
        /// A folder with your own compatibility tables
        #[arg(long, value_name = "DIR", help_heading = "The machine")]
        compat: Option<PathBuf>,
        #[command(flatten)]
        output: OutputOptions,
    },
    /// Print a script for tab completion in your shell
    Completions {
        /// Your shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Args)]
pub struct CheckOptions {
    /// What you want to run: a project's folder, an environment, a project file, a wheel, a program
    /// or a model [default: the job that is found from here]
    #[arg(value_name = "PATH")]
    pub path: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

// Those of `check`. Another command fills in the groups that it has. A doc comment here or on a
// group would become the command's description.
#[derive(Debug, Default, Args)]
pub struct Options {
    #[command(flatten)]
    pub needs: NeedOptions,
    #[command(flatten)]
    pub probes: ProbeOptions,
    #[command(flatten)]
    pub cache: CacheOptions,
    #[command(flatten)]
    pub packages: PackageOptions,
    #[command(flatten)]
    pub machine: MachineOptions,
    #[command(flatten)]
    pub verdict: VerdictOptions,
    /// If a problem may go away by itself, check again for this long, such as 90 (seconds) or 2m
    #[arg(long, value_name = "TIME", value_parser = seconds, help_heading = "The result")]
    pub wait: Option<Duration>,
    /// Check that this container image will start here: the output of docker inspect IMAGE (- for
    /// standard input)
    #[arg(long, value_name = "FILE", help_heading = "Your job")]
    pub image: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputOptions,
    /// Also list what has changed since this snapshot or JSON report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub since: Option<PathBuf>,
    #[command(flatten)]
    pub detail: DetailOptions,

    /// [`Arguments::default_python`], or the Python of the command of `run`.
    #[arg(skip)]
    pub default_python: Option<PathBuf>,
    /// The project of `PATH`.
    #[arg(skip)]
    pub project: Option<PathBuf>,
    /// That project, or the environment of `PATH`.
    #[arg(skip)]
    pub folder: Option<PathBuf>,
    /// The Python script that `PATH` is.
    #[arg(skip)]
    pub script: Option<PathBuf>,
    /// Whether this is `run`.
    #[arg(skip)]
    pub has_command: bool,
    /// The command of `run`, if it is no script.
    #[arg(skip)]
    pub command_program: Option<PathBuf>,
    /// What that command says of its GPUs.
    #[arg(skip)]
    pub command_gpus: GpuRequest,
    /// The options that a snapshot does not record, typed or from variables.
    #[arg(skip)]
    pub job_words: Vec<String>,
}

#[derive(Debug, Default, Args)]
pub struct NeedOptions {
    /// Free memory that the job needs on each of its GPUs, such as 8GiB or 500MiB
    #[arg(long, value_name = "SIZE", help_heading = "Your job")]
    pub min_vram: Option<Size>,
    /// Number of GPUs that the job needs, or 'all' [default: what the launcher says, or 1]
    #[arg(long, value_name = "N", help_heading = "Your job")]
    pub gpus: Option<GpuCount>,
    /// Require a version of driver, cuda, cudnn, ptxas or cc (compute capability), such as
    /// 'cuda>=12.1,<13'; a card's size, such as 'vram>=80GB'; or one of bf16, fp8, nvenc, nvdec, egl,
    /// vulkan, opencl and containers. Can be repeated
    #[arg(long, value_name = "EXPR", help_heading = "Your job")]
    pub require: Vec<Requirement>,
}

#[derive(Debug, Default, Args)]
pub struct ProbeOptions {
    /// Check that this model fits: a folder, a GGUF file, or a name in the Hugging Face cache
    #[arg(long, value_name = "PATH", action = clap::ArgAction::Append, help_heading = "Your job")]
    pub model: Option<PathBuf>,
    /// The job compiles CUDA code. Test this by compiling a small file with nvcc
    #[arg(long, help_heading = "Your job")]
    pub build: bool,
    /// Check a compiled program or library, such as llama-server. Can be repeated
    #[arg(long, value_name = "PATH", help_heading = "Your job")]
    pub program: Vec<PathBuf>,
    /// Also import each GPU package, run a small test on the GPU, and test the links between
    /// several GPUs. This is slower
    #[arg(long, help_heading = "The machine")]
    pub deep: bool,
}

#[derive(Debug, Default, Args)]
pub struct CacheOptions {
    /// The tokens that the model needs room for, such as 32K [default: as many as fit]
    #[arg(long, value_name = "TOKENS", value_parser = tokens, help_heading = "Your job")]
    pub context: Option<u64>,
    /// The type of the model's cache, such as fp8 or q8_0 [default: 16-bit]
    #[arg(long, value_name = "TYPE", help_heading = "Your job")]
    pub kv_cache_dtype: Option<CacheType>,
}

#[derive(Debug, Default, Args)]
pub struct PackageOptions {
    /// Check a package before you install it, such as torch==2.7.1, vllm or a .whl file. Can be
    /// repeated
    #[arg(long = "for", value_name = "SPEC", value_parser = Spec::of_any_package, help_heading = "Your job")]
    pub for_packages: Vec<Spec>,
    /// Check the packages in a requirements file, pyproject.toml, lock file, conda environment or
    /// project's folder, or in lines of pip install (- for standard input). Can be repeated
    #[arg(short, long, value_name = "FILE", help_heading = "Your job")]
    pub requirements: Vec<PathBuf>,
    /// Also check this extra or dependency group of the project. Can be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Your job")]
    pub extra: Vec<String>,
}

#[derive(Debug, Default, Args)]
pub struct MachineOptions {
    /// The Python or virtual environment to check [default: the activated one, that on PATH, or the
    /// project's]
    #[arg(long, value_name = "PATH", help_heading = "Your job")]
    pub python: Option<PathBuf>,
    /// Pretend that the machine is different, such as gpu=H100 or cuda=none. The keys are host, os,
    /// arch, python, gpu, gpus, vram, free-vram, driver, cuda, ptxas, cudnn and shm. Can be repeated
    #[arg(long, value_name = "KEY=VALUE", help_heading = "The machine")]
    pub assume: Vec<Assumption>,
    /// Do not look at this machine. Use only what --assume says
    #[arg(long, help_heading = "The machine")]
    pub no_probe: bool,
    /// Use a snapshot, a JSON report, or pasted text such as the output of nvidia-smi, instead of
    /// this machine (- for standard input)
    #[arg(long, value_name = "FILE", help_heading = "The machine")]
    pub from: Option<PathBuf>,
    /// Time limit for the whole check, such as 90 (seconds) or 2m [default: 30, or 120 with --deep,
    /// and 6 more for each further GPU]
    #[arg(long, value_name = "TIME", value_parser = positive_seconds, help_heading = "The machine")]
    pub timeout: Option<Duration>,
    /// A folder with your own compatibility tables
    #[arg(long, value_name = "DIR", help_heading = "The machine")]
    pub compat: Option<PathBuf>,
    /// Skip this check. Can be repeated
    #[arg(
        long,
        value_name = "CHECK",
        value_delimiter = ',',
        ignore_case = true,
        help_heading = "The result"
    )]
    pub skip: Vec<CheckId>,
    /// Leave out host and user names, home folders, GPU UUIDs and process names
    #[arg(long, help_heading = "Output")]
    pub redact: bool,
}

#[derive(Debug, Default, Args)]
pub struct VerdictOptions {
    /// Do not fail or warn for this code, such as vram-low. Can be repeated
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = finding_code, help_heading = "The result")]
    pub ignore: Vec<&'static str>,
    /// Treat warnings as failures
    #[arg(long, help_heading = "The result")]
    pub strict: bool,
}

#[derive(Debug, Default, Args)]
pub struct OutputOptions {
    /// The form of the output. Markdown is for bug reports [default: text]
    #[arg(
        long,
        value_name = "FORM",
        ignore_case = true,
        overrides_with = "json",
        help_heading = "Output"
    )]
    pub format: Option<Format>,
    /// The same as --format json
    #[arg(long, help_heading = "Output")]
    pub json: bool,
    /// Also write the result to this file. Without --format, the ending .json or .md picks the form
    #[arg(long = "output", value_name = "FILE", help_heading = "Output")]
    pub file: Option<PathBuf>,
    /// For the Python module: prints the JSON whatever goes to a file, and then a line of texts.
    #[arg(long, hide = true, help_heading = "Output")]
    pub print_json: bool,
    /// When to use color. NO_COLOR also turns it off
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = "Output")]
    pub color: ColorChoice,
}

#[derive(Debug, Default, Args)]
pub struct DetailOptions {
    /// Print only warnings and failures
    #[arg(short, long, overrides_with = "verbose", help_heading = "Output")]
    pub quiet: bool,
    /// Print more details
    #[arg(short, long, help_heading = "Output")]
    pub verbose: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Markdown,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum HostList {
    NotReady,
    MachineFaults,
}

fn finding_code(code: &str) -> Result<&'static str, String> {
    codes::find(code).map(|kind| kind.code)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    const A_YEAR: f64 = 365.0 * 86_400.0;
    let text = text.trim();
    let units = [("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0)];
    let with_unit = units.iter().find_map(|(name, unit)| Some((text.strip_suffix(name)?, *unit)));
    let (number, unit) = with_unit.unwrap_or((text, 1.0));
    match number.trim_end().parse::<f64>().map(|number| number * unit) {
        Ok(seconds @ 0.0..=A_YEAR) => Ok(Duration::from_secs_f64(seconds.abs())),
        _ => {
            Err("expected a number of seconds, such as 30, or a time such as 2m (at most one year)")
        }
    }
}

fn positive_seconds(text: &str) -> Result<Duration, &'static str> {
    let time = seconds(text)?;
    if time.is_zero() {
        return Err("expected a number of seconds above 0");
    }
    Ok(time)
}
