//! Folders as other systems, users and scripts leave them.

use super::*;

const APPLE_DOUBLE: &[u8] = b"\0\x05\x16\x07\0\x02\0\0Mac OS X        ";

fn sharded(machine: &Machine) {
    let names = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
    machine.write("m/config.json", llama().to_string());
    for name in names {
        machine.safetensors(&format!("m/{name}"), &[(name, "F16", GIB)]);
    }
    let index = json!({"weight_map": {"a": names[0], "b": names[1]}});
    machine.write("m/model.safetensors.index.json", index.to_string());
}

fn weights(run: Run) -> Value {
    run.into_report().expect(&[]).fact("/model/weights/bytes")
}

const CHECK: [&str; 5] = ["--json", "--assume", "gpu=H100", "--model", "m"];

#[test]
fn a_whole_number_may_have_a_point() {
    let machine = Machine::bare();
    let with_points = json!({
        "num_key_value_heads": 8.0, "num_hidden_layers": 32.0, "max_position_embeddings": 1.31072e5,
    });
    let config = changed(llama(), with_points);
    for config in [json!({"text_config": config}), config] {
        let model = machine.model("m", config, GIB).run(&CHECK).fact("/model");
        assert_eq!((&model["cache"][0]["kv_heads"], &model["layers"]), (&json!(8), &json!(32)));
        assert_eq!(model["max_context"], 131_072);
    }
}

#[test]
fn the_files_that_macos_adds_are_no_weights() {
    for name in ["weights.safetensors", "part-00001-of-00001.safetensors", "llama.gguf"] {
        let machine = Machine::bare();
        machine.write("m/config.json", llama().to_string());
        match name.ends_with(".gguf") {
            true => machine.gguf(&format!("m/{name}"), "llama", llama_settings(), &[("w", GIB)]),
            false => machine.safetensors(&format!("m/{name}"), &[("w", "F16", GIB)]),
        }
        machine.write(&format!("m/._{name}"), APPLE_DOUBLE);
        assert_eq!(weights(machine.run(&CHECK)), GIB, "{name}");
    }
    let mut machine = Machine::bare();
    let snapshots = "hub/models--org--name/snapshots";
    machine.gguf(&format!("{snapshots}/1/a-Q4_0.gguf"), "llama", llama_settings(), &[("w", GIB)]);
    machine.write(&format!("{snapshots}/1/._a-Q4_0.gguf"), APPLE_DOUBLE);
    machine.write(&format!("{snapshots}/._1"), APPLE_DOUBLE);
    machine.set("HF_HUB_CACHE", "hub");
    assert_eq!(weights(machine.run(&[&CHECK[..4], &["org/name:Q4_0"]].concat())), GIB);
}

/// Mode 111 is to its owner what 711 is to everyone else.
#[test]
fn a_folder_that_cannot_be_listed_is_read_by_the_usual_names() {
    let machine = Machine::bare();
    sharded(&machine);
    assert_eq!(weights(machine.run_with_mode("m", 0o111, &CHECK)), 2 * GIB);
    machine.run_with_mode("m", 0, &CHECK).refused("Permission denied");
    std::fs::remove_file(machine.path("m/model.safetensors.index.json")).unwrap();
    machine.run_with_mode("m", 0o111, &CHECK).refused("cannot be listed");
    machine.model("m", llama(), GIB);
    assert_eq!(weights(machine.run_with_mode("m", 0o111, &CHECK)), GIB);
}

#[test]
fn a_fifo_is_refused_and_not_waited_for() {
    for (name, given) in [
        ("config.json", "m"),
        ("model.safetensors.index.json", "m"),
        ("model-00002-of-00002.safetensors", "m"),
        ("a.gguf", "m/a.gguf"),
    ] {
        let machine = Machine::bare();
        sharded(&machine);
        let script = format!("rm -f m/{name}; mkfifo m/{name}; timeout 60 \"$0\" --model {given}");
        let mut command = machine.command_for("/bin/sh");
        Run::of(command.env("PATH", "/usr/bin:/bin").args(["-c", &script, BINARY]))
            .refused(&format!("{name}: not a regular file"));
    }
}

#[test]
fn two_models_are_refused_but_not_one_that_is_named_twice() {
    let mut machine = Machine::bare();
    machine.model("m", llama(), GIB).model("other", llama(), 2 * GIB);
    machine.run(&words("--model m --model other")).refused("given twice, as m and as other");
    machine.run(&words("check --model m --model other")).refused("--model is given twice");
    assert_eq!(weights(machine.run(&[&CHECK[..], &["--model", "./m/"]].concat())), GIB);
    assert_eq!(weights(machine.set("CUDA_PREFLIGHT_MODEL", "other").run(&CHECK)), GIB);
}
