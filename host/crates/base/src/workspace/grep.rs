//! Searching files with ripgrep's engine, in parallel, with results in order of path and line.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobMatcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::WalkState;
use parking_lot::Mutex;

use super::disk::open;
use super::encoding::Charset;
use super::globs::glob_matcher;
use super::root::Workspace;
use super::walk::Scope;
use crate::error::{Code, Result};
use crate::text;

const PATTERN_LIMIT: usize = 10_000;
/// Longer lines are shortened in results.
const LINE_SHOWN: usize = 500;
/// The search of a file ends at a line longer than this.
const LINE_LIMIT: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct GrepQuery {
    pub pattern: String,
    pub path: String,
    pub recursive: bool,
    /// Matched against a file's name, or against its path if it has a slash.
    pub glob: Option<String>,
    pub case_sensitive: bool,
    pub gitignore: bool,
    pub max_results: usize,
    pub context_lines: usize,
}

impl GrepQuery {
    /// The first 100 matches in the files that git would not ignore.
    pub fn new(pattern: impl Into<String>) -> Self {
        Self {
            pattern: pattern.into(),
            path: ".".into(),
            recursive: true,
            glob: None,
            case_sensitive: true,
            gitignore: true,
            max_results: 100,
            context_lines: 0,
        }
    }
}

#[derive(Debug)]
pub struct GrepResult {
    pub hits: Vec<GrepHit>,
    /// Whether there are more.
    pub truncated: bool,
}

#[derive(Debug)]
pub struct GrepHit {
    pub path: String,
    pub line_number: u64,
    /// The file's matching lines and their context, held once for all its hits.
    text: Arc<BTreeMap<u64, String>>,
}

impl GrepHit {
    pub fn line(&self) -> &str {
        self.text.get(&self.line_number).map_or("", String::as_str)
    }

    /// Up to `context` lines before it and after it, as far as the query asked for them.
    pub fn around(&self, context: u64) -> [Vec<&str>; 2] {
        let number = self.line_number;
        let before = self.lines(number.saturating_sub(context)..number);
        let after = self.lines(number + 1..number + 1 + context);
        [before, after]
    }

    /// The lines of its file that were kept, by number, from `context` before it to as many after.
    pub fn numbered(&self, context: u64) -> impl Iterator<Item = (u64, &str)> {
        let numbers = self.line_number.saturating_sub(context)..=self.line_number + context;
        let lines = self.text.range(numbers);
        lines.map(|(number, line)| (*number, line.as_str()))
    }

    fn lines(&self, numbers: Range<u64>) -> Vec<&str> {
        self.text
            .range(numbers)
            .map(|(_, line)| line.as_str())
            .collect()
    }
}

impl Workspace {
    pub fn grep(&self, query: &GrepQuery) -> Result<GrepResult> {
        let search = Search::new(query)?;
        let start = self.resolve(&query.path)?;
        self.is_folder(&start)?;
        search.on_disk(self, &start, |_| true);
        Ok(search.finish())
    }
}

/// A search that is under way.
pub(super) struct Search<'a> {
    query: &'a GrepQuery,
    matcher: RegexMatcher,
    glob: FileFilter,
    first: Mutex<FirstHits>,
}

impl<'a> Search<'a> {
    pub fn new(query: &'a GrepQuery) -> Result<Self> {
        Ok(Self {
            query,
            matcher: matcher(query)?,
            glob: FileFilter::parse(query.glob.as_deref().unwrap_or_default())?,
            first: Mutex::new(FirstHits {
                // One more than asked for tells whether there are more.
                wanted: query.max_results.saturating_add(1),
                hits: BTreeMap::new(),
            }),
        })
    }

    /// Searches the files at or below `start` that `includes` accepts.
    pub fn on_disk(&self, tree: &Workspace, start: &Path, includes: impl Fn(&Path) -> bool + Sync) {
        let scope = Scope {
            recursive: self.query.recursive,
            gitignore: self.query.gitignore,
        };
        let includes = &includes;
        tree.walker(start, scope).build_parallel().run(|| {
            let matcher = self.matcher.clone();
            let mut searcher = self.searcher();
            Box::new(move |entry| {
                let Ok(entry) = entry else {
                    return WalkState::Continue;
                };
                let Ok(path) = entry.path().strip_prefix(&tree.root) else {
                    return WalkState::Skip;
                };
                if !self.first.lock().could_take(path) {
                    return WalkState::Skip;
                }
                let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
                if is_file && includes(path) {
                    self.in_file(&mut searcher, &matcher, tree, path);
                }
                WalkState::Continue
            })
        });
        for path in tree.also_walked(start, scope).filter(|path| includes(path)) {
            self.in_file(&mut self.searcher(), &self.matcher, tree, path);
        }
    }

    fn in_file(
        &self,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        tree: &Workspace,
        path: &Path,
    ) {
        if self.chooses(path)
            && let Ok(file) = open(&tree.dir, path)
        {
            let charset = || Charset::of(&tree.read(&path.to_string_lossy())?);
            self.read(searcher, matcher, path, file, charset);
        }
    }

    pub fn in_memory(&self, path: &Path, content: &[u8]) {
        if self.chooses(path) {
            self.read(&mut self.searcher(), &self.matcher, path, content, || {
                Charset::of(content)
            });
        }
    }

    pub fn finish(self) -> GrepResult {
        let mut hits: Vec<GrepHit> = self.first.into_inner().hits.into_values().collect();
        let truncated = hits.len() > self.query.max_results;
        hits.truncate(self.query.max_results);
        GrepResult { hits, truncated }
    }

    fn chooses(&self, path: &Path) -> bool {
        self.glob.chooses(path)
    }

    fn read(
        &self,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        path: &Path,
        file: impl io::Read,
        charset_of_file: impl FnOnce() -> Result<Charset>,
    ) {
        let mut lines = Lines::default();
        // A file that cannot be read to its end still gives what was found in it.
        let _ = searcher.search_reader(matcher, file, &mut lines);
        if !lines.matching.is_empty() {
            let charset = match lines.has_other_bytes {
                true => charset_of_file().unwrap_or(Charset::UTF_8),
                false => Charset::UTF_8,
            };
            self.first.lock().add(path, lines.into_hits(path, charset));
        }
    }

    fn searcher(&self) -> Searcher {
        SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .before_context(self.query.context_lines)
            .after_context(self.query.context_lines)
            .max_matches(Some(self.first.lock().wanted as u64))
            .heap_limit(Some(LINE_LIMIT))
            .build()
    }
}

/// The hits that sort first among those found so far, whichever thread found them.
struct FirstHits {
    wanted: usize,
    hits: BTreeMap<(PathBuf, u64), GrepHit>,
}

impl FirstHits {
    fn could_take(&self, path: &Path) -> bool {
        self.hits.len() < self.wanted
            || self
                .hits
                .last_key_value()
                .is_some_and(|((last, _), _)| path < last.as_path())
    }

    fn add(&mut self, path: &Path, hits: impl Iterator<Item = GrepHit>) {
        for hit in hits {
            self.hits.insert((path.to_owned(), hit.line_number), hit);
        }
        while self.hits.len() > self.wanted {
            self.hits.pop_last();
        }
    }
}

/// The matching lines of one file and those around them.
#[derive(Default)]
struct Lines {
    matching: Vec<u64>,
    bytes: BTreeMap<u64, Vec<u8>>,
    /// Whether a line is not UTF-8. Only the whole file can then tell what it is.
    has_other_bytes: bool,
}

impl Lines {
    fn keep(&mut self, number: u64, bytes: &[u8]) {
        self.has_other_bytes |= str::from_utf8(bytes).is_err();
        let start = &bytes[..bytes.len().min(4 * LINE_SHOWN)];
        self.bytes.insert(number, start.to_vec());
    }

    fn into_hits(self, path: &Path, charset: Charset) -> impl Iterator<Item = GrepHit> {
        let path = path.to_string_lossy();
        let mut lines = BTreeMap::new();
        for (number, bytes) in self.bytes {
            lines.insert(
                number,
                text::head(charset.decode(&bytes).trim_end(), LINE_SHOWN),
            );
        }
        let text = Arc::new(lines);
        self.matching.into_iter().map(move |line_number| GrepHit {
            path: path.to_string(),
            line_number,
            text: text.clone(),
        })
    }
}

impl Sink for Lines {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, line: &SinkMatch) -> io::Result<bool> {
        if let Some(number) = line.line_number() {
            self.matching.push(number);
            self.keep(number, line.bytes());
        }
        Ok(true)
    }

    fn context(&mut self, _: &Searcher, line: &SinkContext) -> io::Result<bool> {
        if let Some(number) = line.line_number() {
            self.keep(number, line.bytes());
        }
        Ok(true)
    }
}

/// Globs that match at any depth, with commas between them. One that starts with `!` leaves files
/// out. Without any other, every file is chosen.
#[derive(Default)]
pub(super) struct FileFilter {
    wanted: Vec<GlobMatcher>,
    unwanted: Vec<GlobMatcher>,
}

impl FileFilter {
    pub fn parse(globs: &str) -> Result<Self> {
        let mut filter = Self::default();
        let mut depth = 0;
        let is_separator = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && depth == 0
        };
        for glob in globs.split(is_separator).map(str::trim) {
            let (list, glob) = match glob.strip_prefix('!') {
                Some(rest) => (&mut filter.unwanted, rest),
                None => (&mut filter.wanted, glob),
            };
            if !glob.is_empty() {
                list.push(glob_matcher(&format!(
                    "**/{}",
                    glob.trim_start_matches("./")
                ))?);
            }
        }
        Ok(filter)
    }

    pub fn chooses(&self, path: &Path) -> bool {
        let matches = |glob: &GlobMatcher| glob.is_match(path);
        (self.wanted.is_empty() || self.wanted.iter().any(matches))
            && !self.unwanted.iter().any(matches)
    }
}

fn matcher(query: &GrepQuery) -> Result<RegexMatcher> {
    if query.pattern.len() > PATTERN_LIMIT {
        return Err(
            Code::InvalidArgument.error(format!("a pattern has at most {PATTERN_LIMIT} bytes"))
        );
    }
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_insensitive(!query.case_sensitive)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'));
    builder.build(&query.pattern).map_err(|error| {
        let cause = text::tail(&error.to_string(), 500);
        let fix = if cause.contains("not supported") {
            "Match the text itself"
        } else {
            "Put \\ before a literal ( [ {"
        };
        Code::InvalidArgument.error(format!("bad pattern: {cause}. {fix}"))
    })
}
