//! When a schedule is due.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::tables::schedules::Schedule;
use base::error::{Code, Error, Result};
use base::text;

const TEXT_LIMIT: usize = 200;

/// Either a cron pattern or one time. Times are the store's milliseconds.
#[derive(Clone, Debug)]
pub struct Timing {
    pub cron: Option<String>,
    pub once_at: Option<i64>,
    /// `None` follows the machine's.
    pub time_zone: Option<String>,
}

impl Timing {
    pub fn new(cron: Option<&str>, at: Option<&str>, time_zone: Option<&str>) -> Result<Self> {
        let cron = unless_blank(cron);
        let at = unless_blank(at);
        if cron.is_some() == at.is_some() {
            return Err(Code::InvalidArgument.error("give either `cron` or `at`"));
        }
        let mut timing = Self {
            cron: cron.map(String::from),
            once_at: None,
            time_zone: unless_blank(time_zone).map(String::from),
        };
        let zone = timing.zone()?;
        if let Some(at) = at {
            let Some(time) = parse_time(at, zone) else {
                return Err(invalid("at", at, "Write it like 2027-01-05T09:00"));
            };
            timing.once_at = Some(time.as_millisecond());
        }
        Ok(timing)
    }

    pub fn of(schedule: &Schedule) -> Self {
        Self {
            cron: schedule.cron.clone(),
            once_at: schedule.once_at,
            time_zone: schedule.time_zone.clone(),
        }
    }

    /// The first time later than `moment`, if there is one.
    pub fn next_after(&self, moment: i64) -> Result<Option<i64>> {
        Ok(self.times_after(moment)?.next())
    }

    /// Every time later than `moment`, in order.
    pub fn times_after(&self, moment: i64) -> Result<impl Iterator<Item = i64>> {
        let cron = self.cron.as_deref().map(parse_cron).transpose()?;
        let zone = self.zone()?;
        let once_at = self.once_at;
        let next = move |moment: &i64| match &cron {
            Some(cron) => next_occurrence(cron, &zone, *moment),
            None => once_at.filter(|time| time > moment),
        };
        Ok(std::iter::successors(Some(moment), next).skip(1))
    }

    /// A time as the schedule's own clock shows it, with the offset.
    pub fn show(&self, time: i64) -> String {
        let time = Timestamp::from_millisecond(time).unwrap_or_default();
        let zone = self.zone().unwrap_or(TimeZone::UTC);
        time.display_with_offset(zone.to_offset(time)).to_string()
    }

    fn zone(&self) -> Result<TimeZone> {
        let Some(name) = &self.time_zone else {
            return Ok(TimeZone::system());
        };
        TimeZone::get(name)
            .map_err(|_| invalid("timezone", name, "Use an IANA name such as Asia/Seoul"))
    }
}

fn unless_blank(text: Option<&str>) -> Option<&str> {
    text.map(str::trim).filter(|text| !text.is_empty())
}

/// An offset in `text` wins over `zone`.
fn parse_time(text: &str, zone: TimeZone) -> Option<Timestamp> {
    if let Ok(time) = text.parse() {
        return Some(time);
    }
    let local: DateTime = text.parse().ok()?;
    Some(local.to_zoned_datetime(zone).ok()?.timestamp())
}

fn next_occurrence(cron: &Cron, zone: &TimeZone, after: i64) -> Option<i64> {
    let second = Timestamp::from_second(after.div_euclid(1000)).ok()?;
    let from = second.to_zoned_datetime(zone.clone());
    let next = cron.find_next_occurrence(&from, false).ok()?;
    Some(next.timestamp().as_millisecond())
}

fn parse_cron(pattern: &str) -> Result<Cron> {
    if pattern.len() > TEXT_LIMIT {
        let advice = format!("It has at most {TEXT_LIMIT} bytes");
        return Err(invalid("cron", pattern, &advice));
    }
    // As in Vixie cron, `30 1,2 * * *` runs each of its times once on the days when clocks change.
    let parser = CronParser::builder()
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .sloppy_ranges(true)
        .build();
    parser.parse(pattern).map_err(|error| {
        let advice = format!("{error} Write minute hour day month weekday");
        invalid("cron", pattern, &advice)
    })
}

fn invalid(name: &str, value: &str, advice: &str) -> Error {
    Code::InvalidArgument.error(format!(
        "`{name}`: `{}` is not valid. {advice}",
        text::head(value, TEXT_LIMIT)
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn times(cron: &str, after: &str) -> Vec<String> {
        let timing = Timing::new(Some(cron), None, Some("America/New_York")).unwrap();
        let after = after.parse::<Timestamp>().unwrap().as_millisecond();
        timing
            .times_after(after)
            .unwrap()
            .take(2)
            .map(|time| timing.show(time))
            .collect()
    }

    #[test]
    fn a_time_that_clocks_skip_or_repeat_comes_once() {
        let skipped = times("30 2 * * *", "2027-03-14T00:00-05:00");
        assert_eq!(
            skipped,
            ["2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"]
        );
        let repeated = times("30 1 * * *", "2027-11-07T00:00-04:00");
        assert_eq!(
            repeated,
            ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"]
        );
        // A scheduler that looks again during the second pass must not find the time anew.
        assert_eq!(
            times("30 1 * * *", "2027-11-07T01:10-05:00")[0],
            "2027-11-08T01:30:00-05:00"
        );
    }

    #[test]
    fn one_time_is_read_in_the_given_zone_unless_it_has_an_offset() {
        for at in [
            "2027-01-05 09:00",
            "2027-01-05T00:00Z",
            "2027-01-04T19:00-05:00",
        ] {
            let timing = Timing::new(None, Some(at), Some("Asia/Seoul")).unwrap();
            let times: Vec<String> = timing
                .times_after(0)
                .unwrap()
                .map(|time| timing.show(time))
                .collect();
            assert_eq!(times, ["2027-01-05T09:00:00+09:00"], "{at}");
        }
    }

    proptest! {
        #![proptest_config(base::testing::seeded())]

        #[test]
        fn a_pattern_is_refused_or_moves_forward(
            cron in r"((\*|[0-7]|\*/[0-9]|[1-3]-[2-5]|1,6|L|한) ){5}",
            moment in 1_800_000_000_000..1_900_000_000_000i64,
        ) {
            let timing = Timing::new(Some(&cron), None, Some("America/New_York"));
            match timing.and_then(|timing| timing.next_after(moment)) {
                Ok(Some(next)) => prop_assert!(next > moment && next % 60_000 == 0),
                Ok(None) => {}
                Err(error) => prop_assert_eq!(error.code, Code::InvalidArgument),
            }
        }
    }
}
