//! Defaults of arguments, in the form that serde takes them.

pub fn yes() -> bool {
    true
}

pub fn count<const N: usize>() -> usize {
    N
}

pub fn seconds<const N: u64>() -> u64 {
    N
}
