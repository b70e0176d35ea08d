//! Any value of `CUDA_VISIBLE_DEVICES`, on a simulated driver with three GPUs.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::seeded;
use crate::support::*;

/// An entry's text, and the GPU that it names, if any.
type Entry = (String, Option<usize>);

fn entry(uuids: Vec<String>, by_uuid: bool) -> impl Strategy<Value = Entry> {
    let spelled = move |uuid: bool| {
        let uuids = uuids.clone();
        (0..3usize, 0..4usize).prop_map(move |(gpu, style)| {
            let spellings = if uuid {
                let uuid = &uuids[gpu];
                [uuid.clone(), format!(" {uuid}"), uuid[..12].to_owned(), uuid[..8].to_owned()]
            } else {
                [gpu.to_string(), format!(" {gpu}"), format!("0{gpu}"), format!("{gpu}gpu")]
            };
            (spellings[style].clone(), Some(gpu))
        })
    };
    let invalid = ["", "3", "-1", "99999999999999999999", "all", "GPU-", "MIG-x", "'0'", "\x1b[2J"];
    prop_oneof![
        8 => spelled(by_uuid),
        1 => spelled(!by_uuid),
        3 => select(invalid.to_vec()).prop_map(|text| (text.to_owned(), None)),
    ]
}

/// The GPUs that are left, and the entry at fault.
fn expected(entries: &[Entry]) -> (Vec<usize>, Option<&str>) {
    let mut visible = Vec::new();
    for (text, gpu) in entries {
        // The first entry fixes the kind of them all.
        match gpu.filter(|_| text.contains("GPU-") == entries[0].0.contains("GPU-")) {
            Some(gpu) if visible.contains(&gpu) => return (Vec::new(), Some(text.trim())),
            Some(gpu) => visible.push(gpu),
            None => return (visible, Some(text.trim())),
        }
    }
    (visible, None)
}

fn visible_uuids(run: &Run) -> Vec<String> {
    let gpus = run.fact("/gpus/value");
    assert_eq!(gpus.as_array().unwrap().len(), 3, "each GPU is listed once");
    let seen = gpus.as_array().unwrap().iter().filter(|gpu| gpu["cuda_index"] != Value::Null);
    seen.map(|gpu| gpu["uuid"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn any_list_gives_a_report_that_names_the_entry_at_fault() {
    let machine = Machine::with(driver535().gpus(3, rtx4090()));
    let uuids = visible_uuids(&machine.check(&[]));
    let lists = any::<bool>()
        .prop_flat_map(|by_uuid| prop::collection::vec(entry(uuids.clone(), by_uuid), 1..5));
    let config = proptest::test_runner::contextualize_config(seeded::cases(80));
    let outcome = TestRunner::new(config).run(&lists, |entries| {
        let mask = entries.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(",");
        let mut command = machine.command(&["--json", "--skip", "host", "--skip", "jit"]);
        let run = Run::of(command.env("CUDA_VISIBLE_DEVICES", &mask)).into_report();
        let (visible, fault) = expected(&entries);
        let left: Vec<&str> = visible.iter().map(|gpu| uuids[*gpu].as_str()).collect();
        prop_assert_eq!(visible_uuids(&run), left);

        // Commas at the end of a list lose nothing.
        let is_whole = mask.trim_end_matches(',').split(',').count() == visible.len();
        let Some(fault) = fault.filter(|_| !is_whole) else {
            prop_assert!(run.findings().is_empty(), "{:?}", run.findings());
            return Ok(());
        };
        let severity = if visible.is_empty() { "fail" } else { "note" };
        prop_assert_eq!(run.findings(), [format!("{severity} gpu-hidden")]);
        let message = run.finding("gpu-hidden")["message"].take();
        let reason =
            if mask.is_empty() { "it is empty".into() } else { format!("entry '{fault}'") };
        prop_assert!(message.as_str().unwrap().contains(&reason), "{message}");
        Ok(())
    });
    outcome.unwrap();
}
