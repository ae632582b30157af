//! Samples, their medians, and the table that they are printed in.

use std::fmt::{self, Display};
use std::fs;
use std::time::Instant;

/// One row of the table.
pub struct Figure {
    measure: String,
    unit: &'static str,
    own: f64,
    others: Vec<(String, f64)>,
}

pub enum Target {
    None,
    AtMost(f64),
    /// At most this multiple of the lowest of the others.
    Times(f64),
    /// At most this much over the lowest of the others.
    Over(f64),
}

impl Figure {
    pub fn new(measure: impl Into<String>, unit: &'static str, own: f64) -> Self {
        Self {
            measure: measure.into(),
            unit,
            own,
            others: Vec::new(),
        }
    }

    pub fn beside(mut self, name: impl Display, value: f64) -> Self {
        self.others.push((name.to_string(), value));
        self
    }

    pub fn print(self, target: Target) {
        let Self {
            measure,
            unit,
            own,
            others,
        } = self;
        let best = others.iter().map(|(_, value)| *value).reduce(f64::min);
        let ratio = match best {
            Some(best) if best > 0.0 => Rounded(own / best).to_string(),
            _ => String::new(),
        };
        let (wording, limit) = match target {
            Target::None => (String::new(), None),
            Target::AtMost(limit) => (format!("{limit} {unit}"), Some(limit)),
            Target::Times(factor)
                if factor < 1.0 && (factor.recip() - factor.recip().round()).abs() < 0.1 =>
            {
                (
                    format!("1/{:.0}", factor.recip()),
                    Some(factor * best.unwrap()),
                )
            }
            Target::Times(factor) => (format!("{factor} times"), Some(factor * best.unwrap())),
            Target::Over(margin) => (
                format!("{margin} {unit} more"),
                Some(margin + best.unwrap()),
            ),
        };
        let met = match limit {
            None => "",
            Some(limit) if own <= limit => "yes",
            Some(_) => "NO",
        };
        let others: Vec<_> = others
            .iter()
            .map(|(name, value)| format!("{name} {} {unit}", Rounded(*value)))
            .collect();
        println!(
            "| {measure} | {} {unit} | {} | {ratio} | {wording} | {met} |",
            Rounded(own),
            others.join(", ")
        );
    }
}

pub fn print_head() {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap();
    let model = processors
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().unwrap();
    let build = if cfg!(debug_assertions) {
        "DEBUG"
    } else {
        "release"
    };
    println!(
        "{cores} cores of {}, {build} build",
        model.map_or("an unnamed processor", |(_, name)| name)
    );
    print_load();
    println!("| Measure | glm-crew | Beside | Ratio | Target | Met |\n|---|---|---|---|---|---|");
}

pub fn print_load() {
    let averages = fs::read_to_string("/proc/loadavg").unwrap();
    let (last_minute, _) = averages.split_once(' ').unwrap();
    println!("\nLoad average: {last_minute}\n");
}

/// Samples each subject in turn, round after round, so that a busy moment hits them all. Gives each
/// one's median.
pub fn interleaved<T, const N: usize>(
    rounds: usize,
    subjects: &mut [T; N],
    mut sample: impl FnMut(&mut T) -> f64,
) -> [f64; N] {
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..rounds {
        for (subject, own) in subjects.iter_mut().zip(&mut samples) {
            own.push(sample(subject));
        }
    }
    samples.map(median)
}

pub fn median_of(count: usize, sample: impl FnMut() -> f64) -> f64 {
    median(std::iter::repeat_with(sample).take(count).collect())
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1e3
}

/// A size from the kernel's account of a process, such as `VmRSS`.
pub fn mebibytes(process: u32, field: &str) -> f64 {
    crate::support::process_status(process, field).unwrap() as f64 / 1024.0
}

pub fn processor_milliseconds(process: u32) -> f64 {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let accounts =
        threads.map(|thread| fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap());
    accounts
        .map(|account| account.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6)
        .sum()
}

/// Three significant digits, or the whole number.
struct Rounded(f64);

impl Display for Rounded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = if self.0 == 0.0 {
            0.0
        } else {
            (2.0 - self.0.log10().floor()).clamp(0.0, 3.0)
        };
        write!(formatter, "{:.*}", decimals as usize, self.0)
    }
}
