"""HTTP to one forge: retries, rate limits, redirects and paging. The home of requests."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from time import sleep
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urljoin, urlsplit

from goalmake.errors import Refused, Waiting
from goalmake.forge import address
from goalmake.masking import Masker

if TYPE_CHECKING:
    from requests import PreparedRequest, Response

Json = dict[str, Any]

TIMEOUT = (10.0, 60.0)  # To connect, and between bytes.
PAUSES = (1, 3, 9)  # Before each new try after a fault.
LONGEST_WAIT = 180  # Seconds that one request may sleep through rate limits.
PATIENT_WAIT = 3900  # The same for a run that nothing would start again. GitHub's limits end within the hour.
_MOST_REDIRECTS = 5
_MOST_PAGES = 2000
_AGAIN = "Check the network and the forge's status, then run the same command again."


class Rejected(Refused):
    """The forge answered no, so the request had no effect. `detail` holds its reason."""

    def __init__(self, problem: str, *, status: int, place: str, remedy: str, detail: str) -> None:
        super().__init__(problem, place=place, remedy=remedy, detail=detail)
        self.status = status


class Unanswered(Refused):
    """No reply, or a server error. The request may have taken effect."""


class RateLimited(Waiting):
    """The forge takes no more requests before `until`."""

    def __init__(self, until: datetime, place: str) -> None:
        remedy = f"Run the same command again after {until:%Y-%m-%d %H:%M:%S} UTC."
        super().__init__("the forge's rate limit is reached.", place=place, remedy=remedy)
        self.until = until


class Client:
    """Sends one token to one host. `remedies` says by status what to do about a rejection."""

    def __init__(self, token: str, place: str, headers: Mapping[str, str], remedies: Mapping[int, str]) -> None:
        import requests

        self._token = token
        self._place = place
        self._remedies = remedies
        self._masker = Masker([token])
        self.on_long_wait: Callable[[datetime], None] | None = None  # If set, it is told, and the wait is sat out.
        self._session = requests.Session()
        self._session.headers.update({"User-Agent": "goalmake", **headers})
        self._session.auth = self._sign  # With no `auth`, requests would put ~/.netrc in place of our header.

    def call(self, method: str, url: str, body: Json | None = None, *, repeatable: bool = False) -> Json:
        """The object that the forge replies with. A POST is sent only once, unless it is `repeatable`."""
        reply: Json = self._decode(self.send(method, url, body, repeatable=repeatable), dict)
        return reply

    def optional(self, method: str, url: str) -> Json | None:
        """The reply's object, which may be empty, or None where the forge has no such thing."""
        try:
            return json_object(self.send(method, url))
        except Rejected as rejection:
            if rejection.status != 404:
                raise
            return None

    def pages(self, url: str, query: Mapping[str, str]) -> Iterator[Json]:
        """Every item of a list, once, fetched as it is needed."""
        seen: set[object] = set()
        for page in range(2, _MOST_PAGES):
            response = self.send("GET", url, query=query)
            fresh = [item for item in self._decode(response, list) if item["id"] not in seen]
            seen.update(item["id"] for item in fresh)
            yield from fresh
            if "next" in response.links:
                # Only the link's query is used: behind a proxy it names another host, which must not get the token.
                following = {**query, **dict(parse_qsl(urlsplit(response.links["next"]["url"]).query))}
                if following == query:
                    break
                query = following
            elif fresh and len(seen) < (_number(response, "X-Total-Count") or 0):  # Some of Gitea's have no links.
                query = {**query, "page": str(page)}
            else:
                return
        raise Refused(f"the list at {urlsplit(url).path} does not end.", place=self._place, remedy=_AGAIN)

    def send(
        self,
        method: str,
        url: str,
        body: Json | None = None,
        *,
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = False,
    ) -> "Response":
        """A successful response. Raises Rejected, Unanswered or RateLimited."""
        pauses = iter(PAUSES if repeatable or method != "POST" else ())
        limits, waited = itertools.count(), 0.0
        while True:
            try:
                response = self._exchange(method, url, json=body, params=query, headers=headers)
            except Unanswered:
                if (pause := next(pauses, None)) is None:
                    raise
                sleep(pause)
                continue
            if not _is_rate_limit(response):
                break
            wait = _rate_limit_wait(response, next(limits))
            if (waited := waited + wait) > LONGEST_WAIT:
                until = datetime.now(UTC) + timedelta(seconds=wait)
                if self.on_long_wait is None or waited > PATIENT_WAIT:
                    raise RateLimited(until, self._place)
                self.on_long_wait(until)
            sleep(wait)
        if response.status_code >= 300:
            raise self._rejection(response)
        return response

    @staticmethod
    def pause(seconds: float) -> None:
        """Give the forge time to finish a request whose reply was lost."""
        sleep(seconds)

    def _sign(self, request: "PreparedRequest") -> "PreparedRequest":
        request.headers.setdefault("Authorization", f"Bearer {self._token}")
        return request

    def _exchange(self, method: str, url: str, **options: Any) -> "Response":
        """Redirects are followed here, since requests would turn a POST to a renamed repository into a GET."""
        import requests

        for _ in range(_MOST_REDIRECTS):
            try:
                response = self._session.request(method, url, timeout=TIMEOUT, allow_redirects=False, **options)
            except OSError as error:
                kind = Refused if isinstance(error, requests.exceptions.SSLError) else Unanswered
                raise _unreachable(kind, self._place, error) from None
            if response.status_code >= 500:
                problem = f"the forge failed at {_request(response)} (HTTP {response.status_code})."
                raise Unanswered(problem, place=self._place, remedy=_AGAIN, detail=self._reason(response))
            if not response.is_redirect:
                return response
            target = urljoin(url, response.headers["Location"])
            if address.origin(target) != address.origin(url):
                problem = f"the forge redirects to {address.origin(target)}, where the token is not sent."
                raise Refused(problem, place=self._place, remedy="If it has moved, correct the remote's URL.")
            url = target
            if urlsplit(target).query:
                options["params"] = None
        raise Refused("the forge redirects in a circle.", place=self._place, remedy="Check the remote's URL.")

    def _decode(self, response: "Response", shape: type) -> Any:
        with contextlib.suppress(ValueError):
            value = response.json()
            if value is None:  # Go writes an empty list as null.
                return shape()
            if isinstance(value, shape):
                return value
        problem = f"the reply to {_request(response)} is not the API's."
        remedy = 'Check "forge.url" and "forge.kind" in goalmake.yaml, and any proxy on the way.'
        raise Unanswered(problem, place=self._place, remedy=remedy)

    def _rejection(self, response: "Response") -> Rejected:
        status = response.status_code
        problems = {
            401: "the token is wrong, expired or revoked",
            403: f"the token may not {_request(response)}",
            404: f"{_request(response)} finds nothing",
        }
        problem = f"{problems.get(status, f'the forge refused {_request(response)}')} (HTTP {status})."
        remedy = self._remedies.get(status, "Mend what the forge names, then run the same command again.")
        return Rejected(problem, status=status, place=self._place, remedy=remedy, detail=self._reason(response))

    def _reason(self, response: "Response") -> str:
        reply = json_object(response)
        errors = reply.get("errors")
        lines = [reply.get("message"), *map(_error_line, errors if isinstance(errors, list) else [])]
        if response.headers.get("Content-Type", "").startswith("text/plain"):
            lines.append(response.text)
        return self._masker.mask("\n".join(str(line) for line in lines if line))[:1000]


def peek(url: str) -> "Response":
    """Ask a host something with no credentials at all, to learn what it is."""
    import requests

    remedy = 'If it is up, set "forge.kind" in goalmake.yaml to github, gitea or none.'
    try:
        response = requests.get(url, auth=lambda request: request, timeout=TIMEOUT[0], allow_redirects=False)
    except OSError as error:
        raise _unreachable(Refused, address.origin(url), error, remedy) from None
    if response.status_code in (429, 502, 503, 504):
        problem = f"does not say what it is (HTTP {response.status_code})."
        raise Refused(problem, place=address.origin(url), remedy=remedy)
    return response


def json_object(response: "Response") -> Json:
    """A reply's object, or an empty one if it holds anything else."""
    try:
        value = response.json()
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _unreachable(kind: type[Refused], place: str, error: BaseException, remedy: str = _AGAIN) -> Refused:
    import requests

    if isinstance(error, requests.exceptions.SSLError):
        remedy = "If its certificate is from a private authority, name that authority's file in REQUESTS_CA_BUNDLE."
    while cause := error.__cause__ or error.__context__:
        error = cause
    return kind("the forge did not answer.", place=place, remedy=remedy, detail=str(error))


def _is_rate_limit(response: "Response") -> bool:
    spent = response.headers.get("X-RateLimit-Remaining") == "0"
    if response.status_code == 200:  # GraphQL reports its limit as a success.
        return spent and "RATE_LIMIT" in str(json_object(response).get("errors"))
    said = "Retry-After" in response.headers or "rate limit" in str(json_object(response).get("message")).lower()
    return response.status_code == 429 or (response.status_code == 403 and (spent or said))


def _rate_limit_wait(response: "Response", earlier: int) -> float:
    """What the forge asks for, or else GitHub's advice of a minute that doubles. Repeats grow, so they end."""
    now = _date(response, "Date") or datetime.now(UTC).timestamp()  # The forge's clock, as ours may be off.
    asked = _number(response, "Retry-After")
    if asked is None and (until := _date(response, "Retry-After")):
        asked = until - now
    reset = _number(response, "X-RateLimit-Reset")
    if asked is None and reset and response.headers.get("X-RateLimit-Remaining") == "0":
        asked = reset - now + 1
    return 60.0 * 2.0**earlier if asked is None else max(asked, 4.0**earlier)


def _number(response: "Response", header: str) -> float | None:
    digits = response.headers.get(header, "")
    return float(digits) if digits.isdecimal() and len(digits) <= 10 else None


def _date(response: "Response", header: str) -> float | None:
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(response.headers.get(header, "")).timestamp()
    except ValueError:
        return None


def _request(response: "Response") -> str:
    return f"{response.request.method} {urlsplit(response.url).path}"


def _error_line(error: object) -> str:
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("message") or f"{error.get('field')}: {error.get('code')}")
