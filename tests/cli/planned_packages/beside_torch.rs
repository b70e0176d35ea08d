use super::*;

const RTX_4090: &str = "gpu=4090 driver=550.54 python=3.11";

fn flash_attn(tag: &str) -> String {
    format!("https://example.org/flash_attn-2.7.4.post1+{tag}-cp311-cp311-linux_x86_64.whl\n")
}

#[test]
fn triton_is_the_one_that_torch_pins() {
    with_file(RTX_4090, "torch==2.6.0\ntriton==2.1.0").expect(&["fail package-mismatch"]);
    with_file(RTX_4090, "torch==2.6.0\ntriton==3.2.0").expect(&[]);
    let arguments = [&["recommend", "torch==2.6.0", "triton"], &assuming(RTX_4090)[..]].concat();
    let run = Machine::bare().run(&arguments);
    assert!(run.code == 0 && !run.stdout.contains("triton=="), "{run:?}");
}

#[test]
fn numpy_2_needs_torch_2_3() {
    for (contents, alarms) in [
        ("torch==2.1.2\nnumpy==2.1.0", &["fail package-mismatch"][..]),
        ("torch==2.1.2\nnumpy>=1.20", &["warn package-mismatch"]),
        ("torch==2.1.2\nnumpy<2", &[]),
        ("torch==2.1.2\nnumpy==1.26.4", &[]),
        ("torch==2.3.0\nnumpy==2.1.0", &[]),
    ] {
        with_file(RTX_4090, contents).expect(alarms);
    }
}

#[test]
fn transformers_refuses_an_old_torch() {
    let run = described(RTX_4090, "torch==2.1.2 transformers").expect(&["fail package-mismatch"]);
    let fix = requirements_in(&run.fix("package-mismatch"));
    assert!(fix.starts_with("torch==2.1.2 transformers==4.57."), "{fix}");
    described(RTX_4090, &fix).expect(&[]);
}

#[test]
fn a_fix_leaves_out_the_packages_of_a_file_that_need_not_change() {
    let fix = with_file(RTX_4090, "torch\ntorchvision\ntransformers\n").fix("driver-too-old");
    assert!(fix.contains("torchvision==") && !fix.contains("transformers"), "{fix}");
}

#[test]
fn a_wheel_for_the_other_cpp_abi_fails() {
    let with = |torch, tag| with_file(RTX_4090, &format!("torch=={torch}\n{}", flash_attn(tag)));
    with("2.6.0", "cu12torch2.6cxx11abiTRUE").expect(&["fail package-mismatch"]);
    with("2.6.0+cu126", "cu12torch2.6cxx11abiTRUE").expect(&[]);
    with("2.7.1", "cu12torch2.7cxx11abiTRUE").expect(&[]);
}

#[test]
fn a_wheel_by_its_address_gets_the_torch_that_it_names() {
    let contents = format!("torch\n{}", flash_attn("cu12torch2.6cxx11abiFALSE"));
    let fix =
        with_file(RTX_5090.replace("5090", "4090").as_str(), &contents).fix("package-mismatch");
    assert!(fix.ends_with("pip install torch==2.6.0"), "{fix}");
}

#[test]
fn an_index_that_is_wrong_or_missing_is_named() {
    let cpu = "--extra-index-url https://download.pytorch.org/whl/cpu\ntorch==2.5.1";
    with_file(RTX_4090, cpu).says(&["It comes from PyTorch's cpu index."]);
    let run = with_file(RTX_4090, "torch==2.1.2+cu121").says(&["whl/cu121"]);
    assert_eq!(run.findings(), ["note no-matching-wheel"]);
    with_file(RTX_4090, " \n").expect(&["warn not-checked"]).says(&["is empty"]);
}
