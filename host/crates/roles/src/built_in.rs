//! The roles that the binary carries.

macro_rules! built_in {
    ($name:literal) => {
        BuiltIn {
            name: $name,
            bytes: include_bytes!(concat!("../builtin/", $name, ".wasm")),
            hash: include_str!(concat!("../builtin/", $name, ".sha256")),
        }
    };
}

pub(super) struct BuiltIn {
    pub name: &'static str,
    pub bytes: &'static [u8],
    /// Hashing them all at each start would take a fifth of its time.
    pub hash: &'static str,
}

pub(super) static BUILT_IN: &[BuiltIn] = &[
    built_in!("backend"),
    built_in!("frontend"),
    built_in!("uxui"),
    built_in!("tester"),
    built_in!("lead"),
    built_in!("prompt"),
    built_in!("examiner"),
    built_in!("judge"),
    built_in!("ask"),
    built_in!("review"),
];

#[cfg(test)]
mod tests {
    #[test]
    fn each_has_the_hash_of_its_bytes() {
        for role in super::BUILT_IN {
            assert_eq!(role.hash, base::text::sha256(role.bytes), "{}", role.name);
        }
    }
}
