//! Reads the JSON of `pip install --report`: what pip chose for one system and one Python.

use std::path::Path;

use serde_json::Value;

use super::{LockEntry, LockedOrigin, check_version, index_of_file, require_environment};
use crate::requirements::files::graph::{Gap, ROOT};
use crate::requirements::files::reader::FileReader;
use crate::requirements::files::{Unread, left_out};
use crate::requirements::spec::{Marker, parse_range};
use crate::requirements::{Spec, leading_name};

pub fn read(reader: &mut FileReader, report: Value) -> Result<(), String> {
    check_version("pip's report", report["version"].as_str().unwrap_or("1"), &["0", "1"])?;
    reader.contents.names_all_sources = true;
    let fact = |name: &str| report["environment"][name].as_str();
    let python = fact("python_version").map(|minor| parse_range(&format!("=={minor}.*")));
    reader.contents.python = python.transpose()?.map(Marker::Python);
    if let (Some(system), Some(processor)) = (fact("sys_platform"), fact("platform_machine")) {
        let marker = format!("sys_platform == '{system}' and platform_machine == '{processor}'");
        require_environment(reader, &[marker])?;
    }
    let items = report["install"].as_array().map(Vec::as_slice).unwrap_or_default();
    for item in items {
        reader.contents.graph.add(ROOT, spec_of(item)?)?;
    }
    add_gap_for_installed(reader, items)
}

fn spec_of(item: &Value) -> Result<Spec, String> {
    let (metadata, download) = (&item["metadata"], &item["download_info"]);
    let url = download["url"].as_str().unwrap_or_default();
    let origin = if download.get("vcs_info").is_some() {
        LockedOrigin::Repository
    } else if download.get("dir_info").is_some() {
        LockedOrigin::Folder
    } else if item["is_direct"] == true {
        LockedOrigin::File(url)
    } else {
        LockedOrigin::Index(index_of_file(url), Vec::new())
    };
    let name = metadata["name"].as_str().ok_or("a package in this report has no name")?;
    let entry = LockEntry { name, version: metadata["version"].as_str(), origin };
    let extras = strings(&item["requested_extras"]).map(leading_name).collect();
    Ok(Spec { extras, ..entry.spec(Path::new(""))? })
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// pip leaves out what is installed already.
fn add_gap_for_installed(reader: &mut FileReader, items: &[Value]) -> Result<(), String> {
    let listed: Vec<String> = reader
        .contents
        .graph
        .specs()
        .filter(|spec| left_out::is_gpu_framework(spec))
        .map(|spec| spec.name.clone())
        .collect();
    let needed = items.iter().flat_map(|item| strings(&item["metadata"]["requires_dist"]));
    let mut needed = needed.filter_map(|text| Spec::of_any_package(text).ok());
    let is_missing = |spec: &Spec| {
        matches!(spec.marker, Marker::Always)
            && left_out::is_gpu_framework(spec)
            && !listed.contains(&spec.name)
    };
    let Some(framework) = needed.find(is_missing) else { return Ok(()) };
    let unread = Unread {
        headline: format!(
            "pip's report leaves out {}, which was installed already",
            framework.name
        ),
        advice: "Make the report again with --ignore-installed.".into(),
    };
    reader.contents.graph.add_gap(ROOT, Marker::Always, Gap::Any(unread))
}
