use std::fmt;

/// The problems that one parser lists. Any more are only counted.
pub(crate) const MAX_PROBLEMS: usize = 100;

/// Something wrong with the input that did not stop the rest from being read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Where in the file, if the fault has one place.
    pub offset: Option<u64>,
    /// What is wrong and what is missing because of it.
    pub message: String,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { offset: None, message: message.into() }
    }

    pub fn at(offset: u64, message: impl Into<String>) -> Self {
        Self { offset: Some(offset), message: message.into() }
    }

    /// Replaces all past the first [`MAX_PROBLEMS`] with their number.
    pub(crate) fn abridge(problems: &mut Vec<Self>) {
        if problems.len() > MAX_PROBLEMS {
            let more = problems.drain(MAX_PROBLEMS..).len();
            problems.push(Self::new(format!("{more} more problems are not listed")));
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => write!(f, "{} (file offset {offset:#x})", self.message),
            None => f.write_str(&self.message),
        }
    }
}
