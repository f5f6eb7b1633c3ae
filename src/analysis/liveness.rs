//! Registers that are live at each line.
