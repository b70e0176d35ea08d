//! The settings of pip and uv. Each is followed, is harmless, or makes the plan uncertain.

use super::*;

/// The newest torch needs a newer driver than this one.
const OLD_DRIVER: &str = "os=linux arch=x86_64 python=3.11 gpu=A100 driver=535.104.05";
const UNCERTAIN: [&str; 2] = ["warn driver-too-old", "warn not-checked"];
const PROJECT: &str = "pyproject.toml";
const USERS_PIP: &str = "home/.config/pip/pip.conf";
const USERS_UV: &str = "home/.config/uv/uv.toml";

/// `U/` stands for PyTorch's index.
fn expanded(text: &str) -> String {
    text.replace("U/", "https://mirror.example/pytorch/whl/")
}

/// A name is a variable if it is in capitals, and a file of the system if it starts with a slash.
fn with(things: &[(&str, &str)]) -> Machine {
    let mut machine = Machine::bare();
    for (name, text) in things {
        match expanded(text) {
            text if name.starts_with(char::is_uppercase) => drop(machine.set(name, text)),
            text if name.starts_with('/') => drop(machine.system_file(name, text)),
            text => drop(machine.write(name, text)),
        }
    }
    machine
}

fn plan(machine: &Machine, arguments: &[&str]) -> Run {
    machine.check(&[&assuming(OLD_DRIVER)[..], arguments].concat())
}

fn project(requirements: &str, rest: &str) -> String {
    let list: Vec<_> = requirements.split_whitespace().collect();
    format!("[project]\nname = \"app\"\ndependencies = {list:?}\n{rest}")
}

fn uv_project(requirements: &str, settings: &str) -> Run {
    let file = project(requirements, &format!("[tool.uv]\n{settings}"));
    plan(&with(&[(PROJECT, &file)]), &["-r", PROJECT])
}

#[test]
fn pip_conf_with_the_cpu_index_fails_and_is_named() {
    let machine = with(&[(USERS_PIP, "[global]\nindex-url = U/cpu")]);
    let run = plan(&machine, &["--for", "torch==2.6.0"]).expect(&["fail cpu-only-build"]);
    run.says(&["index-url in ", USERS_PIP]);
}

#[test]
fn pips_files_count_in_pips_order() {
    let (cpu, cu118) = ("[global]\nindex-url = U/cpu", "[global]\nindex_url: U/cu118");
    for (things, tag) in [
        (&[("/etc/pip.conf", cpu)][..], "cpu"),
        (&[("/etc/xdg/pip/pip.conf", cpu), ("/etc/pip.conf", cu118)], "cu118"),
        (&[("/etc/pip.conf", cpu), ("home/.pip/pip.conf", cu118)], "cu118"),
        (&[("home/.pip/pip.conf", cpu), (USERS_PIP, cu118)], "cu118"),
        (&[(USERS_PIP, cpu), ("env/pip.conf", cu118)], "cu118"),
        (&[("env/pip.conf", cpu), ("own", cu118), ("PIP_CONFIG_FILE", "own")], "cu118"),
        (&[(USERS_PIP, cpu), ("own", ""), ("PIP_CONFIG_FILE", "own")], "cu124"),
        (&[("/etc/pip.conf", cpu), ("PIP_CONFIG_FILE", "/dev/null")], "cu124"),
        (&[("/etc/pip.conf", "[install]\nindex-url = U/cpu"), (USERS_PIP, cu118)], "cpu"),
        (&[("/etc/pip.conf", cpu), (USERS_PIP, "[global]\nindex-url =")], "cu124"),
        (&[(USERS_PIP, "[download]\nindex-url = U/cpu")], "cu124"),
        (&[(USERS_PIP, "[global]\nextra-index-url =\n  U/cpu\n  U/cu126")], "cu126"),
        (&[(USERS_PIP, cpu), ("PIP_INDEX_URL", "U/cu118")], "cu118"),
        (&[(USERS_PIP, cpu), ("r.txt", "-i U/cu118\ntorch==2.6.0")], "cu118"),
    ] {
        let machine = with(&[&[("r.txt", "torch==2.6.0")], things].concat()).with_python();
        let run =
            machine.check(&["--assume", "gpu=A100", "--assume", "arch=x86_64", "-r", "r.txt"]);
        assert_eq!(torch(&run), format!("2.6.0+{tag}"), "{things:?}");
    }
}

#[test]
fn a_file_of_constraints_in_a_setting_is_followed() {
    let machine = with(&[("pins.txt", "torch==2.4.0"), ("PIP_CONSTRAINT", "pins.txt")]);
    assert_eq!(torch(&plan(&machine, &["--for", "torch"]).expect(&[])), "2.4.0+cu121");
    plan(&machine, &["--for", "torch==2.6.0"]).says(&["contradict", "PIP_CONSTRAINT"]);
    plan(&with(&[("PIP_CONSTRAINT", "gone.txt")]), &["--for", "torch"]).expect(&UNCERTAIN);
}

#[test]
fn each_installer_has_only_its_own_settings() {
    let of_pip = [(USERS_PIP, "[global]\nindex-url = U/cpu\nnovel = 1"), ("PIP_NO_DEPS", "1")];
    let of_uv = [(USERS_UV, "index-url = 'U/cpu'\nnovel = 1"), ("UV_TORCH_BACKEND", "cpu")];
    let machine = with(&of_pip);
    machine.write(PROJECT, project("torch==2.6.0", "[tool.uv]"));
    plan(&machine, &["-r", PROJECT]).expect(&[]);
    plan(&with(&of_uv), &["--for", "torch==2.6.0"]).expect(&[]);

    let in_uvs_environment = |things: &[_]| {
        let machine = with(things).with_python();
        machine.write("env/pyvenv.cfg", "uv = 0.9.0");
        machine.check(&["--assume", "gpu=A100", "--assume", "arch=x86_64", "--for", "torch==2.6.0"])
    };
    in_uvs_environment(&of_pip).expect(&[]);
    in_uvs_environment(&of_uv[1..]).expect(&["fail cpu-only-build"]);
    in_uvs_environment(&[("uv.toml", "[pip]\nindex-url = 'U/cpu'")])
        .expect(&["fail cpu-only-build"]);
    in_uvs_environment(&[("UV_TORCH_BACKEND", "auto")]).expect(&["warn not-checked"]);
}

#[test]
fn uvs_files_count_in_uvs_order() {
    let (cpu, cu118) = ("index-url = 'U/cpu'", "index-url = 'U/cu118'");
    let own = &*project("torch==2.6.0", &format!("[tool.uv]\n{cpu}"));
    let plain = &*project("torch==2.6.0", "");
    for (things, tag) in [
        (&[("app/uv.toml", cu118)][..], "cu118"),
        (&[("app/uv.toml", "")], "cu124"),
        (&[("uv.toml", cu118), (USERS_UV, cu118)], "cpu"),
        (&[("app/pyproject.toml", plain), ("app/uv.lock", ""), ("uv.toml", cu118)], "cu118"),
        (&[("app/uv.toml", ""), (USERS_UV, cu118), ("/etc/uv/uv.toml", cpu)], "cu118"),
        (&[("app/uv.toml", ""), ("/etc/uv/uv.toml", cu118)], "cu118"),
        (&[(USERS_UV, "[[index]]\nurl = 'U/cu118'")], "cu118"),
        (&[(USERS_UV, "[[index]]\nurl = 'U/cu118'\nexplicit = true")], "cpu"),
        (&[("app/uv.toml", "[pip]\nindex-url = 'U/cu118'")], "cu124"),
        (&[("own", cu118), ("UV_CONFIG_FILE", "own")], "cu118"),
        (&[(USERS_UV, cu118), ("UV_NO_CONFIG", "1")], "cu124"),
        (&[("UV_DEFAULT_INDEX", "mine=U/cu118")], "cu118"),
    ] {
        let machine = with(&[&[("app/pyproject.toml", own)], things].concat());
        let run = plan(&machine, &["-r", "app/pyproject.toml"]);
        assert_eq!(torch(&run), format!("2.6.0+{tag}"), "{things:?}");
    }
}

#[test]
fn a_member_gets_the_settings_of_its_workspaces_root() {
    const SOURCE: &str = "[tool.uv.sources]\ntorch = { index = 'gpu' }";
    let index = "[[tool.uv.index]]\nname = 'gpu'\nurl = 'U/cu118'\nexplicit = true";
    let plan_member = |root: &str, member: &str, other: &str| {
        let root = format!("[tool.uv.workspace]\nmembers = ['./libs/*']\n{root}");
        let machine = with(&[
            (PROJECT, &root),
            ("libs/a/pyproject.toml", &project("torch", member)),
            ("libs/b/pyproject.toml", &project(other, "")),
        ]);
        plan(&machine, &["-r", "libs/a/pyproject.toml"])
    };
    for (root, member, expected) in [
        (&*format!("{index}\n{SOURCE}"), "", "2.7.1+cu118"),
        (index, SOURCE, "2.7.1+cu118"),
        ("[[tool.uv.index]]\nurl = 'U/cu118'", "[[tool.uv.index]]\nurl = 'U/cpu'", "2.7.1+cu118"),
        ("[tool.uv]\nconstraint-dependencies = ['torch<2.4']", "", "2.3.1+cu121"),
        ("[tool.uv]\noverride-dependencies = ['torch==2.4.0']", "", "2.4.0+cu121"),
    ] {
        assert_eq!(torch(&plan_member(root, member, "tqdm<5").expect(&[])), expected, "{root}");
    }
    let excluded = format!("exclude = ['libs/a']\n{index}\n{SOURCE}");
    plan_member(&excluded, "", "").expect(&["fail driver-too-old"]);
    plan_member("", "", "torch<2.5").expect(&UNCERTAIN).says(&["libs/b/pyproject.toml"]);
}

#[test]
fn exclude_newer_leaves_only_exact_pins_certain() {
    let with_date = |requirements| uv_project(requirements, "exclude-newer = 2025-02-01");
    with_date("torch").expect(&UNCERTAIN).says(&["exclude-newer in pyproject.toml", "uv lock"]);
    with_date("torch<2.7").expect(&["warn not-checked"]);
    with_date("torch==2.11.0").expect(&["fail driver-too-old"]);
    with_date("torch==2.6.0 tqdm").expect(&[]);
    // Its pin settles torch.
    with_date("torchvision==0.21.0").expect(&[]);
    with_date("torchvision==0.26.0").expect(&["fail driver-too-old"]);
    assert_eq!(with_date("torchvision").code, 0);
}

#[test]
fn an_excluded_dependency_is_not_installed() {
    uv_project("torch==2.6.0 jax", "exclude-dependencies = ['jax']").expect(&[]);
    let run = uv_project("torchvision==0.21.0", "exclude-dependencies = ['torch']");
    assert_eq!(run.says(&["exclude-dependencies"]).code, 0);
}

#[test]
fn an_override_for_one_package_makes_only_that_one_uncertain() {
    let table = |name: &str| {
        format!(
            "override-dependencies = [{{ package = {{ name = '{name}' }}, dependencies = ['torch==2.6.0'] }}]"
        )
    };
    let both = "torch==2.6.0 torchvision==0.20.1";
    uv_project(both, &table("other")).expect(&["fail package-mismatch"]);
    assert_eq!(uv_project(both, &table("torchvision")).says(&["override-dependencies"]).code, 0);
    uv_project("torch", &table("other")).expect(&UNCERTAIN);
}

#[test]
fn a_setting_that_is_not_followed_never_fails_and_is_never_ready() {
    for (things, name) in [
        (&[("PIP_NOVEL", "1")][..], "PIP_NOVEL"),
        (&[("PIP_NO_BINARY", "tqdm,torch")], "PIP_NO_BINARY"),
        (&[("PIP_NO_INDEX", "1")], "no-index"),
        (&[(USERS_PIP, "[install]\nplatform = win_amd64")], "platform in"),
        (&[(USERS_PIP, "index-url = U/cpu")], "unreadable file"),
        (
            &[("PIP_FIND_LINKS", "w"), ("w/torch-2.6.0+own-py3-none-any.whl", "")],
            "folder of wheels",
        ),
        (&[("r.txt", "--novel-option x\nTORCH")], "--novel-option in r.txt"),
        (
            &[("r.txt", "[project]\ndependencies = ['TORCH']\n[tool.uv]\nnovel = 1")],
            "novel in r.txt",
        ),
        (&[("r.txt", "[project]\ndependencies = ['TORCH']"), ("uv.toml", "[[")], "uv.toml"),
        (
            &[("r.txt", "[project]\ndependencies = ['TORCH']\n[tool.uv]"), ("UV_NOVEL", "1")],
            "UV_NOVEL",
        ),
    ] {
        for (pin, alarms) in [("torch==2.11.0", &UNCERTAIN[..]), ("torch==2.6.0", &UNCERTAIN[1..])]
        {
            let machine = with(&[&[("r.txt", "TORCH")], things].concat());
            let text = std::fs::read_to_string(machine.path("r.txt")).unwrap();
            machine.write("r.txt", text.replace("TORCH", pin));
            plan(&machine, &["-r", "r.txt"]).expect(alarms).says(&[name]);
        }
    }
}

#[test]
fn an_unknown_index_before_pytorchs_may_have_torch_too() {
    let indexes = "[[tool.uv.index]]\nurl = 'https://mirror.example/simple'\n\
                   [[tool.uv.index]]\nname = 'cpu'\nurl = 'U/cpu'\n";
    uv_project("torch", indexes).expect(&["warn cpu-only-build", "warn not-checked"]);
    let with_source = format!("{indexes}[tool.uv.sources]\ntorch = {{ index = 'cpu' }}");
    uv_project("torch", &with_source).expect(&["fail cpu-only-build"]);
}

#[test]
fn harmless_settings_stay_silent() {
    let conf = "[global]\nindex-url = https://mirror.example/simple\ntimeout = 60\nproxy = x\n\
                trusted-host = a\n  b\n[install]\npre = false\nno-binary = psycopg2\n[list]\nx = y";
    let machine = with(&[
        (USERS_PIP, conf),
        ("PIP_NO_CACHE_DIR", "1"),
        ("PIP_WHEEL_DIR", "wheels"),
        ("PIP_NO_DEPS", "off"),
        ("UV_NO_CACHE", "1"),
        ("PIP_ROOT_USER_ACTION", "ignore"),
        ("PIP_FIND_LINKS", "w"),
        ("w/tqdm-4.0-py3-none-any.whl", ""),
        ("r.txt", "--no-require-hashes\n--only-binary :all:\ntorch"),
        (PROJECT, &project("torch", "[tool.uv]\nresolution = 'highest'\ncache-dir = 'c'")),
        ("UV_HTTP_TIMEOUT", "300"),
        ("UV_INDEX_MINE_PASSWORD", "x"),
        ("UV_LINK_MODE", "copy"),
        ("UV_PYTHON", "3.11"),
    ]);
    for file in ["r.txt", PROJECT] {
        plan(&machine, &["-r", file]).expect(&["fail driver-too-old"]);
    }
}

#[test]
fn a_slip_in_an_option_is_still_refused() {
    with(&[("r.txt", "--index-ulr x")]).run(&["-r", "r.txt"]).refused("did you mean --index-url?");
}

#[test]
fn uv_takes_its_python_and_its_groups_from_its_settings() {
    let file = project("torch==2.1.2", "[tool.uv]\n[dependency-groups]\ndev = ['jax']");
    let machine = with(&[(PROJECT, &file), (".python-version", "3.10\n"), ("UV_NO_DEV", "1")]);
    let arguments = ["--assume", "gpu=A100", "--assume", "arch=x86_64", "-r", PROJECT];
    let run = machine.with_python().check(&arguments).expect(&[]);
    assert!(run.summary("python").starts_with("3.10") && !run.stdout.contains("\"jax\""));
}

#[test]
fn another_machine_gets_only_the_projects_settings() {
    let mut machine = Machine::healthy();
    machine.set("PIP_INDEX_URL", expanded("U/cpu")).set("UV_INDEX", expanded("U/cpu"));
    machine.write(USERS_PIP, "[global]\nnovel = 1");
    machine.write(USERS_UV, "novel = 1");
    machine.write("uv.toml", "novel = 1");
    machine.write("app/pyproject.toml", project("torch==2.6.0", ""));
    machine.write("app/uv.lock", "");
    machine.check_on_linux(&["--for", "torch==2.6.0"]).expect(&[]);
    machine.check_on_linux(&["-r", "app/pyproject.toml"]).expect(&[]);
    machine.write("app/uv.toml", expanded("index-url = 'U/cu118'"));
    assert_eq!(torch(&machine.check_on_linux(&["-r", "app/pyproject.toml"])), "2.6.0+cu118");
}

#[test]
fn no_value_of_a_setting_is_printed() {
    const SECRET: &str = "s3cr3tT0ken";
    let address = format!("https://me:{SECRET}@mirror.example/{SECRET}/pytorch/whl/cpu");
    for (name, text) in [
        (USERS_PIP, format!("[global]\nindex-url = {address}\nnovel = {SECRET}\n{SECRET}=")),
        (USERS_PIP, format!("[global]\n{SECRET}=x")),
        (USERS_PIP, format!("[global]\n{SECRET}")),
        (USERS_UV, format!("index-url = '{address}'\nindex = '{SECRET}'")),
        (USERS_UV, format!("index-url = {address}")),
        ("PIP_CONSTRAINT", address.clone()),
    ] {
        let machine = with(&[(name, &text), (PROJECT, &project("torch", "[tool.uv]"))]);
        for request in [["--for", "torch"], ["-r", PROJECT]] {
            let run = plan(&machine, &request);
            assert!(!format!("{run:?}").to_lowercase().contains(&SECRET.to_lowercase()), "{run:?}");
        }
    }
}

#[test]
fn a_fifo_in_place_of_a_settings_file_does_not_block() {
    let machine = Machine::bare();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(machine.place(USERS_PIP))
            .status()
            .unwrap()
            .success()
    );
    plan(&machine, &["--for", "torch==2.6.0"]).expect(&[]);
}
