use super::*;

const TABLE: &str = include_str!("../../../compat/gpus.toml");

fn table() -> GpuTable {
    toml::from_str(TABLE).unwrap()
}

#[test]
fn finds_names_as_printed_and_as_typed() {
    let table = table();
    for (capability, names) in [
        ("2.0", "Quadro 6000"),
        ("3.0", "GeForce GTX 680|GRID K520|GTX 860M Kepler|NVS 510"),
        ("3.5", "Tesla K40m|k20xm|GeForce GTX TITAN|titan black|GeForce GT 710"),
        ("3.7", "Tesla K80"),
        ("5.0", "Quadro K2200|GTX 960M|gtx 960 laptop|Quadro M2000M|GTX 940MX|750ti"),
        ("5.2", "GeForce GTX TITAN X|titan x maxwell|GTX 960|Quadro M2000|GM204"),
        ("5.3", "Jetson Nano|NVIDIA Tegra X1"),
        ("6.0", "Tesla P100-PCIE-16GB|Quadro GP100"),
        ("6.1", "1080ti|1080 Ti|TITAN X (Pascal)|titanxp|MX 150|P106-100|P1000|1060m"),
        ("6.2", "jetson tx2"),
        ("7.0", "Tesla V100-SXM2-32GB|Tesla V100S-PCIE-32GB|v100sxm2|TITAN V"),
        ("7.2", "Xavier|Jetson Xavier NX"),
        ("7.5", "GeForce GTX 1660 Ti with Max-Q Design|Quadro RTX 6000|t4|T400 4GB|2070s"),
        ("7.5", "TITAN RTX|GRID RTX6000P-6Q|NVIDIA CMP 50HX"),
        ("8.0", "Tesla A100|NVIDIA A800 80GB PCIe|A30|NVIDIA A100-PG509-200"),
        ("8.6", "NVIDIA GeForce RTX 3050 Ti Laptop GPU|A10G|a10 gpu|A1000|RTX A6000|RTX 2050"),
        ("8.7", "Orin (nvgpu)|Jetson Orin Nano|orin agx"),
        ("8.9", "rtx4090|4090|RTX-4090D|rtx 6000 ada|rtx6000ada|L40S|4070 ti super|L20"),
        ("8.9", "NVIDIA RTX 2000 Ada Generation Laptop GPU|GeForce RTX 3050 A Laptop GPU"),
        ("9.0", "NVIDIA H100 80GB HBM3|h100 sxm|NVIDIA H20-3e|H200 NVL|H800"),
        ("10.0", "B200|NVIDIA GB200"),
        ("10.3", "NVIDIA B300 SXM6 AC"),
        ("11.0", "NVIDIA Thor|Jetson T4000"),
        ("12.0", "NVIDIA RTX PRO 6000 Blackwell Workstation Edition|rtx 6000 pro|5070 Ti"),
        ("12.0", "NVIDIA GeForce RTX 5090 D v2|NVIDIA RTX 6000D"),
        ("12.1", "NVIDIA GB10|dgx spark"),
    ] {
        for name in names.split('|') {
            let found = table.lookup(name).map(|model| model.capability.to_string());
            assert_eq!(found.as_deref(), Ok(capability), "{name}");
        }
    }
}

#[test]
fn every_model_is_found_by_its_own_name() {
    let table = table();
    for entry in table.entries() {
        match table.lookup(entry.name) {
            Ok(model) => {
                assert_eq!(model.name.as_deref(), Some(entry.name));
                assert_eq!(model.capability, entry.family.capability, "{}", entry.name);
            }
            Err(error) => {
                assert!(table.entries().filter(|e| e.name == entry.name).count() > 1, "{error}")
            }
        }
    }
}

#[test]
fn a_bare_capability_has_no_name() {
    let table = table();
    for typed in ["9.0", "sm_90", "SM90", "sm-90", "sm_90a", " compute_90 "] {
        let model = table.lookup(typed).unwrap();
        assert_eq!((model.name, model.capability), (None, Capability::new(9, 0)), "{typed}");
    }
}

#[test]
fn memory_is_what_the_name_states() {
    let table = table();
    for (typed, gigabytes) in [
        ("A100", None),
        ("T4 8GB", Some(8)),
        ("A100-SXM4-80GB", Some(80)),
        ("A100-SXM-64GB", Some(64)),
        ("a10080gb", Some(80)),
        ("v100sxm32gb", Some(32)),
        ("3080 (10 GB)", Some(10)),
        ("A100-SXM4-80GB MIG 3g.40gb", Some(40)),
        ("NVIDIA H100 80GB HBM3 MIG 1c.2g.20gb", Some(20)),
        ("NVIDIA A10-24Q", Some(24)),
        ("GRID A100D-3-40C", Some(40)),
        ("GRID M10-0Q", None),
        ("NVIDIA GH200 480GB", None),
        ("NVIDIA GH200 144G HBM3e", Some(144)),
    ] {
        let expected = gigabytes.map(|count| Size::mib(count * 1024));
        assert_eq!(table.lookup(typed).map(|model| model.memory), Ok(expected), "{typed}");
    }
}

#[test]
fn a_card_has_what_it_reports_and_is_still_known_by_the_size_it_is_sold_with() {
    let table = table();
    for (typed, mib, sold) in [
        ("T4", 15_360, 16),
        ("Tesla T4 16GB", 15_360, 16),
        ("A2", 15_356, 16),
        ("A10G", 23_028, 24),
        ("L40S", 46_068, 48),
        ("RTX 5060", 8151, 8),
        ("NVIDIA H100 80GB HBM3", 81_559, 80),
        ("H100 NVL 94GB", 95_830, 94),
        ("H200", 143_771, 141),
        ("B200", 183_359, 180),
    ] {
        let memory = table.lookup(typed).unwrap().memory.unwrap();
        assert_eq!(memory, Size::mib(mib), "{typed}");
        assert_eq!(memory_as_sold(memory), Size::mib(sold * 1024), "{typed}");
    }
}

#[test]
fn jetson_and_spark_share_the_hosts_memory() {
    let table = table();
    let integrated = ["Orin", "GB10", "GH200"].map(|n| table.lookup(n).unwrap().integrated);
    assert_eq!(integrated, [true, true, false]);
}

#[test]
fn an_ambiguous_name_lists_its_candidates() {
    let table = table();
    for (typed, candidates) in [
        ("RTX 6000", "Quadro RTX 6000 (7.5), RTX A6000 (8.6), RTX 6000 Ada (8.9) or RTX PRO"),
        ("Titan X", "GTX TITAN X (5.2) or TITAN X (Pascal) (6.1);"),
        ("GeForce GT 730", "GT 730 (2.1), GT 730 (3.0) or GT 730 (3.5);"),
        ("GTX 860M", "GTX 860M (3.0) or GTX 860M (5.0);"),
    ] {
        let error = table.lookup(typed).unwrap_err();
        assert!(error.contains(candidates) && error.contains(HINT), "{error}");
    }
}

#[test]
fn never_guesses() {
    let table = table();
    let names = "RTX 6090|A11|A101|H1000|RTX 4090 Ti|RTX 3090 SUPER|RTX A6000 Ada|GTX \
                 510|K21c|RTX 40900|89|3060.0|2x A10 + 2x Tesla T4|Radeon RX \
                 7900|NVIDIA|80GB||İ4090é|A100 0GB";
    for typed in names.split('|').chain(["gt".repeat(9999).as_str()]) {
        assert!(table.lookup(typed).is_err_and(|error| error.contains(HINT)), "{typed}");
    }
    let error = table.lookup("NVIDIA GeForce RTX 6090 Laptop GPU").unwrap_err();
    assert!(error.contains("did you mean RTX 5090 (12.0)"), "{error}");
    assert!(table.lookup("a100-80").unwrap_err().contains("did you mean A100 (8.0)"));
}

#[test]
fn a_new_family_needs_no_code() {
    let added = r#"mine = { capability = "13.0", models = "NVIDIA GeForce RTX 6090, ," }"#;
    let text = TABLE.replacen("\n[memory]", &format!("\n{added}\n[memory]"), 1);
    let table: GpuTable = toml::from_str(&text).unwrap();
    assert_eq!(table.lookup("rtx6090").unwrap().capability, Capability::new(13, 0));
}

#[test]
fn a_model_with_one_size_has_its_memory() {
    let table = table();
    for (size, models) in &table.memory {
        for name in models.split(',') {
            assert_eq!(table.lookup(name).unwrap().memory, Some(size.parse().unwrap()), "{name}");
        }
    }
    for name in ["A100", "RTX 4090 Laptop GPU", "RTX 3060"] {
        assert_eq!(table.lookup(name).unwrap().memory, None, "{name}");
    }
}
