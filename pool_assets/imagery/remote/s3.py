"""Files in S3 and its look-alikes: read anonymously if possible, else with the user's keys.

botocore lists and signs. No request offers to pay, so a requester-pays bucket refuses them all.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from cachetools import cached

from pool_assets.http.client import Client, Policy
from pool_assets.http.remote_file import RemoteFile
from pool_assets.http.replies import RequestError, muted_logs
from pool_assets.http.urls import without_tokens
from pool_assets.imagery.files import check_file_count
from pool_assets.imagery.raster import Raster
from pool_assets.imagery.remote.cog import open_cog
from pool_assets.imagery.remote.source import Opened, RemoteSource
from pool_assets.project.errors import InputError

_CREDENTIAL_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)
_GEOTIFF = (".tif", ".tiff")


@dataclass(frozen=True)
class S3Object:
    bucket: str
    key: str
    endpoint: str | None
    region: str
    is_private: bool = False

    def signed(self, client: Client) -> str:
        with self.api(client) as s3:
            return s3.generate_presigned_url("get_object", {"Bucket": self.bucket, "Key": self.key})

    @contextmanager
    def api(self, client: Client) -> Iterator[Any]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            with muted_logs():
                yield _connect(replace(self, key=""), client.policy)
        except ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            raise RequestError(f"S3 answered {error.response['Error']['Code']}", status) from None
        except BotoCoreError as error:
            raise RequestError(without_tokens(str(error))) from None


def open_s3(source: RemoteSource) -> Opened:
    def open_object(found: S3Object) -> Raster:
        name = f"s3://{found.bucket}/{found.key}"
        return open_cog(found, replace(source, label=name, identity=name))

    return source.client.map(open_object, find_objects(source.url, source.client)), []


def find_objects(url: str, client: Client) -> list[S3Object]:
    """The object at `s3://bucket/key`, or the GeoTIFFs under a prefix or matching a glob."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    usual = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or "us-east-1"
    wanted = S3Object(bucket, key, _endpoint(), usual)
    wanted = replace(wanted, region=_region_of(wanted, client))
    try:
        return _find(wanted, client)
    except RequestError as refusal:
        if refusal.status not in (401, 403):
            raise
    if not any(name in os.environ for name in _CREDENTIAL_VARIABLES):
        raise InputError(
            f"{url} is not public. Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY. Requester-pays buckets are never read."
        )
    return _find(replace(wanted, is_private=True), client)


def _find(wanted: S3Object, client: Client) -> list[S3Object]:
    if wanted.key.lower().endswith(_GEOTIFF) and "*" not in wanted.key:
        RemoteFile.at(wanted, client)
        return [wanted]
    pattern = wanted.key if "*" in wanted.key else f"{wanted.key.rstrip('/')}/*".lstrip("/")
    label, found = f"s3://{wanted.bucket}/{pattern}", list[S3Object]()
    with wanted.api(client) as s3:
        pages = s3.get_paginator("list_objects_v2")
        for page in pages.paginate(Bucket=wanted.bucket, Prefix=pattern.partition("*")[0]):
            keys = (entry["Key"] for entry in page.get("Contents", ()))
            images = (key for key in keys if key.lower().endswith(_GEOTIFF))
            found += [replace(wanted, key=key) for key in images if fnmatchcase(key, pattern)]
            check_file_count(len(found), label)
    if not found:
        raise InputError(f"There is no GeoTIFF at {label}. Check the bucket and prefix.")
    return found


def _region_of(wanted: S3Object, client: Client) -> str:
    """A bucket names its region even as it refuses. The refusal of an object need not."""
    with wanted.api(client) as s3:
        try:
            reply = s3.list_objects_v2(Bucket=wanted.bucket, Prefix=wanted.key, MaxKeys=1)
        except s3.exceptions.ClientError as refusal:
            reply = refusal.response
    return reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region", wanted.region)


def _endpoint() -> str | None:
    """Another S3 service, as named to the AWS tools or to GDAL."""
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_S3_ENDPOINT")
    endpoint = next(filter(None, map(os.environ.get, names)), None)
    if endpoint and "://" not in endpoint:
        is_plain = os.environ.get("AWS_HTTPS", "").upper() in ("NO", "FALSE", "OFF")
        endpoint = f"{'http' if is_plain else 'https'}://{endpoint}"
    return endpoint


@cached({}, condition=threading.Condition())
def _connect(place: S3Object, policy: Policy) -> Any:
    import botocore.config
    import botocore.session

    config = botocore.config.Config(
        signature_version="s3v4" if place.is_private else botocore.UNSIGNED,
        # Amazon's certificates do not cover a host name with a dotted bucket in it.
        s3={"addressing_style": "path" if place.endpoint or "." in place.bucket else "virtual"},
        retries={"mode": "standard", "max_attempts": policy.retries},
        connect_timeout=policy.timeout_s,
        read_timeout=policy.timeout_s,
    )
    session = botocore.session.Session()
    return session.create_client("s3", place.region, endpoint_url=place.endpoint, config=config)
