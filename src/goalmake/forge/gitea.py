"""Where Gitea and Forgejo go their own way."""

from collections.abc import Iterator
from typing import ClassVar

from goalmake.errors import Refused
from goalmake.forge import items
from goalmake.forge.base import Forge
from goalmake.forge.client import Json, Rejected
from goalmake.forge.items import PullRequest, Remark


class Gitea(Forge):
    _HEADERS: ClassVar = {"Accept": "application/json"}
    _PAGE_SIZE: ClassVar = {"limit": "50"}
    _PERMISSIONS = "It needs the scopes write:repository, write:issue and read:user, and an account that may write."

    def can_write(self, user: str) -> bool:
        try:
            return super().can_write(user)
        except Rejected as rejection:
            if rejection.status != 403:
                raise
        # Only an admin may ask about others. In a person's repository, those who can be assigned are those who can
        # write; in an organisation's they include teams that only read.
        people = {person["login"].casefold() for person in self._list("assignees")}
        if user.casefold() not in people:
            return False
        if self._repository["owner"]["login"].casefold() in people:  # An organisation is never an assignee.
            return True
        remedy = "Make the token's account an administrator of the repository."
        raise Refused(f"the token may not ask whether {user} has write access.", place=self.url, remedy=remedy)

    def _pulls_filter(self, head: str) -> dict[str, str]:
        return {}  # Gitea cannot filter by head.

    def _read_pull_request(self, data: Json) -> PullRequest:
        # Once the branch is deleted, `ref` is "refs/pull/N/head" and only `label` has its name.
        return items.read_pull_request(data, data["head"]["label"] or data["head"]["ref"])

    def _post_pull_request(self, fields: Json, draft: bool) -> Json:
        prefix = items.DRAFT_PREFIX if draft else ""
        return self._call("POST", "pulls", {**fields, "title": prefix + fields["title"]})

    def _leave_draft(self, number: int) -> None:
        """The title's prefix is all that makes a draft here."""

    def _review_comments(self, number: int, reviews: list[Json]) -> Iterator[Remark]:
        for review in reviews:
            for data in (
                self._list(f"pulls/{number}/reviews/{review['id']}/comments") if review["comments_count"] else ()
            ):
                # `position` is a line of the new file, and `original_position` one of the old.
                yield items.read_remark("review-comment", data, data["position"] or data["original_position"] or None)

    def _label_key(self, label: Json) -> object:
        return label["id"]
