//! Reads the steps of a plan from Markdown, as people write a backlog.

mod entry;
mod outline;
#[cfg(test)]
mod tests;
mod titles;

use std::collections::HashSet;

use super::order::{Order, refusal};
use base::error::Result;
use entry::{Entry, slug};

pub struct Backlog {
    /// What the file says outside its steps, which is for all of them.
    pub preamble: String,
    pub orders: Vec<Order>,
}

impl Backlog {
    pub fn parse(markdown: &str) -> Result<Self> {
        let outline = outline::read(markdown)?;
        let entries = outline.entries.iter().zip(1..);
        let entries: Vec<Entry> = entries
            .map(|(found, position)| Entry::read(found, position))
            .collect::<Result<_>>()?;
        let ids = ids_of(&entries);
        let mut orders = Vec::new();
        for (entry, id) in entries.iter().zip(&ids).filter(|(entry, _)| !entry.is_done) {
            let mut after = Vec::new();
            for name in &entry.after {
                match find(name, &entries, &ids)? {
                    Some(found) => {
                        let open = found.into_iter().filter(|index| !entries[*index].is_done);
                        after.extend(open.map(|index| ids[index].clone()));
                    }
                    // The check of the whole plan names it, with the ids that there are.
                    None => after.push(name.clone()),
                }
            }
            orders.push(Order {
                id: id.clone(),
                after,
                ..entry.order.clone()
            });
        }
        if orders.is_empty() {
            return Err(refusal(
                "every step in it is ticked off as done. Add one that is open",
            ));
        }
        Ok(Self {
            preamble: outline.preamble,
            orders,
        })
    }
}

/// An entry's label, unless others have that too, as with `Fix:`. Otherwise its first words.
fn ids_of(entries: &[Entry]) -> Vec<String> {
    let labels: Vec<String> = entries.iter().map(|it| it.label.to_lowercase()).collect();
    let is_own =
        |label: &String| !label.is_empty() && labels.iter().filter(|it| *it == label).count() == 1;
    let mut taken: HashSet<String> = labels.iter().filter(|it| is_own(it)).cloned().collect();
    let mut ids = Vec::new();
    for (entry, label) in entries.iter().zip(&labels) {
        let mut id = label.clone();
        if !is_own(label) {
            let start = slug(&entry.title, 4);
            id = if start.is_empty() {
                entry.number.to_string()
            } else {
                start
            };
            while !taken.insert(id.clone()) {
                id = format!("{id}-{}", entry.number);
            }
        }
        ids.push(id);
    }
    ids
}

/// The entries that one part of an `after` line means: by id, title or number.
fn find(name: &str, entries: &[Entry], ids: &[String]) -> Result<Option<Vec<usize>>> {
    let wanted = slug(name, usize::MAX);
    let number = wanted
        .trim_start_matches("step-")
        .trim_start_matches("task-")
        .parse()
        .ok();
    let by_id = |index: &usize| slug(&ids[*index], usize::MAX) == wanted;
    let by_title = |index: &usize| slug(&entries[*index].title, usize::MAX) == wanted;
    let by_number = |index: &usize| Some(entries[*index].number) == number;
    let ways: [&dyn Fn(&usize) -> bool; 3] = [&by_id, &by_title, &by_number];
    for way in ways {
        let found: Vec<usize> = (0..entries.len()).filter(way).collect();
        match found.len() {
            0 => {}
            1 => return Ok(Some(found)),
            _ => {
                return Err(refusal(format!(
                    "`after: {name}` could mean several steps. Start each step with a name of its own \
                     and a colon, and use that"
                )));
            }
        }
    }
    let words: Vec<&str> = name
        .split_whitespace()
        .filter(|it| !["and", "&", "+", "step", "steps"].contains(it))
        .collect();
    if words.len() < 2 {
        return Ok(None);
    }
    let mut all = Vec::new();
    for word in words {
        match find(word, entries, ids)? {
            Some(found) => all.extend(found),
            None => return Ok(None),
        }
    }
    Ok(Some(all))
}
