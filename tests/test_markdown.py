from goalmake import markdown

REPORT = (
    "# QA\n\n```\n## Tests\n```\n\n## 2. **TESTS**\n\n### One\n\n~~~sh\ntrue\n~~~\n\n## After\n\n```sh\nfalse\n```\n"
)


def test_a_section_is_found_by_its_words_and_ends_at_its_level():
    assert markdown.fenced_blocks(markdown.section(REPORT, "Tests"), "sh") == ["true\n"]
    assert markdown.section(REPORT, "Missing") is None


def test_a_heading_may_have_an_aside_or_be_a_bold_line():
    text = "## Tests\na\n### Tests: inner\nb\n## Tests (edge cases)\nc\n## Tests of others\nd\n\n**Tests**\ne"
    assert markdown.sections(text, "Tests") == ["a\n### Tests: inner\nb", "c"]
    assert markdown.section("**Scope:**\n- a\n\n**Out of Scope**\n- b", "Scope") == "- a"


def test_quoted_text_cannot_break_out():
    text = "````\n| <b>[a](b)"
    assert markdown.fenced_blocks(markdown.fence(text, "x"), "x") == [text + "\n"]
    row = markdown.tokens(f"| {markdown.cell(text)} |\n|---|\n")
    assert [(part.type, part.content) for token in row for part in token.children or ()] == [
        ("text", "```` | <b>[a](b)")
    ]
