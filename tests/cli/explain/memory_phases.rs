//! When a job's memory ran out, and the remedy for that phase.

use serde_json::Value;

use super::causes::elsewhere;

const FULL: &str = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 112.00 MiB (GPU 0; \
    23.70 GiB total capacity; 22.60 GiB already allocated; 50.00 MiB free; 22.70 GiB reserved in total by PyTorch)";

fn traceback(frames: &[&str]) -> String {
    let frame = |frame: &&str| {
        let (file, function) = frame.split_once(' ').unwrap();
        format!("  File \"/v/site-packages/{file}.py\", line 9, in {function}\n    pass\n")
    };
    format!(
        "Traceback (most recent call last):\n{}{FULL}\n",
        String::from_iter(frames.iter().map(frame))
    )
}

fn steps(count: usize) -> String {
    (1..=count).map(|step| format!("step {step} finished, loss 0.5\n")).collect()
}

fn first_fix(memory: &Value) -> &str {
    memory["fix"][0]["text"].as_str().unwrap()
}

#[test]
fn each_phase_has_its_own_remedy() {
    let loaded = "Loading checkpoint shards: 100%|##########| 2/2 [00:04<00:00]\n";
    let train = "transformers/trainer train";
    let forward = "torch/nn/modules/linear forward";
    for (before, frames, phase, remedy) in [
        ("", &["transformers/modeling_utils from_pretrained"][..], "loading", "4 bits"),
        ("", &[train, "torch/nn/modules/module _apply"], "loading", "4 bits"),
        (loaded, &[train, "transformers/trainer training_step", forward], "first-step", "shorter"),
        (&steps(3), &[train, "torch/optim/adamw _init_group"], "optimizer", "8-bit optimizer"),
        // Lightning runs the model inside the optimizer's step.
        (
            "",
            &["torch/optim/adamw step", "lightning/loops closure", forward],
            "first-step",
            "batch",
        ),
        (
            &steps(500),
            &[train, "transformers/trainer evaluation_loop", "transformers/utils generate"],
            "evaluation",
            "eval_accumulation_steps",
        ),
        (
            &steps(500),
            &[train, "transformers/trainer training_step", forward],
            "many-steps",
            "length of a sample",
        ),
        (loaded, &["transformers/utils generate", forward], "inference", "input"),
    ] {
        let memory = elsewhere(format!("{before}{}", traceback(frames)))["memory"].take();
        assert_eq!(memory["phase"], phase, "{frames:?}");
        assert!(first_fix(&memory).contains(remedy), "{memory}");
        assert_eq!(
            first_fix(&memory).contains("smaller batch"),
            !["loading", "optimizer", "many-steps"].contains(&phase)
        );
    }
}

#[test]
fn a_phase_is_not_guessed_from_a_name_or_a_size() {
    for before in [
        "",
        "Traceback (most recent call last):\n  File \"download_models/a.py\"\n",
        "loading model\nstart\n",
        "trying batch 64\ntrying batch 128\n",
        " 50%| 500/1000 [00:00<?, ?it/s]\n",
    ] {
        assert_eq!(
            elsewhere(format!("{before}{FULL}"))["memory"]["phase"],
            Value::Null,
            "{before}"
        );
    }
}

#[test]
fn no_room_for_a_context_is_the_fault_of_others() {
    let memory = elsewhere("cudaSetDevice(0) failed: out of memory")["memory"].take();
    assert_eq!(
        (&memory["phase"], &memory["cause"]),
        (&"starting".into(), &"held-by-others".into())
    );
}

#[test]
fn tensorflow_that_fills_the_gpu_after_many_steps_has_memory_that_grows() {
    let error = "E tensorflow/core/common_runtime/gpu/gpu_cudamallocasync_allocator.cc:288] gpu_async_0 \
        cuMemAllocAsync failed to allocate 268435456 bytes: CUDA error: out of memory (CUDA_ERROR_OUT_OF_MEMORY)\n \
        Reported by CUDA: Free memory/Total memory: 121307136/25385107456\n";
    let words = [
        "NVIDIA-SMI 535.129.03 Driver Version: 535.129.03 CUDA Version: 12.2",
        "GPU Name Persistence-M Bus-Id Disp.A Volatile Uncorr. ECC",
        "0 NVIDIA GeForce RTX 4090 Off 00000000:01:00.0 On Off",
        "30% 45C P2 100W / 450W 15900MiB / 24564MiB 90% Default",
        "Processes: GPU GI CI PID Type Process name GPU Memory",
        "0 N/A N/A 1201 G /usr/lib/xorg/Xorg 120MiB",
        "0 N/A N/A 4242 C python 15718MiB",
    ];
    let versions = "My setup is Ubuntu 22.04, Python 3.10, tensorflow 2.14.0, CUDA 11.8, cuDNN 8.7";
    let bar = "1198/1198 [==============================] - 310s 258ms/step - loss: 0.4\n";
    for (progress, table) in [(&*steps(1198), words.join("\n")), (bar, words.join(" "))] {
        let found = elsewhere(format!("{progress}{error}{table}\n{versions}"));
        let message = found["memory"]["message"].as_str().unwrap();
        for said in [
            "step 1198, so its memory grows",
            "115 MiB of 23.64 GiB was free",
            "python (pid 4242, 15.35 GiB)",
        ] {
            assert!(message.contains(said), "{message}");
        }
        assert!(first_fix(&found["memory"]).contains("tf.function"), "{found}");
        let facts = found["from_text"]["facts"].to_string();
        for fact in
            ["gpu=RTX 4090", "driver=535.129.03", "cuda=11.8", "cudnn=8.7", "tensorflow==2.14.0"]
        {
            assert!(facts.contains(fact), "{fact}: {facts}");
        }
    }
}

#[test]
fn the_dump_of_tensorflows_allocator_shows_what_the_job_held() {
    let bin = |size, used| {
        format!(
            "I bfc_allocator.cc:1046] Bin ({size}): Total Chunks: 9, Chunks in use: 9. {used} allocated for \
                 chunks. {used} in use in bin. {used} client-requested in use in bin.\n"
        )
    };
    let error = "W bfc_allocator.cc:485] Allocator (GPU_0_bfc) ran out of memory trying to allocate 256.00MiB\n";
    let log = format!(
        "GPU: H100 80GB\n{error}{}{}",
        bin(134_217_728, "6.20GiB"),
        bin(268_435_456, "69.50GiB")
    );
    let memory = elsewhere(log)["memory"].take();
    assert_eq!(memory["cause"], "job-too-large");
    assert!(memory["message"].as_str().unwrap().contains("It needed 75.95 GiB"), "{memory}");
    assert!(first_fix(&elsewhere(error)["memory"]).contains("smaller batch"));
}
