from goalmake.masking import MASK, Masker


def test_each_line_of_a_secret_is_masked_whole_and_short_values_are_not():
    masker = Masker(["true", "abcdefgh", "abcdefgh-longer", "first line\nsecond line"])
    assert masker.mask("true abcdefgh-longer second line") == f"true {MASK} {MASK}"
    assert not Masker(["", "1"])


def test_a_secret_is_found_across_the_blocks_of_a_binary_file(tmp_path):
    file = tmp_path / "large"
    file.write_bytes(b"\xff" * (2**20 - 4) + b"sk-0123456789" + b"\0" * 10)
    assert Masker(["sk-0123456789", "another-secret"]).found_in(file) == {"sk-0123456789"}
