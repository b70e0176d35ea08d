use super::{BOLD, COMMAND, DIM, FAIL, PLAIN, Page};
use crate::judge::advise::Recommendation;

pub fn page(recommendations: &[Recommendation]) -> Page {
    let mut page = Page::default();
    // One reason that rules out every package is said once.
    if let [first, rest @ ..] = recommendations
        && rest.iter().all(|other| other.command.is_none() && other.reason == first.reason)
        && !rest.is_empty()
    {
        page.paragraph(PLAIN, "", &first.reason, 0);
        return page;
    }
    for recommendation in recommendations {
        page.gap();
        let label = format!("{}: ", recommendation.package);
        match &recommendation.command {
            Some(command) => {
                page.paragraph(BOLD, &label, &recommendation.requirements.join(" "), 2);
                command.lines().for_each(|line| page.line(4, COMMAND, line));
                if let Some(uv) = &recommendation.uv_command
                    && !recommendation.uses_uv
                {
                    uv.lines().for_each(|line| page.line(4, DIM, line));
                }
            }
            None => page.paragraph(FAIL, &label, "no build works", 2),
        }
        page.paragraph(PLAIN, "  ", &recommendation.reason, 2);
        if let Some(lines) = &recommendation.pyproject {
            page.line(2, PLAIN, "In pyproject.toml:");
            lines.lines().for_each(|line| page.line(4, COMMAND, line));
        }
    }
    page
}
