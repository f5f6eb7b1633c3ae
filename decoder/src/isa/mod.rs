//! Machine code to instructions: length, class, operands and text.
