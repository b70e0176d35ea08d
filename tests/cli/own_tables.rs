use simulated_driver::Gpu;

use crate::support::*;

#[test]
fn a_table_extends_and_overrides_the_matrix() {
    let mut machine = Machine::with(driver580().gpu(Gpu::new("NVIDIA Future", (15, 0), 99999)));
    machine.cudnn("lib", [9, 12, 0]);
    machine.prepend("LD_LIBRARY_PATH", "lib");
    machine.write(
        "tables/architectures.toml",
        "\u{feff}date = 2027-01-01\r\n[capability.\"15.0\"]\r\nname = \"Future\"\r\nfirst_cuda = \
         \"13.0\"\r\n",
    );
    machine.write("tables/cudnn.toml", "[release]\n\"9.12\".oldest_gpu = \"16.0\"");
    assert_eq!(machine.check(&["--compat", "tables"]).findings(), ["warn cudnn-dropped-gpu"]);
    let shown = machine.run(&["matrix", "architectures", "--compat", "tables"]).stdout;
    assert!(
        shown.contains("Future") && shown.contains("Ada") && shown.contains("2027-01-01"),
        "{shown}"
    );
}

#[test]
fn an_unverified_row_never_fails() {
    let mut machine = Machine::healthy();
    machine.write("cuda/version.json", r#"{"cuda": {"version": "12.2.2"}}"#);
    machine.set("CUDA_HOME", machine.text("cuda"));
    machine.write("sure/architectures.toml", "capability.\"8.9\" = { last_cuda = \"12.0\" }");
    machine.write(
        "unsure/architectures.toml",
        "capability.\"8.9\" = { last_cuda = \"12.0\", unverified = true }",
    );
    machine.check(&["--compat", "sure"]).expect(&["fail toolkit-dropped-gpu"]);
    machine.check(&["--compat", "unsure"]).expect(&["warn toolkit-dropped-gpu"]);
}

#[test]
fn a_bad_table_names_its_file_and_place() {
    for (file, text, cause) in [
        ("cuda.toml", "\n[release", "cuda.toml: line 2"),
        (
            "cuda.toml",
            "release.\"14.0\" = { linux_driver = \"x\", ptx = \"9\" }",
            "release.14.0.linux_driver",
        ),
        ("cuda.toml", "release.\"12.0\".drivr = \"1\"", "unknown field `drivr`"),
        ("cudda.toml", "", "no compatibility table has this name"),
        ("notes.txt", "", "contains no .toml"),
    ] {
        let machine = Machine::bare();
        machine.write(&format!("tables/{file}"), text);
        machine.run(&["--compat", "tables"]).refused(cause);
    }
}
