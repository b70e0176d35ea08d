use crate::support::*;

#[test]
fn the_loaders_pick_comes_first() {
    let mut machine = Machine::healthy();
    machine.cudnn("first", [8, 9, 7]);
    machine.cudnn("second", [9, 10, 2]);
    machine.prepend("LD_LIBRARY_PATH", "second").prepend("LD_LIBRARY_PATH", "first");
    let run = machine.check(&[]).expect(&[]);
    assert_eq!(run.summary("cudnn"), "8.9.7, from LD_LIBRARY_PATH");
    assert_eq!(run.fact("/cudnn/value/1/version/value"), "9.10.2");
}

#[test]
fn conda_and_old_layouts() {
    let mut machine = Machine::healthy();
    Library::new("int cudnn;").build(&machine.place("conda/lib/libcudnn.so.7.6.5"));
    machine.link("conda/lib/libcudnn.so.7", "libcudnn.so.7.6.5");
    assert_eq!(
        machine.set("CONDA_PREFIX", machine.text("conda")).check(&[]).summary("cudnn"),
        "7.6.5, from conda"
    );
}

#[test]
fn a_cudnn_that_dropped_the_gpu() {
    for (version, alarms) in [([9, 10, 2], &[][..]), ([9, 11, 0], &["warn cudnn-dropped-gpu"])] {
        let mut machine = Machine::with(driver535().gpu(gtx1080()));
        machine.cudnn("lib", version);
        machine.prepend("LD_LIBRARY_PATH", "lib").check(&[]).expect(alarms);
    }
}

#[test]
fn a_cudnn_for_another_cuda() {
    let mut machine = Machine::healthy();
    machine.cudnn("lib", [8, 1, 0]);
    machine.toolkit("cuda", "12.2.140", "89");
    machine.prepend("LD_LIBRARY_PATH", "lib").prepend("PATH", "cuda/bin");
    machine.check(&[]).expect(&["warn cudnn-mismatch"]).says(&["nvidia-cudnn-cu12=="]);
}

#[test]
fn a_cut_library_is_damaged_rather_than_absent() {
    let mut machine = Machine::healthy();
    machine.cudnn("lib", [9, 1, 0]);
    let whole = std::fs::read(machine.path("lib/libcudnn.so.9")).unwrap();
    machine.write("lib/libcudnn.so.9", &whole[..900]);
    machine
        .prepend("LD_LIBRARY_PATH", "lib")
        .check(&[])
        .expect(&["warn cudnn-missing"])
        .says(&["the file is incomplete"]);
}

#[test]
fn one_major_does_not_hide_another() {
    let mut machine = Machine::healthy();
    machine.cudnn("old", [8, 9, 7]);
    machine.cudnn("new", [9, 1, 0]);
    machine
        .prepend("LD_LIBRARY_PATH", "new")
        .prepend("LD_LIBRARY_PATH", "old")
        .check(&["--require", "cudnn>=9"])
        .expect(&[]);
}

#[test]
fn a_cudnn_beyond_the_driver() {
    let gpu = simulated_driver::Gpu::new("Tesla T4", (7, 5), 15360);
    let mut machine = Machine::with(simulated_driver::Driver::new("470.256.02", (11, 4)).gpu(gpu));
    machine.cudnn("lib", [9, 11, 0]);
    machine
        .prepend("LD_LIBRARY_PATH", "lib")
        .check(&[])
        .expect(&["warn cudnn-mismatch"])
        .says(&["nvidia-cudnn-cu11=="]);
}
