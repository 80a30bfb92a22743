"""Each vendor's errors as (status, body, headers), reconstructed from public reports and client source.

None was recorded from a vendor's server, so real ones may differ.
"""

import time

NAMES = ("usage_limit", "auth", "rate_limit", "context", "overloaded", "no_credit")
RESETS_IN = 3 * 3600
OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."


def reply(name, api, user_agent):
    """Kimi and Grok speak OpenAI's APIs, but their own servers word some errors differently."""
    if api == "messages":
        return _anthropic()[name]
    if api == "gemini":
        return _google()[name]
    agent = user_agent.lower()
    return (_openai(api) | (_moonshot() if "kimi" in agent else _xai() if "grok" in agent else {}))[name]


def _anthropic():
    def error(status, kind, message, headers=()):
        return status, {"type": "error", "error": {"type": kind, "message": message}}, headers

    plan = {"status": "rejected", "reset": int(time.time()) + RESETS_IN, "representative-claim": "five_hour"}
    spent = {f"anthropic-ratelimit-unified-{key}": value for key, value in plan.items()} | {"retry-after": RESETS_IN}
    too_fast = "This request would exceed the rate limit for your organization of 30,000 input tokens per minute."
    return {
        "usage_limit": error(429, "rate_limit_error", "This request would exceed your account's rate limit.", spent),
        "auth": error(401, "authentication_error", "invalid x-api-key", {"x-should-retry": "false"}),
        "rate_limit": error(429, "rate_limit_error", too_fast, {"retry-after": 2}),
        "context": error(400, "invalid_request_error", "prompt is too long: 1250000 tokens > 1000000 maximum"),
        "overloaded": error(529, "overloaded_error", "Overloaded"),
        "no_credit": error(400, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."),
    }


def _google():
    def error(code, status, message, **details):
        typed = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **fields} for kind, fields in details.items()]
        return code, {"error": {"code": code, "message": message, "status": status, "details": typed}}, {}

    def quota(period):
        return {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}

    too_long = "The input token count (1250000) exceeds the maximum number of tokens allowed (1048576)."
    return {
        "usage_limit": error(
            429,
            "RESOURCE_EXHAUSTED",
            "You have exhausted your capacity on this model. Your quota will reset after 3h0m0s.",
            ErrorInfo={"reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"},
            RetryInfo={"retryDelay": f"{RESETS_IN}s"},
        ),
        "auth": error(401, "UNAUTHENTICATED", "Request had invalid authentication credentials."),
        "rate_limit": error(
            429,
            "RESOURCE_EXHAUSTED",
            f"{OVER_QUOTA} Please retry in 2s.",
            QuotaFailure=quota("Minute"),
            RetryInfo={"retryDelay": "2s"},
        ),
        "context": error(400, "INVALID_ARGUMENT", too_long),
        "overloaded": error(503, "UNAVAILABLE", "The model is overloaded. Please try again later."),
        # A key with no billing behind it runs into the free tier's daily quota.
        "no_credit": error(429, "RESOURCE_EXHAUSTED", OVER_QUOTA, QuotaFailure=quota("Day")),
    }


def _openai_error(status, kind, code, message, headers=(), **fields):
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code, **fields}}, headers


def _openai(api):
    plan = {"plan_type": "plus", "resets_at": int(time.time()) + RESETS_IN, "resets_in_seconds": RESETS_IN}
    too_fast = "Rate limit reached on tokens per min (TPM): Limit 30000, Used 29000. Please try again in 2s."
    too_long = {
        "responses": "Your input exceeds the context window of this model. Please adjust your input and try again.",
        "chat": "This model's maximum context length is 128000 tokens. Your messages resulted in 250000 tokens.",
    }
    busy = "Our servers are currently overloaded. Please try again later."
    return {
        "usage_limit": _openai_error(429, "usage_limit_reached", None, "The usage limit has been reached", **plan),
        "auth": _openai_error(401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
        "rate_limit": _openai_error(429, "tokens", "rate_limit_exceeded", too_fast, {"retry-after": 2}),
        "context": _openai_error(400, "invalid_request_error", "context_length_exceeded", too_long[api]),
        "overloaded": _openai_error(503, "service_unavailable_error", "server_is_overloaded", busy),
        "no_credit": _openai_error(429, "insufficient_quota", "insufficient_quota", OVER_QUOTA),
    }


def _moonshot():
    spent = "You've reached your usage limit for this billing cycle. Your quota will be refreshed in the next cycle."
    empty = "Your account is suspended due to insufficient balance, please recharge your account."
    return {
        "usage_limit": _openai_error(403, "access_terminated_error", None, spent),
        "no_credit": _openai_error(429, "exceeded_current_quota_error", None, empty),
    }


def _xai():
    empty = "Your team has either used all available credits or reached its monthly spending limit."
    too_long = "This model's maximum prompt length is 256000 but the request contains 300000 tokens."
    return {
        "usage_limit": (402, {"error": "Grok Build usage balance exhausted"}, {}),
        "no_credit": (403, {"code": "permission-denied", "error": empty}, {}),
        "context": (400, {"code": "invalid-argument", "error": too_long}, {}),
    }
