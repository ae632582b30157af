//! What follows the first edit, for workers and leads alike: verifying, handing failures back, and
//! reviewing.

mod attempts;
mod complaint;
mod editor;
mod review_record;
mod reviews;

pub use self::attempts::Delivery;
pub use self::editor::{Editor, Ending};
pub use self::reviews::Review;
