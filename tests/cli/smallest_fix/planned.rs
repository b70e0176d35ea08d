//! Pins and ranges on a described machine.

use super::*;

const LLAVA: &str = "torch==2.1.2 torchvision==0.16.2 transformers==4.37.2 accelerate==0.21.0";

fn with_file(facts: &str, command: &str, contents: &str) -> Run {
    let machine = Machine::bare();
    machine.write("wanted.txt", contents);
    machine.write("limits.txt", "torch<2.5");
    machine
        .run(&[&[command, "--json", "-r", "wanted.txt"][..], &assuming(&with_arch(facts))].concat())
}

#[test]
fn the_fix_for_torch_works_beside_jax_also_with_torchvision() {
    let facts = "gpu=A100 driver=535.129.03 python=3.11";
    let run = described(facts, "torch==2.11.0 jax[cuda12]==0.4.26 torchvision");
    let (_, command) = first_fix(&run);
    let pins = command.split(' ').filter(|word| word.contains("=="));
    let pins = pins.collect::<Vec<_>>().join(" ");
    assert!(pins.contains("torch==") && pins.contains("torchvision=="), "{command}");
    assert_eq!(described(facts, &format!("{pins} jax[cuda12]==0.4.26")).code, 0, "{command}");
}

#[test]
fn pins_that_only_need_another_python_stay() {
    let facts = format!("{V100} python=3.12");
    let (text, command) = first_fix(&described(&facts, LLAVA));
    assert_eq!(text, "Use Python 3.11, and change nothing else. This PyTorch needs NumPy 1.");
    assert!(command.starts_with("python3.11 -m venv "), "{command}");
    assert!(LLAVA.split(' ').all(|pin| command.contains(pin)), "{command}");

    let (_, command) = first_fix(&with_file(&facts, "check", &LLAVA.replace(' ', "\n")));
    assert!(command.ends_with("python -m pip install -r wanted.txt 'numpy<2'"), "{command}");
}

#[test]
fn the_nearest_release_moves_only_what_is_tied_to_it_and_the_newest_comes_second() {
    let run = described(&format!("{RTX_5070} python=3.11"), LLAVA);
    let (text, command) = first_fix(&run);
    assert_eq!(text, "Use torch==2.7.1+cu128 and torchvision==0.22.1 instead.");
    assert!(command.contains(" transformers==4.37.2"), "{command}");
    assert!(fixes(&run)[1]["text"].as_str().unwrap().starts_with("Use the newest that works: "));
}

#[test]
fn another_build_of_the_same_release_comes_before_another_release() {
    let run = described("gpu=A100 driver=535.129.03 python=3.11", "torch==2.11.0");
    assert!(first_fix(&run).0.starts_with("Use torch==2.11.0+cu12"));
}

#[test]
fn a_package_that_is_in_the_way_is_named_with_what_works_without_it() {
    let run = with_file(&format!("{V100} python=3.11"), "recommend", "torch>=2.4\nflash_attn");
    let reason = run.json()["recommendations"][0]["reason"].to_string();
    assert!(reason.contains("flash-attn is in the way") && reason.contains("torch=="), "{reason}");
    assert_eq!(run.code, 1);
}

#[test]
fn a_python_that_is_in_the_way_is_named() {
    let file = "dependencies:\n- python=3.8\n- pytorch=1.11.0\n- cudatoolkit=11.3";
    let (text, command) = first_fix(&with_file(RTX_5070, "check", file));
    assert!(text.starts_with("Python 3.8 is in the way. Use Python 3."), "{text}");
    assert!(command.starts_with("conda create ") && !command.contains("pip install"), "{command}");
}

#[test]
fn a_system_that_is_in_the_way_is_named() {
    let run = described(&format!("os=windows {RTX_5070} python=3.12"), "vllm");
    run.says(&["Use WSL or Linux, where this works: ", "vllm=="]);
}

#[test]
fn a_python_that_the_project_forbids_is_no_small_change() {
    let project = |python: &str| {
        let file = format!(
            "[project]\nname = 'a'\nrequires-python = '{python}'\ndependencies = ['torch==2.1.2']"
        );
        first_fix(&with_file(&format!("{V100} python=3.12"), "check", &file)).0
    };
    assert!(project(">=3.10").starts_with("Use Python 3.11, "));
    assert!(project(">=3.12").starts_with("Use torch==2.2.2 instead."));
}

#[test]
fn the_fix_says_what_else_in_the_files_must_change() {
    for (file, sentence) in [
        ("torch==2.2.2\ntriton==2.2.0", "Take out their pins on nvidia-* and triton."),
        ("torch==2.2.2\ntorchtext==0.17.2", "You then need a build of torchtext for this PyTorch"),
        ("vllm==0.7.3\ntransformers==4.49.0", "The new vllm may need newer releases"),
        ("-i https://download.pytorch.org/whl/cu121\ntorch", "Your index has only cu121 builds"),
        ("-c limits.txt\ntorch", "First change your constraint on torch<2.5."),
    ] {
        with_file(&format!("{RTX_5070} python=3.11"), "check", file).says(&[sentence]);
    }
}

#[test]
fn a_framework_that_the_fix_for_another_mends_gets_that_fix() {
    let run = described("gpu=5090 driver=570.86 python=3.12", "torch==2.5.1 cupy-cuda12x");
    let findings = run.json()["findings"].take();
    let mut all = findings.as_array().unwrap().iter();
    let of_cupy = all.find(|finding| finding["subject"] == "cupy").unwrap();
    assert_eq!(of_cupy["fix"][0]["text"], "Use torch==2.7.1+cu128 instead.");
}

#[test]
fn a_loose_jax_beside_a_pinned_cudnn_is_no_failure() {
    let run = described("gpu=1080 driver=535.129.03 python=3.12", "torch==2.5.1 jax[cuda12]");
    assert!(run.code == 0 && first_fix(&run).0.starts_with("Use jax[cuda12]=="), "{run:?}");
}

#[test]
fn no_fix_has_two_pins_on_one_package_or_a_build_that_cannot_be_installed() {
    let specs = "torch==2.5.1 tensorflow[and-cuda]==2.17.0";
    let (text, _) = first_fix(&described("gpu=5090 driver=570.86 python=3.13", specs));
    assert!(text.matches("nvidia-cudnn-cu12").count() < 2, "{text}");
    let (_, command) =
        first_fix(&described("gpu=4090 driver=550.54 python=3.12", "tensorflow==2.15.0"));
    assert!(command.ends_with("pip install tensorflow==2.15.0"), "{command}");
}

#[test]
fn a_pin_on_numpy_that_is_in_the_way_is_named() {
    with_file("gpu=T4 driver=470.82.01 python=3.9", "check", "vllm==0.6.3\nnumpy>=2")
        .says(&["numpy>=2 is in the way. Drop it, and use torch==2.0.1"]);
}

#[test]
fn a_recommendation_that_needs_another_python_is_one_for_all_and_says_why() {
    let file = "jax[cuda12]\nultralytics\nvllm==0.6.3";
    let all = with_file("gpu=T4 driver=470.82.01 python=3.13", "recommend", file).json();
    let [one] = &all["recommendations"].as_array().unwrap()[..] else { panic!("{all}") };
    let command = one["command"].as_str().unwrap();
    assert!(
        command.starts_with("python3.11 -m venv") && command.contains("jax[cuda11"),
        "{command}"
    );
    assert!(one["reason"].to_string().contains("There is no wheel of"), "{one}");
}

#[test]
fn a_package_that_can_do_without_pytorch_does_not_move_when_pytorch_goes() {
    let (text, _) = first_fix(&described(
        "gpu=K80 driver=470.57.02 python=3.10",
        "xformers transformers==4.56.2",
    ));
    assert!(
        text.starts_with("No known release of xformers") && !text.contains("transformers=="),
        "{text}"
    );
}
