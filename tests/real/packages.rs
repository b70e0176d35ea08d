//! Real wheels against the real libraries of PyTorch. tools/accuracy/pairs has many more.

use crate::part;
use crate::support::*;

#[test]
fn small_pairs_get_the_verdict_of_their_real_import() {
    for (package, works) in [
        ("torchvision==0.17.2", false),
        ("torchvision==0.18.0", true),
        ("torchvision==0.18.1", true),
        ("torchaudio==2.2.2", false),
        ("torchaudio==2.3.1", true),
    ] {
        let mut machine = Machine::healthy().with_python();
        // PyTorch's own wheel of the runtime is left out, with its other large ones.
        Library::new("int cudart;").build(&machine.place("cuda/libcudart.so.12"));
        let folders = ["torch==2.3.1", package].map(|name| part(&format!("packages/{name}")));
        machine.set("PYTHONPATH", std::env::join_paths(folders).unwrap().to_str().unwrap());
        let run = machine.prepend("LD_LIBRARY_PATH", "cuda").check(&["--for", package]);
        let is_named = run.alarms().contains(&"fail package-mismatch".to_owned());
        assert_eq!(is_named, !works, "{package}: {:?}", run.findings());
        if !works {
            let error = run.finding("package-mismatch")["typical_error"].to_string();
            assert!(error.contains("undefined symbol: _ZN"), "{error}");
        }
    }
}

/// The table's tool and the product have readers of their own.
#[test]
fn a_real_wheel_says_what_its_row_does() {
    for package in ["torchvision==0.18.1", "xformers==0.0.29.post1", "ctranslate2==4.5.0"] {
        let folder = std::fs::read_dir(part(&format!("wheels/{package}"))).unwrap();
        let wheel = folder.map(|file| file.unwrap().path()).next().unwrap();
        let seen = |spec: &str| {
            let run = described("arch=x86_64 python=3.12 gpu=T4 driver=550.54 cuda=none", spec);
            let file = &run.json()["planned_packages"][0]["files"][0];
            assert!(file["targets"][0].is_string(), "{file}");
            (
                run.alarms(),
                run.json().pointer("/planned/0/version").cloned(),
                file["targets"].clone(),
            )
        };
        assert_eq!(seen(wheel.to_str().unwrap()), seen(package), "{package}");
    }
}
