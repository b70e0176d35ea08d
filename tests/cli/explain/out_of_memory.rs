//! Out-of-memory errors: several in one log, the forms of engines, and what else the text shows.

use super::causes::elsewhere;

fn torch(wanted: f64, live: f64, free: f64) -> String {
    format!(
        "CUDA out of memory. Tried to allocate {wanted:.2} GiB (GPU 0; 23.70 GiB total capacity; \
         {live:.2} GiB already allocated; {free:.2} GiB free; {live:.2} GiB reserved in total)\n"
    )
}

#[track_caller]
fn gives(log: &str, cause: &str, said: &str) {
    let memory = elsewhere(log)["memory"].take();
    assert!(memory["cause"] == cause && memory.to_string().contains(said), "{memory}");
}

#[test]
fn each_distinct_error_is_reported_once() {
    let (crowded, large) = (torch(4.0, 2.0, 3.0), torch(4.0, 20.0, 3.0));
    let found = elsewhere(crowded.repeat(3) + &large + &crowded);
    let errors = found["memory_errors"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(errors.iter().map(|one| &one["cause"])),
        ["held-by-others", "job-too-large"]
    );
    assert_eq!(found["memory"], errors[0]);
    assert_eq!(elsewhere(large.repeat(5000))["memory_errors"].as_array().unwrap().len(), 1);
}

#[test]
fn tensorflow_says_what_was_free_on_the_gpu() {
    let log = |limit: u64, live: u64| {
        format!(
            "gpu_async_0 cuMemAllocAsync failed to allocate 957465616 bytes: CUDA error: out of \
             memory\n Reported by CUDA: Free memory/Total memory: 401080320/25390809088\n\
             Stats: Limit:  {}\nInUse:  {}\n",
            limit << 30,
            live << 30
        )
    };
    gives(&log(21, 19), "job-too-large", "382 MiB of 23.65 GiB was free");
    gives(&log(4, 4), "held-by-others", "the job had 4 GiB");
}

#[test]
fn a_table_of_nvidia_smi_names_the_processes() {
    let table = |mib| {
        format!(
            "|   0  Tesla T4            Off  | 00000000:00:04.0 Off |   0 |\n\
             | N/A   40C    P0    26W /  70W |  {mib}MiB / 15360MiB |  0%  Default |\n\
             |    0   N/A  N/A      4242      C   /usr/bin/python3    {mib}MiB |\n\
             CUDA_ERROR_OUT_OF_MEMORY"
        )
    };
    gives(&table(14336), "held-by-others", "python3 (pid 4242, 14 GiB)");
    gives(&table(300), "unclear", "does not say");
}

#[test]
fn an_engine_gets_its_own_options() {
    let cache = "max seq len (32768) is larger than the maximum number of tokens that can be stored \
                 in KV cache (7344).";
    gives(cache, "job-too-large", "--max-model-len 7344");
    gives(
        "Free memory on device (12.0/24.0 GiB) on startup is less than desired",
        "held-by-others",
        "utilization 0.48",
    );
    gives("ggml_backend_cuda: cudaMalloc failed: out of memory", "unclear", "--n-gpu-layers");
    gives("!!! Exception during processing !!! Allocation on device", "unclear", "--lowvram");
    gives(&format!("vllm/worker.py\n{}", torch(4.0, 20.0, 3.0)), "job-too-large", "--max-num-seqs");
}

#[test]
fn a_job_that_ran_for_long_is_not_told_to_shrink_its_batch() {
    let after = |start: &str| format!("{start}\n{}", torch(4.0, 20.0, 3.0));
    for (start, progress) in [
        ("step 1190 loss 2.1\nstep 1200 loss 2.0", "step 1200"),
        (" 43%|####  | 860/2000 [41:02<54:10,  2.8s/it]", "step 860"),
        ("Epoch 1/9\nEpoch 2/9\nEpoch 3/9", "epoch 3"),
    ] {
        gives(
            &after(start),
            "job-too-large",
            &format!("ran until {progress}, so its memory grows"),
        );
    }
    for start in ["step 1\nstep 2", "steps = 5000", "100%|####| 900/900 [00:09<00:00]"] {
        gives(&after(start), "job-too-large", "Use a smaller batch");
    }
    gives(&after("Loading checkpoint shards: 60/61 [01:02<00:01]"), "job-too-large", "4 bits");
    gives(
        &after("Loading checkpoint shards: 100% 61/61 [01:02<00:00]"),
        "job-too-large",
        "smaller batch",
    );
}
