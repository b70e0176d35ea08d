use serde_json::Value;

use super::*;

fn recommend(machine: &Machine, arguments: &[&str], packages: &str) -> (i32, Value) {
    let packages: Vec<&str> = packages.split_whitespace().collect();
    let run = machine.run(&[&["recommend", "--json"], arguments, &packages].concat());
    assert_eq!(run.json()["recommendations"].as_array().unwrap().len(), 1, "{run:?}");
    (run.code, run.json()["recommendations"][0].take())
}

fn for_described(facts: &str, packages: &str) -> (i32, Value) {
    recommend(&Machine::bare(), &assuming(&format!("arch=x86_64 {facts}")), packages)
}

#[test]
fn a_set_is_one_command() {
    let (code, set) =
        for_described("gpu=1080 driver=580.95.05", "torch<2.8 torchvision torchaudio");
    let command = "python3 -m pip install torch==2.7.1 torchvision==0.22.1 torchaudio==2.7.1";
    assert_eq!((code, &set["command"]), (0, &command.into()));
}

#[test]
fn whatever_is_recommended_passes_the_check() {
    let mut recommended = 0;
    for machine in [
        "gpu=1080 driver=535.54 python=3.10",
        "gpu=T4 driver=470.82 python=3.9",
        "gpu=A100 driver=550.54 python=3.11",
        "gpu=5090 driver=570.86 python=3.12",
        "gpu=H100 driver=595.79 python=3.13",
        "gpu=GH200 driver=580.95.05 python=3.12",
        "gpu=3060 driver=566.36 python=3.11 os=windows",
    ] {
        for packages in [
            "torch torchvision torchaudio",
            "xformers bitsandbytes",
            "vllm",
            "sglang",
            "unsloth",
            "whisperx",
        ] {
            let (code, set) = for_described(machine, packages);
            let Some(command) = set["command"].as_str() else {
                assert!(code == 1 && set["reason"].as_str().unwrap().len() > 50, "{set}");
                continue;
            };
            let run = described(machine, &requirements_in(command));
            assert!(
                run.code == 0 && run.stdout.contains("(planned), CUDA"),
                "{machine}: {set}: {:?}",
                run.alarms()
            );
            recommended += 1;
        }
    }
    assert!(recommended > 25, "{recommended}");
}

#[test]
fn an_old_driver_gets_an_older_engine_and_the_reason() {
    let (_, set) = for_described("gpu=A100 driver=550.54 python=3.11", "vllm");
    assert!(set["reason"].as_str().unwrap().contains("The driver is too old"), "{set}");
    let (code, set) = for_described("gpu=1080 driver=580.95.05 python=3.11", "vllm");
    assert!(code == 1 && set["reason"].as_str().unwrap().contains("GTX 1080"), "{set}");
}

#[test]
fn it_keeps_to_the_installed_torch_if_that_works() {
    let (_, set) = recommend(&with_torch(), &[], "torchvision xformers");
    let requirements = set["requirements"].as_array().unwrap();
    assert_eq!(requirements[1..], ["torchvision==0.18.1", "xformers==0.0.27"], "{set}");
    assert!(set["reason"].as_str().unwrap().contains("keeps the installed torch 2.3.1"));

    let (_, set) =
        recommend(&with_torch(), &assuming("gpu=5090 driver=580.95.05")[..4], "torchvision");
    assert!(!set["command"].as_str().unwrap().contains("2.3.1"), "{set}");
}

#[test]
fn other_packages_need_pypi_beside_pytorchs_index() {
    let (_, set) = for_described("gpu=1080 driver=580.95.05", "ultralytics rich");
    let command = set["uv_command"].as_str().unwrap();
    assert!(
        command.contains(" rich --extra-index-url ") && command.ends_with("unsafe-best-match"),
        "{set}"
    );
    Machine::bare().run(&["recommend", "--no-probe", "vlmm"]).refused("vllm");
}

#[test]
fn the_commands_provide_what_a_package_does_not_bring() {
    let (_, set) = for_described("gpu=T4 driver=550.54 cuda=none cudnn=none", "faster-whisper");
    let command = set["command"].as_str().unwrap();
    assert!(command.contains("nvidia-cublas-cu12") && !command.contains("torch"), "{set}");

    let (_, set) = for_described("gpu=A100 driver=550.54 cuda=12.4", "flash-attn");
    let lines: Vec<&str> = set["command"].as_str().unwrap().lines().collect();
    assert!(lines[0].contains("torch==") && lines[1].ends_with("--no-build-isolation"), "{set}");
}

#[test]
fn a_project_gets_the_nearest_set_and_its_index_lines() {
    let machine = Machine::bare();
    let project =
        "[project]\nname = \"app\"\ndependencies = [\"torch==2.8.0\", \"torchvision\", \"rich\"]\n";
    machine.write("pyproject.toml", project);
    let arguments =
        [&assuming("arch=x86_64 gpu=1080 driver=580.95.05")[..], &["-r", "pyproject.toml"]]
            .concat();
    let (_, set) = recommend(&machine, &arguments, "");
    let lines = set["pyproject"].as_str().unwrap();
    assert!(lines.contains("torchvision = { index = \"pytorch-cu126\" }"), "{lines}");

    assert_eq!(machine.check(&arguments).code, 1);
    machine.write("pyproject.toml", format!("{project}{lines}"));
    machine.check(&arguments).expect(&[]);
}

#[test]
fn two_frameworks_get_builds_that_share_an_environment() {
    let facts = "gpu=A100 driver=550.54 python=3.11";
    let arguments = ["recommend", "--assume", "arch=x86_64", "--json", "torch==2.3.1", "jax"];
    let both = Machine::bare().run(&[&arguments[..], &assuming(facts)].concat()).json();
    let commands = [0, 1].map(|at| both["recommendations"][at]["command"].as_str().unwrap());
    assert_eq!(described(facts, &requirements_in(&commands.join(" "))).code, 0, "{both}");
}

#[test]
fn a_gpu_that_no_release_supports_is_the_reason_before_the_driver() {
    let (_, set) = for_described("gpu=T4 driver=550.54 cuda=12.4", "flash-attn");
    assert!(set["reason"].as_str().unwrap().contains("Your GPU is 7.5"), "{set}");
}
