//! The servers that are compared, and the one client that drives them.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::figures::Figure;
use crate::support::*;

const DEEPSEEK: &str = "deepseek-mcp-server@1.0.1";
const GLM_MCP: &str = "glm-mcp==0.8.1";
/// What the mock answers, and every reply is checked for.
pub const ANSWER: &str = "Hello from the mock";

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Crew,
    Deepseek,
    GlmMcp,
}

impl Contender {
    pub const ALL: [Self; 3] = [Self::Crew, Self::Deepseek, Self::GlmMcp];

    /// Starts the server in the project, pointed at its mock, and shakes hands.
    pub fn start(self, project: &Project) -> Server {
        let mut command = match self {
            Self::Crew => project.command(&["serve"]),
            Self::Deepseek => project.program("node"),
            Self::GlmMcp => project.program(installed(GLM_MCP).join("bin/glm-mcp")),
        };
        match self {
            Self::Crew => &mut command,
            Self::Deepseek => command
                .arg(installed(DEEPSEEK).join("node_modules/deepseek-mcp-server/build/index.js"))
                .envs([
                    ("DEEPSEEK_API_KEY", KEY),
                    ("DEEPSEEK_BASE_URL", &project.mock.url),
                ])
                // Without this, one of its libraries prints a tip into the protocol's stream.
                .env("DOTENV_CONFIG_QUIET", "true"),
            // It reads GLM_BASE_URL, as glm-crew does. Its banner would look for updates.
            Self::GlmMcp => command.envs([
                ("GLM_API_KEY", KEY),
                ("FASTMCP_SHOW_SERVER_BANNER", "false"),
                ("FASTMCP_CHECK_FOR_UPDATES", "off"),
            ]),
        };
        Server {
            contender: self,
            client: RawClient::connect(command).initialized(),
        }
    }
}

impl Display for Contender {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Crew => "glm-crew",
            Self::Deepseek => "deepseek-mcp-server",
            Self::GlmMcp => "glm-mcp",
        })
    }
}

/// A row with one value for each of [`Contender::ALL`].
pub fn compared(
    measure: impl Into<String>,
    unit: &'static str,
    [own, deepseek, glm_mcp]: [f64; 3],
) -> Figure {
    Figure::new(measure, unit, own)
        .beside(Contender::Deepseek, deepseek)
        .beside(Contender::GlmMcp, glm_mcp)
}

/// Killed when dropped.
pub struct Server {
    contender: Contender,
    pub client: RawClient,
}

impl Server {
    /// `command` is some build of glm-crew.
    pub fn of_crew(mut command: Command) -> Self {
        command.arg("serve");
        Self {
            contender: Contender::Crew,
            client: RawClient::connect(command).initialized(),
        }
    }

    pub fn tools(&mut self) -> Value {
        let listed = self.client.request("tools/list", json!({}))["result"].take();
        assert!(
            listed["tools"][0].is_object(),
            "{} lists no tools",
            self.contender
        );
        listed
    }

    /// The first item of a tool's result, which must be a success.
    pub fn call(&mut self, tool: &str, arguments: Value) -> String {
        text_of(
            &self
                .client
                .request("tools/call", json!({"name": tool, "arguments": arguments})),
        )
    }

    pub fn call_for_json(&mut self, tool: &str, arguments: Value) -> Value {
        serde_json::from_str(&self.call(tool, arguments)).unwrap()
    }

    /// Sends `count` questions to the server's plainest chat tool at once, and waits for every
    /// answer.
    pub fn ask(&mut self, count: usize) {
        let question = match self.contender {
            Contender::Crew => {
                json!({"name": "glm_generate", "arguments": {"prompt": "Say hello"}})
            }
            Contender::Deepseek => {
                json!({"name": "chat_completion", "arguments": {"message": "Say hello"}})
            }
            Contender::GlmMcp => json!({"name": "glm_chat", "arguments": {"message": "Say hello"}}),
        };
        for _ in 0..count {
            self.client.post("tools/call", question.clone());
        }
        for _ in 0..count {
            assert_contains(self.next_result(), ANSWER);
        }
    }

    pub fn next_result(&mut self) -> String {
        loop {
            let message = self.client.receive();
            if message.get("method").is_none() {
                return text_of(&message);
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.client.kill();
    }
}

pub fn text_of(response: &Value) -> String {
    let result = &response["result"];
    match result["content"][0]["text"].as_str() {
        Some(text) if result["isError"] != true => text.to_owned(),
        _ => panic!("the call failed: {response}"),
    }
}

/// Makes the mock answer after `seconds`, as a stream or whole as each request asks.
pub fn answer_after(project: &Project, seconds: f64) {
    project.mock.script(move |request| {
        let message = json!({"role": "assistant", "content": ANSWER});
        let whole = json!({
            "id": "r1", "object": "chat.completion", "created": 1, "model": request.model(),
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
        });
        let reply = if request.body["stream"] == true {
            say(ANSWER)
        } else {
            json_reply(200, whole)
        };
        if seconds > 0.0 {
            reply.delayed(seconds)
        } else {
            reply
        }
    });
}

/// Installs each peer from its registry, unless an earlier run has.
pub fn install_peers() {
    let npm = r#"npm install --silent --ignore-scripts --prefix . "$0""#;
    let pip = r#"python3 -m venv . && bin/pip install --quiet "$0""#;
    for (package, script) in [(DEEPSEEK, npm), (GLM_MCP, pip)] {
        let folder = installed(package);
        if !folder.join("complete").exists() {
            eprintln!("Installing {package} in {}", folder.display());
            std::fs::create_dir_all(&folder).unwrap();
            let status = Command::new("sh")
                .args(["-c", script, package])
                .current_dir(&folder)
                .status()
                .unwrap();
            assert!(
                status.success(),
                "cannot install {package}. The peers need Node 20 with npm, and Python 3.10"
            );
            std::fs::write(folder.join("complete"), "").unwrap();
        }
    }
}

fn installed(package: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("peers")
        .join(package.replace(['@', '='], "-"))
}
