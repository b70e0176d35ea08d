use super::*;

#[test]
fn a_lock_gives_the_build_whose_marker_fits() {
    for name in ["poetry/poetry.lock", "poetry-1/poetry.lock", "pylock.toml"] {
        let file = sample(name);
        assert_eq!(torch(&check(LINUX, &file, &[]).expect(&[])), "2.5.1+cu118", "{name}");
        let run = check(WINDOWS, &file, &[]).expect(&["fail cpu-only-build"]);
        assert_eq!(torch(&run), "2.6.0+cpu", "{name}");
    }
}

#[test]
fn uvs_lock_is_walked_from_the_project_and_its_chosen_extras() {
    let file = sample("uv/uv.lock");
    for (facts, extra, expected) in [
        (LINUX, "cu128", "2.7.1+cu128"),
        (WINDOWS, "cu128", "2.7.1+cpu"),
        (LINUX, "cpu", "2.7.1+cpu"),
        (LINUX, "old", "2.3.1+cu121"),
    ] {
        assert_eq!(torch(&check(facts, &file, &["--extra", extra])), expected, "{extra}");
    }
    check(LINUX, &file, &[]).expect(&["warn not-checked"]).says(&["--extra cpu, or --extra cu128"]);
}

#[test]
fn a_locked_build_that_cannot_use_the_gpu_fails() {
    let facts = "arch=x86_64 python=3.11 gpu=1080";
    let run = check(facts, &sample("uv/uv.lock"), &["--extra", "cu128"]);
    assert!(run.expect(&["fail no-kernels-for-gpu"]).fix("no-kernels-for-gpu").contains("2.7.1"));
}

#[test]
fn a_lock_without_a_wheel_for_this_python_fails() {
    let facts = "arch=x86_64 python=3.12 gpu=A100";
    check(facts, &sample("uv/uv.lock"), &["--extra", "old"]).expect(&["fail no-matching-wheel"]);
}

#[test]
fn a_wrong_extra_is_refused() {
    let file = sample("uv/uv.lock");
    let with = |extras| Machine::bare().run(&["--no-probe", "-r", &file, "--extra", extras]);
    with("cu129").refused("did you mean");
    with("cpu,cu128").refused("cannot be installed together");
}

#[test]
fn a_lock_takes_no_index_from_a_variable() {
    let mut machine = Machine::bare();
    machine.set("PIP_INDEX_URL", "https://download.pytorch.org/whl/cu118");
    let with = |more: &[&str]| torch(&machine.check(&[&assuming(LINUX)[..], more].concat()));
    assert_eq!(with(&["-r", &sample("uv/uv.lock"), "--extra", "old"]), "2.3.1+cu121");
    assert_eq!(with(&["--for", "torch==2.3.1"]), "2.3.1+cu118");
}

#[test]
fn what_a_lock_leaves_open_is_not_checked() {
    let read = |name| std::fs::read_to_string(sample(name)).unwrap();
    let alone = check_text(LINUX, &read("poetry-1/poetry.lock"));
    alone.expect(&["warn not-checked"]).says(&["several builds of torch"]);
    check(WINDOWS, &sample("report.json"), &[]).says(&["was made for other systems"]);

    let vision = r#""name": "vision", "requires_dist": ["torch"]"#;
    let without_torch = read("report.json").replace(r#""name": "torch""#, vision);
    let run = check_text(LINUX, &without_torch).expect(&["warn not-checked"; 2]);
    run.says(&["--ignore-installed", "vision==2.5.1+cu118 could not be checked"]);
}

#[test]
fn a_newer_or_damaged_lock_is_refused() {
    for (name, old, new, cause) in [
        ("uv/uv.lock", "version = 1\n", "version = 2\n", "needs a newer cuda-preflight"),
        ("pylock.toml", "\"1.0\"", "\"2.0\"", "needs a newer cuda-preflight"),
        ("uv/uv.lock", "[{ name = \"rich\" }]", "[{ name = \"gone\" }]", "it has no entry"),
        ("uv/uv.lock", "revision = 3", "revision = ", "line 2: this seems to be TOML"),
        ("pylock.toml", "== 'linux'", "is 'linux'", "the marker of torch"),
    ] {
        let machine = Machine::bare();
        let text = std::fs::read_to_string(sample(name)).unwrap().replace(old, new);
        machine.run(&["--no-probe", "-r", &machine.write("lock", text)]).refused(cause);
    }
}
