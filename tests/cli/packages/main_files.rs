//! A package is what its main extension loads. Plugins and variants are optional.

use super::*;

#[test]
fn a_small_helper_for_more_gpus_is_no_support_for_them() {
    let check = |main: &str, helper: &str| {
        let machine = with_python();
        let (large, small) = (many_kernels(main), kernels_for("sm_70 sm_89"));
        machine.package(
            "deep",
            "1.0",
            "numpy",
            &[("libcore.so", &large, &[]), (helper, &small, &[])],
        );
        machine.check(&["--for", "deep"])
    };
    check("sm_61 sm_75", "libloss.so").expect(&["fail no-kernels-for-gpu"]);
    // The large one is a back end for one family, or the small one is an extension.
    check("sm_90a", "libloss.so").expect(&[]);
    check("sm_61 sm_75", "_ada.so").expect(&[]);
}

#[test]
fn what_a_static_library_brings_is_no_support() {
    let with = |own: &str, count, other: &str, others| {
        let containers =
            (0..count + others).map(|number| kernels_for(if number < count { own } else { other }));
        let bytes = containers.map(|code| code.split(['{', '}']).nth(1).unwrap().to_owned());
        let code = kernels_for("").split('{').next().unwrap().to_owned();
        let code = format!("{code}{{{}}};", Vec::from_iter(bytes).join(","));
        let machine = Machine::with(driver535().gpu(gtx1080())).with_python();
        machine.package("mesh", "1.0", "numpy", &[("_C.so", &code, &[])]);
        machine.check(&["--for", "mesh"])
    };
    with("sm_75 sm_80", 20, "sm_60 sm_75 sm_80", 60).expect(&["fail no-kernels-for-gpu"]);
    with("sm_50 sm_70", 40, "sm_50 compute_50", 1).expect(&["fail no-kernels-for-gpu"]);
    with("sm_75 sm_80", 3, "sm_60 sm_75 sm_80", 60).expect(&[]);
}

#[test]
fn cubins_show_cuda_13_where_nothing_else_does() {
    let check = |format, targets| {
        let machine = with_python();
        machine.package("static", "1.0", "numpy", &[("_C.so", &kernels(targets, format), &[])]);
        machine.check(&["--for", "static"])
    };
    check([1, 8], "sm_80 sm_120").expect(&["fail driver-too-old"]);
    check([1, 7], "sm_80 sm_120").expect(&[]);
}

#[test]
fn kernels_in_a_linked_package_are_its_own() {
    let machine = Machine::with(driver535().gpu(gtx1080())).with_python();
    for name in ["solvers", "graphs"] {
        let library = format!("lib{name}.so");
        machine.package(name, "2.0", "numpy", &[(&library, &kernels_for("sm_70 sm_80"), &[])]);
    }
    let extension = ("_api.so", "", &["libsolvers.so", "libgraphs.so"][..]);
    machine.package("learn", "1.0", &requiring(&["solvers", "graphs"]), &[extension]);
    let run = machine.check(&["--for", "learn"]).expect(&["fail no-kernels-for-gpu"]);
    assert_eq!(run.finding("no-kernels-for-gpu")["subject"], "learn");
    assert_eq!(run.says(&["learn 1.0 does not support"]).result("learn"), "fails");
}

#[test]
fn a_part_under_a_related_name_is_its_own_though_nothing_links_it() {
    let machine = with_python();
    machine.package("sim", "1.0", &requiring(&["+cuda12", "sim-cuda-12; extra == 'cuda12'"]), &[]);
    machine.package("sim-cuda-12", "1.0", "numpy", &[("libsim.so", &kernels_for("sm_89"), &[])]);
    assert_eq!(machine.check(&[]).expect(&[]).result("sim"), "works");
    machine.package("sim-cuda-12", "1.0", "numpy", &[("libsim.so", &kernels_for("sm_90"), &[])]);
    machine.check(&["--for", "sim"]).expect(&["fail no-kernels-for-gpu"]);
}

#[test]
fn of_its_parts_for_several_cuda_majors_one_is_enough() {
    let machine = with_python();
    machine.package("wire", "1.0", &requiring(&["wire-cu12", "wire-cu13"]), &[]);
    for (name, isa) in [("wire-cu12", [8, 1]), ("wire-cu13", [9, 0])] {
        machine.package(name, "1.0", "numpy", &[("_C.so", &kernels("sm_89 compute_89", isa), &[])]);
    }
    let run = machine.check(&["--for", "wire"]);
    assert_eq!((run.code, run.result("wire")), (0, "works".into()));
}

#[test]
fn a_file_with_no_cuda_in_its_name_is_a_variant_of_those_with_one() {
    let machine = with_linkable_torch();
    let (own, other) = (&["libcudart.so.12"][..], &["libcudart.so.11.0"][..]);
    let files = [
        ("hook.abi3.so", "", other),
        ("hook_cu11.abi3.so", "", other),
        ("hook_cu12.abi3.so", "", own),
    ];
    machine.package("saver", "1.0", "numpy", &files);
    assert_eq!(machine.check(&["--for", "saver"]).expect(&[]).result("saver"), "works");
}

#[test]
fn a_plugin_for_a_framework_is_optional_and_the_main_library_is_not() {
    let check = |needed: &[&str]| {
        let machine = with_python();
        let (core, plugin) = (many_kernels("sm_89"), kernels_for("sm_89"));
        let files = [
            ("pybind.so", "", &["libmesh.so"][..]),
            ("libmesh.so", &core, needed),
            ("mesh_torch_ops.so", &plugin, &["libc10.so", "libmesh.so"]),
            ("plugins/libfft.so", "", &["libcufft.so.11"]),
        ];
        machine.package("mesh", "1.0", "numpy", &files);
        machine.check(&["--for", "mesh"])
    };
    assert_eq!(check(&[]).expect(&[]).result("mesh"), "works");
    check(&["libabsent.so.0"]).expect(&["fail library-missing"]).says(&["libabsent.so.0"]);
}

#[test]
fn kernels_for_single_gpus_only_tune_those_of_a_package_that_it_links() {
    let machine = with_python();
    machine.package("ops", "1.0", "numpy", &[("libops.so", &kernels_for("sm_80 sm_90"), &[])]);
    for (targets, alarms) in [("sm_90a", &[][..]), ("sm_90", &["fail no-kernels-for-gpu"])] {
        machine.package(
            "layers",
            "1.0",
            "ops",
            &[("_C.so", &kernels_for(targets), &["libops.so"])],
        );
        machine.check(&["--for", "layers"]).expect(alarms);
    }
}

#[test]
fn kernels_in_a_library_of_the_system_count() {
    let mut machine = with_python();
    Library::new(&kernels_for("sm_90")).build(&machine.place("local/libsearch.so"));
    machine.package("search", "1.0", "numpy", &[("_swig.so", "", &["libsearch.so"])]);
    machine.prepend("LD_LIBRARY_PATH", "local");
    machine.check(&["--for", "search"]).expect(&["fail no-kernels-for-gpu"]);
}
