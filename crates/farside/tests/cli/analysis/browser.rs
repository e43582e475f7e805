//! Opens the report in a real browser, and uses it as a reader would.

use super::{report::everything, *};
use serde_json::json;

/// Would run, if a label or a host name were ever taken for markup or for a formula.
const MARKUP: &str = r#"=</title></svg></script>"><img src=x onerror="document.title='ran'">&amp;"#;

/// What `probe.html` sees at each width. None without a browser.
fn views(options: &str) -> Option<[serde_json::Value; 2]> {
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let Some(browser) = names.iter().find_map(launch::machine::which) else {
        assert!(std::env::var_os("CI").is_none(), "CI needs Chromium for this test");
        eprintln!("skipped: Chromium is not installed");
        return None;
    };
    let test_folder = TestFolder::new();
    let [mut before, mut marked] = [1.0, 2.0].map(|speed| everything(8, speed));
    marked.label = Some(MARKUP.into());
    marked.environment.ranks[1].host = MARKUP.into();
    marked.cases[0].note = Some(MARKUP.into());
    before
        .cases
        .extend(["put", "get"].map(|op| case(&format!("shmem/latency/op:{op}/size:8"), 1e-6)));
    test_folder.save("before.json", &before);
    test_folder.save("after.json", &marked);
    test_folder.run("report before.json after.json --output page.html").success();
    test_folder.write("probe.html", include_str!("probe.html"));
    let outcome = Job::new(browser)
        .args("--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom")
        .args("--disable-background-networking --disable-component-update --allow-file-access-from-files")
        .args(if launch::machine::is_root() { "--no-sandbox" } else { "" })
        .args(options)
        .arg(format!("--user-data-dir={}", test_folder.path("profile").display()))
        .arg(format!("file://{}", test_folder.path("probe.html").display()))
        .run()
        .success();
    let body = outcome.stdout.split("<body>").nth(1).and_then(|rest| rest.split("</body>").next());
    let bytes: Vec<u8> = serde_json::from_str(body.unwrap_or_default())
        .unwrap_or_else(|error| panic!("{error}\n{outcome}"));
    Some(serde_json::from_slice(&bytes).unwrap())
}

#[test]
fn a_reader_can_filter_redraw_and_save_charts_wide_and_narrow_and_labels_stay_text() {
    for view in views("").into_iter().flatten() {
        let sections = "Summary,Warnings,Headline results,Latency,Bandwidth,Scaling,Overlap,Single sizes,Links,Explore,All cases,Set-up";
        assert_eq!(view["sections"], json!(sections.split(',').collect::<Vec<_>>()));
        assert_eq!(
            (&view["title"], &view["legend"]),
            (&json!("Farside report"), &json!(["before", MARKUP]))
        );
        assert_eq!(
            ["foreign", "overflow", "malformed", "bands", "bars"].map(|key| &view[key]),
            [0, 0, 0, 2, 2],
            "{view}"
        );
        assert!(
            view["narrowest"].as_f64() > Some(250.0) && view["dashes"].as_u64() > Some(40),
            "{view}"
        );
        let ticks = view["ticks"].as_array().unwrap();
        assert!(
            ["1 us", "10 us", "1 KiB", "1 MiB"].iter().all(|tick| ticks.contains(&json!(tick))),
            "{view}"
        );
        // Two lines against size; then bars for each run and size; then one size less.
        assert_eq!(view["explored"], json!([[2, 0], [0, 6], [0, 4]]));

        // The first series was hidden before saving.
        let [text, csv] = ["text", "csv"].map(|key| view["saved"][key].as_str().unwrap());
        assert!(
            view["saved"]["bands"] == 1
                && text.contains("latency by message size")
                && !text.contains("before"),
            "{view}"
        );
        let rows =
            csv::Reader::from_reader(csv.as_bytes()).into_records().flatten().collect::<Vec<_>>();
        assert_eq!(
            (rows.len(), &rows[0][0], &rows[0][1]),
            (3, &*format!("'{MARKUP}"), "8"),
            "{csv}"
        );
        assert_eq!(rows[0][2].parse(), Ok((1e-6 + 8.0 / 1e10) / 2.0));
    }
}

#[test]
fn charts_are_light_on_dark_for_a_reader_who_prefers_that() {
    for view in views("--blink-settings=preferredColorScheme=0").into_iter().flatten() {
        assert_eq!(
            (&view["paper"], &view["ink"]),
            (&json!("rgb(30, 35, 43)"), &json!(vec!["rgb(228, 232, 238)"; 3]))
        );
    }
}
