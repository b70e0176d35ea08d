//! The printed fixes are followed, and must work.

mod cases;
mod follow;
mod machines;
mod rules;
mod world;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use follow::Kind;
use rules::Trial;

use crate::support::Machine;

/// How many fixes of each kind must be followed for each 100 machines.
const AT_LEAST: [(Kind, u64); 7] = [
    (Kind::Driver, 15),
    (Kind::Toolkit, 30),
    (Kind::Build, 30),
    (Kind::Python, 2),
    (Kind::Cudnn, 10),
    (Kind::Libraries, 10),
    (Kind::Compiler, 10),
];

fn setting(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |number| number.parse().unwrap())
}

/// `FOLLOWED_MACHINES=5000` widens the sweep, and `FOLLOWED_SEED` moves it.
#[test]
fn each_fix_works_alone_and_the_first_fixes_work_together() {
    let (first, count) = (setting("FOLLOWED_SEED", 0), setting("FOLLOWED_MACHINES", 150));
    let next = AtomicU64::new(first);
    let (followed, faults) = (Mutex::new(BTreeMap::new()), Mutex::new(Vec::new()));
    let work = || {
        let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for seed in seeds.take_while(|seed| *seed < first + count) {
            let mut trial =
                Trial::on(Machine::bare().with_current_tables(), machines::machine(seed));
            let found = trial.faults();
            faults
                .lock()
                .unwrap()
                .extend(found.iter().map(|fault| format!("seed {seed}: {fault}")));
            for kind in trial.followed {
                *followed.lock().unwrap().entry(kind).or_insert(0) += 1;
            }
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));

    let (faults, followed) = (faults.into_inner().unwrap(), followed.into_inner().unwrap());
    let total: u64 = followed.values().sum();
    println!("{count} machines, {total} fixes followed, {} faults: {followed:?}", faults.len());
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    for (kind, share) in AT_LEAST {
        let enough = followed.get(&kind).is_some_and(|done| done * 100 >= share * count);
        assert!(enough, "too few fixes of the kind {kind:?} were followed");
    }
}
