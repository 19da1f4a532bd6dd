"""Checks a request's AWS Signature Version 4."""

import calendar
import hashlib
import hmac
import re
import time
from urllib.parse import quote

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/([^,]+), ?SignedHeaders=([^,]+), ?Signature=(\w+)"
)


def digest(data):
    return hashlib.sha256(data).hexdigest()


def canonical(request, signed):
    """Every service but S3 escapes the path a second time."""
    query = sorted(
        (quote(name, safe=""), quote(text, safe=""))
        for name, text in request.query.items()
    )
    headers = [
        f"{name}:{' '.join(request.headers.get(name, '').split())}" for name in signed
    ]
    return "\n".join(
        [request.method, quote(request.path), "&".join(map("=".join, query))]
        + [*headers, "", ";".join(signed), digest(request.body)]
    )


def objection(request, key_id, secret, region, service):
    """Gives what is wrong with the signature, or None."""
    given = AUTHORIZATION.fullmatch(request.headers.get("Authorization", ""))
    date = request.headers.get("X-Amz-Date", "")
    if not given or not re.fullmatch(r"\d{8}T\d{6}Z", date):
        return "Missing Authentication Token"
    if given[1] != key_id:
        return "The security token included in the request is invalid."
    scope, signed = f"{date[:8]}/{region}/{service}/aws4_request", given[3].split(";")
    if given[2] != scope:
        return f"Credential should be scoped to {scope}"
    if signed != sorted(signed) or not {"host", "x-amz-date"} <= set(signed):
        return "SignedHeaders must be sorted, and have host and x-amz-date"
    if abs(calendar.timegm(time.strptime(date, "%Y%m%dT%H%M%SZ")) - time.time()) > 300:
        return "Signature expired"
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    summary = digest(canonical(request, signed).encode())
    text = f"AWS4-HMAC-SHA256\n{date}\n{scope}\n{summary}"
    if hmac.digest(key, text.encode(), "sha256").hex() != given[4]:
        return (
            "The request signature we calculated does not match the one you provided."
        )
    return None
