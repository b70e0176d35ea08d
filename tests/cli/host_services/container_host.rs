use serde_json::{Value, json};

use super::*;

const BROKEN: &[&str] = &["fail container-runtime-broken"];
const PARTLY: &[&str] = &["warn container-runtime-broken"];
const MISSING: &[&str] = &["fail container-toolkit-missing"];
const SPEC: &str = "/etc/cdi/nvidia.yaml";
const REFRESHED: &str = "/var/run/cdi/nvidia.yaml";
const DAEMON: &str = "/etc/docker/daemon.json";
const SETTINGS: &str = "/etc/nvidia-container-runtime/config.toml";
const FLAG: &str = "--feature-flag no-additional-gids-for-device-nodes";

fn docker(version: &str) -> Machine {
    Machine::healthy().with_docker(version).with_programs(TOOLKIT_PROGRAMS)
}

/// It reads CDI 0.7.0.
fn podman() -> Machine {
    Machine::healthy().with_podman(&["requiresV060", "requiresV070"]).with_programs("nvidia-ctk")
}

fn with_spec(mut machine: Machine, path: &str, edit: impl FnOnce(&mut Value)) -> Machine {
    let mut spec = machine.cdi_spec();
    edit(&mut spec);
    machine.system_file(path, format!("{spec:#}"));
    machine
}

fn of_old_driver(spec: &mut Value) {
    spec["containerEdits"]["mounts"][0]["hostPath"] = json!("/usr/lib/gone/libcuda.so.525.60.13");
}

fn with_groups(spec: &mut Value) {
    spec["cdiVersion"] = json!("0.7.0");
    spec["containerEdits"]["additionalGids"] = json!([44]);
}

fn required(machine: &Machine) -> Run {
    let run = machine.check_on_linux(&["--require", "containers"]);
    assert!(!machine.path("ran").exists(), "a program of the toolkit was run");
    run
}

#[test]
fn an_engine_without_the_toolkit_is_a_note_unless_it_is_required() {
    let machine = Machine::healthy().with_docker("28.2.2");
    assert_eq!(machine.check(&[]).findings(), ["note container-toolkit-missing"]);
    let fix = required(&machine).expect(MISSING).fix("container-toolkit-missing");
    assert_eq!(
        fix.lines().collect::<Vec<_>>(),
        [
            "sudo apt-get install nvidia-container-toolkit",
            "sudo nvidia-ctk runtime configure --runtime=docker",
            "sudo systemctl restart docker",
        ]
    );
    // `--gpus` needs no settings and no spec.
    assert_eq!(
        required(&docker("28.2.2")).expect(&[]).summary("containers"),
        "Docker with --gpus all"
    );
    required(&Machine::healthy()).expect(MISSING).says(&["No container engine"]);
}

#[test]
fn an_engine_elsewhere_is_not_judged() {
    let client = || Machine::healthy().with_programs("docker");
    let (mut remote, desktop, mut inside) = (client(), client(), client());
    remote.set("DOCKER_HOST", "ssh://other");
    desktop.write("home/.docker/desktop/file", "");
    inside.system_file("/.dockerenv", "");
    let (chosen, cluster) =
        (docker("28.2.2"), Machine::healthy().with_programs("apptainer podman"));
    chosen.write("home/.docker/config.json", r#"{"currentContext": "desktop-linux"}"#);
    for machine in [remote, desktop, inside, chosen, cluster] {
        assert_eq!(machine.check(&[]).findings(), [""; 0]);
        check(&machine, "--require containers").expect(&["warn not-checked"]);
    }
}

#[test]
fn podman_needs_a_spec() {
    let fix = required(&podman()).expect(MISSING).fix("container-toolkit-missing");
    assert_eq!(fix, "sudo nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml");
    required(&with_spec(podman(), SPEC, |_| {})).expect(&[]);
    required(&with_spec(podman(), "/etc/cdi/nvidia.yml", |_| {})).expect(MISSING);
    required(&with_spec(podman(), SPEC, |spec| spec["kind"] = json!("management.nvidia.com/gpu")))
        .expect(MISSING);
    // Docker works, and nobody has meant to use Podman.
    required(&docker("28.2.2").with_podman(&["New"])).expect(&[]);
}

#[test]
fn a_spec_must_fit_the_driver_its_files_and_the_nodes() {
    let node = "/devices/0/containerEdits/deviceNodes/0";
    for (pointer, value, words) in [
        (
            "/containerEdits/hooks/0/path".to_owned(),
            json!("/usr/bin/gone"),
            "are gone: /usr/bin/gone",
        ),
        (format!("{node}/hostPath"), json!("/dev/nvidia9"), "nodes that it names are gone"),
        (format!("{node}/major"), json!(509), "other numbers"),
        (format!("{node}/minor"), Value::Null, "other numbers"),
    ] {
        let machine =
            with_spec(podman(), SPEC, |spec| *spec.pointer_mut(&pointer).unwrap() = value);
        let run = machine.check_edited(&["--require", "containers"], |own| {
            own["containers"]["value"]["engines"][0]["is_rootless"] = json!(false);
        });
        run.expect(BROKEN).says(&[words]);
    }
    let machine = with_spec(podman(), REFRESHED, of_old_driver);
    let run = required(&machine).expect(BROKEN).says(&["for driver 525.60.13"]);
    assert!(run.fix("container-runtime-broken").ends_with(REFRESHED));
    machine.check(&[]).expect(PARTLY).says(&["--require containers"]);
}

#[test]
fn the_later_folder_wins_if_its_spec_loads() {
    let both = |first: fn(&mut Value), second: fn(&mut Value)| {
        required(&with_spec(with_spec(podman(), SPEC, first), REFRESHED, second))
    };
    both(of_old_driver, |_| {}).expect(&[]);
    both(|_| {}, of_old_driver).expect(BROKEN);
    both(|_| {}, |spec| spec["cdiVersion"] = json!("1.0.0")).expect(&[]);
    let twice = with_spec(with_spec(podman(), SPEC, |_| {}), "/etc/cdi/a.json", of_old_driver);
    assert_eq!(
        required(&twice).expect(BROKEN).fix("container-runtime-broken"),
        "sudo mv /etc/cdi/a.json /etc/cdi/a.json.old"
    );
}

#[test]
fn an_old_podman_gets_a_spec_that_it_can_read() {
    let old = || Machine::healthy().with_podman(&["NewCache"]).with_programs("nvidia-ctk");
    required(&with_spec(podman(), SPEC, with_groups)).expect(&[]);
    for path in [SPEC, REFRESHED] {
        let run = required(&with_spec(old(), path, with_groups))
            .expect(BROKEN)
            .says(&["only up to 0.5.0"]);
        assert!(run.fix("container-runtime-broken").ends_with(&format!("{SPEC} {FLAG}")));
    }
    required(&old()).expect(MISSING).says(&[FLAG]);
    let earlier = old();
    earlier.go_program("nvidia-ctk", "internal/info.version=1.17.8", &[]);
    assert!(required(&earlier).fix("container-toolkit-missing").ends_with(SPEC));
    let without_cdi = Machine::healthy().with_podman(&[]);
    required(&with_spec(without_cdi, SPEC, |_| {})).expect(BROKEN).says(&["newer Podman"]);
}

#[test]
fn a_spec_is_read_as_the_engine_reads_it() {
    let machine = podman();
    let json = machine.cdi_spec().to_string();
    let yaml = "---\ncdiVersion: 0.5.0\nkind: nvidia.com/gpu\ndevices:\n- name: all\n  containerEdits:\n    env:\n    - A=1\n";
    for (text, alarms) in [
        (yaml.to_owned(), &[][..]),
        (format!("\u{feff}{}", yaml.replace('\n', "\r\n")), &[]),
        (format!("{:#}", machine.cdi_spec()).replace("  ", "\t"), &[]),
        (yaml.replace("env:", "env: &a") + "containerEdits:\n  env: *a\n", &["warn not-checked"]),
        (yaml.replace("env", "environment"), BROKEN),
        (yaml.replace("0.5.0", "0.9.0"), BROKEN),
        (yaml.replace("env:\n    - A=1", "additionalGids: [44]"), BROKEN),
        (json[..json.len() / 2].to_owned(), BROKEN),
        (String::new(), BROKEN),
    ] {
        assert_eq!(required(podman().system_file(SPEC, &text)).alarms(), alarms, "{text}");
    }
}

#[test]
fn docker_takes_a_spec_for_gpus_only_from_29_2() {
    let outdated = |version| required(&with_spec(docker(version), SPEC, of_old_driver));
    outdated("29.2.0").expect(BROKEN);
    let closed = with_spec(docker("29.2.0"), SPEC, of_old_driver).check_edited(
        &["--require", "containers"],
        |own| {
            own["containers"]["value"]["engines"][0]["settings"] = json!({"state": "skipped"});
        },
    );
    closed.expect(PARTLY).says(&["daemon.json could not be read"]);
    outdated("28.2.2").expect(PARTLY).says(&["--gpus all is not affected"]);
    outdated("27.5.1").expect(&[]);
    // With no version, its CDI library of 1.0 shows that it is older.
    outdated("dev").expect(PARTLY);
    // It falls back to the hook from a spec that does not load.
    required(docker("29.2.0").system_file(SPEC, "kind: [")).expect(PARTLY);
    let only_cdi =
        Machine::healthy().with_docker("29.2.0").with_programs("nvidia-ctk nvidia-cdi-hook");
    required(&only_cdi).expect(MISSING);
    required(&with_spec(only_cdi, SPEC, |_| {})).expect(&[]);
}

#[test]
fn dockers_settings_must_name_what_exists() {
    let runtime = |path| json!({"nvidia": {"path": path}});
    for (text, alarms) in [
        (String::new(), &[][..]),
        (
            format!(
                "\u{feff}{}",
                json!({"default-runtime": "nvidia", "runtimes": runtime("nvidia-container-runtime")})
            ),
            &[],
        ),
        (json!({"runtimes": runtime("/gone")}).to_string(), PARTLY),
        (json!({"default-runtime": "nvidia", "runtimes": runtime("/gone")}).to_string(), BROKEN),
        (json!({"default-runtime": "nvidia"}).to_string(), BROKEN),
        (r#"{"proxies": "http://me:hunter2@proxy",}"#.to_owned(), BROKEN),
    ] {
        let run = required(docker("28.2.2").system_file(DAEMON, &text));
        assert_eq!(run.alarms(), alarms, "{text}");
        assert!(!run.stdout.contains("hunter2"));
    }
    required(docker("28.2.2").system_file(DAEMON, "{").system_file("/var/run/docker.pid", "1"))
        .expect(PARTLY);

    let mut machine = with_spec(docker("29.2.0"), SPEC, of_old_driver);
    required(machine.system_file(DAEMON, r#"{"features": {"cdi": false}}"#)).expect(&[]);
    required(machine.system_file(DAEMON, r#"{"cdi-spec-dirs": ["/var/run/cdi"]}"#)).expect(&[]);
}

#[test]
fn the_toolkits_settings_must_suit_the_hook() {
    for (table, setting, alarms) in [
        ("cli", "ldconfig = '@/bin/sh.real'", &[][..]),
        ("cli", "ldconfig = '@/gone/ldconfig'", BROKEN),
        ("cli", "root = '/run/nvidia/gone'", BROKEN),
        ("cli", "path = '/gone'", BROKEN),
        ("cli", "no-cgroups = true", PARTLY),
        ("cli", "no-cgroups = yes", BROKEN),
        ("runtime", "mode = 'legacy'", &[]),
        ("runtime", "mode = 'cdi'", BROKEN),
        ("runtime", "mode = 'other'", PARTLY),
    ] {
        let text = format!("[nvidia-container-{table}]\n{setting}\n");
        assert_eq!(
            required(docker("28.2.2").system_file(SETTINGS, text)).alarms(),
            alarms,
            "{setting}"
        );
    }
    required(docker("28.2.2").remove("bin/nvidia-container-cli"))
        .expect(BROKEN)
        .says(&["libnvidia-container-tools"]);

    let mut machine = with_spec(docker("27.5.1"), SPEC, |_| {});
    machine.system_file(SETTINGS, "[nvidia-container-runtime]\nmode = 'cdi'");
    machine
        .system_file(DAEMON, r#"{"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}}"#);
    assert_eq!(
        required(&machine).expect(&[]).summary("containers"),
        "Docker with --runtime nvidia"
    );
}

#[test]
fn a_jetson_needs_the_runtime() {
    let mut machine = docker("28.2.2");
    let on_jetson = |machine: &Machine| {
        machine.check_edited(&["--require", "containers"], |own| own["host"]["tegra"] = json!(true))
    };
    on_jetson(&machine).expect(BROKEN).says(&["runtime configure", "--runtime nvidia"]);
    machine
        .system_file(DAEMON, r#"{"runtimes": {"nvidia": {"path": "nvidia-container-runtime"}}}"#);
    assert_eq!(
        on_jetson(&machine).expect(&[]).summary("containers"),
        "Docker with --runtime nvidia"
    );
}

#[test]
fn kubernetes_does_not_call_the_hook_or_read_specs_that_are_turned_off() {
    let machine = Machine::healthy().with_programs("containerd").with_programs(TOOLKIT_PROGRAMS);
    required(&machine).expect(&[]);
    let mut machine = with_spec(machine.with_programs("kubelet"), SPEC, |_| {});
    required(&machine).expect(&[]);
    required(
        machine.system_file("/etc/containerd/config.toml", "[plugins.cri]\nenable_cdi = false"),
    )
    .expect(MISSING);
}

#[test]
fn containerd_must_find_the_runtime_that_it_names() {
    let mut machine = Machine::healthy().with_programs("containerd nvidia-container-runtime");
    required(&machine).expect(MISSING).says(&["--runtime=containerd"]);
    for (name, alarms) in [
        (machine.text("bin/nvidia-container-runtime"), &[][..]),
        ("/gone/nvidia-container-runtime".into(), BROKEN),
    ] {
        let text =
            format!("[plugins.cri.containerd.runtimes.nvidia.options]\nBinaryName = '{name}'");
        required(machine.system_file("/etc/containerd/conf.d/99-nvidia.toml", text)).expect(alarms);
    }
}
