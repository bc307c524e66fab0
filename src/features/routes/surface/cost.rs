//! `/chalin cost`.

use std::collections::BTreeMap;

use super::stored_runs::{run_ids, run_state};
use crate::base::text;
use crate::host::HostResult;
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::model::costs;
use crate::kernel::model::costs::Charge;
use crate::kernel::trust::Asking;
use crate::view::Screen;

const DAYS: u64 = 30;
const MOST_ROWS: usize = 10;

#[derive(Default)]
struct Sum {
    usd: f64,
    tokens: u64,
    requests: usize,
}

impl Sum {
    fn add(&mut self, charge: &Charge) {
        self.usd += charge.usd;
        self.tokens = self.tokens.saturating_add(charge.tokens);
        self.requests += 1;
    }

    fn describe(&self) -> String {
        format!(
            "{}, {} tokens, {}",
            text::dollars(self.usd),
            text::grouped(self.tokens),
            text::count(self.requests, "request")
        )
    }
}

/// The dearest first.
fn sums<'a>(charges: &'a [Charge], key: impl Fn(&'a Charge) -> Option<&'a str>) -> Vec<(&'a str, Sum)> {
    let mut sums: BTreeMap<&str, Sum> = BTreeMap::new();
    for (name, charge) in charges.iter().filter_map(|charge| Some((key(charge)?, charge))) {
        sums.entry(name).or_default().add(charge);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by(|(_, a), (_, b)| b.usd.total_cmp(&a.usd).then(b.tokens.cmp(&a.tokens)));
    sums
}

/// A row for each of the first sums, and one for the rest.
fn rows(sums: &[(&str, Sum)]) -> Vec<String> {
    let (shown, rest) = sums.split_at(sums.len().min(MOST_ROWS));
    let more = format!("{} more: {}", rest.len(), text::dollars(rest.iter().map(|(_, sum)| sum.usd).sum()));
    let shown = shown.iter().map(|(name, sum)| format!("{}: {}", text::one_line(name, 60), sum.describe()));
    shown.chain((!rest.is_empty()).then_some(more)).collect()
}

/// Costs outlast journals, so a run that was cleaned away has only its id.
async fn rows_of_runs(cx: &Context, project: &Project, charges: &[Charge]) -> Vec<String> {
    let sums = sums(charges, |it| it.run.as_deref());
    let (mut rows, stored) = (rows(&sums), run_ids(cx, project).await);
    for ((id, _), row) in sums.iter().zip(&mut rows).take(MOST_ROWS) {
        if stored.iter().any(|stored| stored == id)
            && let Ok(run) = run_state(cx, project, id).await
        {
            *row += &format!(" · {}", text::one_line(&run.header.route.task, 60));
        }
    }
    rows
}

pub async fn cost_command(cx: &Context, run: &str) -> HostResult<Screen> {
    let project = cx.project(Need::Runs, Asking::Never).await?;
    let layout = &project.layout;
    let (from, subject) = match run {
        "" => (cx.host.now().saturating_sub(DAYS * 86_400_000), format!("this project in the last {DAYS} days")),
        _ => (0, format!("the run {}", text::one_line(run, 60))),
    };
    let mut charges = match costs::since(&cx.host, layout, from).await {
        Ok(charges) => charges,
        Err(error) => {
            return Ok(Screen::error(format!(
                "A file in {} cannot be summed, because {error}.",
                layout.display(&layout.costs_folder())
            )));
        }
    };
    charges.retain(|charge| run.is_empty() || charge.run.as_ref().is_some_and(|id| id.contains(run)));
    if charges.is_empty() {
        return Ok(Screen::info(format!("No step or advisor has spent anything for {subject}.")));
    }
    let mut total = Sum::default();
    charges.iter().for_each(|charge| total.add(charge));
    Ok(Screen::info(format!("Spent for {subject}: {}", total.describe()))
        .bullets("By run", rows_of_runs(cx, &project, &charges).await)
        .bullets("By agent", rows(&sums(&charges, |it| it.run.is_some().then_some(&it.name))))
        .bullets("By advisor", rows(&sums(&charges, |it| it.run.is_none().then_some(&it.name))))
        .bullets("By model", rows(&sums(&charges, |it| Some(&it.model))))
        .text("The primary agent is not counted, nor are advisors that are programs or tools."))
}
