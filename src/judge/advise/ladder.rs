//! The search's preferences: which changes it tries, and in which order.

/// How far a release may move.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Move {
    /// It stays as it is installed or, if it is not, within what the user asked for.
    No,
    /// Within what the user asked for, whatever is installed.
    InRange,
    Freely,
}

/// Which of the releases that work is the best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    Nearest,
    Newest,
}

/// One size of change.
#[derive(Clone, Copy, Debug)]
pub struct Rung {
    pub framework: Move,
    /// The packages that were built for one release of the framework, such as vLLM.
    pub leaders: Move,
    pub packages: Move,
    pub order: Order,
    /// Whether a `+cu126` or `[cuda12]` of the user's must stay.
    pub keeps_build: bool,
    /// Whether the installed framework must stay, files and all.
    pub keeps_installed: bool,
    pub moves_python: bool,
    /// Whether the other frameworks may move, if they would break.
    pub moves_others: bool,
}

/// Groups of rungs. Within a group, a larger change with no warning beats a smaller one with one.
pub type Ladder = [&'static [Rung]];

const ANOTHER_BUILD: Rung = Rung {
    framework: Move::No,
    leaders: Move::No,
    packages: Move::No,
    order: Order::Nearest,
    keeps_build: false,
    keeps_installed: false,
    moves_python: false,
    moves_others: false,
};
const INSTALLED_BUILD: Rung = Rung { keeps_installed: true, ..ANOTHER_BUILD };
const ANOTHER_PYTHON: Rung = Rung { moves_python: true, ..ANOTHER_BUILD };
const NEAREST_PACKAGES: Rung = Rung { packages: Move::Freely, ..ANOTHER_BUILD };
const FRAMEWORK_ALONE: Rung = Rung { framework: Move::Freely, ..ANOTHER_BUILD };
const NEAREST_FRAMEWORK: Rung = Rung { framework: Move::Freely, ..NEAREST_PACKAGES };
const NEAREST_OF_ALL: Rung = Rung { leaders: Move::Freely, ..NEAREST_FRAMEWORK };

const NEWEST_AS_ASKED: Rung = Rung {
    framework: Move::InRange,
    leaders: Move::InRange,
    packages: Move::InRange,
    order: Order::Newest,
    keeps_build: true,
    ..ANOTHER_BUILD
};
const AS_INSTALLED: Rung =
    Rung { leaders: Move::No, packages: Move::No, keeps_installed: true, ..NEWEST_AS_ASKED };
const BESIDE_INSTALLED: Rung = Rung { keeps_installed: true, ..NEWEST_AS_ASKED };

/// The first fix of a finding.
pub const SMALLEST: &Ladder = &[
    &[
        INSTALLED_BUILD,
        ANOTHER_BUILD,
        ANOTHER_PYTHON,
        NEAREST_PACKAGES,
        FRAMEWORK_ALONE,
        NEAREST_FRAMEWORK,
        NEAREST_OF_ALL,
    ],
    &[Rung { moves_others: true, ..NEAREST_OF_ALL }],
    &[Rung { moves_python: true, ..NEAREST_OF_ALL }],
];

/// The same without its last resorts.
pub const NEAREST: &Ladder = &[&[ANOTHER_BUILD, NEAREST_FRAMEWORK, NEAREST_OF_ALL]];

/// The second fix.
pub const NEWEST: &Ladder = &[&[Rung { order: Order::Newest, ..NEAREST_OF_ALL }]];

/// `recommend` of a framework.
pub const AS_ASKED: &Ladder = &[&[NEWEST_AS_ASKED]];

/// `recommend` of packages on top of PyTorch, which is large enough to be worth keeping.
pub const AS_ASKED_ON_TOP: &Ladder = &[&[AS_INSTALLED], &[BESIDE_INSTALLED], &[NEWEST_AS_ASKED]];

pub const AS_ASKED_FOR_ANOTHER_PYTHON: &Ladder =
    &[&[Rung { moves_python: true, ..NEWEST_AS_ASKED }]];
