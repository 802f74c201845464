//! `--profile`, and its page.

use std::fs;

use serde_json::{Value, json};

use super::chromium::read_in_chromium;
use super::{compile, jvm, run};

/// A method of `Profiled.java`, and what it is renamed to. A boot class may have any name for one.
const PLAIN: &str = "xxxxxxxxxxxxxxxxxxxxxxxxxxxx";
const HOSTILE: &str = "</script><img src=x alt=\"&\">";
/// As the page numbers them.
const INLINED: usize = 2;
const NATIVE: usize = 3;
const VM: usize = 4;

/// Uses the page as a reader would, and leaves what it saw in the document.
const READER: &str = r##"<script>
    const all = selector => [...document.querySelectorAll(selector)];
    const frame = name => all(".frame").find(it => it.node.name === name);
    const type = text => { all("#search")[0].value = text; all("#search")[0].dispatchEvent(new Event("input")); };
    const seen = { title: document.title };
    frame("Profiled.crunch").click();
    seen.zoomed = [frame("Profiled.crunch").style.width, frame("Profiled.compare") === undefined];
    all("#reset")[0].click();
    seen.reset = frame("Profiled.compare") !== undefined;
    type("CRUNCH");
    seen.matches = all(".match").map(it => it.node.name);
    type("no such name");
    seen.none = all("#matches")[0].textContent;
    all("#tabs button")[1].click();
    const hostile = all(".frame").find(it => it.node.name.includes("<img"));
    hostile.dispatchEvent(new Event("mouseover", { bubbles: true }));
    seen.allocation = [hostile.textContent, all("#detail")[0].textContent.split(": ")[0], frame("long[]") !== undefined];
    all("#tabs button")[2].click();
    seen.lock = frame("Profiled$Gate") !== undefined;
    seen.injected = all("img").length;
    document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN";
</script>"##;

/// The weight of the frames of this kind, or of any, whose path from the root has all of these names.
fn weight(data: &Value, graph: usize, path: &[&str], kind: Option<usize>) -> u64 {
    let rows: Vec<Vec<u64>> = serde_json::from_value(data["graphs"][graph].clone()).unwrap();
    let name = |row: &Vec<u64>| data["names"][row[1] as usize].as_str().unwrap();
    let is_wanted = |row: &&Vec<u64>| {
        let callers = || std::iter::successors(Some(*row), |row| (row[0] != 0).then(|| &rows[row[0] as usize]));
        path.iter().all(|&wanted| callers().any(|row| name(row) == wanted)) && (kind.is_some() || name(row) == path[0])
    };
    let weights = rows.iter().filter(is_wanted).flat_map(|row| row[2..].iter().enumerate());
    weights.filter(|&(index, _)| kind.is_none_or(|kind| kind == index)).map(|(_, weight)| weight).sum()
}

#[test]
fn the_page_shows_where_a_program_computes_allocates_and_waits() {
    let folder = compile("Profiled", include_str!("Profiled.java"));
    let folder = folder.path();
    let mut class = fs::read(folder.join("Profiled.class")).unwrap();
    let at = class.windows(PLAIN.len()).position(|bytes| bytes == PLAIN.as_bytes()).unwrap();
    class[at..][..PLAIN.len()].copy_from_slice(HOSTILE.as_bytes());
    fs::write(folder.join("Profiled.class"), class).unwrap();
    run(
        &mut jvm(folder, &["--profile", "page.html", "-Xbatch", "-Xbootclasspath/a:.", "Profiled", "secret-argument"]),
        3,
    );

    let page = fs::read_to_string(folder.join("page.html")).unwrap();
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains("secret-argument"));
    assert!(fs::read_to_string(folder.join("asked.html")).unwrap().ends_with("</html>\n"));
    let data = page.split("id=\"data\">").nth(1).and_then(|rest| rest.split("</script>").next()).unwrap();
    let data: Value = serde_json::from_str(data).unwrap();
    let milliseconds = |path: &[&str], kind| weight(&data, 0, path, kind) / 1_000_000;
    // No safepoint is in `mix`, and the kernel that compares has no frame pointer.
    assert!(milliseconds(&["Profiled.mix", "Profiled.crunch"], Some(INLINED)) > 200, "{data}");
    assert!(
        milliseconds(&["Profiled.compare"], Some(VM)) + milliseconds(&["Profiled.compare"], Some(NATIVE)) > 100,
        "{data}"
    );
    assert!(milliseconds(&["Profiled.compress"], Some(NATIVE)) > 20, "{data}");
    let hostile = format!("Profiled.{HOSTILE}");
    assert!(weight(&data, 1, &["long[]", &hostile], None).abs_diff(816 * 500_000) < 60 << 20, "{data}");
    assert!(weight(&data, 2, &["Profiled$Gate"], None) > 50_000_000, "{data}");

    let Some(seen) = read_in_chromium(folder, &page, READER) else {
        return eprintln!("the page was not opened, as neither CHROMIUM nor PATH names a Chromium");
    };
    let expected = json!({
        "title": "Profile of Profiled", "zoomed": ["100%", true], "reset": true, "matches": ["Profiled.crunch"],
        "none": "No match", "allocation": [hostile, hostile, true], "lock": true, "injected": 0,
    });
    assert_eq!(seen, expected);
}

#[test]
fn a_page_that_cannot_be_written_is_told_of_before_the_program_runs() {
    let folder = tempfile::tempdir().unwrap();
    let [output, _] = run(&mut jvm(folder.path(), &["--profile=missing/page.html", "-version"]), 1);
    assert!(output.contains("Could not write the profile missing/page.html"), "{output}");
}
