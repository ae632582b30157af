//! The roles that the binary carries.

macro_rules! built_in {
    ($name:literal) => {
        BuiltIn {
            name: $name,
            bytes: include_bytes!(concat!("../../builtin/", $name, ".wasm")),
        }
    };
}

pub(super) struct BuiltIn {
    pub name: &'static str,
    pub bytes: &'static [u8],
}

pub(super) static BUILT_IN: &[BuiltIn] = &[
    built_in!("backend"),
    built_in!("frontend"),
    built_in!("uxui"),
    built_in!("tester"),
    built_in!("lead"),
    built_in!("prompt"),
    built_in!("examiner"),
    built_in!("ask"),
    built_in!("review"),
];
