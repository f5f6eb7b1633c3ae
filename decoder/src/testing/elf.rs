//! A writer for code objects.
