//! Code that is compiled while the software runs.

use simulated_driver::Driver;

use super::*;

fn with_nvrtc(driver: Driver, version: &str, function: &str) -> Machine {
    let machine = Machine::with(driver).with_python();
    let major = &version[..2];
    let (name, folder, wheel) = match major {
        "12" => ("libnvrtc.so.12", "cuda_nvrtc", "nvidia_cuda_nvrtc_cu12"),
        _ => ("libnvrtc.so.13", "cu13", "nvidia_cuda_nvrtc"),
    };
    Library::new("").build(&machine.place(&format!("{SITE}/nvidia/{folder}/lib/{name}")));
    machine.distribution(wheel, version, "");
    let file = ("libsim.so", &*calling(&[function]), &[name, "libcuda.so.1"][..]);
    machine.package("sim", "1.0", wheel, &[file]);
    machine
}

#[test]
fn ptx_from_nvrtc_needs_a_driver_of_its_release_and_a_cubin_does_not() {
    let check = |version, function| {
        with_nvrtc(driver535().gpu(rtx4090()), version, function).check(&["--for", "sim"])
    };
    let run = check("12.9.86", "nvrtcGetPTX").expect(&["fail driver-too-old"]);
    assert!(run.fix("driver-too-old").ends_with("install 'nvidia-cuda-nvrtc-cu12==12.2.*'"));
    assert_eq!(check("12.2.140", "nvrtcGetPTX").expect(&[]).result("sim"), "works");
    assert_eq!(check("12.9.86", "nvrtcGetCUBIN").expect(&[]).result("sim"), "works");
}

#[test]
fn nvrtc_must_know_the_gpu() {
    let check = |gpu, version| {
        with_nvrtc(driver580().gpu(gpu), version, "nvrtcGetCUBIN").check(&["--for", "sim"])
    };
    check(gtx1080(), "13.0.88").expect(&["fail no-kernels-for-gpu"]);
    check(rtx5090(), "12.4.127").expect(&["warn nvrtc-too-old"]).says(&["NVRTC 12.8"]);
}

#[test]
fn the_release_of_nvvm_counts() {
    let machine = with_python();
    machine.package("numba-cuda", "0.30.0", "numba", &[]);
    machine.distribution("nvidia_nvvm", "13.0.88", "");
    let run = machine.check(&["--for", "numba-cuda"]).expect(&["fail driver-too-old"]);
    assert!(run.fix("driver-too-old").ends_with("'numba-cuda[cu12]==0.30.0'"));
}

#[test]
fn a_row_says_what_no_file_shows() {
    let machine = with_python();
    machine.package("numba-cuda", "0.30.4", "numba", &[]);
    machine.distribution("nvidia_cuda_nvcc_cu12", "12.9.86", "");
    machine.package("numpy", "2.5.1", "", &[]);
    machine.check(&["--for", "numba-cuda"]).expect(&["fail package-mismatch"]).says(&["numpy<2.5"]);
}

fn add_sources(machine: &Machine, code: &str, python_files: usize) {
    machine.package("splat", "1.0", "torch", &[]);
    machine.site_file("splat/backend.py", code);
    let others: String =
        (0..python_files).map(|number| format!("splat/m{number}.py,,\n")).collect();
    let record = format!("splat/__init__.py,,\nsplat/backend.py,,\nsplat/csrc/a.cu,,\n{others}");
    machine.site_file("splat-1.0.dist-info/RECORD", record);
}

#[test]
fn shipped_cuda_sources_need_an_nvcc_that_can_link() {
    const LOADS: &str = "from torch.utils.cpp_extension import load";
    for (code, python_files, alarms) in
        [(LOADS, 0, &["warn nvcc-missing"][..]), (LOADS, 100, &[]), ("import torch", 0, &[])]
    {
        let machine = with_linkable_torch();
        add_sources(&machine, code, python_files);
        machine.check(&[]).expect(alarms);
    }
    let machine = with_nvcc(with_linkable_torch(), "12.1.105");
    machine.gcc("bin", "", 12);
    add_sources(&machine, LOADS, 0);
    machine.check(&[]).expect(&["warn build-failed"]).says(&["-lcudart"]);
    machine.write("cuda/lib64/libcudart.so", "");
    assert_eq!(machine.check(&[]).expect(&[]).result("splat"), "works");
}

#[test]
fn a_package_that_requires_triton_needs_it() {
    let machine = Machine::with(driver535().gpu(gtx1080())).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    machine.triton("2.3.1", "12.3.107", "61");
    machine.script("bin/gcc", "");
    machine.check(&[]).expect(&[]).says(&["Only torch.compile"]);
    machine.package("tuner", "1.0", &requiring(&["torch", "triton"]), &[]);
    machine.check(&[]).expect(&["warn no-kernels-for-gpu"]).says(&["required by tuner 1.0"]);
    let run = machine.check(&["--for", "tuner"]).expect(&["warn no-kernels-for-gpu"]);
    assert_eq!(run.result("tuner"), "unknown");
    // A row says that this one cannot do without.
    machine.package("unsloth", "1.0", &requiring(&["torch", "triton"]), &[]);
    let run = machine.check(&["--for", "unsloth"]).expect(&["fail no-kernels-for-gpu"]);
    assert_eq!(run.result("unsloth"), "fails");
}

#[test]
fn sources_count_also_in_a_package_that_another_one_brings() {
    let machine = with_linkable_torch();
    add_sources(&machine, "", 0);
    machine.distribution("splat", "1.0", "ninja");
    machine.package("studio", "1.0", "splat", &[]);
    assert_eq!(
        machine.check(&["--for", "studio"]).expect(&["warn nvcc-missing"]).result("studio"),
        "unknown"
    );
}

#[test]
fn bindings_with_no_gpu_code_are_judged_by_the_nvrtc_that_they_require() {
    for (version, alarms) in [("12.9.86", &[][..]), ("13.0.88", &["fail driver-too-old"])] {
        let machine = with_nvrtc(driver535().gpu(rtx4090()), version, "nvrtcGetCUBIN");
        let (wheel, file) = match alarms.is_empty() {
            true => ("nvidia_cuda_nvrtc_cu12", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
            false => ("nvidia_cuda_nvrtc", "nvidia/cu13/lib/libnvrtc.so.13"),
        };
        machine.record(&format!("{wheel}-{version}"), file, 1);
        machine.package("sim", "1.0", wheel, &[]);
        let run = machine.check(&["--for", "sim"]).expect(alarms);
        assert_eq!(run.result("sim") == "works", alarms.is_empty());
    }
}
