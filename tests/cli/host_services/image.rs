use std::fs::File;

use serde_json::{Value, json};
use simulated_driver::Gpu;

use super::*;

const TOO_OLD: &[&str] = &["fail driver-too-old"];
const MAYBE_TOO_OLD: &[&str] = &["warn driver-too-old"];

/// The variables of NVIDIA's images, which list these branches for these brands.
fn nvidias(cuda: &str, branches: &[u32], brands: &str) -> Vec<String> {
    let mut requirement = format!("NVIDIA_REQUIRE_CUDA=cuda>={cuda}");
    for (branch, brand) in
        branches.iter().flat_map(|own| brands.split(' ').map(move |brand| (own, brand)))
    {
        requirement += &format!(" brand={brand},driver>={branch},driver<{}", branch + 1);
    }
    vec![
        requirement,
        format!("CUDA_VERSION={cuda}.1"),
        "NVIDIA_DRIVER_CAPABILITIES=compute,utility".into(),
    ]
}

fn inspected(variables: impl Into<Value>) -> String {
    json!([{"RepoTags": ["team/app:1"], "Config": {"Env": variables.into()}}]).to_string()
}

fn described(facts: &str, variables: impl Into<Value>) -> Run {
    let machine = Machine::bare();
    let file = machine.write("image.json", inspected(variables));
    machine.check(&[&assuming(facts)[..], &["--image", &file]].concat())
}

fn on(machine: &Machine, variables: impl Into<Value>) -> Run {
    machine.check_on_linux(&["--image", &machine.write("image.json", inspected(variables))])
}

/// Docker before 29.2 uses the hook.
fn with_hook(gpu: Gpu) -> Machine {
    Machine::with(driver535().gpu(gpu)).with_docker("28.2.2").with_programs(TOOLKIT_PROGRAMS)
}

#[test]
fn the_images_cuda_against_the_driver_and_the_gpu() {
    let (servers, all) = ("tesla nvidia", "tesla nvidia geforce");
    for (facts, cuda, brands, findings) in [
        ("gpu=4090 driver=580", "13.0", servers, &[][..]),
        ("gpu=4090 driver=570", "13.0", servers, TOO_OLD),
        ("gpu=4090 driver=535.54", "13.0", all, TOO_OLD),
        ("gpu=A100 driver=535.54", "13.0", servers, &["note toolkit-newer-than-driver"]),
        ("gpu=A100 driver=545.23", "13.0", servers, TOO_OLD),
        ("gpu=4090 driver=535.54", "12.8", servers, MAYBE_TOO_OLD),
        ("gpu=4090 driver=535.54", "12.4", all, &["warn forward-compat-mismatch"]),
        ("gpu=V100 driver=580", "13.0", servers, &["fail no-kernels-for-gpu"]),
        ("gpu=V100 driver=580", "12.9", servers, &[]),
        ("gpu=5090 driver=580", "12.4", servers, &["warn no-kernels-for-gpu"]),
        ("gpu=4090 driver=580", "11.7", servers, &[]),
        ("gpu=4090", "12.4", servers, &["warn not-checked"]),
    ] {
        assert_eq!(
            described(facts, nvidias(cuda, &[535], brands)).findings(),
            findings,
            "{facts} {cuda}"
        );
    }
    let ngc =
        ["CUDA_VERSION=13.0.1.012", "NVIDIA_REQUIRE_CUDA=cuda>=9.0", "_CUDA_COMPAT_PATH=/compat"];
    described("gpu=H100 driver=550", ngc).expect(MAYBE_TOO_OLD);
    described("gpu=4090 driver=550", ngc).expect(TOO_OLD);
    described("gpu=H100 driver=550", ["CUDA_VERSION=13.0"]).expect(TOO_OLD);
}

#[test]
fn only_the_hook_enforces_a_requirement() {
    let image = || nvidias("12.8", &[535], "tesla");
    let run = on(&with_hook(rtx4090()), image()).expect(TOO_OLD);
    assert!(
        run.finding("driver-too-old")["typical_error"].as_str().unwrap().ends_with("cuda>=12.8")
    );
    let disabled = |value| [image(), vec![format!("NVIDIA_DISABLE_REQUIRE={value}")]].concat();
    on(&with_hook(rtx4090()), disabled("true")).expect(MAYBE_TOO_OLD);
    on(&with_hook(rtx4090()), disabled("yes")).expect(TOO_OLD);

    let mut by_cdi = Machine::healthy().with_podman(&["requiresV070"]);
    let spec = by_cdi.cdi_spec().to_string();
    on(by_cdi.system_file("/etc/cdi/nvidia.json", spec), image())
        .expect(MAYBE_TOO_OLD)
        .says(&["not enforced"]);
    on(&by_cdi, nvidias("13.0", &[], "")).expect(TOO_OLD);
}

#[test]
fn a_requirement_is_evaluated_as_libnvidia_container_does() {
    // NVML's number for the brand "NVIDIA".
    let machine = with_hook(Gpu { brand: Some(14), ..a100() });
    for (expression, is_met) in [
        ("cuda>=12.2", true),
        ("cuda>12", true),
        ("CUDA=12.2.0", true),
        ("cuda>=12.3", false),
        ("driver<=535", false),
        ("cuda>=13 brand=NVIDIA,driver>=535,driver<536", true),
        ("cuda>=13 brand=tesla,driver>=535,driver<536", false),
        ("brand!=geforce,arch>=8.0", true),
        ("arch>=8.6", false),
        ("cuda>=12 junk", true),
        ("junk cuda>=12", false),
        ("cuda==12.2", false),
        (",", true),
    ] {
        let run = on(
            &machine,
            ["CUDA_VERSION=12.0".to_owned(), format!("NVIDIA_REQUIRE_X={expression}")],
        );
        assert_eq!(run.code == 0, is_met, "{expression}: {:?}", run.findings());
    }
    on(&machine, ["CUDA_VERSION=12.0", "NVIDIA_REQUIRE_JETPACK=csv-mounts=all"]).expect(&[]);
}

#[test]
fn the_images_capabilities_must_cover_the_job() {
    let with = |words: &str| {
        vec!["CUDA_VERSION=12.0".to_owned(), format!("NVIDIA_DRIVER_CAPABILITIES={words}")]
    };
    let mut machine = with_hook(rtx4090()).with_video(0xc1);
    on(&machine, with("utility"))
        .expect(&["warn container-no-compute"])
        .says(&["=utility,compute"]);
    on(&machine, with("compute,vido")).expect(&["warn requirement-unmet"]);
    machine.set("CUDA_PREFLIGHT_REQUIRE", "nvenc");
    on(&machine, with("compute")).expect(&["warn video-unavailable"]).says(&["=compute,video"]);
    on(&machine, with("all")).expect(&[]);
}

#[test]
fn the_host_must_hand_over_the_gpu_and_its_own_software_does_not_count() {
    let machine = with_cpu_torch(Machine::healthy().with_docker("28.2.2"));
    on(&machine, ["CUDA_VERSION=12.0"]).expect(&["fail container-toolkit-missing"]);
    let run = on(&machine.with_programs(TOOLKIT_PROGRAMS), ["CUDA_VERSION=12.0"]).expect(&[]);
    assert_eq!(run.json()["headline"], "The GPU works, and the image team/app:1 should start.");
}

#[test]
fn the_engine_that_inspected_it_must_hand_over_the_gpu() {
    let mut machine = Machine::healthy().with_docker("27.5.1").with_podman(&["requiresV070"]);
    let spec = machine.cdi_spec().to_string();
    machine.system_file("/etc/cdi/nvidia.json", spec);
    on(&machine, ["CUDA_VERSION=12.0"]).expect(&["fail container-toolkit-missing"]);
    let by_podman = json!([{"NamesHistory": [], "Config": {"Env": ["CUDA_VERSION=12.0"]}}]);
    machine.check(&["--image", &machine.write("image.json", by_podman.to_string())]).expect(&[]);
    for unseen in [&*machine.set("DOCKER_HOST", "ssh://other"), &Machine::healthy()] {
        let headline = on(unseen, ["CUDA_VERSION=12.0"]).expect(&[]).json()["headline"].take();
        assert_eq!(
            headline,
            "The GPU works, and the image team/app:1 fits the driver and the GPU."
        );
    }
}

#[test]
fn a_requirement_is_about_the_image_and_not_the_hosts_software() {
    let mut machine = with_hook(rtx4090()).with_video(0xc1).with_graphics();
    machine.ffmpeg(&avcodec("610.00"));
    machine.remove("driver/libvulkan.so.1").remove("driver/libXfake.so.6");
    on(machine.set("CUDA_PREFLIGHT_REQUIRE", "cuda>=12;nvenc;vulkan"), ["CUDA_VERSION=12.1"])
        .expect(&[]);
    on(&machine, ["CUDA_VERSION=11.8"]).expect(&["fail requirement-unmet"]);
    on(machine.remove("driver/libGLX_nvidia.so.0"), ["CUDA_VERSION=12.1"])
        .expect(&["fail graphics-unavailable"]);
}

#[test]
fn the_closing_line_keeps_the_image_beside_named_software() {
    let mut machine = Machine::bare();
    machine.set("CUDA_PREFLIGHT_FOR", "torch==2.5.1");
    for (variables, ending) in [
        (vec!["PATH=/bin".to_owned()], "The image team/app:1 fits the driver and the GPU."),
        (nvidias("12.8", &[], ""), "The image team/app:1 may not run."),
    ] {
        let file = machine.write("image.json", inspected(variables));
        let run = machine.check(
            &[&assuming("gpu=4090 driver=550 arch=x86_64")[..], &["--image", &file]].concat(),
        );
        let headline = run.json()["headline"].to_string();
        assert!(headline.contains("Ready for torch") && headline.contains(ending), "{headline}");
    }
}

#[test]
fn an_image_that_states_no_cuda_is_not_sure() {
    let run = described("gpu=T4 driver=580", ["PATH=/bin"]).expect(&["warn not-checked"]);
    assert!(run.json()["headline"].as_str().unwrap().starts_with("Not sure"));
    described("gpu=T4 driver=580", Value::Null).expect(&["warn not-checked"]);
}

#[test]
fn each_tools_json_is_read_from_a_pipe_and_nothing_private_is_shown() {
    let variables = json!(["CUDA_VERSION=13.0", "CUDA_TOKEN=hunter2", "PASSWORD=hunter2"]);
    let mut machine = Machine::bare();
    machine.set("CUDA_PREFLIGHT_ASSUME", "gpu=4090;driver=550;arch=x86_64");
    for text in [
        inspected(variables.clone()),
        json!([{"State": {}, "Name": "/job", "Config": {"Image": "team/app", "Env": variables}}])
            .to_string(),
        json!({"architecture": "amd64", "config": {"Env": variables}}).to_string(),
        json!({"Name": "team/app", "Layers": [], "Architecture": "amd64", "Env": variables})
            .to_string(),
    ] {
        // As PowerShell saves it.
        let bytes =
            Vec::from_iter(format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes));
        let file = File::open(machine.write("image.json", bytes)).unwrap();
        let run = Run::of(machine.command(&["--json", "--redact", "--image", "-"]).stdin(file))
            .expect(TOO_OLD);
        assert!(!run.stdout.contains("hunter2") && !run.stdout.contains("team/app"));
    }
    let other = json!({"architecture": "arm64", "config": {"Env": ["CUDA_VERSION=12.0"]}});
    let file = machine.write("image.json", other.to_string());
    machine.check(&["--image", &file]).expect(&["warn requirement-unmet"]).says(&["aarch64"]);
}

#[test]
fn a_file_that_is_no_image_names_its_fault() {
    let machine = Machine::healthy();
    for (text, cause) in [
        ("", "it is empty"),
        ("[]", "lists no image"),
        ("[{}, {}]", "lists 2 images"),
        (r#"{"schemaVersion": 2, "config": {"size": 1}}"#, "does not describe an image"),
        ("FROM ubuntu", "not valid JSON"),
        (&inspected([format!("NVIDIA_REQUIRE_X={}", "a ".repeat(40_000))]), "limit of 64 KiB"),
    ] {
        machine.run(&["--image", &machine.write("image.json", text)]).refused(cause);
    }
    machine.run(&["--image", "nvidia/cuda:12.4.1"]).refused("docker inspect nvidia/cuda:12.4.1");
}
