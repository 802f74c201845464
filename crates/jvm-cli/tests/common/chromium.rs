//! Opening a page as a reader would.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Runs the script `reader` in the page, which leaves JSON in the document between two `SEEN`s. `None` if neither `CHROMIUM`
/// nor `PATH` names a Chromium.
pub fn read_in_chromium(folder: &Path, page: &str, reader: &str) -> Option<Value> {
    let file = folder.join("read.html");
    fs::write(&file, page.replace("</body>", reader)).unwrap();
    let mut chromium = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium's sandbox refuses to run as root.
    chromium.args((fs::metadata(&file).unwrap().uid() == 0).then_some("--no-sandbox"));
    let output =
        chromium.arg(format!("--user-data-dir={}", folder.join("profile").display())).arg(&file).output().ok()?;
    let document = String::from_utf8_lossy(&output.stdout);
    let seen = document.split("SEEN").nth(1).unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    Some(serde_json::from_str(&percent_encoding::percent_decode_str(seen).decode_utf8_lossy()).unwrap())
}
