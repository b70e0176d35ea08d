use std::fs;
use std::path::PathBuf;

use crate::support::*;
use crate::windows::*;

fn ptxas(release: &str) -> PathBuf {
    part(&format!("windows/ptxas-{release}/nvidia/cuda_nvcc/bin"))
}

/// TensorFlow 2.10.1 with its CUDA libraries on PATH. The runtime is real, and the rest stand in.
fn with_tensorflow() -> Windows {
    let mut windows = Windows::healthy();
    windows.environment(&["tensorflow"]);
    for name in [
        "cublas64_11",
        "cublasLt64_11",
        "cufft64_10",
        "curand64_10",
        "cusolver64_11",
        "cusparse64_11",
    ] {
        windows.dll(&format!("cuda/{name}.dll"), "", &[]);
    }
    let (stand_ins, compiler) =
        (windows.place("cuda"), part("windows/ptxas-11.8/nvidia/cuda_nvcc"));
    windows.first_on_path(stand_ins).first_on_path(part("windows/cudart/nvidia/cuda_runtime/bin"));
    windows.machine.set("XLA_FLAGS", format!("--xla_gpu_cuda_data_dir={}", dos(compiler)));
    windows
}

#[test]
fn tensorflow_on_an_rtx_4090_dies_on_ptxas_11_7_and_not_on_11_8() {
    let mut windows = with_tensorflow();
    windows.first_on_path(part("windows/cudnn/nvidia/cudnn/bin"));
    let run = windows.first_on_path(ptxas("11.7")).check(&[]).expect(&["fail ptxas-too-old"]);
    assert_eq!(run.status("tensorflow"), "fail");
    assert!(
        run.summary("tensorflow").contains("2.10.1, CUDA 11.2, cuDNN 8.1"),
        "{}",
        run.summary("tensorflow")
    );
    assert!(run.summary("cudnn").contains("8.9.4"));
    assert_eq!(run.fact("/runtimes/0/version"), "11.8.89");
    assert!(run.stdout.is_ascii() && run.summary("python").contains("Zoë Ng"));
    windows.check_after(&run.fix("ptxas-too-old")).expect(&[]);
    windows.first_on_path(ptxas("11.8")).check(&[]).expect(&[]);
}

#[test]
fn a_cudnn_that_imports_zlibwapi_needs_it() {
    let mut windows = with_tensorflow();
    let zlib = windows.dll("elsewhere/zlibwapi.dll", "", &[]);
    windows.dll("cuda/cudnn64_8.dll", "", &[]);
    windows.dll(
        "cuda/cudnn_ops_infer64_8.dll",
        "const int cudnn_ops_infer_version = 0x080600;",
        &[],
    );
    windows.dll("cuda/cudnn_cnn_infer64_8.dll", "", &[&zlib]);
    windows.first_on_path(ptxas("11.8"));
    windows.check(&[]).expect(&["fail cudnn-missing"]).says(&["zlibwapi.dll"]);
    let bare_python = dos(part("windows/python"));
    windows
        .check(&["--python", &bare_python])
        .expect(&["warn cudnn-missing"])
        .says(&["cuDNN 8.6.0"]);
    windows.first_on_path(part("windows/zlib/Library/bin")).check(&[]).expect(&[]);
    fs::write(windows.place("cuda/zlibwapi.dll"), "damaged").unwrap();
    windows.check(&[]).expect(&["fail cudnn-missing"]).says(&["zlibwapi.dll"]);
    windows.check(&["--python", &bare_python]).expect(&["warn cudnn-missing"]);
}

#[test]
fn the_fixes_for_a_bare_tensorflow_name_wheels_that_windows_has() {
    let mut windows = Windows::healthy();
    windows.environment(&["tensorflow"]);
    let run = windows.check(&[]).says(&["nvidia-curand-cu11", "nvidia-cudnn-cu11==8.9.5.29"]);
    for code in ["library-missing", "cudnn-missing"] {
        let symptom = run.finding(code)["symptoms"][0].to_string();
        assert!(!symptom.contains("shared object") && !symptom.contains("libcu"), "{symptom}");
    }
}

#[test]
fn condas_libraries_count_only_once_they_are_on_path() {
    let mut windows = with_tensorflow();
    let cudnn = windows.dll("conda/Library/bin/cudnn64_8.dll", "", &[]);
    let prefix = dos(cudnn.ancestors().nth(3).unwrap());
    windows.first_on_path(ptxas("11.8")).machine.set("CONDA_PREFIX", prefix);
    let run = windows.check(&[]).expect(&["fail cudnn-missing"]).says(&[r"Library\bin"]);
    windows.check_after(&run.fix("cudnn-missing")).expect(&[]);
}

#[test]
fn onnx_runtimes_imports_and_kernels_are_read_from_its_dll() {
    let mut windows = Windows::healthy();
    windows.environment(&["onnxruntime"]);
    let run = windows.check(&[]).says(&["cublasLt64_12.dll", "cudnn64_9.dll"]);
    assert_eq!(run.status("onnxruntime"), "fail");
    assert!(run.fact("/frameworks/0/build/value/targets").to_string().contains("sm_80"));
    for name in ["cublas64_12", "cublasLt64_12", "cufft64_11", "cudart64_12", "cudnn64_9"] {
        windows.dll(&format!("cuda/{name}.dll"), "", &[]);
    }
    let folder = windows.place("cuda");
    windows.first_on_path(folder).check(&[]).expect(&[]);
}

#[test]
fn cupy_looks_in_cuda_path_and_not_along_path() {
    let mut windows = Windows::healthy();
    windows.environment(&["cupy"]);
    assert!(!windows.check(&[]).finding("library-missing")["fix"].to_string().contains("%PATH%"));
    let cublas = windows.dll("toolkit/bin/cublas64_12.dll", "", &[]);
    let nvrtc = part("windows/nvrtc/nvidia/cuda_nvrtc/bin/nvrtc64_120_0.dll");
    fs::copy(nvrtc, cublas.with_file_name("nvrtc64_120_0.dll")).unwrap();
    let run = windows
        .first_on_path(cublas.parent().unwrap())
        .check(&[])
        .expect(&["fail library-missing"]);
    let mended = windows.check_after(&run.fix("library-missing")).expect(&[]);
    assert_eq!(mended.fact("/frameworks/0/libraries/0/chosen/version"), "12.4.127");
}

#[test]
fn torch_brings_its_own_dlls() {
    const TORCH: &str = "env/Lib/site-packages/torch";
    let mut windows = Windows::healthy();
    windows.environment(&[]);
    let cudart = windows.dll(&format!("{TORCH}/lib/cudart64_12.dll"), "", &[]);
    let kernels = windows.dll(&format!("{TORCH}/lib/torch_cuda.dll"), "", &[&cudart]);
    let bindings = windows.dll(
        &format!("{TORCH}/lib/torch_python.dll"),
        r#"const char *list = "sm_80 sm_86";"#,
        &[&kernels],
    );
    windows.dll(&format!("{TORCH}/_C.cp310.pyd"), "", &[&bindings]);
    fs::write(windows.place(&format!("{TORCH}/__init__.py")), "").unwrap();
    fs::write(
        windows.place(&format!("{TORCH}/version.py")),
        "__version__ = '2.3.1+cu121'\ncuda = '12.1'\n",
    )
    .unwrap();
    let run = windows.check(&[]).expect(&[]);
    assert_eq!(run.fact("/frameworks/0/build/value/targets/1"), "sm_86");
    fs::remove_file(cudart).unwrap();
    windows.check(&[]).expect(&["fail library-missing"]).says(&["cudart64_12.dll"]);
}

#[test]
fn a_kernels_python_is_checked_though_another_is_first_on_path() {
    let mut windows = Windows::healthy();
    let root = windows.environment(&[]);
    let launcher = "import os, sys\nsys.exit(os.system('cuda-preflight --json'))";
    fs::write(root.join("Lib/site-packages/ipykernel_launcher.py"), launcher).unwrap();
    windows.first_on_path(part("windows/python"));
    let python = dos(root.join("Scripts/python.exe"));
    let run = windows
        .run(&python, &["-B", "-m", "ipykernel_launcher", "-f", "kernel.json"])
        .into_report();
    assert_eq!(run.fact("/python/value/executable"), python);
    assert_eq!(run.fact("/python/value/site"), dos(root.join("Lib/site-packages")));
}

#[test]
fn a_package_is_checked_against_the_dlls_of_torch() {
    let mut windows = Windows::healthy();
    windows.environment(&[]);
    let site = "env/Lib/site-packages";
    for (file, text) in [
        ("torch/__init__.py", ""),
        ("torch/version.py", "__version__ = '2.3.1+cu121'\ncuda = '12.1'\n"),
        ("fast_ops/__init__.py", ""),
        ("fast_ops-1.0.dist-info/RECORD", "fast_ops/__init__.py,,\r\nfast_ops/_C.pyd,,\r\n"),
    ] {
        fs::write(windows.place(&format!("{site}/{file}")), text).unwrap();
    }
    let library = format!("{site}/torch/lib/c10.dll");
    let c10 = windows.dll(&library, "void newer(void) {}", &[]);
    windows.dll(&format!("{site}/fast_ops/_C.pyd"), &calling(&["newer"]), &[&c10]);
    assert_eq!(windows.check(&[]).expect(&[]).status("packages"), "pass");

    windows.dll(&library, "", &[]);
    windows.check(&["--for", "fast-ops"]).expect(&["fail package-mismatch"]).says(&["1 function"]);
}

#[test]
fn a_program_is_checked_with_the_dlls_beside_it() {
    let windows = Windows::healthy();
    let cublas = windows.dll("elsewhere/cublas64_12.dll", "", &[]);
    let engine = windows.dll("app/engine.dll", "", &[&cublas]);
    let program = dos(windows.dll("app/server.dll", "", &[&engine]));
    windows
        .check(&["--program", &program])
        .expect(&["fail library-missing"])
        .says(&["cublas64_12"]);
    fs::rename(cublas, windows.place("app/cublas64_12.dll")).unwrap();
    windows.check(&["--program", &program]).expect(&[]);
}

#[test]
fn a_found_environment_is_read_as_its_real_python_reads_it() {
    let mut windows = Windows::healthy();
    let venv = windows.environment(&[]);
    // As python.org packs it for apps, but with the standard library unpacked.
    let embedded = windows.place("app/python_embeded/python310._pth").parent().unwrap().to_owned();
    for entry in fs::read_dir(part("windows/python")).unwrap().flatten() {
        if entry.file_type().unwrap().is_file() {
            fs::copy(entry.path(), embedded.join(entry.file_name())).unwrap();
        }
    }
    fs::create_dir_all(embedded.join("Lib/site-packages")).unwrap();
    fs::create_dir_all(embedded.with_file_name("code")).unwrap();
    let standard = dos(part("windows/python/Lib"));
    let list = format!("{standard}\r\n.\r\n..\\code\r\n\r\n# Uncomment\r\nimport site\r\n");
    fs::write(embedded.join("python310._pth"), list).unwrap();
    windows.machine.write("ask.py", ASK_PYTHON);

    for (prefix, program) in [(&venv, "Scripts/python.exe"), (&embedded, "python.exe")] {
        let mut said = windows.run(&dos(prefix.join(program)), &["-I", "ask.py"]).json();
        let mut read = facts_of(&windows.check(&[&dos(prefix)]).fact("/python/value"));
        for facts in [&mut said, &mut read] {
            facts[3].as_array_mut().unwrap().retain(|folder| *folder != standard);
        }
        // Windows ignores the case, and Python spells Lib in both ways.
        assert_eq!(read.to_string().to_lowercase(), said.to_string().to_lowercase());
    }
}
