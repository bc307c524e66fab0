use proptest::prelude::*;

use super::*;

fn page(html: &str) -> Page {
    convert(html, &Url::read("https://a.example/docs/page").unwrap())
}

#[track_caller]
fn assert_reads(cases: &[(&str, &str)]) {
    for (html, markdown) in cases {
        assert_eq!(page(html).text, *markdown, "{html}");
    }
}

#[test]
fn text_keeps_its_marks_and_links() {
    assert_reads(&[
        ("<H2>A <i>b</i></H2>c<b> d </b>e<b></b><br>f<br><br>g", "## A *b*\n\nc **d** e\nf\n\ng"),
        ("<a href=../x?a=1&amp;b=2&copy=3 title='>'>x</a>", "[x](https://a.example/x?a=1&b=2&copy=3)"),
        ("<base href=/v2/><a href='a b'><code>y</code></a>", "[`y`](https://a.example/v2/a%20b)"),
        ("<a href=#top>a</a> <a href='javascript:go()'>b</a> <a href=/c> </a>", "a b"),
        ("<a href=/card><h3>Title</h3><p>More</p></a>", "### [Title](https://a.example/card)\n\nMore"),
        ("<img src=a.png alt='A chart'><img src=b.png>", "![A chart](https://a.example/docs/a.png)"),
        ("<code>a`b</code> 2<sup>8</sup>", "`` a`b `` 2^8"),
    ]);
}

#[test]
fn character_references_are_read_once() {
    assert_reads(&[
        ("&lt;b&gt; &amp;lt; caf&eacute;&nbsp;&yuml; &Omega;&omega; &mdash; &copy 2020", "<b> &lt; café ÿ Ωω — © 2020"),
        ("&#65;&#x1F600;&#146;&#0;&#xD800;&#99999999999;", "A😀’\u{fffd}\u{fffd}\u{fffd}"),
        ("&DoubleRightArrow; &NotEqualTilde;", "⇒ ≂\u{338}"),
        ("AT&T &unknown; &#; a < b & c &and d", "AT&T &unknown; &#; a < b & c &and d"),
    ]);
}

#[test]
fn code_blocks_stay_as_they_are() {
    assert_reads(&[
        (
            "<pre><code class='x language-rust'>\nif a &lt; b {\n\n    <b>go</b>();\n}\n</code><button>Copy</button></pre>",
            "```rust\nif a < b {\n\n    go();\n}\n```",
        ),
        ("<pre>```<br>a</pre>", "````\n```\na\n````"),
        ("<pre><div>a</div><div>  b</div></pre>", "```\na\n  b\n```"),
        ("<ul><li>Run:<pre>a\nb</pre></ul>", "- Run:\n\n  ```\n  a\n  b\n  ```"),
    ]);
}

#[test]
fn lists_and_tables_survive_missing_end_tags() {
    assert_reads(&[
        ("<ol start=9><li>a<ul><li>b<li>c</ul><li>d</ol>e", "9. a\n   - b\n   - c\n10. d\n\ne"),
        ("<blockquote>a<br>b</blockquote><p>c<p>d</div></span>", "> a\n> b\n\nc\n\nd"),
        (
            "<table><caption>Sizes</caption><tr><th>A<th>B<tr><td>x|y<td><p>1<p>2<tr><td><td>z</div></table>After",
            "Sizes\n\n| A | B |\n| --- | --- |\n| x\\|y | 1<br>2 |\n|  | z |\n\nAfter",
        ),
        ("<table><tr><td colspan=2>a<td>b<tr><td>1<td>2<td>3", "| a | | b |\n| --- | --- | --- |\n| 1 | 2 | 3 |"),
        (
            "<table><tr><td>Menu<td><h1>Title</h1><table><tr><td>a<td>b</table></table>",
            "Menu\n\n# Title\n\n| a | b |\n| --- | --- |",
        ),
    ]);
}

#[test]
fn what_a_reader_would_not_see_is_dropped() {
    assert_reads(&[
        ("<script>a = '<p>x</p>' < 1</SCRIPT ><style>p{}</style><!-- <p>c --><svg><g/><text>s</svg>Seen", "Seen"),
        ("<script><!-- <script></script> a --></script><p style='display&colon;none'>b<p>Seen", "Seen"),
        ("<p hidden>a<p style='color:red; DISPLAY: none'>b<p aria-hidden=true>c<p>Seen", "Seen"),
        ("<div hidden><div>a</div>b</div>Seen<template><p>t</template>", "Seen"),
        ("<header>Site</header><nav>Home</nav><div role=navigation>Up</div>Seen<footer>Legal</footer>", "Seen"),
        ("Cookies<nav>Home<main><header>Title</header><aside>Note</aside></main>Ads", "Title\n\nNote"),
        ("Hi<article>The whole story</article><article>Ok</article>", "The whole story\n\nOk"),
        ("<article>One</article><article>Two</article><article>Six</article>", "One\n\nTwo\n\nSix"),
        ("<nav>Left open<p>All there is", "Left open\n\nAll there is"),
    ]);
    assert_eq!(page("<title>\n A &amp; <b> </title><svg><title>Icon</title></svg>x").title, "A & <b>");
}

#[test]
fn cells_stay_under_their_headings() {
    assert_reads(&[
        (
            "<table><tr><th>OS<th>Arch<th>Ok<tr><td rowspan=2>Linux<td>x64<td rowspan=0>yes<tr><td>arm<tr><td>Mac</table>",
            "| OS | Arch | Ok |\n| --- | --- | --- |\n| Linux | x64 | yes |\n| Linux | arm | yes |\n| Mac | | yes |",
        ),
        ("<table><tr><td rowspan=2 colspan=2>a<td>b<tr><td>c", "| a | | b |\n| --- | --- | --- |\n| a | | c |"),
        (
            "<table><tr><th>A<th>B<tr><td>1<td>Say <pre>x|y\n  z</pre></table>",
            "| A | B |\n| --- | --- |\n| 1 | Say<br>`x\\|y`<br>`  z` |",
        ),
        ("<table><tr><td><pre>1</pre><td><pre>a</pre></table>", "```\n1\n```\n\n```\na\n```"),
    ]);
    let stairs = page(&format!("<table>{}", "<tr><td rowspan=0>x".repeat(20_000)));
    assert!(stairs.text.len() < 100_000);
}

#[test]
fn what_carries_meaning_is_kept() {
    assert_reads(&[
        (
            "<pre><code class=language-js>a;</code><code class=language-ts>b;</code></pre>",
            "```js\na;\n```\n\n```ts\nb;\n```",
        ),
        ("<pre><code>a</code><code>b</code>\n<code>$ </code><code>c</code></pre>", "```\na\nb\n$ c\n```"),
        (
            "<header>Site</header><header><nav>Up</nav><h1>T</h1></header>Body<aside class=warning>Never</aside><aside>Ad</aside>",
            "# T\n\nBody\n\nNever",
        ),
        ("Hi<header><h1>T</h1></header><article>The whole story</article>Bye", "# T\n\nThe whole story"),
        (
            "<button role=tab>npm</button><button role=tab>yarn</button><p role=tabpanel>a<p role=tabpanel hidden>b",
            "npm yarn\n\na\n\nb",
        ),
        (
            "<svg aria-label=No><title>No</title></svg><svg><title>Yes</title></svg><svg aria-hidden=true><title>x</title></svg>",
            "No Yes",
        ),
        ("<ul><li><input type=checkbox checked> done<li><input type=checkbox> todo</ul>", "- [x] done\n- [ ] todo"),
        ("log<sub>2</sub>8 2<sup>n+1</sup>k", "log_{2}8 2^{n+1}k"),
        (
            "<math><mn>1</mn><mn>2</mn><annotation encoding=application/x-tex>\\frac{1}{2}</annotation></math> <math><mi>x</mi></math>",
            "$\\frac{1}{2}$ x",
        ),
        ("<meta http-equiv=Refresh content=\"0; URL='/new?a=1'\">", "This page redirects to https://a.example/new?a=1"),
        ("<meta http-equiv=refresh content=30>Live", "Live"),
    ]);
}

#[test]
fn deep_and_repetitive_pages_stay_small_and_fast() {
    for piece in [
        "<div>",
        "<ul><li>x",
        "<table><td>x<td>",
        "</b>",
        "<b><p></b>",
        "<a ",
        "<",
        "&",
        "<blockquote>x",
        "<header><h1>",
    ] {
        let text = page(&format!("Start {}>", piece.repeat(50_000))).text;
        assert!(text.starts_with("Start") && text.len() < 2_000_000, "{piece}");
    }
    assert_eq!(page(&format!("{}Seen<p hidden><b>a</b></p>", "<font>".repeat(5_000))).text, "Seen");
    let links = page(&format!("<base href=/{}/>{}", "a".repeat(4_000), "<a href=b>c</a>".repeat(5_000)));
    assert!(links.is_cut && links.text.len() < markdown::MAX_TEXT_BYTES + 10_000);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2_000))]
    #[test]
    fn no_soup_of_tags_is_a_failure(
        html in "(</?(table|tr|td|pre|code|a href=é|b|li|ol|main|article|h1|p|nav|br|script|h|th|sup|sub|math|svg|header)( hidden| role=main| colspan=3| rowspan=2| class=lang-c)?/?>|[é`<>&#;=\"' x]){0,40}"
    ) {
        page(&html);
    }
}
