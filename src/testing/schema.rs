//! Keeps docs/schema.json current. The product itself has no need of it.

use std::path::Path;

use crate::judge::advise::Recommendation;
use crate::logs::Explanation;
use crate::report::Report;
use crate::summary::Summary;

#[test]
fn the_json_schema_is_current() {
    let mut generator = schemars::SchemaGenerator::default();
    generator.subschema_for::<Explanation>();
    generator.subschema_for::<Recommendation>();
    generator.subschema_for::<Summary>();
    let schema =
        serde_json::to_string_pretty(&generator.into_root_schema_for::<Report>()).unwrap() + "\n";
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/schema.json");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, &schema).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == schema,
        "docs/schema.json is stale: run UPDATE_DOCS=1 cargo test"
    );
}
