use serde_json::Value;

use crate::support::*;

fn recommend(facts: &str, package: &str) -> (i32, Value) {
    let run = Machine::bare().run(
        &[&["recommend", package, "--json"], &assuming(&format!("arch=x86_64 {facts}"))[..]]
            .concat(),
    );
    (run.code, run.json()["recommendations"][0].take())
}

#[test]
fn the_gpu_counts_as_much_as_the_driver() {
    let (code, torch) = recommend("gpu=gtx1080 driver=580.95.05 python=3.12", "torch");
    assert_eq!((code, &torch["requirements"][0]), (0, &"torch==2.14.1+cu126".into()), "{torch}");
    assert_eq!(
        torch["uv_command"],
        "uv pip install torch==2.14.1+cu126 --index-url https://download.pytorch.org/whl/cu126"
    );
    assert!(torch["reason"].as_str().unwrap().contains("does not support the GTX 1080"), "{torch}");
    let (_, tensorflow) = recommend("gpu=gtx1080 driver=580.95.05", "tensorflow");
    assert_eq!(tensorflow["requirements"][1], "nvidia-cudnn-cu12==9.10.2.21");
}

#[test]
fn it_says_what_driver_would_allow_more() {
    let (_, torch) = recommend("gpu=A100 driver=470.57.02", "torch");
    assert_eq!(torch["requirements"][0], "torch==2.7.1+cu118");
    assert!(
        torch["reason"].as_str().unwrap().contains("With driver 580 or newer, you could use torch"),
        "{torch}"
    );
}

#[test]
fn a_range_and_python_bound_the_choice() {
    assert_eq!(
        recommend("gpu=A100 driver=580.95", "torch<2.5").1["requirements"][0],
        "torch==2.4.1"
    );
    assert!(
        recommend("gpu=A100 driver=580.95 python=3.9", "torch").1["reason"]
            .as_str()
            .unwrap()
            .contains("needs Python")
    );
}

#[test]
fn when_nothing_works_it_says_why() {
    for (facts, package, reason) in [
        ("os=windows gpu=rtx4090", "jax", "WSL"),
        ("gpu=3.0 driver=470.57", "torch", "does not support"),
        ("gpu=none", "torch", "no GPU"),
        ("gpu=5090 driver=550.54", "torch", "too old for the RTX 5090"),
        ("gpu=1080 driver=580.95", "jax[cuda13]", "does not support"),
    ] {
        let (code, nothing) = recommend(facts, package);
        assert!(
            code == 1
                && nothing["command"].is_null()
                && nothing["reason"].as_str().unwrap().contains(reason),
            "{nothing}"
        );
    }
}

#[test]
fn a_build_that_brings_no_cuda_says_what_it_needs() {
    let (_, tensorflow) = recommend("os=windows gpu=4090 python=3.10", "tensorflow");
    assert!(
        tensorflow["reason"].as_str().unwrap().contains("CUDA 11.2, cuDNN 8.1 and ptxas 11.8"),
        "{tensorflow}"
    );
}

#[test]
fn a_projects_pin_holds_and_its_working_build_stays() {
    let machine = Machine::healthy();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    machine.venv("app/.venv");
    machine.write("app/requirements.txt", "torch==2.3.1\n");
    for asked in
        ["app", "torch==2.3.1 --python app/.venv", "-r app/requirements.txt --python app/.venv"]
    {
        let words = Vec::from_iter(["recommend", "--json"].into_iter().chain(asked.split(' ')));
        let torch = machine.run(&words).json()["recommendations"][0].take();
        // PyPI's build is for CUDA 12.1 too.
        let chosen = torch["requirements"][0].as_str().unwrap();
        assert_eq!(chosen.trim_end_matches("+cu121"), "torch==2.3.1", "{asked}");
    }
}
