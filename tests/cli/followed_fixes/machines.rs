//! Described machines, drawn from a seed.

use super::follow::package;
use super::world::World;

/// Each GPU with the drivers that people have for it. Some are too old or too new on purpose.
const GPUS: [(&str, &str); 9] = [
    ("K80", "470.57.02"),
    ("gtx1080", "470.57.02 535.129.03 580.95.05 590.44.01"),
    ("V100", "450.102.04 535.129.03 580.95.05"),
    ("T4", "470.57.02 535.129.03 550.54.15 580.95.05"),
    ("A100", "470.57.02 525.85.12 550.54.15 580.95.05"),
    ("3090", "470.57.02 535.129.03 570.86.10 595.45.04"),
    ("4090", "525.85.12 550.54.15 580.95.05"),
    ("H100", "525.85.12 535.129.03 570.86.10 580.95.05"),
    ("5090", "550.54.15 570.86.10 580.95.05 595.45.04"),
];
const SYSTEMS: &str = "linux linux linux linux windows windows wsl";
const PYTHONS: &str = "- 3.8 3.9 3.10 3.10 3.11 3.11 3.12 3.13";
/// A dash leaves the fact unknown.
const TOOLKITS: &str = "- none none none 11.0 11.2 11.8 12.1 12.4 12.9 13.0";
const PTXAS: &str = "- - - - - - none 11.7 12.4 13.0";
const CUDNNS: &str = "- none none none 8.1.0 8.9.7 9.1.0 9.10.2 9.17.0";
const FRAMEWORKS: [&str; 5] = [
    "torch torch==1.13.1 torch==2.1.2+cu118 torch==2.3.1 torch==2.5.1+cu124 torch==2.7.0+cu128 \
     torch==2.7.1+cpu torch==2.8.0 torch==2.11.0+cu130",
    "tensorflow==2.4.4 tensorflow==2.10.1 tensorflow==2.13.0 tensorflow==2.15.0 tensorflow==2.18.0 \
     tensorflow[and-cuda]==2.14.0 tensorflow[and-cuda]==2.15.0 tensorflow[and-cuda]==2.16.1 \
     tensorflow[and-cuda]==2.19.0 tensorflow[and-cuda]",
    "jax jax[cuda11-pip]==0.4.13 jax[cuda12]==0.4.23 jax[cuda12]==0.4.26 jax[cuda12]==0.6.0 \
     jax[cuda12-local]==0.4.30 jax[cuda12-local]==0.6.2 jax[cuda13]",
    "cupy-cuda111 cupy-cuda11x cupy-cuda12x==13.3.0 cupy-cuda12x cupy-cuda12x[ctk] cupy-cuda13x",
    "onnxruntime onnxruntime-gpu==1.14.0 onnxruntime-gpu==1.18.0 onnxruntime-gpu==1.19.2 \
     onnxruntime-gpu==1.22.0 onnxruntime-gpu[cuda,cudnn]==1.23.0 onnxruntime-gpu",
];
const PINS: &str =
    "nvidia-cudnn-cu12==8.9.7.29 nvidia-cudnn-cu12==9.1.0.70 nvidia-cudnn-cu12==9.29.0.40";

/// Packages on top of the frameworks, loose and pinned.
const PACKAGES: &str = "torchvision torchvision torchaudio torchvision==0.16.2 torchvision==0.22.0 \
    torchaudio==2.5.1 transformers transformers==4.37.2 transformers==4.56.2 accelerate==0.27.2 \
    xformers xformers==0.0.28.post3 bitsandbytes bitsandbytes==0.43.1 vllm vllm==0.6.3 \
    vllm==0.10.1 ultralytics timm ctranslate2==4.4.0";

/// SplitMix64. Each machine has a seed of its own, so a wider sweep begins with the same machines.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn word(&mut self, words: &'static str) -> &'static str {
        let words: Vec<&str> = words.split_whitespace().collect();
        words[self.below(words.len())]
    }
}

pub fn machine(seed: u64) -> World {
    let dice = &mut Dice(seed);
    let (gpu, drivers) = GPUS[dice.below(GPUS.len())];
    let mut facts = vec![("os", dice.word(SYSTEMS)), ("gpu", gpu), ("driver", dice.word(drivers))];
    let has_two = dice.one_in(4);
    if has_two {
        facts.push(("gpu", dice.word("gtx1080 T4 3090 4090 5090")));
    }
    for (key, values) in
        [("python", PYTHONS), ("cuda", TOOLKITS), ("ptxas", PTXAS), ("cudnn", CUDNNS)]
    {
        facts.push((key, dice.word(values)));
    }
    facts.retain(|(_, value)| *value != "-");
    let facts: Vec<String> = facts.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let mut world = World::described(&facts.join(" "), &specs(dice).join(" "));
    world.uses_all_gpus = has_two && dice.one_in(2);
    for _ in 0..[0, 0, 1, 1, 2, 3][dice.below(6)] {
        let spec = dice.word(PACKAGES);
        if world.specs.iter().all(|other| package(other) != package(spec)) {
            world.specs.push(spec.to_owned());
        }
    }
    // As after a fix: among pins that contradict each other, the first one wins.
    world.specs.sort();
    world
}

fn specs(dice: &mut Dice) -> Vec<&'static str> {
    let count = [0, 1, 1, 1, 2, 2, 2, 2][dice.below(8)];
    let mut left = FRAMEWORKS.to_vec();
    let mut specs = Vec::new();
    for _ in 0..count {
        let builds = left.remove(dice.below(left.len()));
        specs.push(dice.word(builds));
    }
    if count > 0 && dice.one_in(10) {
        specs.push(dice.word(PINS));
    }
    specs
}
