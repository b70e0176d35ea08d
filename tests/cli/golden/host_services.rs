use super::*;

#[test]
fn ffmpeg_needs_a_newer_driver() {
    let mut machine = Machine::healthy().with_video(0xc1);
    let program = machine.ffmpeg(&avcodec("570.0"));
    Case::on(machine.set("CUDA_PREFLIGHT_PROGRAM", program))
        .with("--require nvenc")
        .reports(&["fail video-unavailable"]);
}

#[test]
fn no_encoder_on_an_h100() {
    Case::assuming("gpu=H100 driver=580", "")
        .with("--require nvenc")
        .reports(&["fail video-unavailable"]);
}

#[test]
fn a_slim_image_lacks_the_loader_and_the_vendor_file() {
    let machine = Machine::healthy().with_graphics();
    machine.remove("driver/libEGL.so.1").remove(&format!("system{EGL_FILE}"));
    Case::on(&machine)
        .set("/host/container", "docker")
        .with("--require egl")
        .reports(&["fail graphics-unavailable"; 2]);
}

#[test]
fn docker_without_the_toolkit() {
    let machine = Machine::healthy().with_docker("28.2.2");
    Case::on(&machine).with("--require containers").reports(&["fail container-toolkit-missing"]);
}

#[test]
fn a_spec_from_before_the_drivers_update() {
    let mut machine = Machine::healthy().with_podman(&["requiresV070"]).with_programs("nvidia-ctk");
    let spec = machine.cdi_spec().to_string().replace(DRIVER, "525.60.13");
    Case::on(machine.system_file("/etc/cdi/nvidia.json", spec))
        .reports(&["warn container-runtime-broken"]);
}

#[test]
fn an_image_for_a_newer_driver() {
    let variables = ["CUDA_VERSION=13.0.1", "NVIDIA_REQUIRE_CUDA=cuda>=13.0"];
    let image = json!([{"RepoTags": ["nvidia/cuda:13.0.1-base-ubuntu24.04"], "Config": {"Env": variables}}]);
    let case = Case::assuming("gpu=4090 driver=550.54", "").file("image.json", &image.to_string());
    case.with("--image image.json").reports(&["fail driver-too-old"]);
}

#[test]
fn a_new_kernel_without_the_module() {
    let mut machine = Machine::healthy();
    machine.dkms_module("6.8.0-45-generic", DRIVER, "NVIDIA").kernel("6.8.0-47-generic", &[]);
    Case::on(&machine).reports(&["warn driver-fails-after-reboot"]);
}

#[test]
fn what_has_changed() {
    let machine = Machine::healthy();
    let mut before = machine.snapshot();
    (before["driver"]["version"], before["host"]["kernel"]) =
        (json!("525.60.13"), json!("6.5.0-9-generic"));
    before["env"] = json!({"CUDA_VISIBLE_DEVICES": "1"});
    Case::on(&machine)
        .set("/env", json!({}))
        .file("before.json", &before.to_string())
        .with("--since before.json")
        .reports(&[]);
}
