"""The sources that stages may name as arguments, and the observed assets that stand for them."""

from typing import TYPE_CHECKING, Any

from pool_assets.pipeline import register_stage  # noqa: F401
from pool_assets.pipeline.graph import SOURCES, STAGES, Facts, Source
from pool_assets.pipeline.pool_stages import boundary_of
from pool_assets.project.errors import InputError
from pool_assets.project.files import file_sha256, fingerprint
from pool_assets.project.folder import SHIPPED_MODELS

if TYPE_CHECKING:
    from pool_assets.pipeline.runner import AreaRun
    from pool_assets.pipeline.search_limit import SearchLimit

OBSERVED_ASSETS = {
    "boundary": "The area's boundary file or box, else its imagery's footprint; any search limit.",
    "imagery": "The area's image files or service. They are read in place.",
    "address_files": "The area's addresses, parcels, buildings, streets and postcodes.",
    "verdicts": "What reviewers have decided on the area's ground, and their audits.",
    "settings": "The settings in pool_assets.toml that change a result.",
    "suppression_lists": "The lists of addresses that are never delivered.",
}


def _ground(run: AreaRun) -> Any:
    """The stored boundary, which unlike the source's needs no imagery opened."""
    return boundary_of(run.project.artefacts.require("study_area", run.name))


def _address_files(run: AreaRun) -> Facts:
    if not (run.may_download or run.sources.is_downloaded):
        raise InputError("its address data is due to be downloaded")
    return run.sources.address_inputs()


def _search_limit(run: AreaRun) -> SearchLimit | None:
    from pool_assets.addresses.layers import AddressLayers
    from pool_assets.pipeline.search_limit import SearchLimit

    if not (reach_m := run.sources.area.search_within_m):
        return None
    # Not a parent of `imagery_tiles`, or every area would be planned and scanned for new addresses.
    layers = run.build(STAGES["address_layers"])
    return SearchLimit.of(AddressLayers.load(layers.folder), reach_m)


def _search_limit_facts(run: AreaRun) -> Facts:
    reach_m = run.sources.area.search_within_m
    return {"search_within_m": reach_m, **_address_files(run)} if reach_m else {}


def _link_verdicts(run: AreaRun) -> Facts:
    from pool_assets.review.link_verdicts import link_signature

    return {"address_verdicts": link_signature(run.verdicts, _ground(run))}


def _linker(run: AreaRun) -> Facts:
    files = sorted(path for path in (SHIPPED_MODELS / "linker").iterdir() if path.suffix != ".md")
    return {
        "linker": fingerprint([file_sha256(file) for file in files]),
        "linking_settings": run.settings.linking.model_dump(mode="json"),
    }


def _suppression_lists(run: AreaRun) -> Facts:
    from pool_assets.delivery.publish import delivery_inputs

    inputs = delivery_inputs(run.project, run.name)
    return {"suppression_lists": {key: inputs[key] for key in inputs.keys() - {"settings"}}}


SOURCES.update(
    boundary=Source(
        "boundary",
        lambda run: run.sources.boundary,
        lambda run: {"boundary": fingerprint(run.sources.boundary.wkb_hex)},
    ),
    search_limit=Source("boundary", _search_limit, _search_limit_facts),
    imagery=Source(
        "imagery",
        lambda run: run.sources.imagery,
        lambda run: {"imagery": run.sources.imagery.signature},
    ),
    address_files=Source("address_files", lambda run: run.sources, _address_files),
    tax_roll=Source(
        "address_files",
        lambda run: run.sources,
        lambda run: {"tax_roll": run.sources.roll_signature()},
    ),
    production_model=Source(
        "production_model", lambda run: run.model, lambda run: {"model": run.model.model.hash}
    ),
    verdicts=Source(
        "verdicts",
        lambda run: run.verdicts,
        lambda run: {"verdicts": run.verdicts.signature(_ground(run))},
    ),
    link_verdicts=Source("verdicts", lambda run: run.verdicts, _link_verdicts),
    audit=Source(
        "verdicts",
        lambda run: run.observe("audit")["audit"],
        lambda run: {"audit": run.verdicts.audit_result(run.name)},
    ),
    detector_settings=Source(
        "settings",
        lambda run: run.settings.detector,
        lambda run: {"threshold": run.settings.detector.threshold},
    ),
    linking_settings=Source("settings", lambda run: run.settings.linking, _linker),
    geocoder_settings=Source(
        "settings",
        lambda run: run.settings.geocoder,
        # Hashed, as a server's URL may hold a password.
        lambda run: {"geocoder_settings": fingerprint(run.settings.geocoder.model_dump())},
    ),
    delivery_settings=Source(
        "settings",
        lambda run: run.settings.delivery,
        lambda run: {"delivery_settings": run.settings.delivery.model_dump(mode="json")},
    ),
    suppression_lists=Source(
        "suppression_lists", lambda run: run.observe("suppression_lists"), _suppression_lists
    ),
)
