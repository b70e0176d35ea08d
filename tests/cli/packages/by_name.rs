//! Libraries that a file opens by name.

use super::*;

fn with_file(code: &str) -> Machine {
    let machine = with_python();
    machine.package("deep", "1.0", "numpy", &[("libcore.so", code, &[])]);
    machine
}

#[test]
fn a_name_is_a_sign_and_never_fails() {
    for name in ["libcudnn.so.8", "libcudnn.so", "libcudnn"] {
        let mut machine = with_file(&(opening(&[name]) + &kernels_for("sm_89 compute_89")));
        let run = machine.check(&["--for", "deep"]).expect(&["warn cudnn-missing"]);
        assert_eq!(run.result("deep"), "unknown");
        // Only a whole name says which release to install.
        assert_eq!(run.stdout.contains("nvidia-cudnn"), name.ends_with('8'), "{name}");
        machine.cudnn("system", [8, 9, 7]);
        let run = machine.prepend("LD_LIBRARY_PATH", "system").check(&["--for", "deep"]);
        assert_eq!(run.expect(&[]).result("deep"), "works");
    }
}

#[test]
fn it_is_no_sign_in_a_file_that_opens_nothing_or_for_an_optional_library() {
    let without_dlopen = r#"const char name[] = "libcudnn.so.8";"#.to_owned();
    for code in [without_dlopen, opening(&["libnccl.so.2", "libnvrtc.so.12", "libcufile.so.0"])] {
        let run = with_file(&(code + &kernels_for("sm_89"))).check(&["--for", "deep"]);
        assert_eq!(run.expect(&[]).result("deep"), "works");
    }
}

#[test]
fn one_of_several_releases_is_enough() {
    let mut machine =
        with_file(&(opening(&["libcublas.so.13", "libcublas.so.12"]) + &kernels_for("sm_89")));
    machine.check(&[]).expect(&["warn library-missing"]);
    machine.nvidia_library("system/libcublas.so.12", "");
    machine.prepend("LD_LIBRARY_PATH", "system").check(&[]).expect(&[]);
}

#[test]
fn the_driver_under_its_link_name_alone() {
    let far = "x".repeat(200);
    for (names, alarms) in [
        (&["libcuda.so", &far, "libcuda.so.1"][..], &["warn library-missing"][..]),
        (&["libcuda.so.1", "libcuda.so"], &[]),
    ] {
        let machine = with_file(&(opening(names) + &kernels_for("sm_89")));
        let _ = std::fs::remove_file(machine.path("driver/libcuda.so"));
        machine.check(&[]).expect(alarms);
    }
}

#[test]
fn python_code_may_open_it_under_that_name_too() {
    let machine = with_file(&kernels_for("sm_89"));
    machine.site_file("deep/__init__.py", "cuda = ct.CDLL('libcuda.so')");
    let _ = std::fs::remove_file(machine.path("driver/libcuda.so"));
    let run = machine.check(&[]).expect(&["warn library-missing"]);
    machine
        .check_after(
            &run.fix("library-missing").replace("sudo ", "").replace("ln ", "/bin/ln "),
            &[],
        )
        .expect(&[]);
}

#[test]
fn one_that_only_opens_the_driver_is_unknown() {
    let run = with_file(&opening(&["libcuda.so.1", "libcublas.so"])).check(&["--for", "deep"]);
    assert_eq!(run.expect(&[]).result("deep"), "unknown");
}

#[test]
fn the_strings_are_read_also_if_another_package_brings_it() {
    let machine = with_file(&(opening(&["libcudnn.so.9"]) + &kernels_for("sm_89")));
    machine.package("app", "1.0", "deep", &[]);
    assert_eq!(machine.check(&[]).expect(&["warn cudnn-missing"]).result("deep"), "unknown");
}

#[test]
fn a_plugin_that_names_a_library_whose_wheel_is_an_extra_leaves_it_open() {
    for (requires, result) in
        [("nvidia-nvjpeg-cu12; extra == 'jpeg'", "unknown"), ("numpy", "works")]
    {
        let machine = with_python();
        let (main, plugin) =
            (many_kernels("sm_89"), opening(&["libnvjpeg.so.12"]) + &kernels_for("sm_89"));
        machine.package(
            "codec",
            "1.0",
            requires,
            &[("libcodec.so", &main, &[]), ("libnvjpeg_ext.so", &plugin, &[])],
        );
        assert_eq!(machine.check(&["--for", "codec"]).expect(&[]).result("codec"), result);
    }
}

#[test]
fn strings_in_a_section_of_their_own_are_read() {
    let name =
        r#"__attribute__((section(".rodata.late"), used)) const char late[] = "libcudnn.so.9";"#;
    let machine = with_file("");
    Library::new(&(opening(&["x"]) + name + &kernels_for("sm_89")))
        .flag("-Wl,--unique=.rodata.late")
        .build(&machine.path(&format!("{SITE}/deep/libcore.so")));
    machine.check(&[]).expect(&["warn cudnn-missing"]);
}
