//! Python environments with small frameworks in them, laid out and linked as the real ones are.

use super::{Library, Machine};

pub const SITE: &str = "env/site";
const CUBIN: u16 = 2;
const PTX: u16 = 1;

/// C that puts kernels for targets such as "sm_80 sm_90a compute_90" in a `.nv_fatbin` section.
pub fn kernels(targets: &str, ptx_isa: [u16; 2]) -> String {
    let bytes: Vec<String> = fatbin(targets, ptx_isa).iter().map(u8::to_string).collect();
    format!(
        "__attribute__((section(\".nv_fatbin\"), used)) const unsigned char kernels[] = {{{}}};",
        bytes.join(",")
    )
}

/// The bytes of that section.
pub fn fatbin(targets: &str, ptx_isa: [u16; 2]) -> Vec<u8> {
    let mut entries = Vec::new();
    for target in targets.split_whitespace() {
        let (kind, number) = target.split_once('_').unwrap();
        let flags: u64 = if number.ends_with('a') {
            0x10_0000
        } else if number.ends_with('f') {
            0x20_0000
        } else {
            0
        };
        let mut entry = [0u8; 72];
        entry[..2].copy_from_slice(&if kind == "sm" { CUBIN } else { PTX }.to_le_bytes());
        (entry[4], entry[8], entry[24], entry[26]) = (64, 8, ptx_isa[1] as u8, ptx_isa[0] as u8);
        entry[28..32].copy_from_slice(
            &number.trim_end_matches(['a', 'f']).parse::<u32>().unwrap().to_le_bytes(),
        );
        entry[40..48].copy_from_slice(&flags.to_le_bytes());
        entries.extend(entry);
    }
    [
        &0xBA55_ED50u32.to_le_bytes()[..],
        &[1, 0, 16, 0],
        &(entries.len() as u64).to_le_bytes(),
        &entries,
        &[0; 8],
    ]
    .concat()
}

impl Machine {
    /// A stand-in for an interpreter, first on PATH, which imports from [`SITE`].
    pub fn with_python(mut self) -> Self {
        let (python, prefix, site) =
            (self.text("env/bin/python"), self.text("env"), self.text(SITE));
        std::fs::create_dir_all(&site).unwrap();
        self.script(
            "env/bin/python",
            &format!(
                "printf '@%s\\n' 'executable {python}' 'version 3.12.1' 'prefix {prefix}' 'site \
                 {site}'"
            ),
        );
        self.prepend("PATH", "env/bin");
        self
    }

    pub fn real_environment(&self, folder: &str) {
        let arguments = ["-m", "venv", "--without-pip", &self.text(folder)];
        assert!(std::process::Command::new("python3").args(arguments).status().unwrap().success());
    }

    pub fn site_file(&self, relative: &str, contents: impl AsRef<[u8]>) -> String {
        self.write(&format!("{SITE}/{relative}"), contents)
    }

    pub fn distribution(&self, name: &str, version: &str, requires: &str) {
        self.site_file(
            &format!("{name}-{version}.dist-info/METADATA"),
            format!("Requires-Dist: {requires}\n"),
        );
    }

    /// Says that a distribution wrote this file with this size.
    pub fn record(&self, distribution: &str, file: &str, size: u64) {
        self.site_file(
            &format!("{distribution}.dist-info/RECORD"),
            format!("{file},sha256=x,{size}\n"),
        );
    }

    /// A library whose symbols carry its own name as their version, as NVIDIA's do.
    pub fn nvidia_library(&self, relative: &str, code: &str) -> String {
        let name = relative.rsplit('/').next().unwrap();
        let script = self.write(&format!("scripts/{name}"), format!("{name} {{ global: *; }};"));
        Library::new(code)
            .flag(format!("-Wl,--version-script={script}"))
            .build(&self.place(relative));
        self.text(relative)
    }

    /// As 2.3.1: it finds its wheels by RPATH, and cuSPARSE finds nvJitLink by RUNPATH.
    pub fn torch(&self, version: &str, cuda: &str, targets: &str) {
        self.distribution(
            "torch",
            version,
            "nvidia-cudnn-cu12 (==8.9.2.26) ; platform_system == \"Linux\"",
        );
        self.site_file("torch/__init__.py", "raise SystemExit('imported')");
        self.site_file(
            "torch/version.py",
            format!("__version__ = '{version}'\ncuda: Optional[str] = '{cuda}'\n"),
        );
        let flags: Vec<String> = targets
            .split(' ')
            .map(|target| format!("-gencode;arch=compute_30,code={target}"))
            .collect();
        self.site_file(
            "torch/include/ATen/cuda/CUDAConfig.h",
            format!("#define NVCC_FLAGS_EXTRA \"{}\"", flags.join(";")),
        );

        let wheel = |file: &str| format!("{SITE}/nvidia/{file}");
        let linker = self.nvidia_library(
            &wheel("nvjitlink/lib/libnvJitLink.so.12"),
            "void __nvJitLinkAddData_12_1(void) {}",
        );
        let sparse = self.place(&wheel("cusparse/lib/libcusparse.so.12"));
        Library::new(
            "void __nvJitLinkAddData_12_1(void); void sparse(void) { __nvJitLinkAddData_12_1(); }",
        )
        .flag(linker)
        .runpath("$ORIGIN/../../nvjitlink/lib")
        .build(&sparse);
        Library::new("void ncclMemFree(void) {}")
            .build(&self.place(&wheel("nccl/lib/libnccl.so.2")));
        self.nvidia_library(&wheel("cuda_runtime/lib/libcudart.so.12"), "int cudart;");
        self.nvidia_library(&wheel("cuda_nvrtc/lib/libnvrtc.so.12"), "int nvrtc;");
        self.distribution("nvidia_cuda_nvrtc_cu12", &format!("{cuda}.105"), "");
        self.cudnn(&wheel("cudnn/lib"), [8, 9, 2]);

        let files = [
            "cusparse/lib/libcusparse.so.12",
            "nccl/lib/libnccl.so.2",
            "cuda_runtime/lib/libcudart.so.12",
            "cuda_nvrtc/lib/libnvrtc.so.12",
            "cudnn/lib/libcudnn.so.8",
        ];
        let folders =
            files.map(|file| format!("$ORIGIN/../nvidia/{}", file.rsplit_once('/').unwrap().0));
        let module = Library::new("void ncclMemFree(void); void init(void) { ncclMemFree(); }")
            .rpath(&folders.join(":"));
        files
            .iter()
            .fold(module, |module, file| module.flag(self.text(&wheel(file))))
            .build(&self.place(&format!("{SITE}/torch/_C.cpython-312.so")));
    }

    pub fn cpu_torch(&self) {
        self.distribution("torch", "2.1.0+cpu", "nvidia-cudnn-cu12==8.9.2.26");
        self.site_file("torch/__init__.py", "");
        self.site_file("torch/version.py", "__version__ = '2.1.0+cpu'\ncuda = None\n");
    }

    pub fn triton(&self, version: &str, ptxas: &str, targets: &str) {
        self.distribution("triton", version, "");
        self.site_file("triton/__init__.py", "");
        self.ptxas(&format!("{SITE}/triton/backends/nvidia/bin/ptxas"), ptxas, targets);
    }

    /// It opens libcudart and cuDNN by name, with `runpath` to help.
    pub fn tensorflow(&self, version: &str, cuda: &str, cudnn: u32, runpath: &str) {
        self.distribution("tensorflow", version, "");
        self.site_file("tensorflow/__init__.py", "");
        let info = format!(
            "build_info = OrderedDict([('cuda_compute_capabilities', ['sm_60', 'sm_70', \
             'compute_80']), ('cuda_version', '{cuda}'), ('cudnn_version', '{cudnn}'), \
             ('is_cuda_build', True)])"
        );
        self.site_file("tensorflow/python/platform/build_info.py", info);
        Library::new("int tf;")
            .runpath(runpath)
            .build(&self.place(&format!("{SITE}/tensorflow/libtensorflow_framework.so.2")));
    }

    /// CUDA 12's libraries and compiler, as `pip install tensorflow[and-cuda]` or `jax[cuda12]` leaves them.
    pub fn cuda_wheels(&self, cudnn: [u32; 3], ptxas: &str) {
        self.nvidia_library(
            &format!("{SITE}/nvidia/cuda_runtime/lib/libcudart.so.12"),
            "int cudart;",
        );
        self.nvidia_library(&format!("{SITE}/nvidia/cublas/lib/libcublas.so.12"), "int cublas;");
        self.cudnn(&format!("{SITE}/nvidia/cudnn/lib"), cudnn);
        self.ptxas(&format!("{SITE}/nvidia/cuda_nvcc/bin/ptxas"), ptxas, "61 89 90");
        self.site_file("nvidia/cuda_nvcc/nvvm/libdevice/libdevice.10.bc", "");
    }

    pub fn jax(&self, version: &str, plugin: &str) {
        for (name, version) in
            [("jax", version), ("jaxlib", version), ("jax_cuda12_plugin", plugin)]
        {
            self.distribution(name, version, "nvidia-cudnn-cu12<10,>=9.8; extra == \"with-cuda\"");
            self.site_file(&format!("{name}/__init__.py"), "");
        }
        self.site_file("jax/_src/lib/__init__.py", "from nvidia import cuda_nvcc");
        let preloads =
            [("cuda_runtime", "cudart.so.12"), ("cublas", "cublas.so.12"), ("cudnn", "cudnn.so.9")];
        self.site_file(
            "jax_plugins/xla_cuda12/__init__.py",
            preloads
                .map(|(module, name)| format!("  _load(\"{module}\", [\"lib{name}\"])\n"))
                .concat(),
        );
        Library::new(&kernels("sm_60 sm_80 sm_90 compute_90", [8, 2]))
            .build(&self.place(&format!("{SITE}/jax_plugins/xla_cuda12/xla_cuda_plugin.so")));
    }

    /// Linked against a CUDA 12 runtime that lies in `toolkit`, with no search path.
    pub fn onnxruntime(&self, targets: &str, toolkit: &str) {
        self.distribution("onnxruntime_gpu", "1.23.0", "");
        self.site_file("onnxruntime/__init__.py", "");
        self.site_file("onnxruntime/capi/build_and_package_info.py", "cuda_version = '12.2'");
        let runtime = self.nvidia_library(&format!("{toolkit}/libcudart.so.12"), "int cudart;");
        Library::new(&kernels(targets, [8, 2])).flag(runtime).build(
            &self.place(&format!("{SITE}/onnxruntime/capi/libonnxruntime_providers_cuda.so")),
        );
    }
}
