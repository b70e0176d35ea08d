use super::*;

const FAILS: &[&str] = &["fail graphics-unavailable"];
const WARNS: &[&str] = &["warn graphics-unavailable"];
const ALL: &str = "--require egl --require vulkan --require opencl";

fn desktop() -> Machine {
    Machine::healthy().with_graphics()
}

/// WSL has rules of its own.
fn require(machine: &Machine, api: &str) -> Run {
    machine.check_on_linux(&["--require", api])
}

#[test]
fn whole_chains_pass_beside_mesa() {
    let mut machine = desktop();
    machine
        .system_file("/usr/share/glvnd/egl_vendor.d/50_mesa.json", vendor_json("libEGL_mesa.so.0"));
    machine.system_file(
        "/etc/vulkan/icd.d/nvidia_icd.i686.json",
        vendor_json("/usr/lib32/libGLX_nvidia.so.0"),
    );
    let run = check(&machine, ALL).expect(&[]);
    assert_eq!(run.status("graphics"), "pass");
    assert!(run.summary("graphics").contains(&format!("Vulkan by {VULKAN_FILE}")));

    machine.remove(&format!("system{EGL_FILE}"));
    require(&machine, "egl").expect(FAILS).says(&["fall to the CPU", "50_mesa.json"]);
}

#[test]
fn each_missing_link_is_named() {
    for (api, file, words) in [
        ("egl", "driver/libEGL.so.1", "apt-get install libegl1"),
        ("egl", &format!("system{EGL_FILE}"), "finds no vendor file"),
        ("egl", "driver/libEGL_nvidia.so.0", "libEGL_nvidia.so.0 was not found"),
        ("egl", &format!("driver/libnvidia-glsi.so.{DRIVER}"), "needs libnvidia-glsi.so.535"),
        ("egl", &format!("driver/libnvidia-eglcore.so.{DRIVER}"), "needs libnvidia-eglcore.so.535"),
        ("vulkan", "driver/libvulkan.so.1", "apt-get install libvulkan1"),
        ("vulkan", &format!("system{VULKAN_FILE}"), "tee /etc/vulkan/icd.d/nvidia_icd.json"),
        ("vulkan", "driver/libXfake.so.6", "needs libXfake.so.6"),
        ("opencl", &format!("system{OPENCL_FILE}"), "echo libnvidia-opencl.so.1 | sudo tee"),
        ("opencl", "driver/libnvidia-opencl.so.1", "libnvidia-opencl.so.1 was not found"),
    ] {
        let machine = desktop();
        machine.remove(file);
        require(&machine, api).expect(FAILS).says(&[words]);
        require(&machine, if api == "opencl" { "egl" } else { "opencl" }).expect(&[]);
    }
}

#[test]
fn a_library_of_another_driver_fails() {
    let machine = desktop();
    machine.driver_library("libnvidia-opencl.so.1", "470.256.02", "", &[]);
    require(&machine, "opencl").expect(FAILS).says(&["from 470.256.02"]);
}

#[test]
fn vulkan_needs_egl_unless_its_file_names_the_library_for_egl() {
    let mut machine = desktop();
    machine.remove("driver/libEGL.so.1");
    require(&machine, "vulkan").expect(WARNS).says(&["needs EGL", "libegl1"]);
    require(machine.system_file(VULKAN_FILE, vendor_json("libEGL_nvidia.so.0")), "vulkan")
        .expect(&[]);
}

#[test]
fn a_vendor_file_is_read_as_its_loader_reads_it() {
    let good = vendor_json("libEGL_nvidia.so.0");
    for (api, file, text, words) in [
        ("egl", EGL_FILE, good.replace(',', ",\r\n") + "\r\n", None),
        ("egl", EGL_FILE, format!("\u{feff}{good}"), Some("byte order mark")),
        ("egl", EGL_FILE, String::new(), Some("not valid JSON")),
        ("egl", EGL_FILE, good.replace("1.0.0", "2.0.0"), Some("file_format_version")),
        ("vulkan", VULKAN_FILE, good.replace("1.0.0", "1.0.1"), None),
        ("vulkan", VULKAN_FILE, good.replace("api_version", "other"), Some("no api_version")),
        ("opencl", OPENCL_FILE, "libnvidia-opencl.so.1".into(), None),
        ("opencl", OPENCL_FILE, "libnvidia-opencl.so.1\r\n".into(), Some("Windows line ending")),
    ] {
        let run = require(desktop().system_file(file, text), api);
        run.expect(if words.is_some() { FAILS } else { &[] }).says(words.as_slice());
    }
}

#[test]
fn a_variable_that_hides_the_file_is_named_and_its_fix_works() {
    for (api, name, bad, good) in [
        ("egl", "__EGL_VENDOR_LIBRARY_FILENAMES", "", EGL_FILE),
        ("egl", "__EGL_VENDOR_LIBRARY_DIRS", "/nowhere", "/nowhere:/usr/share/glvnd/egl_vendor.d"),
        ("vulkan", "VK_ICD_FILENAMES", "/etc/vulkan/icd.d/nvidia_icd.json", VULKAN_FILE),
        ("vulkan", "VK_DRIVER_FILES", "", "/usr/share/vulkan/icd.d"),
        ("vulkan", "VK_LOADER_DRIVERS_DISABLE", "NVIDIA*", "*intel*"),
        ("vulkan", "VK_LOADER_DRIVERS_SELECT", "lvp*", "*nvidia*"),
        ("opencl", "OCL_ICD_VENDORS", "pocl.icd", "nvidia.icd"),
    ] {
        let mut machine = desktop();
        let run = require(machine.set(name, bad), api).expect(FAILS).says(&[name]);
        machine.check_after(&run.fix("graphics-unavailable"), &["--require", api]).expect(&[]);
        require(machine.set(name, good), api).expect(&[]);
    }
}

#[test]
fn a_file_in_a_folder_that_no_loader_reads_is_offered() {
    let mut machine = desktop();
    machine.remove(&format!("system{EGL_FILE}"));
    let file = "/usr/local/nvidia/share/glvnd/egl_vendor.d/10_nvidia.json";
    let run = require(machine.system_file(file, vendor_json("libEGL_nvidia.so.0")), "egl");
    let fix = run.expect(FAILS).fix("graphics-unavailable");
    assert_eq!(fix, format!("export __EGL_VENDOR_LIBRARY_FILENAMES={file}"));
}

#[test]
fn condas_loader_for_opencl_reads_only_its_own_folder() {
    let mut machine = desktop();
    let prefix = machine.text("conda");
    let code = with_strings(&[&format!("{prefix}/etc/OpenCL/vendors")]);
    Library::new(&code).build(&machine.place("conda/lib/libOpenCL.so.1"));
    require(machine.set("CONDA_PREFIX", prefix), "opencl")
        .expect(WARNS)
        .says(&["OCL_ICD_VENDORS=/etc/OpenCL/vendors"]);
    machine.write("conda/etc/OpenCL/vendors/ocl-icd-system/nvidia.icd", "libnvidia-opencl.so.1");
    require(&machine, "opencl").expect(&[]);
}

#[test]
fn a_sign_of_graphics_gives_only_a_note() {
    let mut machine = desktop();
    machine.remove(&format!("system{EGL_FILE}")).remove("driver/libnvidia-opencl.so.1");
    assert_eq!(machine.set("MUJOCO_GL", "osmesa").check(&[]).findings(), [""; 0]);
    assert_eq!(
        machine.set("MUJOCO_GL", "egl").check(&[]).findings(),
        ["note graphics-unavailable"]
    );
    machine.env.remove("MUJOCO_GL");
    let program = machine.program_linking(&machine.path("driver/libOpenCL.so.1"));
    assert_eq!(machine.check(&["--program", &program]).findings(), ["note graphics-unavailable"]);
}

#[test]
fn a_container_is_told_the_capability_and_wsl_is_no_failure() {
    let machine = desktop();
    machine.remove("driver/libEGL_nvidia.so.0");
    let on = |fact: &str, value: &str| {
        machine.check_edited(&["--require", "egl"], |own| own["host"][fact] = value.into())
    };
    on("container", "docker").expect(FAILS).says(&["CAPABILITIES=compute,utility,graphics"]);
    on("os", "wsl").expect(&["warn not-checked"]).says(&["Mesa"]);
}
