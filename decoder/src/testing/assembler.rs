//! Instruction text to machine code.
