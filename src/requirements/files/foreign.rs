//! Names the files that people give to `-r` by mistake.

use regex::bytes::Regex;

const FORMATS: &str = "-r reads requirements.txt, pyproject.toml, uv.lock, pylock.toml, \
                       poetry.lock, environment.yml, pip's --report and lines of pip install";
const FROM_CONDA: &str = "Give -r the output of: conda env export";
const FROM_PIPENV: &str = "Give -r the output of: pipenv requirements";
const FROM_PIP: &str =
    "Give -r the output of: pip install --dry-run --ignore-installed --quiet --report - .";

/// A pattern, the kind of file that has it, and the advice. The first that matches counts.
const SIGNS: [(&str, &str, &str); 14] = [
    (r"\A\s*<(!|\?xml|[a-zA-Z]+[ >])", "a web page", "Download the raw file, and not its page"),
    (r"\A\s*[45]\d\d:? [A-Z]", "a web server's error", "Download the file again"),
    (r"\Aversion https://git-lfs", "a Git LFS pointer", "Get the file with: git lfs pull"),
    (r"^(<{7}|>{7}) ", "a file with a merge conflict", "Finish the merge first"),
    (r"^```", "a Markdown text", FORMATS),
    (r"^FROM\s+\S", "a Dockerfile", "Give -r the file that it installs from"),
    (r"^(from|import) (setuptools|distutils)", "a setup.py", FROM_PIP),
    (r"^(\[options[\].]|install_requires\s*=)", "a setup.cfg", FROM_PIP),
    (r"^\[(global|install)\]", "a pip.conf", "Name it in the variable PIP_CONFIG_FILE"),
    (r"^(import \w|from [\w.]+ import |def \w+\()", "a Python program", FORMATS),
    (r"\A#!", "a script", FORMATS),
    (
        r"^(# packages in environment|@EXPLICIT|# Name +Version +Build|[\w.-]+(=[\w.]+=| +\d[\w.]* +)\w+_\w+( +[\w/-]+)? *$)",
        "the output of conda list",
        FROM_CONDA,
    ),
    (r"^Package +Version", "the output of pip list", "Give -r the output of: pip freeze"),
    (r"\A(\s*#.*\n)*\s*(---\s*$|[\w-]+:(\s|$))", "a YAML file, but no conda environment", FORMATS),
];

fn refusal(what: &str, advice: &str) -> String {
    format!("this seems to be {what}. {advice}")
}

/// The lines that are neither empty nor comments.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// The refusal of a text that shows the signs of another kind of file.
pub fn kind_of(text: &str) -> Option<String> {
    let shows = |sign: &str| Regex::new(&format!("(?m-u){sign}"));
    let found = SIGNS
        .iter()
        .find(|(sign, ..)| shows(sign).is_ok_and(|sign| sign.is_match(text.as_bytes())));
    found.map(|(_, what, advice)| refusal(what, advice))
}

/// What a text that could not be parsed seems to be. None if it may only have a mistake in it.
pub fn text(text: &str) -> Option<String> {
    if let Some(refusal) = kind_of(text) {
        return Some(refusal);
    }
    if text.trim_start().starts_with('[') && serde_json::from_str::<serde_json::Value>(text).is_ok()
    {
        return Some(refusal("a JSON list", FORMATS));
    }
    let is_sentence = |line: &&str| {
        let start = line.split(['#', ';', '=', '<', '>', '@']).next().unwrap_or_default();
        !line.starts_with('-') && start.split_whitespace().count() > 4
    };
    let is_prose = 2 * lines(text).filter(is_sentence).count() > lines(text).count();
    is_prose.then(|| refusal("ordinary text", FORMATS))
}

pub fn binary(text: &str) -> String {
    if text.starts_with("PK") {
        return refusal("a binary file: a wheel or another zip file", "Give a wheel to --for");
    }
    refusal("a binary file", FORMATS)
}

pub fn yaml() -> String {
    refusal("a YAML file, but no conda environment", FORMATS)
}

pub fn json(json: &serde_json::Value) -> String {
    let has = |key: &str| json.get(key).is_some();
    if has("_meta") {
        refusal("a Pipfile.lock", FROM_PIPENV)
    } else if has("cells") {
        refusal("a notebook", "Name the packages that it installs with --for")
    } else if has("model_type") || has("architectures") {
        refusal("a model's config.json", FORMATS)
    } else if has("schema") && has("host") {
        refusal("a snapshot or a report", "Give it to --from")
    } else {
        refusal("a JSON file, but not pip's report", FORMATS)
    }
}

pub fn toml(table: &toml::Table) -> String {
    let has = |key: &str| table.contains_key(key);
    let is_poetrys = |package: &toml::Value| package.get("python-versions").is_some();
    if has("packages") || has("dev-packages") {
        refusal("a Pipfile", FROM_PIPENV)
    } else if is_pixi(table) {
        refusal("a pixi project", "Give -r the output of: pixi workspace export conda-environment")
    } else if has("project") || has("build-system") || has("tool") {
        let advice = format!("Use its requirements file, if it has one. Or: {FROM_PIP}");
        refusal("a pyproject.toml that does not list the dependencies", &advice)
    } else if table.get("package").and_then(|list| list.get(0)).is_some_and(is_poetrys) {
        refusal("a poetry.lock that has lost its end", "Make it again with: poetry lock")
    } else {
        refusal("a TOML file, but no Python project or lock", FORMATS)
    }
}

/// pixi names conda's channels in `[workspace]`, or in older files in `[project]`.
fn is_pixi(table: &toml::Table) -> bool {
    let has_channels =
        |key: &&str| table.get(*key).is_some_and(|own| own.get("channels").is_some());
    ["workspace", "project"].iter().any(has_channels)
        || table.get("tool").is_some_and(|tools| tools.get("pixi").is_some())
}
