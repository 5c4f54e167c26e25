"""GDAL's options, cache and messages."""

import logging
import os
import re
import warnings
from functools import cache

import rasterio
from rasterio.env import set_gdal_config
from rasterio.errors import NotGeoreferencedWarning

from pool_assets.http.urls import without_tokens

_CACHE_MB_PER_CORE = 128
_MOST_CACHE_MB = 2048
# The only way to learn which of a VRT's members failed.
_FILE_AT_FAULT = re.compile(r"(.+\.\w+), band \d")

# Files with no place on the ground are refused with a better message.
warnings.filterwarnings("ignore", category=NotGeoreferencedWarning, module="rasterio")


def _hide_tokens(record: logging.LogRecord) -> bool:
    """GDAL fetches a VRT's remote members itself, and quotes their URLs."""
    record.msg, record.args = without_tokens(record.getMessage()), None
    return True


for _name in ("rasterio._env", "rasterio._err"):
    logging.getLogger(_name).addFilter(_hide_tokens)


def gdal_environment() -> rasterio.Env:
    _bound_block_cache()
    return rasterio.Env(
        # Without these two, the lost part of a cut-off JPEG or PNG passes for ground.
        GDAL_ERROR_ON_LIBJPEG_WARNING=True,
        GDAL_PNG_WHOLE_IMAGE_OPTIM=False,
        # A VRT's own threads would run without these options. Callers have threads already.
        VRT_NUM_THREADS=1,
        GDAL_HTTP_MAX_RETRY=3,
        GDAL_HTTP_RETRY_DELAY=1,
    )


@cache
def _bound_block_cache() -> None:
    """GDAL would take 5% of the machine's memory; a row of tiles for each thread is enough."""
    if "GDAL_CACHEMAX" not in os.environ:
        megabytes = min(_CACHE_MB_PER_CORE * (os.cpu_count() or 1), _MOST_CACHE_MB)
        set_gdal_config("GDAL_CACHEMAX", megabytes * 2**20)


def root_cause(error: BaseException) -> str:
    """GDAL's own words, which rasterio keeps at the end of a chain."""
    member = ""
    while error.__cause__ is not None:
        error = error.__cause__
        if found := _FILE_AT_FAULT.match(str(error)):
            member = f" (in {found[1]})"
    return without_tokens(str(error).strip() + member)
