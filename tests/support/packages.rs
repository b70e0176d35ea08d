//! Compiled packages on top of a small PyTorch, and native programs.

use std::path::Path;

use super::{Library, Machine, SITE, TARGETS, kernels, with_torch};

/// `c10::cuda::SetDevice`, as one release has it and as another does.
pub const IN_TORCH: &str = "_ZN3c104cuda9SetDeviceEa";
pub const NOT_IN_TORCH: &str = "_ZN3c104cuda9SetDeviceEi";

/// PyTorch 2.3.1 for CUDA 12.1, with a library for extensions to link.
pub fn with_linkable_torch() -> Machine {
    let machine = with_torch();
    machine.link_torch();
    machine
}

/// C that calls each of these functions.
pub fn calling(functions: &[&str]) -> String {
    let calls: String =
        functions.iter().map(|name| format!("void {name}(void); {name}();")).collect();
    format!("void entry(void) {{ {calls} }}")
}

/// Kernels that CUDA 12.1 compiled.
pub fn kernels_for(targets: &str) -> String {
    kernels(targets, [8, 1])
}

/// C that calls `dlopen`, and has these strings in this order.
pub fn opening(names: &[&str]) -> String {
    let strings = names.iter().map(|name| format!("\"\\0\" \"{name}\" ")).collect::<String>();
    format!("const char names[] = {strings}; void dlopen(void); void opens(void) {{ dlopen(); }}")
}

/// A hundred kilobytes of code for these GPUs, which makes a file the package's largest.
pub fn many_kernels(targets: &str) -> String {
    let bytes = super::fatbin(targets, [8, 1]);
    let length = bytes.len() + 100_000;
    let bytes: Vec<String> = bytes.iter().map(u8::to_string).collect();
    format!(
        "__attribute__((section(\".nv_fatbin\"), used)) const unsigned char k[{length}] = {{{}}};",
        bytes.join(",")
    )
}

impl Machine {
    /// The record of a package in `env`. `id` is `NAME-VERSION-BUILD`.
    pub fn conda_record(&self, id: &str, depends: &[&str], files: &[&str]) {
        let record = serde_json::json!({"depends": depends, "files": files, "paths_data": {}});
        self.write(&format!("env/conda-meta/{id}.json"), record.to_string());
    }

    pub fn link_torch(&self) {
        Library::new(&format!("void {IN_TORCH}(void) {{}}"))
            .build(&self.place(&format!("{SITE}/torch/lib/libc10.so")));
    }

    /// A library that needs each of `needed` by name, whether or not the machine has it.
    pub fn library_needing(&self, path: &Path, code: &str, needed: &[&str]) {
        let mut library = Library::new(code);
        for name in needed {
            let stand_in = self.place(&format!("at-link-time/{name}"));
            if !stand_in.exists() {
                Library::new("").build(&stand_in);
            }
            library = library.flag(stand_in.to_str().unwrap());
        }
        library.build(path);
    }

    /// A package as pip installs it: a script, and each file with its C and the libraries it needs.
    pub fn package(
        &self,
        name: &str,
        version: &str,
        requires: &str,
        files: &[(&str, &str, &[&str])],
    ) {
        let module = name.replace('-', "_");
        self.distribution(&module, version, requires);
        self.site_file(&format!("{module}/__init__.py"), "");
        let mut record = format!("{module}/__init__.py,,\n../bin/{name},,\n");
        for (file, code, needed) in files {
            self.library_needing(&self.place(&format!("{SITE}/{module}/{file}")), code, needed);
            record += &format!("{module}/{file},,\n");
        }
        self.site_file(&format!("{module}-{version}.dist-info/RECORD"), record);
        self.script(&format!("env/bin/{name}"), "");
        self.write(&format!("env/bin/{name}"), format!("#!{}", self.text("env/bin/python")));
    }

    /// A package with one extension, which calls `function` of PyTorch and has the usual kernels.
    pub fn extension(&self, name: &str, version: &str, requires: &str, function: &str) {
        let code = calling(&[function]) + &kernels_for(TARGETS);
        self.package(
            name,
            version,
            requires,
            &[("_C.so", &code, &["libc10.so", "libcudart.so.12"])],
        );
    }

    /// `app/bin/server`, which prints "started" and links `app/lib/libengine.so`, made of `code`.
    pub fn program(&self, code: &str, needed: &[&str]) -> String {
        let engine = self.place("app/lib/libengine.so");
        self.library_needing(&engine, code, needed);
        self.program_linking(&engine)
    }

    pub fn program_linking(&self, library: &Path) -> String {
        let source =
            self.write("app/main.c", "int puts(const char *); int main() { puts(\"started\"); }");
        let mut compiler = std::process::Command::new("cc");
        compiler
            .args([&source, "-Wl,--no-as-needed,--allow-shlib-undefined,-rpath,$ORIGIN/../lib"]);
        let built = compiler.arg(library).arg("-o").arg(self.place("app/bin/server")).output();
        assert!(built.unwrap().status.success());
        self.text("app/bin/server")
    }
}
