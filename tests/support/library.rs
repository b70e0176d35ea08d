use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

/// A small real shared library, made by the C compiler that Rust links with.
pub struct Library {
    code: String,
    flags: Vec<String>,
}

impl Library {
    pub fn new(code: &str) -> Self {
        Self { code: code.to_owned(), flags: Vec::new() }
    }

    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Searched before LD_LIBRARY_PATH.
    pub fn rpath(self, folders: &str) -> Self {
        self.flag(format!("-Wl,--disable-new-dtags,-rpath,{folders}"))
    }

    /// Searched after LD_LIBRARY_PATH.
    pub fn runpath(self, folders: &str) -> Self {
        self.flag(format!("-Wl,--enable-new-dtags,-rpath,{folders}"))
    }

    /// Many tests need the same library, and compiling would be a third of their time.
    pub fn build(self, path: &Path) {
        static BUILT: Mutex<BTreeMap<(String, String), Vec<u8>>> = Mutex::new(BTreeMap::new());
        let soname = format!("-Wl,-soname,{}", path.file_name().unwrap().display());
        // A flag can name another file, which the key would not describe.
        if !self.flags.is_empty() {
            return self.compile(&soname, path);
        }
        let key = (soname.clone(), self.code.clone());
        if let Some(bytes) = BUILT.lock().unwrap().get(&key) {
            // As the linker does: a file that is there may be a link.
            _ = std::fs::remove_file(path);
            let mut file =
                File::options().write(true).create_new(true).mode(0o755).open(path).unwrap();
            return file.write_all(bytes).unwrap();
        }
        self.compile(&soname, path);
        BUILT.lock().unwrap().insert(key, std::fs::read(path).unwrap());
    }

    fn compile(&self, soname: &str, path: &Path) {
        let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        std::fs::write(&source, &self.code).unwrap();
        let mut compile = Command::new("cc");
        compile
            .args(["-shared", "-fPIC", "-nostdlib", "-Wl,--no-as-needed", soname, "-o"])
            .arg(path)
            .arg(source.path());
        assert!(compile.args(&self.flags).status().unwrap().success());
    }
}
