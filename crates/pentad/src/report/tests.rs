//! Whole pages, from made-up runs.

use super::*;
use pentad_core::report::{Curve, Picture, Plot, Table};
use serde_json::json;

fn bare(summary: &Json) -> Page<'_> {
    Page {
        title: "cavity",
        summary,
        case: "",
        headlines: &[],
        facts: &[],
        warnings: &[],
        films: &[],
        sections: &[],
        series: None,
    }
}

fn history_of(column: &str) -> Item {
    Item::SeriesPlot { title: column.into(), y_label: column.into(), columns: vec![column.into()] }
}

fn page_with_series(csv: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, csv).unwrap();
    let sections = [Section { title: "History".into(), items: vec![history_of("cd")] }];
    render(&Page { sections: &sections, series: Some(file.path()), ..bare(&Json::Null) }).unwrap()
}

#[test]
fn the_header_tells_how_the_run_ended() {
    let page = |run: Json| render(&bare(&json!({ "run": run }))).unwrap();
    let finished =
        page(json!({ "status": "finished", "steps": 1_020_003, "device": "cpu", "seconds": 150.0 }));
    assert!(
        finished.contains("Finished</strong> after 1,020,003 steps on cpu") && finished.contains("2.5 min")
    );
    assert!(page(json!({ "status": "finished", "steady": true })).contains("Reached a steady state"));
    assert!(
        page(json!({ "status": "finished", "steady": false })).contains("before it reached the steady state")
    );
    assert!(page(json!({ "status": "stopped" })).contains("--resume"));
    let failed = page(json!({ "status": "failed", "error": "diverged at step 40" }));
    assert!(failed.contains("Failed") && failed.matches("diverged at step 40").count() == 1);
}

#[test]
fn the_rate_is_named_by_its_unit() {
    let details = run_details(&json!({ "time": 4.0, "rate": 250.0, "rate_unit": "sweeps per second" }));
    assert_eq!(details, [Fact::new("simulated time", "4"), Fact::new("sweeps per second", "250")]);
}

#[test]
fn empty_parts_have_no_heading() {
    assert!(!render(&bare(&Json::Null)).unwrap().contains("<h2>"));
}

#[test]
fn users_text_stays_text() {
    const TEXT: &str = "<tag a=\"1\" b='2'>&\0\n";
    let text = || TEXT.to_owned();
    let curves = vec![Curve { label: text(), points: vec![(0.0, 1.0)] }; 2];
    let (pixels, values, extent) = ([1, 1], vec![1.0], [1.0; 2]);
    let items = vec![
        Item::Text(text()),
        Item::Table(Table { title: text(), header: vec![text()], rows: vec![vec![text(), text()]] }),
        Item::Plot(Plot { title: text(), x_label: text(), y_label: text(), curves }),
        Item::Picture(Picture {
            title: text(),
            pixels,
            values,
            axes: [text(), text()],
            extent,
            corner: [0.0; 2],
            signed: true,
        }),
        history_of(TEXT),
    ];
    let facts = [Fact::new(TEXT, TEXT)];
    let sections = [Section { title: text(), items }];
    let page = render(&Page {
        title: TEXT,
        summary: &json!({ "run": { "status": TEXT, "device": TEXT, "error": TEXT, TEXT: [TEXT] } }),
        case: &format!("[{TEXT}]\n{TEXT}"),
        headlines: &facts,
        facts: &facts,
        warnings: &[Warning::new(TEXT, TEXT)],
        films: &[],
        sections: &sections,
        series: None,
    })
    .unwrap();
    assert!(page.contains("<h1>&lt;tag a=&quot;1&quot; b=&#39;2&#39;&gt;&amp;\u{fffd}\n</h1>"));
    let page = page + &card(TEXT, &facts, &sections).unwrap();
    for raw in ["\0", "<tag", "a=\"1", "b='2", "<script", "http:", "https:", "url("] {
        assert!(!page.contains(raw), "the page contains {raw}");
    }
}

#[test]
fn any_series_gives_finite_coordinates() {
    for rows in
        ["0,0,0", "0,0,3\n1,1,3", "0,0,-1.7e308\n1,1e308,1.7e308", "0,0,5e-324\n1,1e-320,0", "0,0,1\n1,1,NaN"]
    {
        let page = page_with_series(&format!("step,time,cd\n{rows}\n"));
        let chart = &page[page.find("<figure").unwrap()..];
        assert!(
            chart.contains("class=\"curves\"") && !chart.contains("NaN") && !chart.contains("inf"),
            "{rows}"
        );
    }
    assert!(page_with_series("step,time,cd\n0,0,2\n").contains(r#"<circle cx="50.00%" cy="50.00%""#));
}

#[test]
fn a_series_without_values_says_so() {
    for csv in ["", "step,time,cd\n", "step,time,cl\n0,0,1\n", "step,time,cd\n0,0,NaN\n"] {
        assert!(page_with_series(csv).contains("There are no values to plot."), "{csv}");
    }
}

#[test]
fn an_unreadable_series_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("series.csv");
    let sections = [Section { title: "History".into(), items: vec![history_of("cd")] }];
    let error = render(&Page { sections: &sections, series: Some(&path), ..bare(&Json::Null) }).unwrap_err();
    assert!(error.message().contains("series.csv"), "{error}");
}
