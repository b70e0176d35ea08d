//! Containers, video, graphics and the next reboot. Each fault stands beside its harmless twin.

mod container_host;
mod graphics;
mod image;
mod next_boot;
mod video;

use crate::support::*;

/// With the words of `arguments`.
fn check(machine: &Machine, arguments: &str) -> Run {
    machine.check(&Vec::from_iter(arguments.split_whitespace()))
}

fn rows(run: &Run) -> Vec<String> {
    let checks = run.json()["checks"].take();
    checks.as_array().unwrap().iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_job_with_no_sign_of_them_gets_no_row_and_no_finding() {
    let bare = Machine::healthy().check(&[]);
    let desktop = Machine::healthy().with_video(0xc1).with_graphics();
    desktop.ffmpeg(&avcodec("610.00"));
    desktop.remove("driver/libEGL.so.1");
    let run = desktop.check(&[]);
    assert_eq!((rows(&run), run.findings()), (rows(&bare), vec![]));
    assert_eq!(run.fact("/apis/value/nvenc_version/state"), "skipped");
}

#[test]
fn what_a_snapshot_lacks_is_not_sure_and_no_failure() {
    let machine = Machine::healthy();
    for word in ["nvenc", "nvdec", "egl", "vulkan", "opencl", "containers"] {
        let run = machine.check_edited(&["--require", word], |snapshot| {
            let facts = snapshot.as_object_mut().unwrap();
            facts.retain(|name, _| name != "apis" && name != "containers");
        });
        let run = run.expect(&["warn not-checked"]);
        assert!(run.json()["headline"].as_str().unwrap().starts_with("Not sure"), "{word}");
    }
}

#[test]
fn summarize_can_require_them_of_each_host() {
    let (with, without) = (Machine::healthy().with_graphics(), Machine::healthy());
    let reports =
        check(&with, "--assume host=a").stdout + &check(&without, "--assume host=b").stdout;
    let file = with.write("fleet.json", reports);
    let summary = with.run(&["summarize", "--json", "--require", "egl", &file]).json();
    assert_eq!(summary["not_ready"], serde_json::json!(["b"]));
}

#[test]
fn a_wrong_requirement_names_its_fault() {
    let machine = Machine::healthy();
    machine.run(&["--require", "nvenc=vp8"]).refused("'vp8' is not one of the codecs");
    machine.run(&["--require", "vulkan>=1.3"]).refused("vulkan has no version to require");
    machine.run(&["--require", "opengl"]).refused("egl, vulkan, opencl and containers");
}
