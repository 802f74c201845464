//! The HTML report and the trace of a program with 30,000 classes, some of them with hostile names.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

/// As `Many.java` spells it.
const HOSTILE: &str = "<img src=x onerror=\"with(document)title='owned'\"><!--<script>&amp";

/// Uses the page as a reader would, and leaves what it saw in the document.
const READER: &str = r##"<script>
    const all = selector => [...document.querySelectorAll(selector)];
    const type = text => { all("#search")[0].value = text; all("#search")[0].dispatchEvent(new Event("input")); };
    const seen = { title: document.title, rows: all("#classes tbody tr").length, findings: all(".finding b").map(it => it.textContent) };
    seen.slowest = all("#own button")[0].textContent;
    seen.loaders = all("#loaders button").map(it => it.textContent);
    const canvas = all("canvas")[0], pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    seen.timelineShowsInitialisers = pixels.some((red, at) => at % 4 === 0 && red === 0xe8 && pixels[at + 1] === 0x91);
    type("generated1");
    seen.generated = all("#matches")[0].textContent;
    type("onerror");
    all("#classes tbody button")[0].click();
    seen.story = [all("#story")[0].open, all("#story h2")[0].firstChild.textContent];
    seen.injected = all("img, iframe").length;
    document.body.textContent = "SEEN" + encodeURIComponent(JSON.stringify(seen)) + "SEEN";
</script>"##;

#[test]
fn a_large_and_hostile_program_gets_a_page_and_a_trace() {
    let (folder, _) = super::run(&super::here().join("cases/report"), "");
    let folder = folder.path().join("case");
    check_trace(&serde_json::from_slice(&fs::read(folder.join("trace.json")).unwrap()).unwrap());

    let page = fs::read_to_string(folder.join("报告 1.html")).unwrap();
    assert_eq!((page.matches("<script").count(), page.matches("</script").count()), (2, 2));
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains("secret-argument"));
    let Some(seen) = crate::chromium::read_in_chromium(&folder, &page, READER) else {
        return eprintln!("the page was not opened, as neither CHROMIUM nor PATH names a Chromium");
    };
    let expected = json!({
        "title": "Class loading in Many", "rows": 200, "findings": ["warning[ExceptionInInitializerError]"],
        "slowest": "Many$Slow", "loaders": ["'bootstrap'", "'platform'", "'app'", "'</script><iframe>'"],
        "timelineShowsInitialisers": true, "generated": "11,111 matches", "story": [true, HOSTILE], "injected": 0,
    });
    assert_eq!(seen, expected);
}

/// On each thread, events must nest.
fn check_trace(trace: &Value) {
    let events = trace["traceEvents"].as_array().unwrap();
    let mut threads: BTreeMap<u64, Vec<(u64, u64)>> = BTreeMap::new();
    for event in events.iter().filter(|event| event["ph"] == "X") {
        let [start, length] = ["ts", "dur"].map(|key| (event[key].as_f64().unwrap() * 1e3).round() as u64);
        threads.entry(event["tid"].as_u64().unwrap()).or_default().push((start, start + length));
    }
    for spans in threads.values_mut() {
        spans.sort_by_key(|&(start, end)| (start, std::cmp::Reverse(end)));
        let mut open: Vec<u64> = Vec::new();
        for &(start, end) in &*spans {
            open.retain(|&outer| outer > start);
            assert!(open.last().is_none_or(|&outer| end <= outer), "the event from {start} to {end} straddles another");
            open.push(end);
        }
    }
    let named = |name: &str| events.iter().find(|event| event["name"] == name).unwrap_or_else(|| panic!("no {name}"));
    assert!(named("initialise Many$Slow")["dur"].as_f64() >= Some(1e6));
    assert_eq!(named("load Generated29999")["args"]["defined by"], "'</script><iframe>'");
    assert_eq!(named("thread_name")["args"]["name"], "main");
}
