//! `glm-crew eval`.

use std::io::{self, IsTerminal};

use serde_json::json;
use tokio::sync::watch;
use tokio::task::spawn_blocking;

use super::job_result::INTERRUPTED;
use super::terminal::{Terminal, ask, inert, table};
use crate::eval::{Found, Plan, Report, Score, Task, Trials, find_tasks};
use base::config::Settings;
use base::error::{Code, Result};
use base::text;
use jobs::app::App;
use jobs::usage::{Cost, dollars, rounded};
use model::{Usage, catalog};

const HOW_TO_GO_ON: &str = "Run it again to go on, without `--fresh`.";

#[derive(clap::Args)]
pub(super) struct Args {
    /// How many of the latest usable commits become tasks
    #[arg(long, value_name = "N", default_value_t = 10)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=500))]
    last: u16,
    /// A model, or a ladder such as a,b. Repeat it to compare [default: that of `delegate`]
    #[arg(long)]
    model: Vec<String>,
    /// Shell command that runs the tests [default: the project's]
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// Stop once this run has spent so many dollars
    #[arg(long, value_name = "USD", value_parser = amount)]
    budget: Option<f64>,
    /// Do not ask before spending
    #[arg(long, short)]
    yes: bool,
    /// Forget earlier results of these models on these tasks, and pay for them again
    #[arg(long)]
    fresh: bool,
}

fn amount(given: &str) -> Result<f64, &'static str> {
    match given.trim().trim_start_matches('$').parse::<f64>() {
        Ok(usd) if usd > 0.0 && usd.is_finite() => Ok(usd),
        _ => Err("expected dollars above 0, such as 2.50"),
    }
}

pub(super) async fn run(app: &App, terminal: Terminal, arguments: Args) -> Result<bool> {
    let plan = Plan::new(app, &arguments.model, arguments.verify.clone()).await?;
    let mut trials = Trials::new(&plan, arguments.budget);
    let outcome = tokio::select! {
        outcome = evaluate(app, terminal, &arguments, &plan, &mut trials) => Some(outcome),
        _ = tokio::signal::ctrl_c() => None,
    };
    if let Some(outcome) = outcome {
        return outcome;
    }
    trials.stop()?;
    terminal.note(format!("Stopped. {HOW_TO_GO_ON}"));
    std::process::exit(INTERRUPTED)
}

async fn evaluate(
    app: &App,
    terminal: Terminal,
    arguments: &Args,
    plan: &Plan,
    trials: &mut Trials<'_>,
) -> Result<bool> {
    terminal.note("Looking for commits whose tests fail on their parent. This calls no model.");
    let (status, lines) = watch::channel(String::new());
    let finding = find_tasks(plan, arguments.last.into(), &status);
    let found = terminal.while_showing(lines, finding).await?;
    terminal.note(list_tasks(&found));

    let mut open = Vec::new();
    for task in &found.tasks {
        for model in &plan.models {
            if arguments.fresh || !trials.is_done(task, model)? {
                open.push((task, model.as_str()));
            }
        }
    }
    if !open.is_empty() {
        terminal.note(forecast(&*app.settings()?, plan, arguments, open.len()));
        if !arguments.yes && !is_allowed().await? {
            terminal.note("Nothing was spent.");
            return Ok(false);
        }
    }
    if arguments.fresh {
        for (task, model) in &open {
            trials.forget(task, model)?;
        }
    }

    let outcome = run_trials(terminal, trials, &open).await;
    let report = Report::so_far(plan, &found)?;
    let mut record = json!(report);
    record["spent_usd"] = rounded(trials.spent_usd).into();
    if let Err(error) = &outcome {
        record["error"] = error.to_string().into();
    }
    terminal.show(&record, || render(&report, trials.spent_usd));
    if let Err(error) = &outcome {
        // The JSON above holds the error already.
        Terminal { json: false }.error(error);
    } else if report.left > 0 {
        terminal.note("The budget is spent.");
    }
    Ok(outcome.is_ok())
}

/// Each task is given to every model before the next, so that a run that stops still compares them.
async fn run_trials(
    terminal: Terminal,
    trials: &mut Trials<'_>,
    open: &[(&Task, &str)],
) -> Result<()> {
    let mut passed_over = None;
    let mut has_just_failed = false;
    for (index, (task, model)) in open.iter().enumerate() {
        let title = task.commit.title();
        terminal.note(format!("[{}/{}] {model} on {title}", index + 1, open.len()));
        let (status, lines) = watch::channel(String::new());
        let running = trials.run(task, model, &status);
        match terminal.while_showing(lines, running).await {
            Ok(Some(score)) => {
                has_just_failed = false;
                terminal.note(format!("      {}", describe(&score)));
            }
            Ok(None) => break,
            // A server may fail on one task every time, which must not block the others. Twice in a
            // row is an outage.
            Err(error) if error.code == Code::ServerError && !has_just_failed => {
                has_just_failed = true;
                terminal.note(format!("      left for a later run: {error}"));
                passed_over = Some(error);
            }
            Err(error) => return Err(error),
        }
    }
    passed_over.map_or(Ok(()), Err)
}

async fn is_allowed() -> Result<bool> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Err(Code::InvalidArgument
            .error("`eval` spends money, and there is no terminal to ask in. Pass `--yes`"));
    }
    let answer = spawn_blocking(|| ask("Go on? [y/N] ")).await??;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

fn list_tasks(found: &Found) -> String {
    let mut list = format!(
        "Tasks: {}. Commits passed over: {}; `--json` says why.",
        found.tasks.len(),
        found.passed_over.len()
    );
    for task in &found.tasks {
        list += &format!("\n  {}", task.commit.title());
    }
    list
}

/// What the run is about to spend.
fn forecast(settings: &Settings, plan: &Plan, arguments: &Args, jobs: usize) -> String {
    let each = settings.budget.job_usd.0;
    let mut forecast = format!(
        "Jobs to run: {jobs}, on {}. Each stops at ${each} (`[budget] job_usd`), and ",
        plan.models.join(" and ")
    );
    forecast += &match arguments.budget {
        Some(budget) => format!("this run at ${budget}."),
        None => format!(
            "so all at ${:.2}; `--budget` sets less.",
            each * jobs as f64
        ),
    };
    for model in plan.models.iter().flat_map(|ladder| ladder.split(',')) {
        if catalog::cost(settings, model.trim(), Usage::default()).is_none() {
            forecast += &format!(
                "\nwarning: {model} has no known price, so `--budget` and `job_usd` may not stop \
                 it. Set one under [models.NAME]"
            );
        }
    }
    if !settings.model.fallback.is_empty() {
        forecast += "\nwarning: what `[model] fallback` answers during an outage counts as the \
                     work of the model that was asked";
    }
    forecast
}

fn describe(score: &Score) -> String {
    let mut parts = vec![match score.failures.first() {
        None => "solved".to_owned(),
        Some(failure) => format!("not solved: {}", inert(&text::head(failure, 100))),
    }];
    if let Some(error) = &score.error {
        parts.push(error.code.to_string());
    }
    if let Some(grade) = score.grade {
        parts.push(format!("graded {grade}"));
    }
    parts.push(score.cost.to_string());
    parts.push(format!("{:.0} s", score.seconds));
    parts.push(score.job_id.to_string());
    parts.join(" · ")
}

fn render(report: &Report, spent_usd: f64) -> String {
    let header = [
        "model",
        "solved",
        "strong",
        "strong but wrong",
        "cost",
        "per solved",
        "time",
    ];
    let rows = report.models.iter().map(|total| {
        [
            total.model.clone(),
            format!("{} of {}", total.solved, total.tasks),
            total.strong.to_string(),
            total.strong_but_wrong.to_string(),
            total.cost.to_string(),
            match total.cost_per_solved_usd {
                Some(usd) => Cost::new(usd, total.cost.is_lower_bound).to_string(),
                None => "-".to_owned(),
            },
            format!("{:.0} s", total.seconds),
        ]
    });
    let mut page = table(header, rows);
    if spent_usd > 0.0 {
        page += &format!("\nThis run spent {}.", dollars(Some(spent_usd)));
    }
    if report.left > 0 {
        page += &format!("\nJobs left: {}. {HOW_TO_GO_ON}", report.left);
    }
    page
}
