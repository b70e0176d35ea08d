//! What is in the environment already.

use super::*;

/// JAX 0.7.2 with the plugins of these CUDA majors.
fn jax_with(majors: &[u32]) -> Machine {
    let machine = Machine::healthy().with_python();
    machine.jax("0.7.2", "0.7.2");
    machine.cuda_wheels([9, 10, 2], "12.9");
    let site = |name: &str| machine.path(&format!("{SITE}/{name}"));
    let plugin = std::fs::read(site("jax_plugins/xla_cuda12/xla_cuda_plugin.so")).unwrap();
    for major in majors {
        for part in ["plugin", "pjrt"] {
            machine.distribution(&format!("jax_cuda{major}_{part}"), "0.7.2", "");
        }
    }
    machine.site_file("jax_plugins/xla_cuda13/__init__.py", "");
    machine.site_file("jax_plugins/xla_cuda13/xla_cuda_plugin.so", plugin);
    if !majors.contains(&12) {
        for name in ["jax_plugins/xla_cuda12", "jax_cuda12_plugin-0.7.2.dist-info"] {
            std::fs::remove_dir_all(site(name)).unwrap();
        }
    }
    machine
}

#[test]
fn jaxs_plugin_for_another_cuda_is_removed_and_torchvision_stays() {
    let machine = jax_with(&[13]);
    machine.distribution("nvidia_cuda_nvcc", "13.0.88", "");
    machine.package("torchvision", "0.23.0", "numpy", &[]);
    let run = machine.check_on_linux(&[]);
    let fix = run.fix("driver-too-old");
    let lines: Vec<&str> = fix.lines().collect();
    assert!(lines[0].ends_with("-y jax-cuda13-pjrt jax-cuda13-plugin nvidia-cuda-nvcc"), "{fix}");
    assert!(lines[1].contains("install 'jax[cuda12]==0.7.2'"), "{fix}");
    assert!(!run.json()["findings"].to_string().contains("torchvision"));
}

#[test]
fn two_plugins_of_jax_are_a_finding() {
    let run = jax_with(&[12, 13]).check_on_linux(&[]).says(&["ALREADY_EXISTS"]);
    assert!(run.alarms().contains(&"fail wheel-conflict".into()));
    assert!(run.fix("wheel-conflict").contains("uninstall -y jax-cuda13-pjrt jax-cuda13-plugin"));
}

#[test]
fn an_old_library_is_mended_through_the_wheel_that_provides_it() {
    let machine = Machine::healthy().with_python();
    let linker = format!("{SITE}/nvidia/nvjitlink/lib/libnvJitLink.so.12");
    let (old, new) = ("__nvJitLinkCreate_12_4", "__nvJitLinkCreate_12_8");
    machine.nvidia_library(&linker, &format!("void {new}(void) {{}}"));
    machine.package("libcuml-cu12", "25.10.0", "numpy", &[("libcuml.so", "", &[])]);
    Library::new(&(calling(&[new]) + &kernels_for(TARGETS)))
        .flag(machine.text(&linker))
        .runpath("$ORIGIN/../nvidia/nvjitlink/lib")
        .build(&machine.path(&format!("{SITE}/libcuml_cu12/libcuml.so")));
    machine.nvidia_library(&linker, &format!("void {old}(void) {{}}"));
    machine.distribution("nvidia_nvjitlink_cu12", "12.4.127", "");
    let run = machine.check(&["--for", "libcuml-cu12"]);
    assert_eq!(first_fix(&run).1, "python -m pip install 'nvidia-nvjitlink-cu12>12.4.127'");
}

#[test]
fn one_fix_gives_cupy_all_its_libraries() {
    let machine = Machine::healthy().with_python();
    machine.distribution("cupy_cuda12x", "13.6.0", "");
    machine.site_file("cupy/__init__.py", "");
    machine.site_file("cupy/.data/_wheel.json", r#"{"cuda": "12.x"}"#);
    Library::new("int module;")
        .build(&machine.place(&format!("{SITE}/cupy_backends/cuda/libs/nvrtc.cpython-312.so")));
    let files = [
        ("cuda_nvrtc", "libnvrtc.so.12"),
        ("cublas", "libcublas.so.12"),
        ("curand", "libcurand.so.10"),
        ("cufft", "libcufft.so.11"),
        ("cusolver", "libcusolver.so.11"),
    ];
    for (folder, file) in files {
        machine.nvidia_library(&format!("{SITE}/nvidia/{folder}/lib/{file}"), "int library;");
    }
    let (_, command) = first_fix(&machine.check(&[]));
    for (folder, _) in files {
        assert!(command.contains(&format!("/nvidia/{folder}/lib")), "{command}");
    }
    machine.check_after(&command, &[]).expect(&[]);
}

#[test]
fn two_changes_to_the_library_path_keep_each_other() {
    let mut machine = with_torch();
    machine.triton("2.3.1", "12.3", "89");
    machine.onnxruntime(TARGETS, "cuda/lib64");
    machine.nvidia_library("old/libnvJitLink.so.12", "int old;");
    simulated_driver::Driver::stub().install_cuda(&machine.path("stubs"));
    machine.prepend("LD_LIBRARY_PATH", "old").prepend("LD_LIBRARY_PATH", "stubs");
    let findings = machine.check(&[]).json()["findings"].take();
    let commands = findings.as_array().unwrap().iter().map(|one| &one["fix"][0]["command"]);
    let mut exports: Vec<&str> = commands.filter_map(Value::as_str).collect();
    exports.retain(|command| command.starts_with("export LD_LIBRARY_PATH"));
    assert!(exports.len() >= 2, "{findings}");
    for _ in 0..2 {
        let alarms = machine.check_after(&exports.join("\n"), &[]).alarms().join(" ");
        assert!(!alarms.contains("stub") && !alarms.contains("shadowed"), "{alarms}");
        exports.reverse();
    }
}

#[test]
fn no_driver_is_offered_for_a_cuda_that_has_dropped_the_card() {
    let machine = Machine::with(driver535().gpu(gtx1080())).with_python();
    let code = kernels("sm_75 sm_80 compute_120", [9, 0]);
    machine.package("xgboost", "3.5.0", "numpy", &[("libxgboost.so", &code, &[])]);
    let installed = machine.check_on_linux(&["--for", "xgboost"]);
    for run in [installed, described("gpu=gtx1080 driver=535.129.03", "cupy-cuda13x")] {
        let findings =
            run.says(&["No driver helps: CUDA 13 has dropped"]).json()["findings"].to_string();
        assert!(
            !findings.contains("Install driver") && !findings.contains("still work"),
            "{findings}"
        );
    }
}

#[test]
fn a_wheel_that_is_listed_but_gone_is_installed_again() {
    let machine = with_torch();
    machine.distribution("nvidia_cudnn_cu12", "8.9.2.26", "");
    std::fs::remove_dir_all(machine.path(&format!("{SITE}/nvidia/cudnn"))).unwrap();
    assert_eq!(
        machine.check(&[]).fix("cudnn-missing"),
        "python -m pip install --force-reinstall --no-deps nvidia-cudnn-cu12==8.9.2.26"
    );
}

#[test]
fn cupy_takes_a_later_cudas_wheel_first_so_the_fix_removes_it() {
    let machine = Machine::healthy().with_python();
    crate::gallery::cupy_14(&machine);
    for (name, file) in [
        ("nvidia_cuda_nvrtc_cu12-12.8.93", "cuda_nvrtc/lib/libnvrtc.so.12"),
        ("nvidia_cublas_cu12-12.8.4.1", "cublas/lib/libcublas.so.12"),
        ("nvidia_cuda_nvrtc-13.0.88", "cu13/lib/libnvrtc.so.13"),
    ] {
        let (name, version) = name.split_once('-').unwrap();
        machine.distribution(name, version, "");
        machine.nvidia_library(&format!("{SITE}/nvidia/{file}"), "int library;");
    }
    let run = machine.check_on_linux(&[]);
    let (_, command) = first_fix(&run);
    assert!(run.code == 1 && command.contains("uninstall -y nvidia-cuda-nvrtc\n"), "{command}");
}
