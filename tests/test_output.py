import pytest

from goalmake import output as module
from goalmake.masking import MASK, Masker
from goalmake.output import Output, trim

SECRET = "sk-0123456789"


@pytest.fixture
def small(monkeypatch):
    for name, value in (("KEPT", 30), ("LONGEST_LINE", 40), ("LOGGED", 100)):
        monkeypatch.setattr(module, name, value)


def logged(folder, data, step):
    with Output(folder / f"{step}.log", Masker([SECRET])) as output:
        for start in range(0, len(data), step):
            output.feed("stdout", data[start : start + step])
    return (folder / f"{step}.log").read_text(), output


@pytest.mark.parametrize("step", [1, 2, 7, 1000])
def test_characters_and_secrets_survive_any_split(tmp_path, step):
    text, output = logged(tmp_path, f"é {SECRET} 語\n".encode() + b"\xff end", step)
    assert text == output.stdout == f"é {MASK} 語\n\ufffd end\n"


def test_a_secret_is_masked_wherever_a_long_line_is_cut(tmp_path, small):
    for before in range(20, 60):
        (folder := tmp_path / str(before)).mkdir()
        assert logged(folder, f"{'x' * before}{SECRET}y".encode(), 1)[0] == f"{'x' * before}{MASK}y\n"


@pytest.mark.parametrize("lines", [20, 21, 26, 27, 500])
def test_a_log_keeps_the_start_and_the_end_of_a_flood(tmp_path, small, lines):
    whole = "".join(f"{number:04}\n" for number in range(lines))
    text, output = logged(tmp_path, whole.encode(), 7)
    cut = f"{whole[:100]}\n[{len(whole) - 130} characters left out]\n{whole[-30:]}"
    assert text == (whole if len(whole) <= 130 else cut)
    assert output.stdout == output.both == whole[-30:]


def test_trim_says_when_it_cut():
    assert trim("a\nb\n") == "a\nb"
    assert trim("a\nb\nc", lines=2) == "[...]\nb\nc"
    assert trim("abcdef", characters=2) == "[...]\nef"
