//! Prints any compatibility table from its data, so that a new table or column needs no code here.

use serde_json::{Map, Value};

use super::{BOLD, DIM, PLAIN, Page};
use crate::util::list::push_once;
use crate::util::text;

/// Rows with more fields than this, or a longer one, are printed as lists.
const MAX_COLUMNS: usize = 7;
const MAX_CELL: usize = 80;

pub fn page(tables: &Map<String, Value>) -> Page {
    let mut page = Page::default();
    for (name, table) in tables {
        let Some(table) = table.as_object() else { continue };
        page.gap();
        page.line(
            0,
            BOLD,
            &format!("{name}, as of {}", table.get("date").map(cell).unwrap_or_default()),
        );
        for (key, value) in
            table.iter().filter(|(key, _)| !matches!(key.as_str(), "date" | "sources"))
        {
            page.gap();
            match value.as_object() {
                Some(rows) => write_rows(&mut page, key, rows),
                None => page.paragraph(PLAIN, &format!("{key}: "), &cell(value), 2),
            }
        }
        page.gap();
        page.line(0, DIM, "Sources:");
        for source in table.get("sources").and_then(Value::as_array).into_iter().flatten() {
            page.paragraph(DIM, "- ", &cell(source), 2);
        }
    }
    page
}

fn write_rows<'a>(page: &mut Page, key: &str, rows: &'a Map<String, Value>) {
    let is_table = |row: &Value| {
        row.as_object().is_some_and(|row| !row.is_empty() && row.values().all(Value::is_object))
    };
    if rows.values().all(is_table) {
        for (name, rows) in rows.iter().filter_map(|(name, rows)| Some((name, rows.as_object()?))) {
            page.gap();
            page.line(0, BOLD, &format!("{key} {name}"));
            write_rows(page, "release", rows);
        }
        return;
    }
    let rows = Vec::from_iter(rows.iter().map(|(name, row)| (name, filled_cells(row))));
    let cells = || rows.iter().flat_map(|(_, cells)| cells);
    let mut columns: Vec<&str> = Vec::new();
    cells().for_each(|(column, _)| push_once(&mut columns, *column));
    let in_order = |cells: &Cells<'a>| {
        let of_column = |column: &&str| cells.iter().position(|(own, _)| own == column);
        Vec::from_iter(columns.iter().map(of_column))
    };
    if columns.len() > MAX_COLUMNS || cells().any(|(_, cell)| cell.len() > MAX_CELL) {
        for (name, cells) in &rows {
            let fields = in_order(cells).into_iter().flatten().map(|at| &cells[at]);
            let fields = fields.map(|(column, cell)| format!("{column} {cell}"));
            page.paragraph(BOLD, &format!("{name}: "), &text::join(fields, "; "), 4);
        }
        return;
    }
    let row = |(name, cells): &(&String, Cells<'a>)| {
        let cell = |at: Option<usize>| at.map(|at| cells[at].1.clone()).unwrap_or_default();
        [(*name).clone()].into_iter().chain(in_order(cells).into_iter().map(cell)).collect()
    };
    page.table(&[&[key], columns.as_slice()].concat(), rows.iter().map(row));
}

/// Each with the name of its column.
type Cells<'a> = Vec<(&'a str, String)>;

fn filled_cells(row: &Value) -> Cells<'_> {
    let fields = row.as_object().into_iter().flatten();
    let cells = fields.map(|(column, value)| (column.as_str(), cell(value)));
    cells.filter(|(_, cell)| !cell.is_empty()).collect()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(false) => String::new(),
        Value::Bool(true) => "yes".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => text.clone(),
        Value::Array(items) => text::join(items.iter().map(cell), " "),
        Value::Object(fields) => {
            text::join(fields.iter().map(|(key, value)| format!("{key}={}", cell(value))), " ")
        }
    }
}
