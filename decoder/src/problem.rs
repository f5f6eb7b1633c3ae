use std::fmt;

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
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => write!(f, "{} (file offset {offset:#x})", self.message),
            None => f.write_str(&self.message),
        }
    }
}
