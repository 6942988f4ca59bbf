"""Finds the service that a URL leads to, without the network, and keeps connections to that one."""

import errno
import hashlib
import importlib
import os
import re
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ringscribe._buckets.options import ADDRESS_NAMES, SECRET_NAME, is_public, without_login

S3 = ("s3", "s3a")
_GCS = ("gs", "gcs")
_AZURE = ("abfs", "abfss", "az")
_AMAZON = re.compile(
    r"s3(?:-fips)?(?:\.dualstack)?(?:[.-](?P<region>[a-z-]+-\d+))?\.amazonaws\.com(?:\.cn)?"
)


class Endpoint(NamedTuple):
    """It holds no credentials."""

    service: str
    """The same for all spellings of one service, and different for any other."""
    address: str
    """As it was spelled. Empty for a provider's own service."""


def protocol_of(url: str) -> str:
    return url.partition("://")[0].rpartition("::")[2]


def resolve(url: str, options: Mapping[str, Any]) -> Endpoint:
    """Raises ValueError if the configuration that decides it cannot be read."""
    protocol, given = protocol_of(url), _settings(url, options)
    if protocol in S3:
        return _resolve_s3(url, given)
    if protocol in _GCS:
        address = without_login(given_address(given) or os.getenv("STORAGE_EMULATOR_HOST", ""))
        return Endpoint(spelled_plainly(address), address)
    if protocol in _AZURE:
        given = _with_azure_account(given)
    service = describe(given)
    # Any option that is not known here may choose the service.
    if unknown := sorted(_unknown(given)):
        digest = hashlib.sha256(ascii(unknown).encode()).hexdigest()[:8]
        service = f"{service} options={digest}".lstrip()
    return Endpoint(service, without_login(given_address(given)))


def pinned(url: str, options: Mapping[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    """The options for a connection to the endpoint, whatever the surroundings say by now.

    Raises OSError if they would lead to another.
    """
    protocol, given = protocol_of(url), _settings(url, options)
    if protocol in S3:
        client = {**(given.get("client_kwargs") or {})}
        client.pop("endpoint_url", None)
        given.update(endpoint_url=endpoint.address or None, client_kwargs=client)
        if not endpoint.address:
            config = given.get("config_kwargs") or {}
            given["config_kwargs"] = {**config, "ignore_configured_endpoint_urls": True}
    result = {**options, protocol: given} if _is_chained(url) else given
    if (found := resolve(url, result).service) != endpoint.service:
        raise OSError(
            errno.ENXIO,
            f"the writer was opened on the service {endpoint.service or 'default'!r}, but its "
            f"options and configuration now lead to {found or 'default'!r}",
        )
    return result


def given_address(given: Mapping[str, Any]) -> str:
    client = given.get("client_kwargs") or {}
    return str(given.get("endpoint_url") or client.get("endpoint_url") or "")


def describe(given: Mapping[str, Any]) -> str:
    """What the options themselves say of the service."""
    others = [f"{name}={given[name]}" for name in ADDRESS_NAMES[1:] if given.get(name)]
    return " ".join([spelled_plainly(given_address(given)), *map(without_login, others)]).strip()


def spelled_plainly(address: str) -> str:
    parts = urllib.parse.urlsplit(without_login(address).strip())
    if not parts.hostname:
        return without_login(address)
    host = parts.hostname.rstrip(".")
    if amazon := _AMAZON.fullmatch(host):
        return _amazon(amazon["region"])
    host = {"localhost": "127.0.0.1"}.get(host, f"[{host}]" if ":" in host else host)
    is_usual = parts.port in (None, {"http": 80, "https": 443}.get(parts.scheme))
    return f"{parts.scheme}://{host}{'' if is_usual else f':{parts.port}'}{parts.path.rstrip('/')}"


def _is_chained(url: str) -> bool:
    return "::" in url.partition("://")[0]


def _settings(url: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """What fsspec gives the file system that reaches the service, with its own configuration."""
    protocol, fsspec = protocol_of(url), importlib.import_module("fsspec")
    own = {**(options.get(protocol) or {}), **({} if _is_chained(url) else options)}
    own.pop(protocol, None)
    return dict(fsspec.config.apply_config(fsspec.get_filesystem_class(protocol), own))


def _resolve_s3(url: str, given: Mapping[str, Any]) -> Endpoint:
    if address := without_login(given_address(given)):
        return Endpoint(spelled_plainly(address), address)
    sessions, providers, errors = (
        importlib.import_module(f"botocore.{name}")
        for name in ("session", "configprovider", "exceptions")
    )
    chosen = {**(given.get("config_kwargs") or {}), **(given.get("client_kwargs") or {})}
    try:
        session = given.get("session") or sessions.Session(profile=given.get("profile"))

        def setting(option: str, variable: str) -> Any:
            value = chosen.get(option)
            return session.get_config_variable(variable) if value is None else value

        if not setting("ignore_configured_endpoint_urls", "ignore_configured_endpoint_urls"):
            files = session.full_config, session.get_scoped_config()
            if address := providers.ConfiguredEndpointProvider(*files, "s3").provide():
                return Endpoint(spelled_plainly(address), without_login(address))
        return Endpoint(_amazon(setting("region_name", "region")), "")
    except errors.BotoCoreError as error:
        raise ValueError(f"ringscribe: cannot tell the endpoint of {url!r}: {error}") from None


def _amazon(region: str | None) -> str:
    """The regions of a partition share their buckets."""
    sessions, errors = (importlib.import_module(f"botocore.{n}") for n in ("session", "exceptions"))
    try:
        partition = sessions.Session().get_partition_for_region(region or "us-east-1")
    except errors.UnknownRegionError:
        partition = "aws"
    return f"Amazon S3 ({partition})"


def _with_azure_account(given: Mapping[str, Any]) -> dict[str, Any]:
    text = given.get("connection_string") or os.getenv("AZURE_STORAGE_CONNECTION_STRING", "")
    fields = {name.lower(): value for name, value in re.findall(r"(\w+)=([^;]*)", text)}
    name = given.get("account_name") or os.getenv("AZURE_STORAGE_ACCOUNT_NAME")
    found = {"account_name": fields.get("accountname", name)}
    return {**given, **found, "endpoint_url": fields.get("blobendpoint")}


def _unknown(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Those that are neither public nor named as credentials. An object counts by its type."""
    for name, value in options.items():
        if is_public(name, value) or SECRET_NAME.search(str(name)):
            continue
        if isinstance(value, Mapping):
            yield from _unknown(value)
        else:
            is_text = isinstance(value, str | bytes | os.PathLike)
            yield str(name), os.fsdecode(value) if is_text else type(value).__name__
