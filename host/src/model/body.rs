//! Reading a response, bounded in size and in silence.

use std::time::Duration;

use futures::{Stream, TryStreamExt};
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;

use super::fault::{Fault, Retry};
use crate::config::Settings;
use crate::error::Code;
use crate::text;

/// The longest reply, at one token a frame with each frame's envelope, comes to about 30 MiB.
const LARGEST_RESPONSE: usize = 128 << 20;

pub fn silent(silence: Duration) -> Fault {
    let fix = "Try again, or raise GLM_TIMEOUT (at most 300)";
    Fault::new(
        Code::Timeout,
        Retry::Soon,
        format!(
            "the model was silent for {} s. {fix}",
            silence.as_secs_f64()
        ),
    )
}

/// The body as it arrives, bounded in size and in the silence between its pieces.
pub fn chunks(
    silence: Duration,
    response: reqwest::Response,
) -> impl Stream<Item = Result<Bytes, Fault>> {
    futures::stream::try_unfold((response, 0), move |(mut response, received)| async move {
        let chunk = timeout(silence, response.chunk())
            .await
            .map_err(|_| silent(silence))?;
        match chunk.map_err(|_| Fault::broken("the connection broke during the reply"))? {
            Some(_) if received > LARGEST_RESPONSE => {
                Err(Fault::broken("the reply is over the limit of 128 MiB"))
            }
            Some(bytes) => {
                let received = received + bytes.len();
                Ok(Some((bytes, (response, received))))
            }
            None => Ok(None),
        }
    })
}

pub fn stream_fault(error: sse_stream::Error) -> Fault {
    match error {
        sse_stream::Error::Body(cause) => match cause.downcast() {
            Ok(error) => Fault {
                error: *error,
                retry: Retry::Soon,
            },
            Err(other) => Fault::broken(other),
        },
        other => Fault::broken(format!("the reply is garbled ({other})")),
    }
}

pub async fn whole_body(settings: &Settings, response: reqwest::Response) -> Result<Value, Fault> {
    let pieces: Vec<Bytes> = chunks(settings.silence, response).try_collect().await?;
    serde_json::from_str(&text::mend_json(&text::decode(&pieces.concat())))
        .map_err(|_| Fault::broken("the endpoint's answer is not JSON"))
}
