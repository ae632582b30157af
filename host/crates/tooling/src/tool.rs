//! How a tool is defined, and the row of the table that is made from a definition.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::arguments::{self, Arguments, Schema};
use crate::{Call, Output};
use base::error::Result;

/// Each tool is one type. Its fields are the arguments, and their comments are the schema's
/// descriptions and, where a command shares the type, the command's help.
///
/// A toolset's adapter turns a [`Call`] into the `Context` of its tools, and their `Reply` into
/// an [`Output`].
pub trait Definition<Context = Call, Reply = Output>:
    DeserializeOwned + JsonSchema + Send + 'static
{
    const NAME: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;

    fn run(self, context: Context) -> impl Future<Output = Result<Reply>> + Send;
}

/// What a tool does to the user's project, for clients that ask before risky calls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    ReadsOnly,
    /// It changes nothing here, but sends text to a model or another server.
    Asks,
    /// It adds or records, and overwrites nothing.
    Adds,
    Changes,
}

/// One row of the table.
#[derive(Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub effect: Effect,
    pub schema: Arc<Schema>,
    /// Whether any unknown argument is refused, other than the remarks that clients add to calls.
    pub is_strict: bool,
    handler: Arc<Handler>,
}

type Handler = dyn Fn(Arc<Schema>, Call, Arguments) -> BoxFuture<'static, Output> + Send + Sync;

impl Tool {
    /// The row of the tool `T`, whose calls go through `adapter`.
    pub fn of<T, Context, Reply, Answer>(
        adapter: impl Fn(Arc<Schema>, Call, Arguments) -> Answer + Send + Sync + 'static,
    ) -> Self
    where
        T: Definition<Context, Reply>,
        Answer: Future<Output = Output> + Send + 'static,
    {
        let schema = Arc::new(arguments::schema::<T>());
        Self::new(T::NAME, T::DESCRIPTION, T::EFFECT, schema, adapter)
    }

    /// The row of a tool whose name is known only at run time.
    pub fn new<Answer>(
        name: &str,
        description: &str,
        effect: Effect,
        schema: Arc<Schema>,
        adapter: impl Fn(Arc<Schema>, Call, Arguments) -> Answer + Send + Sync + 'static,
    ) -> Self
    where
        Answer: Future<Output = Output> + Send + 'static,
    {
        Self {
            name: name.into(),
            description: description.into(),
            effect,
            schema,
            is_strict: false,
            handler: Arc::new(move |schema, call, given| adapter(schema, call, given).boxed()),
        }
    }

    /// Fails if the call has an argument that the tool lacks and may not ignore.
    pub fn screen(&self, given: &Arguments) -> Result<()> {
        self.refuse_unknown_if_strict(given)?;
        arguments::screen(&self.schema, given).map(drop)
    }

    fn refuse_unknown_if_strict(&self, given: &Arguments) -> Result<()> {
        if self.is_strict {
            arguments::refuse_unknown(&self.schema, given)?;
        }
        Ok(())
    }

    pub async fn call(&self, call: Call, given: Arguments) -> Output {
        if let Err(error) = self.refuse_unknown_if_strict(&given) {
            return error.into();
        }
        (self.handler)(self.schema.clone(), call, given).await
    }
}

/// A reply that can say that some arguments were ignored.
pub trait WithRemark {
    fn with_remark(self, remark: &str) -> Self;
}

impl WithRemark for Output {
    fn with_remark(mut self, remark: &str) -> Self {
        self.items.push(remark.to_owned());
        self
    }
}

/// Screens and parses the arguments, and runs the tool on them. Every adapter comes through here.
pub async fn invoke<T, Reply, Running>(
    schema: &Schema,
    given: Arguments,
    run: impl FnOnce(T) -> Running,
) -> Result<Reply>
where
    T: DeserializeOwned,
    Reply: WithRemark,
    Running: Future<Output = Result<Reply>>,
{
    let remark = arguments::screen(schema, &given)?;
    let parsed = arguments::parse(schema, given)?;
    let reply = run(parsed).await?;
    match remark {
        Some(remark) => Ok(reply.with_remark(&remark)),
        None => Ok(reply),
    }
}
