//! Running Python and other programs in the sandbox.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reply::{Reply, Status};
use super::{Scope, check_text, default, time_limit};
use crate::config::WorkspaceSection;
use crate::error::{Code, Result};
use crate::sandbox::{Area, Command, Finished};
use crate::text;

const CODE_LIMIT: usize = 1 << 20;
const COMMAND_LIMIT: usize = 100_000;

/// The sandbox is what confines a command. These lists only catch a careless one.
const USUAL_PROGRAMS: &str = "awk cargo cat cmake cmp curl cut dart date df diff du echo env fd file find flutter git go \
    gradle grep head id java javac jq ls make md5sum mvn ninja node npm npx ping pip pip3 pnpm poetry printenv printf pwd \
    pytest python python3 rg ruby rustc sed sha256sum sort stat tail tr tree type uniq uv wc wget whereis which whoami \
    yarn yq";
/// Refused among any program's arguments, as in `find . -exec rm -rf {} +`, unless the first word is allowed.
const RECKLESS: &[&[&str]] = &[
    &["sudo"],
    &["su", "-"],
    &["rm", "-rf"],
    &["rm", "-fr"],
    &["chmod", "777"],
    &["mkfs"],
];
const SHELL_OPERATORS: &[&str] = &["|", "||", "&&", ";", ">", ">>", "<", "2>&1"];

#[derive(Deserialize, JsonSchema)]
pub struct RunCode {
    code: String,
    /// Seconds, at most 300.
    #[serde(default = "default::seconds::<10>")]
    timeout: u64,
}

pub async fn run_code(scope: Scope, RunCode { code, timeout }: RunCode) -> Result<Reply> {
    check_text("code", &code, CODE_LIMIT)?;
    let root = scope.settings.root()?.to_string_lossy().into_owned();
    let command = Command {
        env: vec![
            ("PYTHONPATH".into(), root),
            ("PYTHONIOENCODING".into(), "utf-8".into()),
        ],
        stdin: code.into_bytes(),
        timeout: time_limit(timeout)?,
        // Unbuffered, so that a time-out still shows what was printed.
        ..Command::new(["python3", "-u", "-"])
    };
    Ok(outcome(
        scope.run(Area::Project, command).await?,
        Status::InternalError,
        json!({}),
    ))
}

#[derive(Deserialize, JsonSchema)]
pub struct RunCommand {
    command: String,
    /// A folder of the project; the root by default.
    cwd: Option<String>,
    /// Seconds, at most 300.
    #[serde(default = "default::seconds::<60>")]
    timeout: u64,
    #[serde(default = "default::yes")]
    capture_stderr: bool,
}

pub async fn run_command(scope: Scope, given: RunCommand) -> Result<Reply> {
    let argv = allowed_words(&given.command, &scope.settings.workspace)?;
    let expects_shell = expects_shell(&argv);
    let cwd = scope.folder(given.cwd).await?;
    let command = Command {
        cwd,
        timeout: time_limit(given.timeout)?,
        ..Command::new(argv)
    };
    let mut finished = scope.run(Area::Project, command).await?;
    if !given.capture_stderr {
        finished.stderr.clear();
    }
    let reply = outcome(finished, Status::Timeout, json!({"command": given.command}));
    Ok(if expects_shell {
        reply.noting("There is no shell, so operators such as | were plain arguments")
    } else {
        reply
    })
}

/// The words of a command line, if the settings let it run.
pub fn allowed_words(command: &str, settings: &WorkspaceSection) -> Result<Vec<String>> {
    check_text("command", command, COMMAND_LIMIT)?;
    let words = shlex::split(command).filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| {
        Code::InvalidArgument.error("`command` has an unclosed quote, or no program")
    })?;
    let mut allowed: Vec<&str> = match &settings.commands {
        Some(programs) => programs.iter().map(String::as_str).collect(),
        None => USUAL_PROGRAMS.split(' ').collect(),
    };
    allowed.extend(settings.extra_commands.iter().map(String::as_str));

    let program = Path::new(&words[0])
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or(&words[0]);
    let occurs = |phrase: &[&str]| words.windows(phrase.len()).any(|run| run == phrase);
    let embedded = RECKLESS
        .iter()
        .filter(|phrase| occurs(phrase))
        .map(|phrase| phrase[0]);
    if (program == "cd" || program.contains('=')) && !allowed.contains(&program) {
        return Err(Code::Forbidden
            .error("there is no shell. Pass the folder as `cwd`, and variables in the project's `env_file`"));
    }
    let refused = [program]
        .into_iter()
        .chain(embedded)
        .find(|name| !allowed.contains(name));
    match refused {
        Some(name) => Err(Code::Forbidden.error(format!(
            "`{}` is not an allowed program. The user can add it to `extra_commands` under [workspace] in their \
             config.toml. Allowed now: {}",
            text::head(name, 100),
            allowed.join(" ")
        ))),
        None => Ok(words),
    }
}

fn outcome(finished: Finished, on_timeout: Status, mut data: Value) -> Reply {
    let (code, message) = match finished.exit_code {
        Some(0) => (Status::Success, "Exit code 0".to_owned()),
        Some(other) => (Status::InternalError, format!("Exit code {other}")),
        None => (
            on_timeout,
            "Timed out, and ended with all that it had started. Raise `timeout`, up to 300"
                .to_owned(),
        ),
    };
    for (name, output) in [
        ("stdout", finished.stdout.trim()),
        ("stderr", finished.stderr.trim()),
    ] {
        if finished.exit_code.is_some() || !output.is_empty() {
            data[name] = output.into();
        }
    }
    if let Some(exit_code) = finished.exit_code {
        data["exit_code"] = exit_code.into();
    }
    data["timeout"] = finished.exit_code.is_none().into();
    let reply = finished
        .hint
        .iter()
        .fold(Reply::new(code, message, data), |reply, hint| {
            reply.noting(hint)
        });
    if finished.cut {
        reply.cut("To see all of the output, have it written to a file and read that")
    } else {
        reply
    }
}

pub fn expects_shell(argv: &[String]) -> bool {
    argv.iter()
        .any(|word| SHELL_OPERATORS.contains(&word.as_str()))
}
