//! Following links between things, such as a package's requirements.

/// `first`, and then all that `next` leads to, the nearest first. Each comes once.
pub fn reach<T: Copy, K: Ord, I: IntoIterator<Item = T>>(
    first: T,
    key: impl Fn(T) -> K,
    next: impl Fn(T) -> I,
) -> Vec<T> {
    let (mut all, mut seen) = (vec![first], std::collections::BTreeSet::from([key(first)]));
    let mut done = 0;
    while let Some(&one) = all.get(done) {
        all.extend(next(one).into_iter().filter(|other| seen.insert(key(*other))));
        done += 1;
    }
    all
}
