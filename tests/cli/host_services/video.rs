use simulated_driver::Gpu;

use super::*;

const FAILS: &[&str] = &["fail video-unavailable"];

fn with_gpu(gpu: Gpu) -> Machine {
    Machine::with(driver535().gpu(gpu)).with_video(0xc1)
}

#[test]
fn each_library_must_be_there_and_whole() {
    let run = check(&with_gpu(rtx4090()), "--require nvenc --require nvdec").expect(&[]);
    assert_eq!(
        run.summary("video"),
        "NVENC 12.1 for H.264, HEVC and AV1 (no FFmpeg was checked); NVDEC for H.264, HEVC and AV1"
    );

    let machine = with_gpu(rtx4090());
    machine.remove("driver/libnvidia-encode.so.1");
    check(&machine, "--require nvenc").expect(FAILS).says(&["libnvidia-encode.so.1 was not found"]);
    check(&machine, "--require nvdec").expect(&[]);
    machine.write("driver/libnvidia-encode.so.1", "");
    check(&machine, "--require nvenc").expect(FAILS).says(&["is damaged"]);

    let machine = with_gpu(rtx4090());
    machine.remove("driver/libnvcuvid.so.1");
    check(&machine, "--require nvenc").expect(FAILS).says(&["needs libnvcuvid.so.1"]);
}

#[test]
fn an_encoder_that_crashes_ends_only_the_worker() {
    let machine = with_gpu(rtx4090());
    let code = "int NvEncodeAPIGetMaxSupportedVersion(int *own) { return *(volatile int *)0; }";
    machine.driver_library("libnvidia-encode.so.1", DRIVER, code, &[]);
    check(&machine, "--require nvenc").expect(FAILS).says(&["killed by signal 11"]);
    check(&machine, "--require nvdec").expect(&[]);
}

#[test]
fn a_library_of_another_driver_warns() {
    let machine = with_gpu(rtx4090());
    machine.driver_library("libnvcuvid.so.1", "470.256.02", "", &[]);
    check(&machine, "--require nvdec")
        .expect(&["warn video-unavailable"])
        .says(&["from 470.256.02"]);
}

#[test]
fn the_fix_names_the_package_beside_libcudas() {
    for (of_libcuda, package) in [
        ("libnvidia-compute-535-server", "libnvidia-encode-535-server"),
        ("libcuda1", "libnvidia-encode1"),
    ] {
        let mut machine = Machine::healthy();
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
        let list = format!("/var/lib/dpkg/info/{of_libcuda}:{arch}.list");
        machine.system_file(&list, format!("/usr/lib/libcuda.so.{DRIVER}\n"));
        let run = machine.check_on_linux(&["--require", "nvenc"]).expect(FAILS);
        assert_eq!(run.fix("video-unavailable"), format!("sudo apt-get install {package}"));
    }
    // Then the driver is from NVIDIA's own installer, and apt would bring a second one.
    let run = Machine::healthy().check_on_linux(&["--require", "nvenc"]);
    assert!(run.finding("video-unavailable")["fix"][0]["command"].is_null());
}

#[test]
fn a_container_is_told_the_capability_that_it_lacks() {
    let mut machine = Machine::healthy();
    machine.system_file("/.dockerenv", "").set("NVIDIA_DRIVER_CAPABILITIES", "compute,graphics");
    let run = check(&machine, "--require nvdec").expect(FAILS);
    assert!(
        run.fix("video-unavailable").contains("NVIDIA_DRIVER_CAPABILITIES=compute,graphics,video")
    );

    for (name, value) in [("NVIDIA_VISIBLE_DEVICES", "void"), ("NVIDIA_DRIVER_CAPABILITIES", "all")]
    {
        let run = check(machine.set(name, value), "--require nvdec").says(&["On the host"]);
        assert!(!run.stdout.contains("'video' capability"));
        machine.env.remove(name);
    }
}

#[test]
fn the_table_says_which_gpu_has_which_codec() {
    for (gpu, requirement, alarms) in [
        ("A100", "nvenc", FAILS),
        ("A100", "nvdec", &[]),
        ("H100", "nvenc", FAILS),
        ("H100", "nvdec=av1", FAILS),
        ("B200", "nvenc", FAILS),
        ("GH200", "nvenc", &["warn not-checked"]),
        ("GT1030", "nvenc", FAILS),
        ("GTX1050", "nvenc=h265", &[]),
        ("RTX3090", "av1_nvenc", FAILS),
        ("RTX3090", "av1_cuvid", &[]),
        ("L4", "nvenc=av1", &[]),
    ] {
        let facts = format!("gpu={gpu} driver=580");
        let run =
            Machine::bare().check(&[&assuming(&facts)[..], &["--require", requirement]].concat());
        assert_eq!(run.alarms(), alarms, "{gpu} {requirement}");
    }
}

#[test]
fn only_the_jobs_gpu_needs_an_encoder_and_another_is_offered() {
    let mut machine = Machine::with(driver535().gpu(a100()).gpu(rtx4090())).with_video(0xc1);
    machine.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    let fix = check(&machine, "--require nvenc").expect(FAILS).fix("video-unavailable");
    machine.check_after(&fix, &["--require", "nvenc"]).expect(&[]);
    let machine = Machine::with(driver535().gpu(rtx4090()).gpu(a100())).with_video(0xc1);
    check(&machine, "--require nvenc").expect(&[]);
}

#[test]
fn the_driver_must_have_the_api_of_each_build() {
    let machine = with_gpu(rtx4090());
    machine.ffmpeg(&avcodec("530.41.03"));
    assert_eq!(check(&machine, "--program ffmpeg").expect(&[]).result("ffmpeg"), "works");

    machine.ffmpeg(&avcodec("570.0"));
    for arguments in ["--require nvenc", "--require nvenc --program ffmpeg"] {
        let run = check(&machine, arguments).expect(FAILS).says(&["NVENC 13.0", "driver 570.0"]);
        assert_eq!(run.result("ffmpeg"), "fails");
    }
    check(&machine, "--require nvdec").expect(&[]);
    let run = check(&machine, "--program ffmpeg");
    assert_eq!(
        (run.findings(), run.result("ffmpeg")),
        (vec!["note video-unavailable".into()], "unknown".into())
    );
    // The library's own word counts, and not the driver's number.
    check(&machine.with_video(0xd0), "--require nvenc").expect(&[]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_build_that_names_no_driver_shows_its_api_in_its_code() {
    let machine = with_gpu(rtx4090());
    for (version, alarms) in
        [("0x7102000c", &[][..]), ("0x7202000c", FAILS), ("0", &["warn not-checked"])]
    {
        let code =
            format!("void start(unsigned *own) {{ __asm__(\"movl ${version}, 8(%rdi)\"); }}");
        machine.ffmpeg(&(avcodec("(unknown)") + &code));
        assert_eq!(check(&machine, "--require nvenc").alarms(), alarms, "{version}");
    }
}

#[test]
fn a_build_may_lack_nvenc_or_one_codec() {
    let machine = with_gpu(rtx4090());
    machine.ffmpeg(&avcodec("470.57.02"));
    check(&machine, "--require nvenc=av1").expect(FAILS).says(&["built without av1_nvenc"]);
    machine.ffmpeg(&with_strings(&["libx264", "570.0"]));
    check(&machine, "--require nvenc --program ffmpeg")
        .expect(FAILS)
        .says(&["built without NVENC"]);
    // The job may have NVENC code of its own.
    check(&machine, "--require nvenc").expect(&["warn video-unavailable"]);
    check(&machine, "--program ffmpeg").expect(&[]);
}

#[test]
fn pyav_is_judged_by_the_libavcodec_in_its_wheel() {
    let machine = with_gpu(rtx4090()).with_python();
    machine.package(
        "av",
        "18.1.1",
        "",
        &[("libs/libavcodec-6f073685.so.62", &avcodec("570.0"), &[])],
    );
    assert_eq!(check(&machine, "").findings(), [""; 0]);
    assert_eq!(check(&machine, "--for av").findings(), ["note video-unavailable"]);
    check(&machine, "--require nvenc").expect(FAILS).says(&["av 18.1.1"]);

    machine.package("trainer", "1.0", "", &[("_C.so", &kernels_for("sm_89"), &[])]);
    check(&machine, "--require nvenc --for trainer").expect(&["warn video-unavailable"]);

    // The job may take the other one, unless it names this one.
    machine.ffmpeg(&avcodec("470.57.02"));
    check(&machine, "--require nvenc").expect(&[]);
    check(&machine, "--require nvenc --for av").expect(FAILS);
}

#[test]
fn a_libavcodec_inside_other_software_proves_nothing_about_it() {
    let machine = with_gpu(a100()).with_python();
    let library = ("libs/libavcodec-6f073685.so.62", &*avcodec("470.57.02"), &[][..]);
    machine.package("reader", "1.0", "", &[library]);
    machine.package("trainer", "1.0", "", &[library, ("_C.so", &kernels_for("sm_80"), &[])]);
    for (name, result) in [("reader", "unknown"), ("trainer", "works")] {
        let run = check(&machine, &format!("--for {name}"));
        assert_eq!((run.result(name), run.findings()), (result.into(), vec![]));
    }
    assert_eq!(
        check(&machine, "--for reader --require nvdec").expect(&[]).result("reader"),
        "unknown"
    );
}

#[test]
fn software_that_links_the_library_cannot_load_without_it() {
    let machine = with_gpu(a100()).with_python();
    machine.package("decoder", "1.0", "", &[("_C.so", "", &["libnvcuvid.so.1"])]);
    assert_eq!(check(&machine, "--for decoder").expect(&[]).result("decoder"), "works");
    machine.remove("driver/libnvcuvid.so.1");
    let run = check(&machine, "--for decoder").expect(FAILS).says(&["decoder 1.0 cannot load"]);
    assert_eq!(run.result("decoder"), "fails");
    check(&machine, "").expect(&["warn video-unavailable"]);
}

#[test]
fn run_reads_the_encoder_from_ffmpegs_options() {
    let machine = with_gpu(a100());
    machine.ffmpeg(&avcodec("470.57.02"));
    let code = |options: &[&str]| machine.run(&[&["run", "--", "ffmpeg"], options].concat()).code;
    assert_eq!(code(&["-i", "in.mp4", "-c:v", "hevc_nvenc", "out.mp4"]), 125);
    assert_eq!(code(&["-c:v", "h264_cuvid", "-i", "in.mp4", "-c:v", "libx264", "out.mp4"]), 0);
    assert_eq!(code(&["-i", "hevc_nvenc", "out.mp4"]), 0);
}
