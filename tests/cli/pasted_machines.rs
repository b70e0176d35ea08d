//! Machines as people paste them. Those of the fixture are public, with model-labelled facts.

use serde_json::Value;

use crate::explain::causes::explain;
use crate::support::*;

fn from(text: &str) -> Run {
    let machine = Machine::bare();
    machine.check(&["--from", &machine.write("paste.txt", text), "--assume", "arch=x86_64"])
}

fn listed(run: &Run, field: &str) -> String {
    let items = run.json()["from_text"][field].take();
    Vec::from_iter(items.as_array().unwrap().iter().filter_map(Value::as_str)).join(", ")
}

#[test]
fn each_reported_paste_gives_its_facts_and_its_finding() {
    for line in include_str!("../fixtures/pastes.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (run, facts, id) = (from(case["text"].as_str().unwrap()), &case["facts"], &case["id"]);
        assert_eq!(run.fact("/driver/version"), facts["driver"], "{id}");
        assert_eq!(run.fact("/toolkits/value/0/version"), facts["cuda"], "{id}");
        let name = run.fact("/gpus/value/0/name");
        assert_eq!(name.is_null(), facts["gpu"].is_null(), "{id}");
        assert!(
            facts["gpu"].as_str().is_none_or(|own| own.contains(name.as_str().unwrap())),
            "{id}"
        );
        let count = run.fact("/gpus/value").as_array().map_or(0, Vec::len);
        assert!(facts["gpus"].is_null() || facts["gpus"] == count, "{id}");
        let taken = listed(&run, "facts");
        for key in ["os", "python"] {
            assert!(
                facts[key].as_str().is_none_or(|own| taken.contains(&format!("{key}={own}"))),
                "{id}"
            );
        }
        // The checks have no use for these without the files.
        let is_used = |name: &str| name != "numpy" && !name.starts_with("cuda-");
        for (name, version) in facts["packages"].as_object().unwrap() {
            let spec = format!("{name}=={}", version.as_str().unwrap());
            let is_beside_others =
                case["form"] == "unsloth banner" && ["triton", "transformers"].contains(&&**name);
            assert!(taken.contains(&spec) || !is_used(name) || is_beside_others, "{id}: {spec}");
        }
        match case["expect"]["code"].as_str() {
            Some(codes) => assert!(
                codes.split('|').any(|code| run.alarms().contains(&format!("fail {code}"))),
                "{id}"
            ),
            None => assert!(run.code == 0 || facts["gpus"] == 0, "{id}"),
        }
    }
}

#[test]
fn short_lists_are_read_as_people_type_them() {
    const ALL: &str = "os=windows, gpu=RTX 4090, driver=527.56, cuda=11.2, tensorflow==2.10.1";
    for text in [
        "Windows 10\nRTX 4090\nDriver 527.56\nCUDA: 11.2\nTensorFlow 2.10.1",
        "OS: Windows 10, GPU: NVIDIA GeForce RTX 4090 (driver 527.56), CUDA 11.2, TF 2.10.1",
        "- **OS**: Windows 10\r\n- **GPU**: `RTX 4090`\r\n- NVIDIA driver version: 527.56\r\n\
         - CUDA version = 11.2\r\n- tensorflow==2.10.1",
        "| OS | Windows |\n| GPU | RTX4090 |\n| Driver | 527.56 |\n| CUDA | v11.2 |\n| TF | 2.10.1 |",
        "### OS\n\nWindows\n### GPU model and memory\n\nRTX 4090\n### Driver\n527.56\n\
         ### CUDA/cuDNN version\n11.2\n### TensorFlow version\ntf 2.10.1",
    ] {
        assert_eq!(listed(&from(text), "facts"), ALL, "{text}");
    }
}

#[test]
fn what_is_cut_short_stated_twice_or_only_talked_about_stays_unknown() {
    for (text, facts, unclear) in [
        ("CUDA: 11.2\nCUDA: 12.1", "", "cuda"),
        ("CUDA: 11.2\nCuda compilation tools, release 11.2, V11.2.67", "cuda=11.2.67", ""),
        ("Driver Version: 550.54  CUDA Version: 12.4\nCUDA: 12.4", "driver=550.54", ""),
        ("GPU: RTX 3090\nGPU: A100", "", "gpu"),
        ("GPU 0: Tesla T4\nGPU 1: NVIDIA A100", "gpu=Tesla T4, gpu=A100", ""),
        ("|   0  NVIDIA A10...  On   | 0 |\n", "gpus=1", "gpu"),
        ("PyTorch: 2.5.1\nvllm 0.6.6", "", "torch"),
        ("PyTorch: 2.7.0 (cu128)", "torch==2.7.0+cu128", ""),
        ("torch 2.7.0\ntorch.version.cuda = 12.6", "torch==2.7.0+cu126", ""),
        ("Driver: 550.54\nCUDA: 12.4", "driver=550.54", ""),
        ("OS: Windows 11, not WSL\nGPU: T4", "os=windows, gpu=Tesla T4", ""),
        ("Platform: research cluster\nGPU: T4", "gpu=Tesla T4", ""),
        ("system: You are a helpful guide to Linux and its tools\nGPU: T4", "gpu=Tesla T4", ""),
        ("GPU: T4\nCUDA: 11.8 or newer\nOS: [e.g. Windows 10]", "gpu=Tesla T4", ""),
        ("Windows 11\nPyTorch: 2.5.1", "os=windows", "torch"),
        ("pytorch  2.1.0  py3.10_cuda11.8_cudnn8.7.0_0  pytorch", "torch==2.1.0+cu118", ""),
        (
            "GPU: T4\nI tried CUDA 11.8, CUDA 12.1\nCUDA 13.0 is too new\ncuDNN 8.9...",
            "gpu=Tesla T4",
            "",
        ),
    ] {
        let run = from(text);
        assert_eq!([listed(&run, "facts"), listed(&run, "unclear")], [facts, unclear], "{text}");
    }
    let machine = Machine::bare();
    machine.run(&["--from", &machine.write("a", "It fails.")]).refused("states no GPU");
}

#[test]
fn a_snapshot_may_stand_in_a_markdown_fence() {
    let snapshot = Machine::healthy().snapshot();
    let run = from(&format!("GPU: T4\n```sh\nls\n```\n<details>\n\n```json\n{snapshot:#}\n```\n"));
    assert_eq!(run.fact("/gpus"), snapshot["gpus"]);
}

#[test]
fn the_facts_of_a_log_count_where_they_differ_from_this_machine() {
    let ask = |machine: &Machine, facts: &str| {
        let log = format!("CUDA error: no kernel image is available\n{facts}");
        let found = explain(machine, log, &["--json"]).json();
        let own = found["matches"]
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one["code"] == "no-kernels-for-gpu");
        (
            found["is_other_machine"] == true,
            own.unwrap()["confirmed"].as_bool(),
            found["from_text"].is_null(),
        )
    };
    let here = with_torch();
    assert_eq!(ask(&here, "GPU: RTX 5090\ntorch 2.3.1+cu121"), (true, Some(true), false));
    assert_eq!(ask(&here, "GPU: RTX 4090\nDriver 550.54\ntorch 2.3.1+cu121"), (true, None, false));
    assert_eq!(ask(&here, "GPU: RTX 4090\ntorch 2.3.1+cu121"), (false, Some(false), true));
    assert_eq!(ask(&here, "GPU: RTX 4090\ntorch 1.10.0+cu102"), (false, Some(true), false));
    assert!(ask(&here, "GPU: 8x RTX 4090").0);
    assert_eq!(ask(&here, "GPU: T4\nGPU: A100\ntorch 2.3.1+cu121").1, None);
    assert!(ask(&Machine::bare(), "GPU: RTX 4090").0);
}

#[test]
fn a_table_is_read_however_its_spaces_were_copied() {
    const TABLE: &str = "\
| NVIDIA-SMI 550.54.15     Driver Version: 550.54.15     CUDA Version: 12.4     |
|   0  Tesla T4                 Off |   00000000:02:00.0 Off |                0 |
| N/A   28C    P0       26W /   70W |    1024MiB /  15360MiB |   14%    Default |
";
    for (plain, copied) in [
        (" ", " "),
        (" ", "\u{a0}"),
        ("  ", "\u{a0} "),
        (" ", "\u{202f}"),
        ("  ", "\u{3000}"),
        (" ", "&nbsp;"),
        (" ", " \u{200b}"),
        ("   ", "\t"),
        ("|", r"\|"),
        ("\n", "\n\n"),
        ("\n", "\n> "),
    ] {
        let run = from(&TABLE.replace(plain, copied));
        assert_eq!(
            listed(&run, "facts"),
            "gpu=Tesla T4, driver=550.54.15, vram=15 GiB",
            "{copied:?}"
        );
        assert_eq!(run.fact("/gpus/value/0/free_bytes"), 14u64 << 30, "{copied:?}");
    }
}
