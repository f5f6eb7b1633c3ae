//! Code objects, their metadata, and the way from a GPU address to an instruction.
