use super::*;

#[test]
fn all_fit() {
    let machine = with_linkable_torch();
    machine.extension("torchvision", "0.18.1", "torch==2.3.1", IN_TORCH);
    machine.extension("xformers", "0.0.27", "torch==2.3.1", IN_TORCH);
    Case::on(&machine).reports(&[]);
}

#[test]
fn two_were_built_for_another_torch() {
    let machine = with_linkable_torch();
    machine.extension("torchvision", "0.17.2", "torch==2.2.2", NOT_IN_TORCH);
    machine.extension("torchaudio", "2.2.2", "torch==2.2.2", NOT_IN_TORCH);
    Case::on(&machine).with("--for torchvision").reports(&["fail package-mismatch"]);
}

#[test]
fn one_names_no_torch() {
    let machine = with_linkable_torch();
    machine.extension("torchcodec", "0.7.0", "numpy", NOT_IN_TORCH);
    Case::on(&machine).reports(&["warn package-mismatch"]);
}

#[test]
fn one_is_published_for_another_cuda() {
    let machine = with_linkable_torch();
    machine.package(
        "vllm",
        "1.0",
        "torch==2.3.1",
        &[("_C.so", "", &["libc10.so", "libcudart.so.13"])],
    );
    Case::on(&machine).reports(&["warn package-mismatch"]);
}

#[test]
fn glibc_is_too_old() {
    let machine = with_linkable_torch();
    machine.extension("flash-attn", "2.8.3", "torch", IN_TORCH);
    let fault = json!({"kind": "old-system-library", "path": "/lib64/libc.so.6",
                       "needs": "GLIBC_2.32", "has": "GLIBC_2.28"});
    Case::on(&machine)
        .set("/packages/value/0/files/0/faults", [fault])
        .reports(&["warn glibc-too-old"]);
}

#[test]
fn a_program_is_a_web_page() {
    let mut machine = Machine::healthy();
    let page = machine.write("server", "<!DOCTYPE html>\n<title>Not Found</title>");
    Case::on(machine.set("CUDA_PREFLIGHT_PROGRAM", page)).reports(&["fail program-damaged"]);
}

#[test]
fn a_program_lacks_cublas() {
    let mut machine = Machine::healthy();
    let server = machine.program(&kernels_for("sm_86"), &["libcublas.so.12"]);
    Case::on(machine.set("CUDA_PREFLIGHT_PROGRAM", server)).reports(&["fail library-missing"]);
}
