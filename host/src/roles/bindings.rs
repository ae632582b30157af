//! The WIT's types, and each of its imports turned into an [`Import`].

use serde::de::DeserializeOwned;
use wasmtime::Result;

use self::glm::crew::{crew, model, progress, types, workspace};
use super::Import;
use super::guest::Guest;
use crate::error::{Code, Error};

wasmtime::component::bindgen!({
    path: "wit",
    imports: { default: async | trappable },
    exports: { default: async },
    additional_derives: [serde::Serialize, serde::Deserialize],
});

type Fallible<T> = Result<Result<T, Failure>>;

impl Guest {
    async fn ask<T: DeserializeOwned>(&mut self, import: Import) -> Fallible<T> {
        Ok(match self.call_host(import).await? {
            Ok(value) => Ok(serde_json::from_value(value)?),
            Err(error) => {
                self.last_failure = Some(error.code);
                Err(Failure {
                    code: error.code.to_string(),
                    message: error.message,
                })
            }
        })
    }

    /// For imports that have no way to report a failure.
    async fn demand<T: DeserializeOwned>(&mut self, import: Import) -> Result<T> {
        Ok(serde_json::from_value(self.call_host(import).await??)?)
    }

    /// A role may fail with the host's codes, and one of its own becomes part of the message. Codes that steer the job
    /// count only when the role passes them on.
    pub(super) fn error_of(&self, Failure { code, message }: Failure) -> Error {
        let message = crate::text::head(&message, 2000);
        let steers =
            |code: Code| code.is_own_fault() || matches!(code, Code::Cancelled | Code::Interrupted);
        match serde_json::from_value::<Code>(code.as_str().into()) {
            Ok(code) if !steers(code) || self.last_failure == Some(code) => code.error(message),
            _ => Code::RoleFailed.error(format!("{}: {message}", crate::text::head(&code, 60))),
        }
    }
}

impl types::Host for Guest {}

impl model::Host for Guest {
    async fn chat(&mut self, request: model::Request) -> Fallible<model::Reply> {
        let messages = request.messages.into_iter().map(Into::into).collect();
        let tools = request.tools.into_iter().map(
            |model::Tool {
                 name,
                 description,
                 parameters,
             }| crate::model::Tool {
                name,
                description,
                parameters,
            },
        );
        let reply = self
            .ask(Import::Chat {
                messages,
                tools: tools.collect(),
            })
            .await?;
        Ok(reply.map(
            |crate::model::Reply {
                 message,
                 cut_off,
                 prompt_tokens,
             }| model::Reply {
                message: message.into(),
                cut_off,
                prompt_tokens,
                extras: Vec::new(),
            },
        ))
    }

    async fn input_limit(&mut self) -> Result<u32> {
        self.demand(Import::InputLimit).await
    }
}

impl From<model::Message> for crate::model::Message {
    fn from(
        model::Message {
            role,
            content,
            reasoning,
            tool_calls,
            tool_call_id,
        }: model::Message,
    ) -> Self {
        let calls = tool_calls.into_iter();
        let calls = calls.map(
            |model::ToolCall {
                 id,
                 name,
                 arguments,
             }| crate::model::ToolCall {
                id,
                name,
                arguments,
            },
        );
        Self {
            role,
            content,
            reasoning,
            tool_calls: calls.collect(),
            tool_call_id,
            images: Vec::new(),
        }
    }
}

impl From<crate::model::Message> for model::Message {
    fn from(
        crate::model::Message {
            role,
            content,
            reasoning,
            tool_calls,
            tool_call_id,
            ..
        }: crate::model::Message,
    ) -> Self {
        let calls = tool_calls.into_iter();
        let calls = calls.map(
            |crate::model::ToolCall {
                 id,
                 name,
                 arguments,
             }| model::ToolCall {
                id,
                name,
                arguments,
            },
        );
        Self {
            role,
            content,
            reasoning,
            tool_calls: calls.collect(),
            tool_call_id,
        }
    }
}

impl progress::Host for Guest {
    async fn report(&mut self, line: String) -> Result<()> {
        self.demand(Import::Report { line }).await
    }

    async fn warn(&mut self, text: String) -> Result<()> {
        self.demand(Import::Warn { text }).await
    }

    async fn panicking(&mut self, message: String) -> Result<()> {
        self.panic_message = Some(crate::text::head(&message, 1500));
        Ok(())
    }
}

impl workspace::Host for Guest {
    async fn read(&mut self, path: String) -> Fallible<String> {
        self.ask(Import::Read { path }).await
    }

    async fn write(&mut self, path: String, content: String) -> Fallible<()> {
        self.ask(Import::Write { path, content }).await
    }

    async fn edit(&mut self, path: String, old: String, new: String) -> Fallible<()> {
        self.ask(Import::Edit { path, old, new }).await
    }

    async fn delete(&mut self, path: String) -> Fallible<()> {
        self.ask(Import::Delete { path }).await
    }

    async fn list_files(&mut self, path: String, limit: u32) -> Fallible<Vec<workspace::Entry>> {
        self.ask(Import::ListFiles { path, limit }).await
    }

    async fn grep(
        &mut self,
        pattern: String,
        path: String,
        limit: u32,
    ) -> Fallible<Vec<workspace::Hit>> {
        self.ask(Import::Grep {
            pattern,
            path,
            limit,
        })
        .await
    }

    async fn run(
        &mut self,
        command: String,
        timeout_seconds: Option<u32>,
    ) -> Fallible<workspace::CommandOutput> {
        self.ask(Import::Run {
            command,
            timeout_seconds,
        })
        .await
    }

    async fn diff(&mut self) -> Fallible<String> {
        self.ask(Import::Diff).await
    }

    async fn baseline(&mut self) -> Fallible<workspace::Verification> {
        self.ask(Import::Baseline).await
    }

    async fn verify(&mut self) -> Fallible<workspace::Verification> {
        self.ask(Import::Verify).await
    }
}

impl crew::Host for Guest {
    async fn members(&mut self) -> Result<Vec<Description>> {
        self.demand(Import::Members).await
    }

    async fn run(&mut self, member: String, task: Task) -> Fallible<Outcome> {
        self.ask(Import::RunMember {
            member,
            task: Box::new(task),
        })
        .await
    }
}
