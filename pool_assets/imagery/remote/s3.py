"""Files in S3 and its look-alikes: read anonymously if possible, else with the user's keys."""

import os
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree

from pool_assets.http.client import Client, RequestError, muted_logs
from pool_assets.imagery.files import check_file_count
from pool_assets.project.errors import InputError, require_extra

_CREDENTIAL_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
)


@dataclass(frozen=True)
class S3Address:
    """`region` is set once the bucket turns out to need credentials.

    Requests never offer to pay, so a requester-pays bucket refuses them.
    """

    bucket: str
    key: str
    endpoint: str | None
    region: str | None = None

    def signed(self, client: Client) -> str:
        if self.region:
            return self._presign("get_object", Key=self.key)
        return f"{self._bucket_url()}/{quote(self.key)}"

    def listing_url(self, prefix: str, token: str) -> str:
        if self.region:
            more = {"ContinuationToken": token} if token else {}
            return self._presign("list_objects_v2", Prefix=prefix, **more)
        more = {"continuation-token": token} if token else {}
        return f"{self._bucket_url()}/?{urlencode({'list-type': 2, 'prefix': prefix, **more})}"

    def _bucket_url(self) -> str:
        if self.endpoint:
            return f"{self.endpoint}/{self.bucket}"
        return f"https://{self.bucket}.s3.amazonaws.com"

    def _presign(self, operation: str, **parameters: Any) -> str:
        from botocore.exceptions import BotoCoreError

        try:
            with muted_logs():
                signer = _signer(self.endpoint, self.region)
                return signer.generate_presigned_url(
                    operation, {"Bucket": self.bucket, **parameters}
                )
        except BotoCoreError as error:
            raise RequestError(f"the AWS credentials cannot be used ({error})") from None


def find_objects(url: str, client: Client) -> list[S3Address]:
    """The object at `s3://bucket/key`, or the GeoTIFFs under a prefix or matching a glob."""
    bucket, _, key = url.removeprefix("s3://").partition("/")
    address = S3Address(bucket, key, _endpoint())
    if key.lower().endswith((".tif", ".tiff")) and "*" not in key:
        try:
            client.request(address.signed(client), {"Range": "bytes=0-0"})
        except RequestError as error:
            return [_with_credentials(address, error)]
        return [address]
    pattern = key if "*" in key else f"{key.rstrip('/')}/*".lstrip("/")
    try:
        keys = _list(address, pattern, client)
    except RequestError as error:
        address = _with_credentials(address, error)
        keys = _list(address, pattern, client)
    if not keys:
        raise InputError(f"There is no GeoTIFF at {url}. Check the bucket and prefix.")
    return [replace(address, key=key) for key in keys]


def _list(address: S3Address, pattern: str, client: Client) -> list[str]:
    keys, token = [], ""
    while True:
        reply = client.request(address.listing_url(pattern.partition("*")[0], token))
        try:
            page = ElementTree.fromstring(reply.content)
        except ElementTree.ParseError:
            raise RequestError("the reply is not a list of objects", reply.status) from None
        names = [element.text or "" for element in page.iterfind("{*}Contents/{*}Key")]
        if page.findtext("{*}EncodingType") == "url":
            names = [unquote_plus(name) for name in names]
        images = (name for name in names if name.lower().endswith((".tif", ".tiff")))
        keys += [name for name in images if fnmatchcase(name, pattern)]
        check_file_count(len(keys), f"s3://{address.bucket}/{pattern}")
        if not (token := page.findtext("{*}NextContinuationToken") or ""):
            return keys


def _with_credentials(address: S3Address, refusal: RequestError) -> S3Address:
    if refusal.status not in (401, 403):
        raise refusal
    if not any(name in os.environ for name in _CREDENTIAL_VARIABLES):
        raise InputError(
            f"s3://{address.bucket}/{address.key} is not public. Set AWS_PROFILE, or "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Requester-pays buckets are never read."
        )
    require_extra("s3", "A private S3 bucket", "botocore")
    region = refusal.headers.get("x-amz-bucket-region") or os.environ.get("AWS_REGION")
    return replace(address, region=region or os.environ.get("AWS_DEFAULT_REGION", "us-east-1"))


def _endpoint() -> str | None:
    """Another S3 service, as named to the AWS tools or to GDAL."""
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_S3_ENDPOINT")
    endpoint = next(filter(None, map(os.environ.get, names)), None)
    if endpoint and "://" not in endpoint:
        is_plain = os.environ.get("AWS_HTTPS", "").upper() in ("NO", "FALSE", "OFF")
        endpoint = f"{'http' if is_plain else 'https'}://{endpoint}"
    return endpoint and endpoint.rstrip("/")


@cache
def _signer(endpoint: str | None, region: str) -> Any:
    import botocore.session
    from botocore.config import Config

    config = Config(
        signature_version="s3v4", s3={"addressing_style": "path" if endpoint else "virtual"}
    )
    return botocore.session.Session().create_client(
        "s3", region, endpoint_url=endpoint, config=config
    )
