from goalmake.git.checkout import Checkout
from goalmake.git.repository import Repository


def test_a_worktree_that_another_object_made_again_is_followed(project, tmp_path):
    repository, head = Repository.find(project.root), project.git("rev-parse", "HEAD").strip()
    maker, watcher, other = (
        Checkout(repository, tmp_path / slot / "tree", tmp_path / slot / "notes") for slot in ("a", "a", "b")
    )
    maker.create(head, "task")
    assert watcher.status().branch == "task"
    maker.remove()
    other.create(head)  # Git gives it the name that has just become free.
    maker.create(head, "task")
    assert watcher.status().branch == "task"
    repository.git.close()
