//! The instructions that last wrote a line's operands.
