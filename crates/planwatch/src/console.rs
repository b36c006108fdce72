//! Standard output and standard error, as a shell user expects them to behave.

use std::io::{self, ErrorKind, Write};

use planwatch_engine::text;

/// Prints a result. Colour survives only on a terminal without `NO_COLOR`, and a reader may stop early.
pub fn print(output: &str, styled: bool) -> io::Result<()> {
    let written = if styled {
        anstream::stdout().lock().write_all(output.as_bytes())
    } else {
        io::stdout().lock().write_all(output.as_bytes())
    };
    written.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
}

/// Prints one line on standard error. A failure is ignored, since it cannot be reported.
pub fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", text::plain(line));
}
