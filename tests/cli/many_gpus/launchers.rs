//! Which GPUs a launcher or an engine takes, and when that is sure.

use super::*;

/// The exit code, and the warnings and failures.
fn start(machine: &Machine, command: &str) -> (i32, String) {
    let words = Vec::from_iter(command.split(' '));
    machine.script(&format!("bin/{}", words[0]), "");
    let run = machine.run(&[&["run", "--"], &words[..]].concat());
    let found =
        run.stderr.lines().filter(|line| line.starts_with("warn[") || line.starts_with("fail["));
    (
        run.code,
        Vec::from_iter(found.map(|line| line.split_inclusive(']').next().unwrap())).join(" "),
    )
}

#[track_caller]
fn expect(machine: &Machine, code: i32, findings: &str, commands: &[&str]) {
    for command in commands {
        assert_eq!(start(machine, command), (code, findings.to_owned()), "{command}");
    }
}

#[test]
fn a_count_comes_only_from_the_launchers_own_options() {
    let mut machine = Machine::with(driver580().gpu(h100()));
    let too_many = [
        "torchrun --nproc_per 8 a.py",
        "torchrun --standalone --nnodes=2 --nproc_per_node=8 a.py --lr 1",
        "deepspeed --num_gpus=2 a.py",
        "deepspeed --include localhost:0,1 a.py --per_device_batch_size 4",
        "sglang serve --model-path m --tp 2",
    ];
    expect(&machine, 125, "fail[too-few-gpus]", &too_many);
    let fine = [
        "torchrun a.py --nproc-per-node 8",
        "torchrun --nproc-per-node=gpu a.py",
        "deepspeed a.py --num_gpus 8",
        "sglang serve --model-path m --tp 16 --nnodes 2",
        "vllm serve m -tp 2 --distributed-executor-backend ray",
        "accelerate launch --num_machines 2 --num_processes 16 a.py",
    ];
    expect(&machine, 0, "", &fine);
    let unsure = [
        "torchrun --nproc-per-node 8 --virtual-local-rank a.py",
        "sglang serve --model-path m --tp 2 --use-ray",
        "vllm serve m -tp 2",
    ];
    expect(&machine, 0, "warn[too-few-gpus]", &unsure);

    machine.set("PET_NPROC_PER_NODE", "8");
    expect(&machine, 125, "fail[too-few-gpus]", &["torchrun a.py"]);
    expect(&machine, 0, "", &["torchrun --nproc-per-node 1 a.py"]);
}

#[test]
fn the_gpu_that_a_command_names_is_the_one_that_is_judged() {
    let machine = Machine::with(driver580().gpu(h100().prohibited()).gpu(h100()));
    for command in [
        "sglang serve --model-path m --base-gpu-id N",
        "vllm serve m --device-ids N",
        "llama-server -m m -dev CUDAN",
        "llama-server -m m -sm none -mg N",
        "accelerate launch --gpu_ids N a.py",
    ] {
        expect(&machine, 0, "", &[&command.replace('N', "1")]);
        expect(&machine, 125, "fail[gpu-busy]", &[&command.replace('N', "0")]);
    }
    expect(
        &machine,
        0,
        "warn[gpu-busy]",
        &[
            "deepspeed --exclude localhost:0 a.py",
            "torchrun a.py --device cuda:1",
            "accelerate launch --config_file c.yaml a.py",
        ],
    );

    expect(&machine, 125, "fail[gpu-busy]", &["accelerate launch a.py"]);
    machine.write("home/.cache/huggingface/accelerate/default_config.yaml", "gpu_ids: '1'");
    expect(&machine, 0, "warn[gpu-busy]", &["accelerate launch a.py"]);
}

#[test]
fn deepspeed_takes_every_gpu_and_its_count_drops_the_mask() {
    let mut machine = Machine::with(driver580().gpus(2, h100()).gpu(h100().prohibited()));
    expect(&machine, 125, "fail[gpu-busy]", &["deepspeed a.py"]);
    machine.set("CUDA_VISIBLE_DEVICES", "0");
    expect(&machine, 0, "", &["deepspeed a.py"]);
    expect(&machine, 0, "warn[gpu-busy]", &["deepspeed --num_gpus 2 a.py"]);
}

#[test]
fn failing_hardware_stops_only_a_job_that_uses_it() {
    let machine = Machine::with(driver580().gpu(h100()).gpu(h100().row_remap_failed()));
    machine.check(&[]).expect(&["fail gpu-unhealthy"]);
    expect(&machine, 0, "warn[gpu-unhealthy]", &["torchrun a.py"]);
    expect(&machine, 125, "fail[gpu-unhealthy]", &["torchrun --nproc-per-node 2 a.py"]);
}

#[test]
fn an_engine_numbers_the_gpus_that_the_mask_leaves() {
    let mut machine = Machine::with(driver580().gpus(2, h100().prohibited()).gpu(h100()));
    machine.set("CUDA_VISIBLE_DEVICES", "1,2");
    expect(&machine, 0, "", &["vllm serve m --device-ids 1"]);
    machine.env.remove("CUDA_VISIBLE_DEVICES");
    let run = machine.run(&["run", "vllm", "serve", "m", "--device-ids", "5"]);
    assert!(run.code == 125 && run.stderr.contains("Fix: The command itself chooses"), "{run:?}");
}
