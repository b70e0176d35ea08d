//! Environments that lie in a project, laid out as each tool lays them out.

use std::fs;

use super::{Machine, SITE, TARGETS};

impl Machine {
    /// Moves what is in [`SITE`] to `site`, so that the Python on PATH has nothing again.
    fn move_packages(&self, site: &str) {
        fs::create_dir_all(self.path(SITE)).unwrap();
        fs::rename(self.path(SITE), self.place(site)).unwrap();
        fs::create_dir_all(self.path(SITE)).unwrap();
    }

    /// A program that leaves the file `was-run`.
    pub fn trap(&self, relative: &str, text: &str) {
        self.script(relative, &format!("touch {}\n# {text}", self.text("was-run")));
    }

    /// A virtual environment with the packages that were laid out so far.
    pub fn venv(&self, folder: &str) -> String {
        let settings = "home = /usr/bin\ninclude-system-site-packages = false\nversion = 3.12.1\n";
        self.write(&format!("{folder}/pyvenv.cfg"), settings);
        self.trap(&format!("{folder}/bin/python"), "");
        self.move_packages(&format!("{folder}/lib/python3.12/site-packages"));
        self.text(folder)
    }

    pub fn conda_environment(&self, folder: &str) -> String {
        self.write(&format!("{folder}/conda-meta/python-3.12.1-h1_0_cpython.json"), "{}");
        self.trap(&format!("{folder}/bin/python"), "");
        self.move_packages(&format!("{folder}/lib/python3.12/site-packages"));
        self.text(folder)
    }

    pub fn embedded_python(&self, folder: &str) -> String {
        self.write(
            &format!("{folder}/python312._pth"),
            "python312.zip\r\n.\r\n\r\nimport site\r\n",
        );
        self.trap(&format!("{folder}/python.exe"), "");
        self.move_packages(&format!("{folder}/Lib/site-packages"));
        self.text(folder)
    }

    /// With a PyTorch that has code up to compute capability 9.0.
    pub fn venv_with_torch(&self, folder: &str) -> String {
        self.torch("2.3.1+cu121", "12.1", TARGETS);
        self.venv(folder)
    }
}
