//! What a setting of pip or uv can change, if it is not followed. One that is on no list here can
//! change anything.

use glob::Pattern;
use toml::Value;

use super::Setting;
use crate::requirements::files::format;
use crate::requirements::leading_name;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// Which release meets a range. An exact pin is safe.
    Release,
    /// Whether and how a package without a wheel is compiled.
    Compiling,
    /// Which index a package comes from. One with a source or a tag of its own is safe.
    Index,
    /// Which files are installed, even for an exact pin.
    Files,
}

#[derive(Clone, Debug)]
pub struct UnfollowedSetting {
    /// Such as "exclude-newer in uv.toml".
    pub label: String,
    pub effect: Effect,
    /// None if it is for all packages.
    pub packages: Option<Vec<String>>,
}

/// Settings that choose no file.
const HARMLESS: [&str; 7] = [
    // The network and credentials
    "*timeout *retries concurrent-* *proxy no-proxy-env cert client-cert *-certs native-tls tls-* \
     trusted-host* *insecure-host keyring-provider *-username *-password *-token *api-key \
     *-endpoint-url *github-fast-path* git-lfs malware-check*",
    // Caches, and where and how the files are written
    "*cache* *-dir home refresh* link-mode compile no-compile compile-bytecode no-clean src build \
     target prefix root user no-user system *system-python *break-system-packages require-venv \
     require-virtualenv exists-action no-editable no-installer-metadata project-environment venv-*",
    // Output
    "quiet verbose debug log log-* local-log *color no-wrap progress-bar no-progress no-input yes \
     no-warn-* root-user-action *pip-version-check no-python-version-warning format editor report \
     hide-build-output show-resolution strict emit-* no-header no-annotate annotation-style \
     generate-hashes no-strip-* custom-compile-command output-file universal",
    // Hashes, and the tools of a build
    "hash *require-hashes *verify-hashes require-build-hashes *build-isolation* *use-pep517 \
     check-build-dependencies build-constraint* extra-build-dependencies",
    // The installer itself, and how it gets a Python
    "version help required-version preview preview-features unmanaged-install \
     installer-* no-modify-path stack-size internal--* run-* *env-file tool-* init-* *mirror *mirrors \
     *mirror-url python-install-* python-downloads* python-preference *managed-python \
     config-file no-config no-system-config project working-dir*",
    // Other commands, and tables that the reader of a project follows
    "publish-* check-url trusted-publishing audit add-bounds build-backend package managed frozen \
     locked no-sync no-install-project no-install-workspace no-install-local environments sources \
     workspace conflicts default-groups dependency-groups dev-dependencies dev no-dev no-group \
     no-default-groups fork-strategy",
    // libuv's variables have the same prefix as uv's.
    "threadpool-size use-io-uring",
];

const HARMLESS_VALUES: &str = "resolution=highest prerelease=if-necessary* prerelease=explicit prerelease=disallow \
     upgrade-strategy=only-if-needed use-feature=truststore use-feature=fast-deps \
     use-feature=2020-resolver use-deprecated=legacy-certs";

/// The second list of each row has the settings whose value names the packages.
const EFFECTS: [(Effect, &str, &str); 3] = [
    (
        Effect::Release,
        "exclude-newer uploaded-prior-to resolution prerelease pre upgrade upgrade-strategy \
         reinstall force-reinstall ignore-installed offline required-environments",
        "exclude-newer-package prerelease-package upgrade-package reinstall-package all-releases \
         only-final dependency-metadata",
    ),
    (
        Effect::Compiling,
        "no-build prefer-binary config-settings global-option install-option",
        "only-binary no-build-package config-settings-package extra-build-variables",
    ),
    (
        Effect::Files,
        "no-sources no-deps",
        "no-binary no-binary-package no-sources-package override-dependencies exclude-dependencies",
    ),
];

fn is_in(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|entry| match entry.contains('*') {
        true => Pattern::new(entry).is_ok_and(|pattern| pattern.matches(name)),
        false => entry == name,
    })
}

impl UnfollowedSetting {
    pub fn of_all(label: &str) -> Self {
        Self { label: label.to_owned(), effect: Effect::Files, packages: None }
    }

    pub fn of(label: &str, effect: Effect, packages: Vec<String>) -> Self {
        Self { label: label.to_owned(), effect, packages: Some(packages) }
    }
}

impl Setting {
    /// None if it changes nothing.
    pub fn unfollowed(&self) -> Option<UnfollowedSetting> {
        if self.is_off() || self.is_harmless() {
            return None;
        }
        let (effect, names_packages) = self.effect().unwrap_or((Effect::Files, false));
        let packages = if names_packages { self.packages() } else { None };
        Some(UnfollowedSetting { label: self.label.clone(), effect, packages })
    }

    fn is_harmless(&self) -> bool {
        let words = self.words();
        let is_usual = |word: &&str| is_in(HARMLESS_VALUES, &format!("{}={word}", self.name));
        HARMLESS.iter().any(|list| is_in(list, &self.name))
            || (!words.is_empty() && words.iter().all(is_usual))
    }

    /// With whether its value names the packages. None if it is unknown.
    pub(super) fn effect(&self) -> Option<(Effect, bool)> {
        EFFECTS.iter().find_map(|(effect, for_all, for_named)| {
            let names_packages = is_in(for_named, &self.name);
            (names_packages || is_in(for_all, &self.name)).then_some((*effect, names_packages))
        })
    }

    /// None for all.
    fn packages(&self) -> Option<Vec<String>> {
        let names: Vec<&str> = match &self.value {
            Value::Table(table) => table.keys().map(String::as_str).collect(),
            Value::String(text) => text.split([',', ' ', '\n']).collect(),
            list => {
                let items = format::one_or_many(list).iter();
                let names = items.map(|item| item.get("name").unwrap_or(item).as_str());
                names.collect::<Option<_>>()?
            }
        };
        let means_all = |name: &&str| {
            [":all:", "1", "true", "yes", "on"].contains(&&*name.to_ascii_lowercase())
        };
        (!names.iter().any(means_all)).then(|| names.into_iter().map(leading_name).collect())
    }
}
