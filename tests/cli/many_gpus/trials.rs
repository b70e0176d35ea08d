use simulated_driver::Effect;

use super::*;

fn four() -> Driver {
    driver580().gpus(4, h100()).peer_access()
}

fn deep(driver: Driver) -> Run {
    with_nccl(driver).check(&["--deep"])
}

#[test]
fn healthy_gpus_copy_and_reduce() {
    let run = deep(four()).expect(&[]);
    let summary = "18 NVLinks on each GPU; 12 of 12 direct copies worked; NCCL 2.27.5 ran an \
                   all-reduce on 4 GPUs";
    assert_eq!((run.status("links"), run.summary("links")), ("pass".into(), summary.into()));
    assert!(deep(driver580().gpus(2, rtx4090())).summary("links").starts_with("no direct copies"));
}

#[test]
fn only_the_jobs_gpus_are_tried_and_only_under_deep() {
    let machine = with_nccl(four().fault_on(3, "cuMemcpyPeer", Effect::WrongResult));
    let run = machine.check(&["--deep", "--gpus", "3"]).expect(&[]);
    assert!(run.summary("links").ends_with("on 3 GPUs"));
    for arguments in [&["--gpus", "4"][..], &["--deep", "--skip", "links"]] {
        assert!(machine.check(arguments).fact("/link_tests").is_null());
    }
}

#[test]
fn more_gpus_than_may_be_peers_at_once() {
    let machine = Machine::with(driver580().gpus(10, h100()).peer_access());
    assert!(machine.check(&["--deep"]).expect(&[]).summary("links").contains("90 of 90"));
}

#[test]
fn a_copy_that_is_wrong_fails_or_hangs_is_one_failure_with_its_pair() {
    for (effect, result) in [
        (Effect::WrongResult, "delivers wrong data"),
        (Effect::Code(719), "fails"),
        (Effect::Segfault, "fails"),
        (Effect::Hang, "hangs"),
    ] {
        let driver = four().fault_on(2, "cuMemcpyPeer", effect).fault("p2p", Effect::WrongResult);
        let run = with_nccl(driver).check(&["--deep", "--timeout", "30"]);
        let run = run.expect(&["fail peer-transfer-failed"]).says(&[result, "0 to 2", "IOMMU"]);
        assert_eq!(run.fix("peer-transfer-failed"), "export NCCL_P2P_DISABLE=1");
    }
}

#[test]
fn the_transport_at_fault_is_found_and_its_fix_works() {
    let without_peers = || driver580().gpus(2, rtx4090());
    let both = four().fault("p2p", Effect::Code(1)).fault("shm", Effect::Code(2));
    for (driver, result, variables) in [
        (four().fault("p2p", Effect::Hang), "hangs", &["P2P"][..]),
        (four().fault("p2p", Effect::WrongResult), "gives wrong sums", &["P2P"]),
        (without_peers().fault("shm", Effect::Code(2)), "(unhandled system error)", &["SHM"]),
        (both, "(unhandled cuda error)", &["P2P", "SHM"]),
    ] {
        let machine = with_nccl(driver);
        let run = machine.check(&["--deep", "--timeout", "30"]);
        let exports = variables.iter().map(|name| format!("export NCCL_{name}_DISABLE=1"));
        let fix = Vec::from_iter(exports).join("\n");
        run.expect(&["fail nccl-failed"]).says(&[result, &fix]);
        assert_eq!(machine.check_after(&fix, &["--deep"]).code, 0);
    }
}

#[test]
fn a_failure_on_every_transport_carries_nccls_own_warning() {
    let warning = "\nnode:1:1 [0] init.cc:9 NCCL WARN Cuda failure 'out of memory'\n";
    let talks = four().fault("ncclCommInitAll", Effect::Chatter(warning.into()));
    let run = deep(talks.fault("ncclCommInitAll", Effect::Code(1))).expect(&["fail nccl-failed"]);
    run.says(&["NCCL says: Cuda failure 'out of memory'", "nccl-tests", "dcgmi diag"]);
}

#[test]
fn the_library_is_the_one_that_the_framework_loads() {
    let machine = with_nccl(four().fault("ncclGroupEnd", Effect::Code(3))).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    let check = || machine.check(&["--deep", "--skip", "torch"]);
    check().expect(&["warn not-checked"]).says(&["NCCL could not be checked"]);

    let own = machine.path(&format!("{SITE}/nvidia/nccl/lib/libnccl.so.2"));
    four().install_file(&own);
    assert_eq!(check().expect(&[]).fact("/link_tests/nccl/library"), own.to_str().unwrap());
}

#[test]
fn without_a_count_the_gpus_of_other_jobs_are_left_out() {
    let busy = || h100().process(7, Some(20_000));
    assert!(deep(four().gpu(busy())).summary("links").ends_with("on 4 GPUs"));
    let run = deep(driver580().gpu(h100()).gpu(busy()));
    assert!(run.status("links") == "unknown" && run.summary("links").contains("--gpus all"));
}

#[test]
fn a_switch_that_cannot_add_up_is_turned_off_alone() {
    let warning = "\nx NCCL WARN Failed to bind NVLink SHARP (NVLS) Multicast memory\n";
    let driver = four().fault("nvls", Effect::Chatter(warning.into()));
    let run = deep(driver.fault("nvls", Effect::Code(1))).expect(&["fail nccl-failed"]);
    assert_eq!(run.fix("nccl-failed"), "export NCCL_NVLS_ENABLE=0");
}

#[test]
fn ranks_with_a_new_nccl_may_need_less_shared_memory() {
    for (driver, code) in [(driver580(), 0), (driver535(), 125)] {
        let machine = with_nccl(driver.gpus(2, rtx4090()).fault("shm", Effect::Code(2)));
        machine.script("bin/torchrun", "");
        let run = machine.run(&["run", "--deep", "--", "torchrun", "--nproc-per-node", "2"]);
        assert!(run.code == code && run.stderr.contains("[nccl-failed]"), "{run:?}");
    }
}
