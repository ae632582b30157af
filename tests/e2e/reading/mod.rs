//! `glm_ask` and `glm_review`.

mod ask;
mod review;
