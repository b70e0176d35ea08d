//! The table is short, and no row's status contradicts its text.

use super::*;

#[test]
fn rows_with_nothing_to_say_share_a_line() {
    let text = Machine::healthy().run(&[]).stdout;
    assert!(
        text.contains("\nNot installed: toolkit, ptxas and cudnn.\n")
            && !text.contains("not needed"),
        "{text}"
    );
    let text = Machine::bare().run(&assuming("gpu=H100")).stdout;
    assert!(text.contains("\nUnknown: driver, toolkit, ptxas and cudnn.\n"), "{text}");
}

#[test]
fn a_row_says_what_its_status_is_about() {
    let run = Machine::healthy().run(&["--min-vram", "40GiB"]);
    assert!(run.stdout.contains("free; the job needs 40 GiB (see vram-low)"), "{run:?}");

    let run = with_toolkit(with_torch(), "11.7.99", "86").check(&[]).expect(&[]);
    assert_eq!(run.summary("ptxas"), "11.7.99, not used by your frameworks");

    let machine = with_linkable_torch();
    machine.extension("torchvision", "0.18.1", "torch", IN_TORCH);
    machine.package("xformers", "0.0.1", "torch>=2.6", &[]);
    assert_eq!(
        machine.check(&[]).expect(&["warn package-mismatch"]).summary("packages"),
        "xformers"
    );
}

#[test]
fn a_build_that_is_wrong_in_two_ways_is_one_failure() {
    let run =
        described("os=linux python=3.12 gpu=V100 driver=535.129.03", "torch==2.11.0 torchvision");
    assert_eq!(run.alarms().len(), 1, "{run:?}");
    run.says(&["does not support", "driver"]);
}
