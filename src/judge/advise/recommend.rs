//! `recommend`: the newest builds that work here, within what was asked for.

use std::rc::Rc;

use serde::Serialize;

use super::change::{Change, installs};
use super::fixes::smallest_in_words;
use super::ladder::{AS_ASKED, AS_ASKED_ON_TOP, SMALLEST};
use super::reasons;
use super::search::{Proposal, Search};
use super::trial::{Environment, item_of, specs_of};
use crate::install::TORCH;
use crate::judge::age;
use crate::judge::stack::Stack;
use crate::matrix::profiles::profile;
use crate::report::{Installable, PackageIndex, Terminal};
use crate::requirements::{Spec, Tool, is_relevant};
use crate::snapshot::{Fact, FrameworkId, GpuCount, GpuRequest, Listing};
use crate::util::text;

/// What to install for one framework, or for packages and their PyTorch, or why nothing works.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Recommendation {
    /// The framework, or the first of the packages.
    pub package: String,
    /// Empty when nothing works.
    pub requirements: Vec<String>,
    pub command: Option<String>,
    pub uv_command: Option<String>,
    /// Whether `command` is uv's already, because the environment or the project is.
    #[cfg_attr(test, schemars(default))]
    pub uses_uv: bool,
    /// For a project that needs an index of PyTorch's: the lines for its `pyproject.toml`.
    pub pyproject: Option<String>,
    pub reason: String,
}

/// One thing to recommend: a framework, or PyTorch with the packages on top of it.
struct Question {
    name: String,
    id: FrameworkId,
    specs: Vec<Spec>,
    /// They are installed in the same command, and are not checked.
    unknown: Vec<Spec>,
}

/// A recommendation before it is put into commands.
struct Answer<'a> {
    name: String,
    sentences: Vec<String>,
    /// None if nothing works.
    change: Option<Change<'a>>,
}

/// One recommendation for each framework. `typed` are the command's own packages, which take the
/// place of those of `--for` and `-r`.
pub fn recommend(stack: &Stack, typed: &[Spec]) -> Result<Vec<Recommendation>, String> {
    let mut environment = Environment::of(stack, GpuRequest::of(GpuCount::All));
    let is_typed = !typed.is_empty() || stack.job.packages.files.is_empty();
    let questions = questions(stack, typed, is_typed)?;
    if !typed.is_empty() {
        environment.packages = environment.packages.sources_of(typed);
    }
    if questions.is_empty() {
        let usual = FrameworkId::ALL.into_iter().filter(|id| profile(*id).companion_of.is_none());
        let answer = |id: FrameworkId| {
            let (name, unknown) = (id.to_string(), Vec::new());
            let specs = specs_of(&[Installable::new(&name, "")]);
            let question = Question { name, id, specs, unknown };
            answer(stack, &environment, &question, true).written(stack)
        };
        return Ok(usual.map(answer).collect());
    }
    // What is not pinned is chosen in its turn, and until then holds nothing back.
    for question in &questions {
        let loose = question.specs.iter().filter(|spec| spec.pinned().is_none());
        loose.for_each(|spec| environment.packages.forget(&spec.name));
        let pinned = question.specs.iter().filter(|spec| spec.pinned().is_some() && is_typed);
        environment.packages.ask_for(pinned.cloned().collect());
    }
    let mut answers = Vec::new();
    for question in &questions {
        let answer = answer(stack, &environment, question, is_typed);
        environment = environment.after(answer.change.as_ref().map_or(&[], |change| &change.steps));
        answers.push(answer);
    }
    Ok(in_one_environment(answers).into_iter().map(|answer| answer.written(stack)).collect())
}

/// Where one needs another Python, the commands of the rest would go to the wrong environment.
fn in_one_environment(answers: Vec<Answer>) -> Vec<Answer> {
    if answers.iter().flat_map(|answer| &answer.change).all(|change| change.python.is_none()) {
        return answers;
    }
    let (found, hopeless): (Vec<_>, Vec<_>) =
        answers.into_iter().partition(|one| one.change.is_some());
    let joined = found.into_iter().reduce(|mut all, next| {
        all.sentences.extend(next.sentences);
        if let (Some(change), Some(next)) = (&mut all.change, next.change) {
            change.join(next);
        }
        all
    });
    joined.into_iter().chain(hopeless).collect()
}

fn questions(stack: &Stack, typed: &[Spec], is_typed: bool) -> Result<Vec<Question>, String> {
    let packages = &stack.job.packages;
    let mut asked = typed.to_vec();
    if typed.is_empty() {
        asked.extend(
            FrameworkId::ALL.into_iter().filter_map(|id| packages.asked_of(id, stack.machine)),
        );
        asked.extend(packages.others().cloned());
    }
    let framework_of = |spec: &Spec| FrameworkId::of_distribution(&spec.name);
    let is_on_top = |spec: &Spec| {
        packages.wheel_of(&spec.name).is_some()
            || stack.matrix.releases().package.contains_key(&spec.name)
    };
    let has_packages = asked.iter().any(|spec| framework_of(spec).is_none() && is_on_top(spec));
    let (mut with_torch, mut unknown, mut questions) = (Vec::new(), Vec::new(), Vec::new());
    let has_torch = has_packages || asked.iter().any(|spec| spec.name == TORCH);
    for spec in asked {
        let Some(id) = framework_of(&spec) else {
            if is_on_top(&spec) { &mut with_torch } else { &mut unknown }.push(spec);
            continue;
        };
        let comes_with_torch = has_torch && profile(id).companion_of.is_some();
        let is_on_cpu = !is_typed && profile(id).cpu_build_is_common && spec.name == id.to_string();
        if id == FrameworkId::Torch && has_packages {
            with_torch.push(spec);
        } else if !comes_with_torch && !is_on_cpu {
            questions.push(Question {
                name: id.to_string(),
                id,
                specs: vec![spec],
                unknown: Vec::new(),
            });
        }
    }
    unknown.retain(|_| is_typed);
    match (with_torch.first(), unknown.first()) {
        (Some(first), _) => {
            let (name, id) = (first.name.clone(), FrameworkId::Torch);
            questions.insert(0, Question { name, id, specs: with_torch, unknown });
        }
        (None, Some(spec)) if !typed.is_empty() => {
            return Err(not_recommendable(stack, &spec.name));
        }
        (None, _) => {}
    }
    Ok(questions)
}

fn not_recommendable(stack: &Stack, name: &str) -> String {
    if is_relevant(name) {
        return format!(
            "'{name}' is not a framework. Ask for the framework that uses it, such as torch"
        );
    }
    let frameworks = FrameworkId::ALL.map(|id| id.to_string());
    let known = frameworks.iter().chain(stack.matrix.releases().package.keys());
    let suggestion = text::suggestion(name, known.map(String::as_str));
    format!(
        "the compatibility table does not list '{name}', so no release can be recommended{suggestion}"
    )
}

fn answer<'a>(
    stack: &Stack,
    environment: &Environment<'a>,
    question: &Question,
    is_typed: bool,
) -> Answer<'a> {
    let name = question.name.clone();
    if let Some(reason) = reasons::why_no_framework_works(stack) {
        return Answer { name, sentences: vec![reason], change: None };
    }
    let search = search_for(environment, question);
    let is_lone =
        question.specs.iter().all(|spec| FrameworkId::of_distribution(&spec.name).is_some());
    let ladder = if is_lone { AS_ASKED } else { AS_ASKED_ON_TOP };
    let found = match search.first(ladder) {
        Some(found) => Some((reasons::why_this(&search, &found, is_lone), found)),
        None if is_typed => None,
        None if stack
            .framework(question.id)
            .is_some_and(|own| own.build == Fact::Skipped && own.listing == Listing::Unlisted) =>
        {
            let reason = format!(
                "The compatibility table does not list the release that your files ask for, so it \
                 cannot tell. To see the newest that works: cuda-preflight recommend {}",
                question.id
            );
            return Answer { name, sentences: vec![reason], change: None };
        }
        None => search.first(SMALLEST).map(|found| {
            let change = smallest_in_words(stack, &found.change);
            let mut sentences = vec!["What your files ask for does not work here.".to_owned()];
            sentences.extend(reasons::worst_finding(&search.now));
            sentences.push(change);
            (sentences, found)
        }),
    };
    let (mut sentences, Proposal { mut change, after }) = match found {
        Some(found) => found,
        None => match reasons::why_none(&search, ladder, is_lone) {
            (reason, Some(apart)) => (vec![reason], apart),
            (reason, None) => return Answer { name, sentences: vec![reason], change: None },
        },
    };
    sentences.extend(reasons::remarks(&search, &change, &after));
    sentences.extend(add_unknown(&mut change, &question.unknown));
    Answer { name, sentences, change: Some(change) }
}

impl Answer<'_> {
    fn written(self, stack: &Stack) -> Recommendation {
        let Self { name, mut sentences, change } = self;
        sentences.extend(change.iter().flat_map(Change::remarks));
        sentences.extend(change.as_ref().and_then(|_| age::remark(stack)));
        let change = change.unwrap_or_default();
        let steps = change.steps_to_type(stack);
        let terminal = Terminal::for_steps(stack.machine, &steps);
        sentences.extend(terminal.is_cell().then(|| "Afterwards, restart the kernel.".to_owned()));
        Recommendation {
            package: name,
            requirements: change.requirements.iter().map(ToString::to_string).collect(),
            command: terminal.commands(&steps),
            uv_command: terminal.with_uv().commands(&change.steps),
            uses_uv: terminal.uses_uv(),
            pyproject: index_lines(stack, &change),
            reason: sentences.join(" "),
        }
    }
}

fn search_for<'a>(environment: &Environment<'a>, question: &Question) -> Search<'a> {
    let (mut with, mut without) = (environment.clone(), environment.clone());
    // A file's own pins stay as they are, with their indexes and constraints.
    let is_new = |spec: &&Spec| environment.packages.all().all(|own| own.name != spec.name);
    with.packages.add(question.specs.iter().filter(is_new).cloned().collect());
    question.specs.iter().for_each(|spec| without.packages.forget(&spec.name));
    let mut search = Search::new(Rc::new(with.check()), question.id, Vec::new());
    (search.before, search.lists_all) = (Rc::new(without.check()), true);
    search
}

fn add_unknown(change: &mut Change, unknown: &[Spec]) -> Option<String> {
    if unknown.is_empty() {
        return None;
    }
    change.requirements.extend(unknown.iter().map(item_of));
    installs(&mut change.steps).next()?.items.extend(unknown.iter().map(item_of));
    let names = text::list(unknown.iter().map(|spec| &spec.name));
    Some(format!("The compatibility table does not list {names}."))
}

/// The lines of a `pyproject.toml` that take packages from PyTorch's index. Only for a project.
fn index_lines(stack: &Stack, change: &Change) -> Option<String> {
    let tool = stack.job.packages.tool?;
    let mut steps = change.steps.clone();
    let install = installs(&mut steps).next()?;
    let index @ PackageIndex::Pytorch { variant, packages, .. } = install.index.as_ref()? else {
        return None;
    };
    let name = format!("pytorch-{variant}");
    let address = format!("name = \"{name}\"\nurl = \"{}\"", index.url());
    let sources = |key: &str| {
        text::join(packages.iter().map(|one| format!("{one} = {{ {key} = \"{name}\" }}")), "\n")
    };
    Some(match tool {
        Tool::Uv => format!(
            "[tool.uv.sources]\n{}\n\n[[tool.uv.index]]\n{address}\nexplicit = true",
            sources("index")
        ),
        Tool::Poetry => format!(
            "[tool.poetry.dependencies]\n{}\n\n[[tool.poetry.source]]\n{address}\npriority = \"explicit\"",
            sources("source")
        ),
    })
}
