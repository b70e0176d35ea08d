//! No verdict depends on how fast the host is, short of the deadline.

use std::process::Stdio;

use crate::support::*;

#[test]
fn many_copies_at_once_all_pass() {
    // Each copy's context takes 300 MiB. All of them fill less than half of this card, so the
    // verdict does not depend on how many happen to overlap.
    let mut machine = Machine::with(driver580().gpu(b200()));
    machine.ptxas("bin/ptxas", "13.0.88", "100");
    machine.set("CUDA_PREFLIGHT_TIMEOUT", "600");
    let start = |_| machine.command(&["--strict"]).stdout(Stdio::piped()).spawn().unwrap();
    let copies: Vec<_> = (0..256).map(start).collect();
    for copy in copies {
        let output = copy.wait_with_output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success() && report.contains("Tested on GPU 0."), "{report}");
    }
}

#[test]
fn a_childs_output_is_read_to_its_end_however_slowly() {
    const SLOW_READS: &str = r#"
        #define _GNU_SOURCE
        #include <sys/stat.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        ssize_t read(int file, void *buffer, size_t size) {
            struct stat status;
            if (syscall(SYS_fstat, file, &status) == 0 && S_ISFIFO(status.st_mode)) usleep(150000);
            return syscall(SYS_read, file, buffer, size);
        }"#;
    let mut machine = with_torch();
    machine.ptxas("bin/ptxas", "12.2.140", "89");
    Library::new(SLOW_READS).flag("-lc").build(&machine.path("slow.so"));
    let run = machine.prepend("LD_PRELOAD", "slow.so").check(&[]).expect(&[]);
    for row in ["driver", "ptxas", "jit", "python", "torch"] {
        assert_eq!(run.status(row), "pass", "{row}");
    }
}
