//! The encodings of text files.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Code, Result};
use crate::text;

/// A NUL byte this near the start marks a binary file, as it does for git.
pub(super) const SNIFF_BYTES: usize = 8000;

/// Python's names for encodings, where the web's differ.
const PYTHON_NAMES: &[(&str, &str)] = &[
    ("cp932", "sjis"),
    ("cp936", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("latin-1", "latin1"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Charset {
    encoding: &'static Encoding,
    /// Whether a file starts with a byte order mark.
    marked: bool,
}

impl Charset {
    pub const UTF_8: Self = Self {
        encoding: UTF_8,
        marked: false,
    };

    /// The likeliest encoding of a file's bytes. Fails for a binary file.
    pub fn of(bytes: &[u8]) -> Result<Self> {
        if is_binary(bytes) {
            return Err(Code::InvalidArgument.error("this is a binary file, not text"));
        }
        if let Some((encoding, _)) = Encoding::for_bom(bytes) {
            return Ok(Self {
                encoding,
                marked: true,
            });
        }
        if is_mostly_utf_8(bytes) {
            return Ok(Self::UTF_8);
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        Ok(Self {
            encoding: detector.guess(None, Utf8Detection::Deny),
            marked: false,
        })
    }

    pub fn named(label: &str) -> Result<Self> {
        let dashed = label.trim().to_lowercase().replace('_', "-");
        let marked = dashed == "utf-8-sig" || dashed == "utf-16";
        let name = dashed.trim_end_matches("-sig").replace("16-", "16");
        let name = PYTHON_NAMES
            .iter()
            .find(|(python, _)| *python == name)
            .map_or(name.as_str(), |(_, web)| web);
        let Some(encoding) = Encoding::for_label_no_replacement(name.as_bytes()) else {
            let label = text::head(label, 50);
            return Err(Code::InvalidArgument.error(format!(
                "unknown encoding `{label}`. Use one such as utf-8, cp949 or gbk"
            )));
        };
        Ok(Self { encoding, marked })
    }

    pub fn name(self) -> String {
        self.encoding.name().to_lowercase()
    }

    /// A file's text, without its byte order mark.
    pub fn decode(self, bytes: &[u8]) -> String {
        self.encoding.decode(bytes).0.into_owned()
    }

    /// The bytes of a whole file holding `text`.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        if self.marked {
            self.encode_part(&format!("\u{feff}{text}"))
        } else {
            self.encode_part(text)
        }
    }

    pub(super) fn encode_part(self, text: &str) -> Result<Vec<u8>> {
        // encoding_rs only reads UTF-16.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        match self.encoding.encode(text) {
            (bytes, _, false) => Ok(bytes.into_owned()),
            _ => Err(Code::InvalidArgument.error(format!(
                "the new text has characters that {} cannot hold. Leave them out",
                self.name()
            ))),
        }
    }

    /// How many of a file's `bytes` make up the first `decoded` bytes of its text.
    pub(super) fn offset(self, bytes: &[u8], decoded: usize) -> usize {
        let mark = Encoding::for_bom(bytes).map_or(0, |(_, length)| length);
        if self.encoding == UTF_8 && str::from_utf8(bytes).is_ok() {
            return mark + decoded;
        }
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let mut taken = mark;
        let mut written = 0;
        while written < decoded && taken < bytes.len() {
            let (_, _, length, _) =
                decoder.decode_to_utf8(&bytes[taken..=taken], &mut [0; 16], false);
            written += length;
            taken += 1;
        }
        taken
    }
}

/// A stray byte does not make UTF-8 something else. Other encodings form some valid sequences by
/// chance, so several stray bytes must be well outnumbered.
fn is_mostly_utf_8(bytes: &[u8]) -> bool {
    let stray: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    if stray == 0 {
        return true;
    }
    let non_ascii = bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars())
        .filter(|character| !character.is_ascii())
        .count();
    non_ascii > 2 * stray || (stray == 1 && non_ascii > 0)
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_none() && bytes[..bytes.len().min(SNIFF_BYTES)].contains(&0)
}
