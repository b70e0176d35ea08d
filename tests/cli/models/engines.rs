use super::*;

/// `run` in front of a command, whose program only prints that it started.
fn serve(machine: &Machine, command: &str) -> Run {
    machine.script(&format!("bin/{}", words(command)[0]), "echo started");
    machine.run(&words(&format!("run -- {command}")))
}

#[track_caller]
fn expect(run: Run, starts: bool, phrases: &[&str]) {
    let said = Vec::from_iter(run.stderr.split_whitespace()).join(" ");
    assert_eq!(run.stdout == "started\n", starts, "{said}");
    phrases.iter().for_each(|phrase| assert!(said.contains(phrase), "no '{phrase}' in: {said}"));
}

#[test]
fn vllm_needs_room_for_its_full_context() {
    let machine = with_llama(3, 15);
    let flags = ["--max-model-len 56320", "--tensor-parallel-size 2"];
    expect(serve(&machine, "vllm serve m"), false, &flags);
    for flag in flags {
        expect(
            serve(&machine, &format!("vllm serve m {flag}")),
            true,
            &[" fits. (", "the model m"],
        );
    }
    let short = "vllm serve --model=m --max_model_len 8k --gpu-memory-utilization 0.5";
    expect(serve(&machine, short), false, &["--gpu-memory-utilization 0.75"]);
    expect(serve(&machine, "vllm serve m -tp 3"), false, &["cannot be divided among 3 GPUs"]);
}

#[test]
fn a_word_that_is_not_understood_stops_nothing() {
    let machine = with_llama(1, 30);
    machine.gguf("m.gguf", "llama", llama_settings(), &[("output.weight", 30 * GIB)]);
    for (command, option) in [
        ("vllm serve m", "--quantization fp8"),
        ("vllm serve m", "--cpu-offload-gb 10"),
        ("vllm serve m", "--offload-group-size 4"),
        ("vllm serve m", "--quantization-config {}"),
        ("vllm serve m", "--hf-overrides.num_hidden_layers 2"),
        ("vllm serve m", "--max-model 8192"),
        ("vllm serve m", "--load-format dummy"),
        ("vllm serve m", "--kv-cache-dtype nvfp4"),
        ("vllm serve m", "--made-up-tomorrow"),
        ("sglang serve --model-path m", "--kt-weight-path w"),
        ("sglang serve --model-path m", "--attn-dp-size 2"),
        ("llama-server -m m.gguf -ngl 99", "--n-cpu-ffn 20"),
    ] {
        let name = option.split(' ').next().unwrap();
        let said = ["warn[model-too-large]", "may not fit", name, "There is 1 warning."];
        expect(serve(&machine, &format!("{command} {option}")), true, &said);
        expect(serve(&machine, &format!("{command} --port 80")), false, &["is too large"]);
    }
}

#[test]
fn a_variable_or_a_file_of_the_engine_stops_nothing() {
    let mut machine = with_llama(1, 30);
    machine.gguf("m.gguf", "llama", llama_settings(), &[("output.weight", 30 * GIB)]);
    let llama = "llama-server -m m.gguf -ngl 99";
    machine.set("VLLM_LOGGING_LEVEL", "DEBUG").set("LLAMA_ARG_HOST", "0.0.0.0");
    for (command, variable) in
        [("vllm serve m", "VLLM_MODEL_REDIRECT_PATH"), (llama, "LLAMA_ARG_KV_OFFLOAD")]
    {
        expect(serve(&machine, command), false, &[]);
        expect(serve(machine.set(variable, "0"), command), true, &[variable]);
        machine.env.remove(variable);
    }
    machine.write("home/.config/llama.cpp/config.ini", "[*]\ncpu-moe = true\n");
    expect(serve(&machine, llama), true, &["config.ini may change it"]);
}

#[test]
fn a_default_that_differs_between_releases_stops_nothing() {
    let machine = with_llama(2, 15);
    for kind in ["longrope", "yarn"] {
        let rope =
            json!({"rope_type": kind, "factor": 32.0, "original_max_position_embeddings": 4096});
        machine.model(kind, changed(llama(), json!({"rope_scaling": rope})), 15 * GIB);
        expect(serve(&machine, &format!("vllm serve {kind}")), true, &["a shorter context"]);
        expect(serve(&machine, &format!("vllm serve {kind} --max-model-len 128K")), false, &[]);
    }
    machine
        .model("short", llama(), 15 * GIB)
        .write("short/tokenizer_config.json", r#"{"model_max_length": 8192}"#);
    expect(serve(&machine, "vllm serve short"), true, &["a shorter context"]);

    machine.model("kv", llama(), 9 * GIB).model("experts", llama(), 30 * GIB);
    expect(serve(&machine, "vllm serve kv"), false, &[]);
    machine.write("kv/hf_quant_config.json", r#"{"quantization": {"kv_cache_quant_algo": "FP8"}}"#);
    expect(serve(&machine, "vllm serve kv"), true, &[" fits. ("]);
    expect(serve(&machine, "vllm serve experts -dp 2"), true, &["data parallelism"]);

    // More than 90% of the card.
    machine.model("tight", llama(), 20 * GIB);
    expect(serve(&machine, "vllm serve tight --max-model-len 10000"), true, &[" fits. ("]);
}

#[test]
fn llama_cpp_downloads_its_own_choice_of_file() {
    let machine = with_llama(1, 1);
    let cached = "home/.cache/huggingface/hub/models--org--m/snapshots/1/m-Q8_0.gguf";
    machine.gguf(cached, "llama", llama_settings(), &[("output.weight", 30 * GIB)]);
    expect(serve(&machine, "llama-server -ngl 99 -hf org/m"), true, &["was not checked"]);
    expect(serve(&machine, "llama-server -ngl 99 -hf org/m:Q8_0"), true, &["may not fit"]);
}

#[test]
fn a_model_is_checked_or_said_not_to_be() {
    let machine = with_llama(1, 30);
    machine.gguf("m.gguf", "llama", llama_settings(), &[("output.weight", 15 * GIB)]);
    machine.gguf("big.gguf", "llama", llama_settings(), &[("output.weight", 30 * GIB)]);
    machine.write("bad/config.json", "{");
    for (command, starts, said) in [
        ("llama-server -m m.gguf -ngl 99", true, "checked the model m.gguf"),
        ("llama-server -m m.gguf -ngl 99 -c 0", true, "a cache of 131,072 tokens"),
        ("llama-server -m m.gguf --fit off", false, "a cache of 131,072 tokens"),
        ("llama serve -m big.gguf -fa -ngl 99", false, "is too large"),
        ("vllm serve --enforce-eager m", false, "is too large"),
        ("vllm serve --made-up-tomorrow m", true, "the model was not checked"),
        ("vllm serve org/not-downloaded", true, "org/not-downloaded is not on this disk"),
        ("vllm serve bad", true, "the model was not checked"),
    ] {
        expect(serve(&machine, command), starts, &[said]);
    }
}

#[test]
fn the_value_of_an_option_is_never_taken_for_the_model() {
    let machine = Machine::healthy();
    for options in
        ["--config c.yaml --api-key first second", "--made-up-key first second", "--api-key -first"]
    {
        let run = serve(&machine, &format!("vllm serve {options}"));
        assert!(!run.stderr.contains("first") && !run.stderr.contains("second"), "{run:?}");
        expect(run, true, &["the model was not checked"]);
    }
}

#[test]
fn sglang_starts_with_a_cache_that_is_too_short() {
    let command = "sglang serve --model-path m --context-length 131072";
    expect(serve(&with_llama(1, 15), command), true, &["warn[", "--context-length 56320"]);
    expect(serve(&with_llama(1, 30), command), false, &["--tp-size 4"]);
}

#[test]
fn llama_cpp_may_leave_layers_on_the_cpu() {
    let tensors = [("token_embd.weight", 2 * GIB), ("output.weight", 30 * GIB)];
    let (one, two) = (with_llama(1, 1), with_llama(2, 1));
    for machine in [&one, &two] {
        machine.gguf("m.gguf", "llama", llama_settings(), &tensors);
    }
    let command = |rest: &str| format!("llama-server -m m.gguf -c 8192{rest}");
    let slow = ["warn[model-too-large]", "30 GiB for its weights", "--n-gpu-layers 24"];
    expect(serve(&one, &command("")), true, &slow);
    expect(serve(&one, &command(" -ngl 24")), true, &[" fits. ("]);
    expect(serve(&two, &command(" -ngl 99")), true, &[" fits. ("]);
    expect(serve(&two, &command(" -sm none")), true, &slow);
    assert!(serve(&one, &command(" -ngl 99")).stderr.contains("is too large for GPU 0"));
}

#[test]
fn a_command_is_read_as_its_engine_reads_it() {
    let machine = with_llama(2, 15);
    let awq = json!({"quantization_config": {"quant_method": "awq"}});
    let fp8_cache = json!({"quantization_config": {"kv_cache_scheme": {"num_bits": 8}}});
    machine.model("awq", changed(llama(), awq), 30 * GIB).model("large", llama(), 60 * GIB);
    machine.model("kv", changed(llama(), fp8_cache), 9 * GIB).model("f32", llama(), GIB);
    machine.safetensors("f32/model.safetensors", &[("w", "F32", 30 * GIB)]);
    machine.gguf("m.gguf", "llama", llama_settings(), &[("output.weight", 30 * GIB)]);
    for (command, starts) in [
        ("vllm bench serve --model large", true),
        ("vllm serve large --help", true),
        ("vllm serve m --max-model-len 131072 --max-model-len 8192", true),
        ("vllm serve awq --tensor-parallel 2 --max-model-len 8192", true),
        ("vllm serve kv", true),
        ("vllm serve f32 --max-model-len 8192", true),
        ("vllm serve f32 --max-model-len 8192 --dtype float32", false),
        ("vllm serve --max-model-len 8192 large", false),
        ("vllm serve awq --quantization awq", false),
        ("vllm serve large --load-format safetensors --revision main", false),
        ("vllm serve m.gguf", false),
        ("sglang serve --model-path awq --tp 2 --mem-fraction-static 0.5", false),
    ] {
        assert_eq!(serve(&machine, command).code == 0, starts, "{command}");
    }
}

#[test]
fn llama_cpp_takes_options_from_variables_too() {
    let mut machine = with_llama(1, 1);
    machine.gguf("m.gguf", "llama", llama_settings(), &[("output.weight", 30 * GIB)]);
    machine.set("LLAMA_ARG_MODEL", "m.gguf");
    expect(serve(&machine, "llama-server"), true, &["warn[model-too-large]"]);
    machine.set("LLAMA_ARG_N_GPU_LAYERS", "99");
    expect(serve(&machine, "llama-server"), false, &[]);
    expect(serve(&machine, "llama-server -ngl 10"), true, &[" fits. ("]);
}
