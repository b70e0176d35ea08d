//! Real mounts and namespaces, on the simulated driver.

use simulated_driver::Effect;

use crate::sandbox;
use crate::support::*;

#[test]
fn four_gtx_1080s_and_a_real_dev_shm() {
    let machine = Machine::with(driver535().gpus(4, gtx1080()));
    let with_shm = |bytes: u64| {
        sandbox::check(&machine, &["--size", &bytes.to_string(), "--tmpfs", "/dev/shm"], &[])
    };
    with_shm(64 << 20).expect(&["warn shm-small"]).says(&["--shm-size"]);
    with_shm(2 << 30).expect(&[]);
    sandbox::check(&machine, &["--tmpfs", "/dev/shm", "--remount-ro", "/dev/shm"], &[])
        .expect(&["warn shm-unwritable"]);
}

/// A root with nothing in it but the C library, the binary and the driver.
fn bare_root(machine: &Machine, options: &[&str], arguments: &[&str]) -> Run {
    let mut command = machine.command_for("/usr/bin/bwrap");
    command.env_remove("LD_PRELOAD").env_remove("HOME").env("LD_LIBRARY_PATH", "/driver");
    command.args([
        "--unshare-all",
        "--as-pid-1",
        "--uid",
        "4321",
        "--gid",
        "4321",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
        "--chdir",
        "/",
    ]);
    for (from, to) in [
        ("/lib", "/lib"),
        ("/lib64", "/lib64"),
        ("/usr/lib", "/usr/lib"),
        (BINARY, "/preflight"),
        ("/usr/bin/readlink", "/job"),
        (&machine.text("driver"), "/driver"),
    ] {
        command.args(["--ro-bind", from, to]);
    }
    Run::of(command.args(options).args(["--remount-ro", "/", "/preflight"]).args(arguments))
}

#[test]
fn as_pid_1_with_no_home_shell_temp_folder_or_writable_root() {
    let machine = Machine::healthy();
    std::fs::set_permissions(machine.path(""), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let ptxas = crate::part("ptxas/11.8.89/bin/ptxas");
    let run = bare_root(
        &machine,
        &["--ro-bind", ptxas.to_str().unwrap(), "/bin/ptxas", "--setenv", "PATH", "/bin"],
        &["run", "--", "/job", "/proc/self"],
    );
    assert_eq!(
        (run.code, run.stdout.as_str(), run.stderr.lines().count()),
        (0, "1\n", 1),
        "{run:?}"
    );
}

#[test]
fn a_refusal_goes_to_the_termination_log() {
    let machine = Machine::healthy();
    let log = machine.write("log", "");
    let run = bare_root(
        &machine,
        &["--bind", &log, "/dev/termination-log"],
        &["run", "--min-vram", "99g", "--", "/job"],
    );
    assert_eq!(run.code, 125, "{run:?}");
    assert!(
        std::fs::read_to_string(log)
            .unwrap()
            .starts_with("fail[vram-low]: GPU 0 (NVIDIA GeForce RTX 4090) is too small")
    );
}

#[test]
fn sigterm_ends_a_wait_as_pid_1() {
    let machine = Machine::with(driver535().gpu(rtx4090()).fault("cuInit", Effect::Code(802)));
    let script = format!("(/bin/sleep 1; kill -TERM 1) & exec {BINARY} --wait 600");
    let run = Run::of(
        sandbox::command(&machine, &["--unshare-pid", "--as-pid-1", "--proc", "/proc"])
            .args(["/bin/sh", "-c", &script]),
    );
    assert_eq!(run.code, 128 + 15, "{run:?}");
}

#[test]
fn sigterm_ends_a_read_that_hangs_as_pid_1() {
    let machine = Machine::healthy();
    assert!(machine.command_for("/usr/bin/mkfifo").arg("fifo").status().unwrap().success());
    for arguments in ["-r fifo", "explain fifo", "run --warn-only -r fifo -- /bin/true"] {
        let script = format!("(/bin/sleep 1; kill -TERM 1) & exec {BINARY} {arguments}");
        let run = Run::of(
            sandbox::command(&machine, &["--unshare-pid", "--as-pid-1", "--proc", "/proc"])
                .args(["/bin/sh", "-c", &script]),
        );
        assert_eq!(run.code, 128 + 15, "{arguments}: {run:?}");
    }
}

#[test]
fn a_container_without_gpus_on_a_host_with_a_driver() {
    let mut machine = Machine::bare();
    machine.write(
        "proc-driver/nvidia/version",
        "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.129.03  Thu\n",
    );
    machine.set("container", "podman");
    sandbox::check(&machine, &[], &[])
        .expect(&["fail container-no-gpu"])
        .says(&["535.129.03", "podman run"]);
}

#[test]
fn the_clues_behind_a_module_that_is_not_loaded_are_read_from_real_paths() {
    let mut machine = Machine::bare();
    machine.set("LD_LIBRARY_PATH", crate::part("driver/535").to_str().unwrap());
    sandbox::add_pci_device(&machine, "0x10de", "0x2204");
    machine.link("pci/0000:01:00.0/driver", "../../drivers/nouveau");
    sandbox::check(&machine, &[], &[]).says(&["nouveau, is using the GPU"]);
    machine.write("efivars/SecureBoot-8be4df61", [6, 0, 0, 0, 1]);
    sandbox::check(
        &machine,
        &["--ro-bind", &machine.text("efivars"), "/sys/firmware/efi/efivars"],
        &[],
    )
    .says(&["Secure Boot"]);
}

#[test]
fn a_module_is_waited_for_unless_another_driver_has_the_card() {
    let machine = no_module();
    let waits = |options: &[&str]| {
        let run = sandbox::check(&machine, options, &["--wait", "2"]);
        run.expect(&["fail driver-not-loaded"]).stderr.contains("to go away")
    };
    machine.write("efivars/SecureBoot-8be4df61", [6, 0, 0, 0, 1]);
    let secure_boot = ["--ro-bind", &machine.text("efivars"), "/sys/firmware/efi/efivars"];
    sandbox::add_pci_device(&machine, "0x10de", "0x2204");
    assert!(waits(&[]) && waits(&secure_boot));
    machine.link("pci/0000:01:00.0/driver", "../../drivers/nouveau");
    assert!(!waits(&[]) && !waits(&secure_boot));
}

#[test]
fn a_noexec_cache_and_a_low_memlock() {
    let mut machine = Machine::with(driver535().gpus(2, rtx4090())).with_python();
    machine.triton("2.3.1", "12.3.52", "89");
    machine.script("bin/gcc", "");
    let cache = machine.text("cache");
    std::fs::create_dir(&cache).unwrap();
    machine.set("TRITON_CACHE_DIR", &cache).set("CUDA_PREFLIGHT_SKIP", "");
    let script = format!(
        "/bin/mount -t tmpfs -o noexec none {cache} && /bin/mount -t tmpfs none /sys && \
         /bin/mkdir -p /sys/class/infiniband/mlx5_0 && ulimit -l 64 && exec {BINARY} --json"
    );
    let options = [
        "--unshare-user",
        "--cap-add",
        "ALL",
        "--dir",
        "/dev/infiniband",
        "/bin/sh",
        "-c",
        &script,
    ];
    let run = Run::of(&mut sandbox::command(&machine, &options)).into_report();
    assert!(run.alarms().contains(&"warn memlock-low".to_owned()), "{run:?}");
    run.says(&["is mounted with noexec", "limited to 64 KiB"]);
}

#[test]
fn a_driver_in_a_providers_folder_is_found_off_the_path() {
    let machine = Machine::bare();
    driver535().gpu(rtx4090()).install(&machine.path("nvidia/lib64"));
    let mount =
        ["--tmpfs", "/usr/local", "--ro-bind", &machine.text("nvidia"), "/usr/local/nvidia"];
    let run = sandbox::check(&machine, &mount, &[]).expect(&["fail driver-off-path"]);
    assert_eq!(
        run.fix("driver-off-path"),
        r#"export LD_LIBRARY_PATH=/usr/local/nvidia/lib64"${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}""#
    );
}

#[test]
fn on_nixos_the_gpu_is_tested_through_its_own_folder() {
    let machine = Machine::bare();
    driver535().gpu(rtx4090()).install(&machine.path("nix"));
    let mount = ["--ro-bind", &machine.text("nix"), "/run/opengl-driver/lib"];
    let run = sandbox::check(&machine, &mount, &[]).expect(&["warn driver-off-path"]);
    assert_eq!(run.says(&["Packages from pip"]).status("jit"), "pass");
}

#[test]
fn a_virtual_function_has_not_fallen_off_the_bus() {
    let machine = no_module();
    sandbox::add_pci_device(&machine, "0x10de", "0x2204");
    machine.write("pci/0000:01:00.0/config", [0xff; 4]);
    let has_fallen = || sandbox::check(&machine, &[], &[]).stdout.contains("fallen off the bus");
    assert!(has_fallen());
    machine.link("pci/0000:01:00.0/physfn", "../0000:00:00.0");
    assert!(!has_fallen());
}

#[test]
fn an_rdma_adapter_counts_only_with_an_active_port() {
    let machine = Machine::healthy();
    let mount = ["--ro-bind", &machine.text("rdma"), "/sys/class/infiniband"];
    for (state, counts) in [("1: DOWN\n", false), ("4: ACTIVE\n", true)] {
        machine.write("rdma/mlx5_0/ports/1/state", state);
        let found = sandbox::check(&machine, &mount, &[]).fact("/host/infiniband");
        assert_eq!(!found.is_null(), counts, "{state}");
    }
}

#[test]
fn a_broken_driver_is_never_ready_however_few_processes_may_run() {
    let machine = faulty("cuInit", Effect::Code(999));
    std::fs::set_permissions(machine.path(""), std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let binary = machine.text("preflight");
    machine.command_for("/bin/cp").args([BINARY, &binary]).status().unwrap();
    let check = |limit: u32| {
        let mut command = machine.command_for("/usr/bin/prlimit");
        command.env_remove("LD_PRELOAD").args([&format!("--nproc={limit}"), &binary, "--json"]);
        // The limit does not bind root.
        if std::os::unix::fs::MetadataExt::uid(&machine.path("").metadata().unwrap()) == 0 {
            std::os::unix::process::CommandExt::uid(&mut command, 4321);
        }
        Run::of(&mut command).into_report()
    };
    check(1).expect(&["fail not-checked"]);
    for limit in 2..=24 {
        assert_eq!(check(limit).code, 1, "{limit}");
    }
}
