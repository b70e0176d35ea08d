use std::process::Stdio;

use super::*;

/// Starts `run` once for each of eight ranks, all at once.
fn launch(machine: &Machine, options: &[&str], variables: impl Fn(usize) -> String) -> Vec<Run> {
    let start = |rank| {
        let mut command = machine.command(&[&["run"], options, &["--", "/bin/true"]].concat());
        let variables = variables(rank);
        command.envs(variables.split(' ').filter_map(|pair| pair.split_once('=')));
        std::thread::spawn(move || Run::of(command.stdin(Stdio::null())))
    };
    Vec::from_iter((0..8).map(start)).into_iter().map(|rank| rank.join().unwrap()).collect()
}

fn of_torchrun(rank: usize) -> String {
    format!("LOCAL_RANK={rank} LOCAL_WORLD_SIZE=8")
}

#[test]
fn eight_ranks_on_exclusive_gpus_all_start_with_one_context_each() {
    let launchers: [fn(usize) -> String; 4] = [
        of_torchrun,
        |rank| format!("OMPI_COMM_WORLD_LOCAL_RANK={rank} OMPI_COMM_WORLD_LOCAL_SIZE=8"),
        |rank| format!("SLURM_LOCALID={rank} SLURM_STEP_TASKS_PER_NODE=8 SLURM_GPUS_ON_NODE=8"),
        |rank| {
            format!("SLURM_LOCALID={rank} SLURM_STEP_TASKS_PER_NODE=8 CUDA_VISIBLE_DEVICES={rank}")
        },
    ];
    for variables in launchers {
        let log = tempfile::NamedTempFile::new().unwrap();
        let machine = Machine::with(driver580().gpus(8, h100().exclusive()).call_log(log.path()));
        let ranks = launch(&machine, &["--gpus", "8", "--min-vram", "70GiB"], variables);
        assert!(ranks.iter().all(|rank| rank.code == 0), "{ranks:?}");
        assert_eq!(std::fs::read_to_string(&log).unwrap().matches("PrimaryCtxRetain").count(), 8);
        assert!(ranks[0].stderr.contains("each rank tests its own GPU"), "{ranks:?}");
        assert!(ranks[1..].iter().all(|rank| rank.stderr.is_empty()), "{ranks:?}");
    }
}

#[test]
fn a_rank_prints_its_own_problem_and_only_the_first_prints_a_shared_one() {
    let machine = Machine::with(node(h100().free_mib(4000)));
    let ranks = launch(&machine, &["--min-vram", "70GiB"], of_torchrun);
    assert_eq!(Vec::from_iter(ranks.iter().map(|rank| rank.code)), [0, 0, 0, 0, 0, 125, 0, 0]);
    assert!(ranks[5].stderr.contains("fail[vram-low]: GPU 5"), "{ranks:?}");

    let ranks = launch(&Machine::with(node(h100())), &["--require", "driver>=999"], of_torchrun);
    assert!(ranks.iter().all(|rank| rank.code == 125));
    assert!(ranks[0].stderr.contains("fail[requirement-unmet]"));
    assert!(ranks[1..].iter().all(|rank| rank.stderr.lines().count() == 1), "{ranks:?}");
}

#[test]
fn a_rank_keeps_off_the_other_gpus_under_deep_too() {
    let machine = with_variables(with_nccl(node(h100())), &of_torchrun(3)).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    let seen = machine.text("seen");
    let python = std::fs::read_to_string(machine.path("env/bin/python")).unwrap();
    machine.script(
        "env/bin/python",
        &format!("printf %s \"$CUDA_VISIBLE_DEVICES\" >{seen}\n{python}"),
    );
    let run = machine.check(&["--deep"]);
    assert_eq!(tested(&run), [3]);
    assert!(run.fact("/link_tests").is_null());
    assert_eq!(run.fact("/gpus/value/3/uuid"), std::fs::read_to_string(seen).unwrap());
}

#[test]
fn outside_a_rank_no_context_is_made_on_another_gpu_that_is_exclusive_or_nearly_full() {
    let driver = driver580().gpus(2, h100()).gpu(h100().exclusive()).gpu(h100().free_mib(900));
    let machine = Machine::with(driver);
    assert_eq!(tested(&machine.check(&[]).expect(&["warn vram-low"])), [0, 1]);
    assert_eq!(tested(&machine.check(&["--gpus", "all"])), [0, 1, 2, 3]);
    let saved = machine.check_on_linux(&["--gpus", "3"]);
    saved.expect(&["warn vram-low", "warn not-checked"]).says(&["not run on GPU 2"]);
}

#[test]
fn another_gpu_below_the_jobs_need_is_a_warning_and_one_of_the_jobs_a_failure() {
    let machine = || Machine::with(node(h100().free_mib(50_000)));
    let need = ["--min-vram", "70GiB"];
    machine().check(&need).expect(&["warn vram-low"]);
    let in_job = "SLURM_GPUS_ON_NODE=8 CUDA_VISIBLE_DEVICES=0,1,2,3,4,5,6,7";
    with_variables(machine(), in_job).check(&need).expect(&["fail vram-low"]);
    with_variables(machine(), "SLURM_GPUS_ON_NODE=8 CUDA_VISIBLE_DEVICES=2")
        .check(&need)
        .expect(&[]);
}

#[test]
fn the_count_comes_from_the_command_unless_it_is_given() {
    let machine = Machine::with(driver580().gpus(4, h100()));
    machine.script("bin/torchrun", "");
    let run = |options: &[&str], count| {
        machine.run(
            &[&["run"], options, &["--", "torchrun", "--nproc-per-node", count, "a.py"]].concat(),
        )
    };
    let refused = run(&[], "8");
    assert_eq!(refused.code, 125);
    assert!(refused.stderr.contains("That number comes from --nproc-per-node."), "{refused:?}");
    assert_eq!((run(&[], "4").code, run(&["--gpus", "4"], "8").code), (0, 0));
    with_variables(machine, &of_torchrun(6)).check(&[]).expect(&["fail too-few-gpus"]);
}

#[test]
fn a_count_that_may_span_machines_only_warns() {
    let machine = Machine::with(driver580().gpus(4, h100()));
    for command in ["vllm serve m -tp 4 -pp 2", "accelerate launch --num_processes 16 a.py"] {
        let words = Vec::from_iter(command.split(' '));
        machine.script(&format!("bin/{}", words[0]), "");
        let run = machine.run(&[&["run", "--"], &words[..]].concat());
        assert!(run.code == 0 && run.stderr.contains("warn[too-few-gpus]"), "{run:?}");
    }
}

#[test]
fn a_launcher_that_picks_its_gpus_gets_those_tested() {
    let machine = Machine::with(driver580().gpu(h100().prohibited()).gpus(2, h100()));
    machine.script("bin/deepspeed", "echo \"mask:$CUDA_VISIBLE_DEVICES\"");
    let run = |list| machine.run(&["run", "--", "deepspeed", "--include", list, "a.py"]);
    assert_eq!(run("localhost:1,2").stdout, "mask:\n");
    assert_eq!(run("localhost:1,0").code, 125);
}

#[test]
fn gpus_that_no_rank_owns_are_not_passed_unseen() {
    let with =
        |variables| with_variables(Machine::with(node(h100().recovery_action(1))), variables);
    let stray = with("LOCAL_RANK=0");
    stray.check(&["--gpus", "4"]).expect(&["warn not-checked"]).says(&["No rank is known"]);
    stray.script("bin/torchrun", "");
    assert_eq!(stray.run(&["run", "--", "torchrun", "--nproc-per-node", "8"]).code, 125);
    let two_tasks = with("SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=2 SLURM_GPUS_ON_NODE=8");
    two_tasks.check(&[]).expect(&["fail gpu-unhealthy"]);
}

#[test]
fn a_rank_with_the_mask_of_the_whole_job_has_no_finding() {
    let variables = "LOCAL_RANK=0 LOCAL_WORLD_SIZE=4 CUDA_VISIBLE_DEVICES=0,1,2,3";
    let machine = with_variables(Machine::with(node(h100())), variables);
    assert_eq!(machine.check(&[]).findings(), [""; 0]);
    machine.check(&["--deep"]).says(&["A rank cannot test the links"]);
}
