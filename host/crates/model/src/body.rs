//! Reading a response, bounded in size and in silence.

use std::time::Duration;

use futures::{Stream, TryStreamExt};
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::bytes::Bytes;

use crate::fault::{Fault, Fix, Responder, Retry};
use base::error::Code;
use base::text;

/// The longest reply, at one token a frame with each frame's envelope, comes to about 30 MiB.
const LARGEST_RESPONSE: usize = 128 << 20;

pub fn silent(silence: Duration) -> Fault {
    let cause = format!("the model was silent for {} s", silence.as_secs_f64());
    Fault::new(Code::Timeout, Retry::Soon, cause, Fix::Silence)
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
                Err(Fault::bad_reply("the reply is over the limit of 128 MiB"))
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
            Ok(fault) => *fault,
            Err(other) => Fault::broken(other),
        },
        other => Fault::broken(format!("the reply is garbled ({other})")),
    }
}

pub async fn whole_text(silence: Duration, response: reqwest::Response) -> Result<String, Fault> {
    let pieces: Vec<Bytes> = chunks(silence, response).try_collect().await?;
    Ok(text::decode(&pieces.concat()))
}

pub async fn whole_body(silence: Duration, response: reqwest::Response) -> Result<Value, Fault> {
    serde_json::from_str(&text::mend_json(&whole_text(silence, response).await?)).map_err(|_| {
        Fault::broken("the endpoint's answer is not JSON").coming_from(Responder::OtherServer)
    })
}
