//! What the parts of a soak share.

use std::time::Instant;

use super::plan::Plan;
use crate::support::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Havoc {
    Kills,
    FullDisk,
}

pub struct Soak {
    pub project: Project,
    pub plan: Plan,
    pub havoc: Havoc,
    pub deadline: Instant,
}

impl Soak {
    /// The first column of a query's rows.
    pub fn column(&self, query: &str) -> Vec<String> {
        let store = self.project.store();
        let mut query = store.prepare(query).unwrap();
        query
            .query_map([], |row| row.get(0))
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }
}
