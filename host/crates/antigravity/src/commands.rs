//! Running Python and other programs in the sandbox.

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::default;
use crate::limits::{check_text, time_limit};
use crate::reply::{Reply, Status};
use crate::scope::Scope;
use base::config::WorkspaceSection;
use base::error::{Code, Result};
use base::text;
use sandbox::{Area, Command, Finished};
use tooling::{Definition, Effect};

const CODE_LIMIT: usize = 1 << 20;
const COMMAND_LIMIT: usize = 100_000;

/// The sandbox is what confines a command. These lists only catch a careless one.
const USUAL_PROGRAMS: &str = "awk cargo cat cmake cmp curl cut dart date df diff du echo env fd \
    file find flutter git go gradle grep head id java javac jq ls make md5sum mvn ninja node npm \
    npx ping pip pip3 pnpm poetry printenv printf pwd pytest python python3 rg ruby rustc sed \
    sha256sum sort stat tail tr tree type uniq uv wc wget whereis which whoami yarn yq";
/// These are refused among any program's arguments, as in `find . -exec rm -rf {} +`, unless their
/// first word is allowed.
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

impl Definition<Scope, Reply> for RunCode {
    const NAME: &str = "glm_code_run";
    const DESCRIPTION: &str = "Run Python in the project's root, in a sandbox.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        check_text("code", &self.code, CODE_LIMIT)?;
        let root = scope.settings.root()?.to_string_lossy().into_owned();
        let command = Command {
            env: vec![
                ("PYTHONPATH".into(), root),
                ("PYTHONIOENCODING".into(), "utf-8".into()),
            ],
            stdin: self.code.into_bytes(),
            timeout: time_limit(self.timeout)?,
            // Output is unbuffered, so that a time-out still shows what was printed.
            ..Command::new(["python3", "-u", "-"])
        };
        let finished = scope.run(Area::Project, command).await?;
        Ok(reply_for(finished, Status::InternalError, json!({})))
    }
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

impl Definition<Scope, Reply> for RunCommand {
    const NAME: &str = "glm_shell_exec";
    const DESCRIPTION: &str =
        "Run one allowed program in a sandbox. There is no shell: no pipes, globs or variables.";
    const EFFECT: Effect = Effect::Changes;

    async fn run(self, scope: Scope) -> Result<Reply> {
        let argv = allowed_words(&self.command, &scope.settings.workspace)?;
        let expects_shell = expects_shell(&argv);
        let command = Command {
            cwd: scope.folder(self.cwd).await?,
            timeout: time_limit(self.timeout)?,
            ..Command::new(argv)
        };
        let mut finished = scope.run(Area::Project, command).await?;
        if !self.capture_stderr {
            finished.stderr.clear();
        }
        let reply = reply_for(finished, Status::Timeout, json!({"command": self.command}));
        if expects_shell {
            return Ok(
                reply.noting("There is no shell, so operators such as | were plain arguments")
            );
        }
        Ok(reply)
    }
}

/// The words of a command line, if the settings let it run.
pub fn allowed_words(command: &str, settings: &WorkspaceSection) -> Result<Vec<String>> {
    check_text("command", command, COMMAND_LIMIT)?;
    let words = shlex::split(command).unwrap_or_default();
    let Some(first_word) = words.first() else {
        return Err(Code::InvalidArgument.error("`command` has an unclosed quote, or no program"));
    };
    let mut allowed: Vec<&str> = match &settings.commands {
        Some(programs) => programs.iter().map(String::as_str).collect(),
        None => USUAL_PROGRAMS.split(' ').collect(),
    };
    allowed.extend(settings.extra_commands.iter().map(String::as_str));

    let program = Path::new(first_word)
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or(first_word);
    if (program == "cd" || program.contains('=')) && !allowed.contains(&program) {
        return Err(Code::Forbidden.error(
            "there is no shell. Pass the folder as `cwd`, and variables in the project's \
             `env_file`",
        ));
    }
    check_allowed(program, &allowed)?;
    for phrase in RECKLESS {
        if words.windows(phrase.len()).any(|run| run == *phrase) {
            check_allowed(phrase[0], &allowed)?;
        }
    }
    Ok(words)
}

fn check_allowed(program: &str, allowed: &[&str]) -> Result<()> {
    if allowed.contains(&program) {
        return Ok(());
    }
    Err(Code::Forbidden.error(format!(
        "`{}` is not an allowed program. The user can add it to `extra_commands` under \
         [workspace] in their config.toml. Allowed now: {}",
        text::head(program, 100),
        allowed.join(" ")
    )))
}

fn reply_for(finished: Finished, on_timeout: Status, mut data: Value) -> Reply {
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
    let mut reply = Reply::new(code, message, data);
    if let Some(hint) = &finished.hint {
        reply = reply.noting(hint);
    }
    if finished.cut {
        reply = reply.cut("To see all of the output, have it written to a file and read that");
    }
    reply
}

pub fn expects_shell(argv: &[String]) -> bool {
    argv.iter()
        .any(|word| SHELL_OPERATORS.contains(&word.as_str()))
}
