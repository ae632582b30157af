//! The numbers of a job's savepoints, which count from 1.

use base::error::{Code, Result};

const MOST_SAVEPOINTS: u32 = 100;

/// The number of the savepoint that follows `count` others.
pub fn next(count: u32) -> Result<u32> {
    if count >= MOST_SAVEPOINTS {
        return Err(Code::BudgetExceeded.error(format!(
            "a job may save its files {MOST_SAVEPOINTS} times. Go on with `continue_job`"
        )));
    }
    Ok(count + 1)
}

/// Fails unless `number` is that of one of `count` savepoints.
pub fn require(number: u32, count: u32) -> Result<()> {
    if (1..=count).contains(&number) {
        return Ok(());
    }
    Err(Code::NotFound.error(format!(
        "there is no savepoint {number}. Use a number that `save` gave in this job"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_that_were_given_exist_and_they_run_out() {
        assert_eq!([next(0), next(99)], [Ok(1), Ok(100)]);
        assert_eq!(next(100).unwrap_err().code, Code::BudgetExceeded);
        let exists = [0, 1, 2, 3].map(|number| require(number, 2).is_ok());
        assert_eq!(exists, [false, true, true, false]);
    }
}
