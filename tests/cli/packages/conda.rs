//! conda's packages, from `conda-meta`.

use super::*;

/// `search` is Python's, and has its kernels in `libsearch`.
fn with_search(build: &str, code: &str) -> Machine {
    let machine = with_python();
    machine.package("search", "1.0", "", &[("_swig.so", "", &["libsearch.so"])]);
    let site = SITE.trim_start_matches("env/");
    let files = [
        format!("{site}/search/_swig.so"),
        "lib/site-packages/search-1.0.dist-info/METADATA".into(),
    ];
    let depends = ["libsearch 1.0.*", "cuda-version >=12,<13", "__cuda"];
    machine.conda_record("py-search-1.0-py312_0", &depends, &[&files[0], &files[1]]);
    machine.conda_record("cuda-version-12.2-h1_0", &[], &[]);
    machine.conda_record(&format!("libsearch-1.0-{build}"), &[], &["lib/libsearch.so"]);
    Library::new(code).build(&machine.place("env/lib/libsearch.so"));
    machine
}

#[test]
fn the_kernels_are_found_in_the_prefix() {
    let machine = with_search("cuda129_0", &kernels_for("sm_89"));
    assert_eq!(machine.check(&[]).expect(&[]).result("search"), "works");
    assert_eq!(machine.check(&["--for", "py-search"]).result("py-search"), "works");
    let machine = with_search("cuda129_0", &kernels_for("sm_90"));
    machine.check(&["--for", "search"]).expect(&["fail no-kernels-for-gpu"]);
    machine.check_on_linux(&["--for", "search"]).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn the_build_string_shows_a_cpu_build_and_the_fix_is_condas() {
    let run =
        with_search("cpu_mkl_0", "").check(&["--for", "search"]).expect(&["fail cpu-only-build"]);
    assert_eq!(run.result("search"), "cpu-only");
    assert!(run.fix("cpu-only-build").ends_with("-c conda-forge 'libsearch=*=*cuda*'"));
}

#[test]
fn an_absent_dependency_counts_only_if_an_extension_links_it() {
    for (needed, alarms) in [(&[][..], &[][..]), (&["libblas.so.1003"], &["warn library-missing"])]
    {
        let machine = with_search("cuda129_0", &kernels_for("sm_89"));
        machine.conda_record("libsearch-1.0-cuda129_0", &["arrays"], &["lib/libsearch.so"]);
        machine.package("arrays", "1.0", "", &[("_core.so", "", needed)]);
        let site = SITE.trim_start_matches("env/");
        let files = [
            format!("{site}/arrays/_core.so"),
            "lib/site-packages/arrays-1.0.dist-info/METADATA".into(),
        ];
        machine.conda_record("arrays-1.0-py312_0", &["libblas >=3"], &[&files[0], &files[1]]);
        machine.check(&["--for", "search"]).expect(alarms);
    }
}

#[test]
fn an_activated_environment_needs_no_python() {
    let mut machine = Machine::healthy();
    machine.conda_record("md-2026.3-nompi_cuda_0", &["cuda-cudart"], &["lib.AVX2/libmd.so"]);
    machine.conda_record("cuda-cudart-12.9-0", &["cuda-version 12.9"], &["lib/libcuinj.so"]);
    machine.conda_record("cuda-version-12.9-0", &[], &[]);
    for library in ["lib.AVX2/libmd.so", "lib/libcuinj.so"] {
        Library::new(&kernels_for("sm_89")).build(&machine.place(&format!("env/{library}")));
    }
    let prefix = machine.text("env");
    let run = machine.set("CONDA_PREFIX", prefix).check(&[]).expect(&[]);
    assert_eq!((run.result("md"), run.result("cuda-cudart")), ("works".into(), "absent".into()));
}

#[test]
fn a_damaged_record_stops_nothing() {
    let machine = with_search("cuda129_0", &kernels_for("sm_89"));
    for (name, text) in [("a-1-0", ""), ("b-1-0", "[1]"), ("c-1-0", r#"{"files": 3"#), ("d", "{}")]
    {
        machine.write(&format!("env/conda-meta/{name}.json"), text);
    }
    assert_eq!(machine.check(&[]).expect(&[]).result("search"), "works");
}

#[test]
fn a_record_is_stale_once_pip_has_replaced_its_package() {
    let machine = with_search("cuda129_0", &kernels_for("sm_89"));
    machine.conda_record("libsearch-1.0-cuda129_0", &["py-tables"], &["lib/libsearch.so"]);
    let site = SITE.trim_start_matches("env/");
    let files = [
        format!("{site}/tables/_old.so"),
        "lib/site-packages/tables-1.5.dist-info/METADATA".into(),
    ];
    machine.conda_record("py-tables-1.5-py312_0", &[], &[&files[0], &files[1]]);
    machine.package("tables", "2.3", "", &[("_new.so", "", &[])]);
    assert_eq!(machine.check(&["--for", "search"]).expect(&[]).result("search"), "works");
}

#[test]
fn a_lost_library_is_found_in_an_environment_named_test() {
    let machine = Machine::healthy();
    machine.program(&kernels_for("sm_89"), &[]);
    let record = serde_json::json!({"depends": [], "files": ["bin/server", "lib/libtl_cuda.so"]});
    machine.write("app/conda-meta/server-1.0-cuda_0.json", record.to_string());
    std::fs::rename(machine.path("app"), machine.path("test")).unwrap();
    let run = machine.check(&["--program", &machine.text("test/bin/server")]);
    run.expect(&["warn library-missing"]).says(&["libtl_cuda.so"]);
}
