//! A client that sends any bytes, for input that a real one would not produce.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use serde_json::{Value, json};

use super::{MAX_WAIT, eventually, parse};

pub struct RawClient {
    server: Child,
    lines: Receiver<String>,
    last_id: u64,
    /// What came while [`RawClient::request`] waited for its response.
    pub skipped: Vec<Value>,
}

impl RawClient {
    /// Starts the server and sends nothing.
    pub fn connect(mut command: Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(server.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Self {
            server,
            lines,
            last_id: 0,
            skipped: Vec::new(),
        }
    }

    pub fn initialized(mut self) -> Self {
        let client = json!({"name": "e2e", "version": "1"});
        self.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
        );
        self.send(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        self
    }

    /// Sends the bytes and a line end.
    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        let input = self.server.stdin.as_mut().unwrap();
        input.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// The next line, which must be JSON.
    #[track_caller]
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn receive(&mut self) -> Value {
        let line = self.lines.recv_timeout(MAX_WAIT);
        parse(&line.expect("a line from the server"))
    }

    /// The whole response, with its `result` or `error`.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params)
            .expect("a response from the server")
    }

    /// `None` if the server has died.
    #[track_caller]
    pub fn try_request(&mut self, method: &str, params: Value) -> Option<Value> {
        let id = self.post(method, params);
        loop {
            let message = match self.lines.recv_timeout(MAX_WAIT) {
                Err(RecvTimeoutError::Disconnected) => return None,
                line => parse(&line.expect("a line from the server")),
            };
            if message["id"] == id && message.get("method").is_none() {
                return Some(message);
            }
            self.skipped.push(message);
        }
    }

    /// Sends a request without waiting, and gives its id. A dead server shows when the response is
    /// awaited.
    pub fn post(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        let input = self.server.stdin.as_mut().unwrap();
        _ = input.write_all(format!("{request}\n").as_bytes());
        self.last_id
    }

    pub fn process_id(&self) -> u32 {
        self.server.id()
    }

    /// Ends the server alone with SIGKILL.
    pub fn kill(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }

    /// Closes the server's input and waits for its exit code.
    pub fn close(mut self) -> Option<i32> {
        drop(self.server.stdin.take());
        eventually("the server exiting", || {
            self.server.try_wait().unwrap().is_some()
        });
        self.server.wait().unwrap().code()
    }
}
