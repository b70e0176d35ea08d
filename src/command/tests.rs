//! Holds the reading of shell lines and scripts to the real dash and bash.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::process::{ProcessState, Word};
use super::trace::{Start, Trace};
use crate::matrix::commands::CommandTable;
use crate::snapshot::VISIBLE_DEVICES;

const MAX_STEPS: usize = 6;

/// `JOB` becomes a program that no other step starts, and `WORDS` some arguments.
const JOBS: &[&str] = &[
    "JOB WORDS",
    "JOB WORDS",
    "exec JOB WORDS",
    "A=WORD JOB WORDS",
    "A=1 B=$A JOB WORDS",
    "CUDA_VISIBLE_DEVICES= JOB WORDS",
    "A=WORD exec JOB WORDS",
    "env A=WORD JOB WORDS",
    "env -u SET JOB WORDS",
    "env -i A=1 $ROOT/bin/JOB WORDS",
    "env -C $ROOT/sub JOB WORDS",
    "nice -n 5 timeout 60 JOB WORDS",
    "nohup JOB WORDS > /dev/null 2>&1",
    "JOB WORDS 2>&1 | tee $ROOT/log",
    "JOB WORDS > $ROOT/log",
    "JOB WORDS &> /dev/null; wait",
    "JOB WORDS & wait",
    "JOB --fail WORDS",
    "JOB \\\n  --long WORD \\\n  WORDS # a comment",
    "JOB WORDS <<EOF\ntext\nEOF\n:",
    "(cd sub && JOB WORDS)",
    "{ export A=WORD; JOB WORDS; }",
    "sh -c 'exec JOB \"$@\" $A' inner WORDS",
    "pass.sh JOB WORDS",
    "sh $ROOT/bin/pass.sh JOB WORDS",
    "set -- JOB WORDS; exec \"$@\"",
    "{ P=JOB; $P WORDS; }",
    "if [ -n \"$A\" ]; then exec JOB WORDS; fi",
    "for i in 1 2; do JOB $i; done",
    "eval JOB WORDS",
    "main() { JOB WORDS; }; main",
    "command JOB WORDS",
    "time JOB WORDS",
    "! JOB WORDS",
];

const STEPS: &[&str] = &[
    "set -e",
    "set -eux",
    "set -euo pipefail",
    "set -a",
    "set +a",
    "set -f",
    "set -- WORDS",
    "shift",
    "A=WORD",
    "B=WORD",
    "A=WORD B=WORD",
    "SET=WORD",
    "A+=x",
    "IFS=,",
    "export A",
    "export A=WORD",
    "export A=WORD B=WORD",
    "export \"B=two words\"",
    "export CUDA_VISIBLE_DEVICES=0,1",
    "export PATH=$ROOT/sub:$PATH",
    "export LD_LIBRARY_PATH=\"/opt/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"",
    "export A=~/x:~/y",
    "export -n SET",
    "A=1 export B=2",
    "A=1 :",
    "A=1 true",
    "unset A",
    "unset SET B",
    "readonly B=1",
    "declare -x A=1",
    ": ${A:=WORD}",
    ": \"${B:=8000}\"",
    "cd sub",
    "cd $ROOT/link",
    "cd ..",
    "cd missing",
    "cd",
    "cd \"$(dirname \"$0\")\"",
    "cd sub || exit 1",
    "(export A=inner; cd sub)",
    "export A=piped | cat",
    ". $ROOT/settings.sh",
    "source $ROOT/settings.sh",
    ". ./missing.sh",
    "echo WORDS",
    "echo \"started $(date)\"",
    "echo x > $ROOT/data",
    "cat > $ROOT/data <<EOF\nx\nEOF\n:",
    "touch $ROOT/data",
    "echo $(touch $ROOT/data)",
    "mkdir -p $ROOT/out",
    "ls missing",
    "printf '%s\\n' WORD",
    "printf -v A x",
    "read A",
    "true",
    "false",
    "[ -n \"$A\" ]",
    "test -d sub",
    "exit",
    "exit 0",
    "exit 1",
    "trap 'echo end' EXIT",
    "umask 022",
    "ulimit -n 512",
    "cd() { :; }",
    "exec 2>&1",
    "case $A in 1) export B=2;; esac",
    "while false; do :; done",
];

const WORDS: &[&str] = &[
    "plain",
    "--name=value",
    "-tp",
    "2",
    "''",
    "\"\"",
    "'two words'",
    "\"two words\"",
    "two\\ words",
    "'a|b;c&d'",
    "\"it's\"",
    "'{\"k\": [1, 2]}'",
    "\"{\\\"k\\\": 1}\"",
    "\"a\\b\\\\c\\$d\"",
    "a\\\nb",
    "\"a\\\nb\"",
    "'a\\\nb'",
    "a#b",
    "é",
    "$A",
    "\"$A\"",
    "${B}",
    "x${A}y",
    "\"x $B\"",
    "$SET",
    "\"$SET\"",
    "$SPACED",
    "a$SPACED\"\"",
    "$EMPTY",
    "\"$EMPTY\"",
    "$UNSET",
    "${UNSET:-a b}",
    "\"${UNSET:-a b}\"",
    "${EMPTY-x}",
    "${EMPTY:-$SET}",
    "${A:+--a $A}",
    "${UNSET:-\"a b\"}",
    "${SET:?}",
    "${#SET}",
    "${SET%e}",
    "$1",
    "\"$2\"",
    "${1:-first}",
    "\"$@\"",
    "$@",
    "$*",
    "\"$*\"",
    "\"x$@\"",
    "$#",
    "$0",
    "$?",
    "$PWD",
    "$HOME/x",
    "~",
    "~/x",
    "a=~/x",
    "--b=~",
    "'~'",
    "s*",
    "'s*'",
    "$STAR",
    "{a,b}",
    "$(echo a b)",
    "\"`echo a`\"",
    "$((1 + 1))",
    "$RANDOM",
    "$HOSTNAME",
    "$'a\\n'",
    "$\"a\"",
    "$",
    "\"$\"",
    "'$A'",
    "\\$A",
];

const SEPARATORS: &[&str] = &["\n", "\n", "\n", "; ", " && ", " && ", " &&\n", " || "];

fn line() -> impl Strategy<Value = String> {
    let step = |steps| (select(steps), vec(select(WORDS), 0..3), select(WORDS), select(SEPARATORS));
    let any = || prop_oneof![5 => step(STEPS), 1 => step(JOBS)];
    (vec(any(), 0..MAX_STEPS - 1), step(JOBS), prop::option::weighted(0.3, any())).prop_map(
        |(first, job, last)| {
            let (mut line, mut before) = (String::new(), "");
            for (number, (step, words, word, separator)) in
                first.into_iter().chain([job]).chain(last).enumerate()
            {
                let step =
                    step.replace("JOB", &format!("job{number}")).replace("WORDS", &words.join(" "));
                line += before;
                line += &step.replace("WORD", word);
                before = separator;
            }
            line
        },
    )
}

/// How a program was really started.
#[derive(Debug)]
struct Record {
    folder: PathBuf,
    saw_change: bool,
    arguments: Vec<String>,
    variables: BTreeMap<OsString, OsString>,
}

struct Bench {
    _folder: tempfile::TempDir,
    root: PathBuf,
}

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let bench = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for name in ["bin", "records", "sub/sub", "home"] {
            fs::create_dir_all(bench.root.join(name)).unwrap();
        }
        symlink("sub/sub", bench.root.join("link")).unwrap();
        fs::write(bench.root.join("recorder.c"), include_str!("recorder.c")).unwrap();
        let root = format!("-DROOT={:?}", bench.root);
        let mut compile = Command::new("cc");
        compile.args([&root, "recorder.c", "-o", "recorder"]).current_dir(&bench.root);
        assert!(compile.status().unwrap().success());
        for number in 0..MAX_STEPS {
            symlink("../recorder", bench.root.join(format!("bin/job{number}"))).unwrap();
        }
        bench.script("settings.sh", "A=read\nexport B=\"$A in\"\n");
        bench.script("bin/pass.sh", "#!/bin/sh\nset -e\nexport PASSED=$1\nexec \"$@\"\n");
        bench
    }

    /// A child writes it: a file that another thread's child inherited open could not be run.
    fn script(&self, name: &str, text: &str) {
        let (draft, path) = (self.root.join("draft"), self.root.join(name));
        fs::write(&draft, text).unwrap();
        fs::set_permissions(&draft, fs::Permissions::from_mode(0o755)).unwrap();
        assert!(Command::new("cp").args([&draft, &path]).status().unwrap().success());
    }

    fn process(&self) -> ProcessState {
        let root = self.root.display();
        let variables = [
            ("ROOT", format!("{root}")),
            ("PATH", format!("{root}/bin:/usr/bin:/bin")),
            ("HOME", format!("{root}/home")),
            ("SET", "one,value".into()),
            ("SPACED", " a  b ".into()),
            ("STAR", "s*".into()),
            ("EMPTY", String::new()),
        ];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        ProcessState { variables, folder: self.root.clone() }
    }

    /// Whether the command succeeded, and the records by their programs.
    fn run(&self, words: &[OsString]) -> (bool, BTreeMap<String, Record>) {
        let mut command = Command::new(&words[0]);
        command
            .args(&words[1..])
            .env_clear()
            .envs(self.process().variables)
            .current_dir(&self.root);
        // Its output ends only when the jobs in the background have ended too.
        let output = command.stdin(Stdio::null()).output().unwrap();
        let _ = fs::remove_file(self.root.join("data"));
        let mut records = BTreeMap::new();
        for entry in fs::read_dir(self.root.join("records")).unwrap().map(Result::unwrap) {
            let text = String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into_owned();
            fs::remove_file(entry.path()).unwrap();
            // It was still writing, with its output sent elsewhere.
            let Some((start, variables)) = text.split_once("\u{1}\0") else { continue };
            let start = Vec::from_iter(start.split_terminator('\0').map(str::to_owned));
            let pairs = variables.split_terminator('\0').filter_map(|pair| pair.split_once('='));
            let record = Record {
                folder: start[0].clone().into(),
                saw_change: start[1] == "changed",
                arguments: start[2..].to_vec(),
                variables: pairs.map(|(name, value)| (name.into(), value.into())).collect(),
            };
            records.insert(entry.file_name().into_string().unwrap(), record);
        }
        (output.status.success(), records)
    }
}

fn without_shells_own(variables: &BTreeMap<OsString, OsString>) -> Vec<(&OsString, &OsString)> {
    let is_own = |name: &OsString| ["_", "SHLVL", "OLDPWD", "PWD"].iter().any(|own| name == own);
    variables.iter().filter(|(name, _)| !is_own(name)).collect()
}

fn compare(start: &Start, record: &Record) -> Result<(), TestCaseError> {
    let known = Vec::from_iter(start.arguments.iter().map_while(Word::text));
    let real = Vec::from_iter(record.arguments.iter().map(String::as_str));
    if known.len() == start.arguments.len() {
        prop_assert_eq!(known, real);
    } else {
        prop_assert!(real.starts_with(&known), "{known:?} does not start {real:?}");
    }
    prop_assert_eq!(&start.process.folder.canonicalize().unwrap(), &record.folder);
    prop_assert_eq!(
        without_shells_own(&start.process.variables),
        without_shells_own(&record.variables)
    );
    prop_assert!(!start.files.is_certain() || !record.saw_change, "a file had changed");
    Ok(())
}

/// The same cases in every run, unless `PROPTEST_RNG_SEED` or `PROPTEST_CASES` asks for others.
fn runner(cases: u32) -> TestRunner {
    let seeded = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new(proptest::test_runner::contextualize_config(seeded))
}

fn is_right_whenever_certain(shell: &str) {
    let (bench, table) = (Bench::new(), CommandTable::load(None).unwrap());
    let (total, compared) = (Cell::new(0), Cell::new(0));
    let result = runner(3000).run(&(line(), any::<bool>()), |(line, is_script)| {
        let mut words = Vec::from([shell, "-c", &line, "name"].map(OsString::from));
        if is_script {
            bench.script("start.sh", &format!("#!/usr/bin/env {shell}\n{line}\n"));
            words = vec![bench.root.join("start.sh").into()];
        }
        words.extend(["first", "second word"].map(OsString::from));
        let start = Trace::follow(&words, bench.process(), &table);
        let (has_succeeded, records) = bench.run(&words);
        total.set(total.get() + 1);
        // A value that is split, as in `env A=$SPACED`, can leave a word that is no program.
        let is_not_found = start.program.is_none() && !start.name.is_empty();
        if !start.certainty.is_certain() || (is_not_found && !start.name.starts_with("job")) {
            return Ok(());
        }
        let last = records.keys().next_back();
        let job = Some(&start.name).filter(|name| name.starts_with("job"));
        let stays = start.process.get(VISIBLE_DEVICES).is_none_or(|mask| !mask.is_empty())
            && line.contains("DEVICES= ");
        // A later step that is given no GPU is not the job.
        prop_assert!(last <= job || stays, "{last:?} ran after {}", start.name);
        let Some(record) = records.get(&start.name) else {
            // To stop a line that fails before its job is no false alarm.
            prop_assert!(
                !has_succeeded || !start.name.starts_with("job"),
                "{} never ran",
                start.name
            );
            return Ok(());
        };
        compared.set(compared.get() + 1);
        compare(&start, record)
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    println!("{shell}: certain, and right, of {} in {}", compared.get(), total.get());
    assert!(compared.get() * 6 > total.get(), "a reader that is never certain is always right");
}

#[test]
fn no_text_is_too_odd_to_read() {
    const PIECES: &str = "a A= 1 99999999999999999999 é $ ${ } $( ) $(( )) ( { ` ' \" \\ < > << <<- <<< EOF & && | ; ;; \
        ~ - + : = # ! [[ ]] [ ] @ * .. , if then fi case in esac for do done set shift export cd exec sh -c -o env";
    let pieces = Vec::from_iter(PIECES.split(' ').chain([" ", " ", " ", "\n", "\t", "\0"]));
    let (bench, table) = (Bench::new(), CommandTable::load(None).unwrap());
    let result = runner(10_000).run(&vec(select(pieces), 0..14), |pieces| {
        let reading = super::read(
            &["bash", "-c", &pieces.concat()].map(OsString::from),
            bench.process(),
            &table,
        );
        prop_assert!(reading.server.is_none());
        Ok(())
    });
    result.unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn whenever_we_are_certain_dash_agrees() {
    is_right_whenever_certain("dash");
}

#[test]
fn whenever_we_are_certain_bash_agrees() {
    is_right_whenever_certain("bash");
}
