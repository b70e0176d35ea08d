use std::process::ExitCode;

use serde_json::json;

use super::arguments::Options;
use super::check::Checker;
use super::{NOT_READY, output};
use crate::judge::advise;
use crate::judge::job::Job;
use crate::judge::stack::Stack;
use crate::render;
use crate::requirements::Spec;
use crate::util::input::BadInput;

pub fn run(options: &Options, typed: &[Spec]) -> Result<ExitCode, BadInput> {
    let mut checker = Checker::for_packages(options, typed)?;
    checker.facts = checker.facts.without_gpu_tests();
    // A check lets what is installed stand for a project's pins. Here the pins are the question.
    checker.packages.wanted.keeps_installed = false;
    let (machine, mut packages) = checker.request_on(checker.source())?;
    let mut typed = typed.to_vec();
    // With no file to say so, a project's imports tell which framework it wants.
    let imported = packages.project.as_ref().and_then(|project| project.imports.clone());
    if let Some(spec) = imported.filter(|_| packages.named.is_empty()) {
        packages.named.push(spec.clone());
        typed.push(spec);
    }
    let facts = checker.facts;
    let names_any = !packages.specs(&machine).is_empty() || packages.others().next().is_some();
    let packages = packages.with_plan(&machine, &facts.matrix);
    let job = Job { packages, ..options.job() };

    let stack = Stack::resolve(&machine, &facts.matrix, &job, &[]);
    let recommendations = advise::recommend(&stack, &typed).map_err(BadInput)?;
    let text = render::recommendations::page(&recommendations);
    output::emit(options, text, &json!({"recommendations": recommendations}))?;
    let found = recommendations.iter().filter(|one| one.command.is_some()).count();
    let needed = if names_any { recommendations.len() } else { 1 };
    Ok(if found >= needed { ExitCode::SUCCESS } else { ExitCode::from(NOT_READY) })
}
