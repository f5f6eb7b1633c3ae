//! Records without a line, grouped by cause and by shader.
