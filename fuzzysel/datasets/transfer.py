"""HTTP downloads, with a timeout, retries and error messages that name the cause."""

import logging
import ssl
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from email.message import Message
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from http.client import IncompleteRead
from time import sleep
from typing import NamedTuple
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

import certifi

from fuzzysel.core.errors import RunError

log = logging.getLogger("fuzzysel")

READ_TIMEOUT = 60.0  # seconds without a byte after which a request fails
RETRY_DELAYS = (1.0, 4.0)  # seconds before the second attempt, and before the third
MAX_RETRY_AFTER = 120.0  # seconds; a longer Retry-After is reported as an error
_MIN_LOGGED_DELAY = 5.0  # seconds; a longer wait without a notice would look like a hang
_CHUNK_SIZE = 1 << 16  # bytes

# Values of `SSLCertVerificationError.verify_code`, which are OpenSSL's X509_V_ERR_* constants.
# UNABLE_TO_GET_ISSUER_CERT, and DEPTH_ZERO_SELF_SIGNED_CERT to UNABLE_TO_VERIFY_LEAF_SIGNATURE:
_UNTRUSTED_ISSUER_CODES = (2, 18, 19, 20, 21)
# SIGNATURE_ALGORITHM_INCONSISTENCY to EC_KEY_EXPLICIT_PARAMS, the RFC 5280 checks of VERIFY_X509_STRICT:
_STRICT_VERIFICATION_CODES = range(78, 95)

# Called with the bytes received and the Content-Length, if any. They are equal when a transfer has ended.
progress_callback: ContextVar[Callable[[int, int | None], None]] = ContextVar(
    "progress_callback", default=lambda received_bytes, total_bytes: None
)


class HTTPResponse(NamedTuple):
    """The complete body and the headers of a successful response."""

    body: bytes
    headers: Message


def fetch_url(url: str) -> HTTPResponse:
    """Send one GET request to `url`, and read the complete response."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    report_progress = progress_callback.get()
    body = bytearray()
    try:
        report_progress(0, None)
        with urlopen(url, timeout=READ_TIMEOUT, context=context) as response:
            content_length = response.length
            while chunk := response.read1(_CHUNK_SIZE):
                body += chunk
                report_progress(len(body), content_length)
            if response.length:  # read1 raises no error if the server closes the connection early
                raise IncompleteRead(bytes(body), response.length)
    except HTTPError as error:
        error.close()  # it holds the connection, and only its status and headers are used
        raise
    finally:
        report_progress(len(body), len(body))
    return HTTPResponse(bytes(body), response.headers)


def call_with_retries[T](request: Callable[[], T], dataset_name: str, hint: str) -> T:
    """Call `request`, and retry it after a transient error.

    Parameters
    ----------
    request : callable
        Downloads and validates the data. Any exception counts as a failed attempt.
    dataset_name : str
        Name of the dataset, for messages.
    hint : str
        How to obtain the dataset without this download. It ends every error message.

    Returns
    -------
    result : object
        The return value of the first successful call.

    Raises
    ------
    RunError
        After a permanent error, after the last attempt, or if Retry-After exceeds `MAX_RETRY_AFTER`.

    Examples
    --------
    >>> call_with_retries(lambda: b"x,class", "iris", "Set FUZZYSEL_DATA")
    b'x,class'
    """
    delays = list(RETRY_DELAYS)
    while True:
        try:
            return request()
        except Exception as error:  # a corrupt response can raise any exception in a parser
            if not delays or _is_permanent(error):
                raise _make_download_error(error, dataset_name, hint) from error
            wait_before_retry(error, delays.pop(0), dataset_name, hint)


def wait_before_retry(error: BaseException, min_delay: float, dataset_name: str, hint: str) -> None:
    """Sleep for `min_delay` seconds, or for the Retry-After of `error` if that is longer.

    `dataset_name` and `hint` are as in `call_with_retries`. Raises RunError if Retry-After exceeds
    `MAX_RETRY_AFTER`.
    """
    retry_after = _parse_retry_after(error)
    if retry_after > MAX_RETRY_AFTER:
        raise _make_download_error(error, dataset_name, hint) from error
    if retry_after >= _MIN_LOGGED_DELAY:
        log.warning(
            "Waiting %.0f s to retry %s, as the server requests (Retry-After).", retry_after, dataset_name
        )
    if delay := max(min_delay, retry_after):
        sleep(delay)


def _is_permanent(error: BaseException) -> bool:
    """Check for a client error (4xx), or a failure to connect: no network, an unknown host or a bad certificate."""
    if isinstance(error, HTTPError):
        is_transient_status = error.code in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        return error.code < HTTPStatus.INTERNAL_SERVER_ERROR and not is_transient_status
    return isinstance(error, URLError) and not isinstance(error.reason, ConnectionResetError)


def _parse_retry_after(error: BaseException) -> float:
    """Return the Retry-After header of `error` in seconds, or 0 if it is absent, invalid or in the past."""
    if not isinstance(error, HTTPError):
        return 0.0
    value = error.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    retry_time = _parse_http_date(value)
    if retry_time is None:
        return 0.0
    # The server's Date header makes the delay independent of the local clock.
    response_time = _parse_http_date(error.headers.get("Date", "")) or datetime.now(UTC)
    return max(0.0, (retry_time - response_time).total_seconds())


def _parse_http_date(value: str) -> datetime | None:
    """Parse `value` as an HTTP-date, which is in UTC. Return None if it is invalid."""
    try:
        timestamp = parsedate_to_datetime(value)
    except ValueError, OverflowError:
        return None
    return timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)


def _make_download_error(error: BaseException, dataset_name: str, hint: str) -> RunError:
    """Build the user-facing error for a download of `dataset_name` that failed with `error`."""
    if isinstance(error, HTTPError):
        cause = _describe_http_error(error)
    elif isinstance(error, URLError) and isinstance(error.reason, ssl.SSLCertVerificationError):
        cause = _describe_certificate_error(error.reason)
    else:
        cause = str(error) or type(error).__name__
    return RunError(f"could not download {dataset_name}: {cause}. {hint}")


def _describe_http_error(error: HTTPError) -> str:
    """Describe the status of `error`, and when to retry."""
    is_server_error = error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
    category = "server error" if is_server_error else "status"
    description = f"{error.url} returned {category} {error.code}"
    if error.reason:
        description += f" ({error.reason!r})"
    retry_after = _parse_retry_after(error)
    if retry_after:
        description += f". The server requests a wait of {retry_after:,.0f} s (Retry-After)"
    if retry_after > MAX_RETRY_AFTER:
        description += f", which exceeds the limit of {MAX_RETRY_AFTER:.0f} s"
    if retry_after or is_server_error:
        description += "; try again later"
    return description


def _describe_certificate_error(error: ssl.SSLCertVerificationError) -> str:
    """Describe the cause of `error`, and a remedy that keeps certificate verification enabled."""
    reason = error.verify_message.rstrip(".")
    if error.verify_code in _STRICT_VERIFICATION_CODES:
        return (
            f"the TLS certificate chain fails Python's strict verification (VERIFY_X509_STRICT): {reason}."
            " The usual cause is a company proxy that inspects HTTPS with certificates that violate RFC 5280,"
            " which a browser may still accept. Adding them to the trust store does not help: ask the proxy's"
            " administrator to reissue them, or to exempt this download from inspection"
        )
    if error.verify_code in _UNTRUSTED_ISSUER_CODES:
        return (
            f"the issuer of the TLS certificate is not trusted: {reason}. If a company proxy inspects HTTPS, get"
            " its root certificate from its administrator, and set SSL_CERT_FILE to that PEM file"
        )
    return f"the TLS certificate failed verification: {reason}"
