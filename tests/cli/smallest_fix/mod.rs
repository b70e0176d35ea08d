//! The first fix is the smallest change that works, in the language of the environment.

mod installed;
mod installers;
mod planned;

use serde_json::Value;

use crate::support::*;

const V100: &str = "gpu=V100 driver=535.129.03";
const RTX_5070: &str = "gpu=5070 driver=580.95.05";

/// The fixes of the worst finding.
fn fixes(run: &Run) -> Vec<Value> {
    run.json()["findings"][0]["fix"].as_array().unwrap().clone()
}

/// The text and the commands of the first of them.
fn first_fix(run: &Run) -> (String, String) {
    let field = |name: &str| fixes(run)[0][name].as_str().unwrap_or_default().to_owned();
    (field("text"), field("command"))
}

/// PyTorch 2.3.1, which has no kernels for this RTX 5090.
fn torch_too_old() -> Machine {
    let machine = Machine::with(driver580().gpu(rtx5090())).with_python();
    machine.torch("2.3.1+cu121", "12.1", TARGETS);
    machine
}
