//! `glm-crew ui`.

use std::process::Stdio;

use serde_json::json;

use super::terminal::Terminal;
use crate::web::Page;
use base::config::variable;
use base::error::Result;
use jobs::app::App;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The port on loopback [default: 8766, or any if that is in use]
    #[arg(long)]
    pub port: Option<u16>,
    /// Print the link, and start no browser
    #[arg(long)]
    pub no_open: bool,
}

pub(super) async fn run(app: &App, terminal: Terminal, arguments: Args) -> Result<()> {
    let page = Page::open(app, arguments.port).await?;
    let link = page.link();
    terminal.show(&json!({"url": link}), || &link);
    terminal.note("Whoever has that link can act on your jobs. Ctrl-C stops the page, and no job.");
    if !arguments.no_open {
        tokio::spawn(open_browser(page.link_for_one_visit(), terminal));
    }
    page.serve().await
}

async fn open_browser(link: String, terminal: Terminal) {
    let usual = if cfg!(target_os = "macos") {
        "open"
    } else {
        "xdg-open"
    };
    let program = variable("BROWSER").unwrap_or_else(|| usual.to_owned());
    let mut command = tokio::process::Command::new(program);
    command.arg(link).stdin(Stdio::null());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    // A browser that this starts must outlive a Ctrl-C here.
    command.process_group(0);
    if !command.status().await.is_ok_and(|status| status.success()) {
        terminal.note("No browser could be started. Open the link yourself.");
    }
}
