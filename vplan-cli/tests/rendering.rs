//! Drawings in Graphviz, and pages in Chromium. `scripts/test.sh` installs both and runs these.

mod support;

use std::process::Command;

use support::{ADD, Folder};

/// A name that means something in DOT and in HTML, as it is quoted in a plan.
const MARKUP: &str = r#""<b id=\"bold\">&amp;\\N]""#;

fn folder() -> Folder {
    Folder::with(ADD.replace("@add", &format!("@{MARKUP}")).replace("%w", &format!("%{MARKUP}")))
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs Graphviz"]
fn graphviz_draws_names_as_text() {
    let folder = folder();
    for options in ["", "--fold", "--costs", "--fold --uses", "--uses", "--after input"] {
        folder.output(&format!("dot in.vplan --vf 4 {options} -o plan.dot"));
        let svg = output_of(Command::new("dot").arg("-Tsvg").arg(folder.path("plan.dot")));
        assert!(svg.contains(r"%&quot;&lt;b id=\&quot;bold\&quot;&gt;&amp;amp;\\N]&quot; = add"), "{svg}");
    }
}

/// Uses the page, and leaves what it saw in the title.
const VISIT: &str = r#"<script>
  const shown = () => [...document.querySelectorAll("figure")].filter((figure) => figure.offsetHeight > 0);
  const seen = { last: shown().map((figure) => figure.textContent.includes("<4 x i32>")) };
  document.querySelector("button").click();
  seen.first = shown().map((figure) => figure.textContent.includes("<4 x i32>"));
  const rows = [...shown()[0].querySelectorAll("text")];
  rows.find((row) => row.textContent.startsWith("%v =")).dispatchEvent(new Event("mouseover", { bubbles: true }));
  seen.inputs = rows.filter((row) => row.matches(".input")).map((row) => row.textContent.slice(0, 2));
  seen.users = rows.filter((row) => row.matches(".user")).length;
  seen.clipped = rows.some((row) => row.getBBox().x + row.getBBox().width > row.ownerSVGElement.width.baseVal.value);
  seen.overflows = [...document.querySelectorAll("aside, details, figure")].some((it) => it.scrollWidth > it.clientWidth);
  seen.line = document.querySelector(document.querySelector("a.line").hash).textContent;
  seen.injected = document.getElementById("bold") !== null;
  seen.requests = document.querySelectorAll("[src], link").length;
  document.title = JSON.stringify(seen);
</script>"#;

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_in_a_browser() {
    let folder = folder();
    folder.write("in.vplan", format!("{}; {}", folder.read("in.vplan"), "a long comment ".repeat(20)));
    folder.write("page.html", folder.output("explain in.vplan --vf 4 --html") + VISIT);
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    chromium.arg("--window-size=1400,900");
    chromium.arg(format!("--user-data-dir={}", folder.path("profile").display()));
    if output_of(Command::new("id").arg("-u")).trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    let dom = output_of(chromium.arg(folder.path("page.html")));
    assert_eq!(
        dom.split_once("<title>").unwrap().1.split_once("</title>").unwrap().0,
        r#"{"last":[true],"first":[false],"inputs":["%p"],"users":1,"clipped":false,"overflows":false,"line":"loop:","injected":false,"requests":0}"#
    );
}
