import re

import pytest
from building import make_cohort, write_rows
from playwright.sync_api import expect
from processes import serving

from icdlab import Coder

pytestmark = pytest.mark.system
NOTE = (
    "👩‍⚕️🙂 <b>Seen</b> today <img src=x onerror=\"document.title='run'\"> &amp; </div>\r\n\r\n"
    "𝒜 Known hypertension 🙂 and GERD, on omeprazole for acid reflux.\r\n"
    "Denies hyperlipidemia.\r\nMother had diabetes.\r\n"
)


def served(name):
    @pytest.fixture(scope="module")
    def server(bench, fitted, tmp_path_factory):
        folder = bench.save(name, fitted(name), tmp_path_factory.mktemp(name) / "model")
        with serving(folder, "icdlab", "serve", "--model", folder) as (address, _):
            yield address, Coder.load(folder)

    return server


ledger, shifamind = served("ledger"), served("shifamind")


def upload(page, address, name="n1.txt", data=None):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(address)
    expect(page.locator("#model")).to_contain_text("synthetic")
    page.set_input_files("#files", {"name": name, "mimeType": "text/plain", "buffer": data or NOTE.encode()})
    expect(page.locator("#codes [aria-current=true]")).to_be_visible()
    assert all(url.startswith(address) for url in requested)


def row(page, code):
    return page.locator(f'#codes > li[data-code="{code}"]')


def percent(page, code):
    return int(re.search(r"\d+", row(page, code).locator(".probability").inner_text())[0])


def test_highlights_land_on_the_right_characters(page, ledger):
    upload(page, ledger[0])
    assert page.locator("#note").text_content() == NOTE
    assert page.locator("#note :not(mark)").count() == 0 and page.title() == "icdlab review"
    for code, words in (("I10", "hypertension"), ("K21.9", "GERD")):
        row(page, code).locator(".title").click()
        assert words in "".join(page.locator("#note .evidence").all_text_contents())
    marks = page.locator("#note mark").evaluate_all("all => all.map(m => [Number(m.dataset.start), m.textContent])")
    assert all(NOTE[start:].startswith(text) for start, text in marks)
    assert page.locator("#note .negated").all_text_contents() == ["hyperlipidemia"]
    assert "diabetes" in page.locator("#note .family").all_text_contents()
    looks = [
        page.locator(f"#note .{kind}").first.evaluate("m => getComputedStyle(m).textDecoration")
        for kind in ("negated", "family")
    ]
    assert looks[0] != looks[1]


def test_editing_the_account_moves_the_codes_as_python_does_without_asking_the_server(page, ledger):
    upload(page, ledger[0])
    account = ledger[1].account(NOTE)
    page.route("**/*", lambda route: route.abort())
    assert percent(page, "I10") == pytest.approx(100 * account.probability("I10"), abs=1)
    row(page, "I10").locator(".title").click()
    page.get_by_role("checkbox", name="hypertension").uncheck()
    assert percent(page, "I10") == pytest.approx(100 * account.edit(off=["hypertension"]).probability("I10"), abs=1)
    expect(row(page, "I10")).to_have_class(re.compile("below"))
    row(page, "E78.5").locator(".title").click()
    page.get_by_label("Assertion of hyperlipidemia", exact=True).select_option("affirmed")
    edited = account.edit(["hypertension"], {"hyperlipidemia": "affirmed"})
    assert 50 < percent(page, "E78.5") == pytest.approx(100 * edited.probability("E78.5"), abs=1)


def test_decisions_made_from_the_keyboard_train_the_next_model(page, ledger, tmp_path):
    notes = write_rows(
        tmp_path / "in.csv", [("id", "text", "patient_id"), ("007", NOTE, "p1"), ("b", NOTE + "More.", "p2")]
    )
    upload(page, ledger[0], "in.csv", notes.read_bytes())
    first, second = (code.code for code in ledger[1].predict(NOTE)[0].codes)
    page.keyboard.type("aaura")
    expect(row(page, second)).to_have_class(re.compile("rejected"))
    page.keyboard.type("/gout unspecified\n")
    expect(row(page, "M10.9")).to_have_class(re.compile("accepted"))
    page.keyboard.press("n")
    expect(page.locator("#name")).to_have_text("b")
    expect(page.locator("#codes [aria-current=true]")).not_to_contain_text("M10.9")
    page.keyboard.press("a")
    with page.expect_download() as download:
        page.click("#download")
    expect(page.locator("#message")).to_contain_text("still undecided: b.")
    download.value.save_as(tmp_path / "decisions.csv")
    earlier = write_rows(
        tmp_path / "earlier.csv", [("id", "mrn", "text", "codes"), *((n, n, f"Gout {n}.", "M10.9") for n in range(9))]
    )
    corpus = make_cohort(tmp_path, {"kind": "table", "system": "icd10", "paths": [tmp_path / "decisions.csv", earlier]})
    assert (corpus.ids[-1], corpus.splits[-1], len(corpus.ids)) == ("reviewed:007", "train", 10)
    assert corpus.codes[-1] == [first, "M10.9"] and "Known hypertension" in [*corpus.texts()][-1]


def test_a_pasted_note_with_shifamind(page, shifamind):
    page.goto(shifamind[0])
    expect(page.locator("#model")).to_contain_text("shifamind")
    page.fill("#text", NOTE)
    page.get_by_role("button", name="Suggest codes").click()
    expect(page.locator("#concepts")).to_contain_text("They do not drive the prediction")
    pasted = page.locator("#note").text_content()
    for code in shifamind[1].predict(pasted, top=2)[0].codes:
        row(page, code.code).locator(".title").click()
        spans = sorted(code.evidence, key=lambda span: span.start)
        assert "".join(page.locator("#note .evidence").all_text_contents()) == "".join(span.text for span in spans)


def test_a_bad_upload_is_explained(page, ledger):
    page.goto(ledger[0])
    page.set_input_files("#files", {"name": "<i>t.csv", "mimeType": "text/csv", "buffer": b"a,b\n1,2"})
    expect(page.locator("#message")).to_have_text(
        "<i>t.csv: cannot tell which column holds id. Its columns are a, b. The table needs the columns id and text"
    )


def test_a_bad_or_empty_file_costs_no_other_and_a_note_can_be_removed(page, ledger):
    page.goto(ledger[0])
    files = {"bad.csv": b"a,b\n1,2", "empty.txt": b" \n", "one.txt": b"Gout.", "two.txt": b"GERD."}
    page.set_input_files(
        "#files", [{"name": name, "mimeType": "text/plain", "buffer": own} for name, own in files.items()]
    )
    expect(page.locator("#message")).to_contain_text("empty.txt holds no text")
    expect(page.locator("#notes li")).to_have_text(["one", "two"])
    page.click("#remove")
    expect(page.locator("#notes li")).to_have_text(["two"])


def test_a_download_comes_back_with_its_decisions_and_corrections(page, ledger, tmp_path):
    notes = write_rows(tmp_path / "in.csv", [("id", "text"), ("-1", "- Known hypertension."), ("b", "Feels well.")])
    upload(page, ledger[0], "in.csv", notes.read_bytes())
    warns = "!window.dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert not page.evaluate(warns)
    page.get_by_label("Assertion of known hypertension").or_(
        page.get_by_label("Assertion of hypertension")
    ).select_option("uncertain")
    assert page.evaluate(warns)
    page.locator("#codes select").first.focus()
    page.keyboard.type("an")
    expect(page.locator("#codes")).to_contain_text("No code is suggested")
    page.keyboard.press("x")
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "decisions.csv")
    assert not page.evaluate(warns)
    page.reload()
    for file in ("decisions.csv", "in.csv"):
        with page.expect_response(re.compile("upload")):
            page.set_input_files("#files", tmp_path / file)
        expect(page.locator("#progress")).to_have_text("2 of 2 done")
    expect(row(page, "I10")).to_have_class(re.compile("accepted"))
    row(page, "I10").locator(".title").click()
    expect(page.locator("#codes select").first).to_have_value("uncertain")
