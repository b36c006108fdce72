//! The steps of `make dist` that take more than a line of shell.

use std::{env, path::Path};

use anyhow::{Result, bail};
use planwatch_release::{write_index, write_notices};

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["notices", folder, target, ref libc @ ..] if !libc.is_empty() => {
            write_notices(Path::new(folder), target, libc)
        }
        ["index", folder, homepage] => write_index(Path::new(folder), homepage),
        _ => bail!("usage: release notices FOLDER TARGET LIBC_NOTICE... | release index FOLDER HOMEPAGE"),
    }
}
