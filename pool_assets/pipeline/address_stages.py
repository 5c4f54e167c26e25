"""The stages that give each pool an address."""

from typing import TYPE_CHECKING

from pool_assets.pipeline.graph import Facts, Step, stage
from pool_assets.pipeline.outline_stages import TABLE, layers_for_linking
from pool_assets.project.artefacts import Artefact
from pool_assets.project.files import write_json
from pool_assets.project.folder import Project
from pool_assets.project.settings.delivery import DeliverySettings
from pool_assets.project.settings.geocoder import GeocoderSettings
from pool_assets.project.settings.linking import LinkingSettings

if TYPE_CHECKING:
    from pool_assets.delivery.gates import Gate
    from pool_assets.pipeline.sources import AreaSources
    from pool_assets.review.verdicts import VerdictStore

ORIGINS_NAME = "origins.json"


@stage(code_version=1, table="addresses")
def address_layers(step: Step, study_area: Artefact, address_files: AreaSources) -> Facts:
    """The area's addresses, parcels, buildings, streets and postcodes, in standard columns."""
    from pool_assets.addresses.open_data import credits_of

    layers, files = address_files.address_layers(), address_files.address_sources
    layers.save(step.folder)
    origins = {"sources": files, "credits": credits_of(files.values())}
    write_json(step.folder / ORIGINS_NAME, origins)
    counts = {role: note["rows"] for role, note in layers.notes.items()}
    summary = ", ".join(f"{count:,} {role}" for role, count in counts.items())
    return {"summary": summary or "no address files", **counts, "files": layers.describe()}


def _unanswered(project: Project, result: Artefact) -> str:
    if "answers_expire_at" in result.metadata:
        from pool_assets.addresses.geocoders import has_expired

        if has_expired(result.metadata):
            return "the geocoder's answers have expired"
    return "the geocoder has not answered for every pool" if "pending" in result.metadata else ""


@stage(code_version=5, table="links", unfinished=_unanswered)
def geocoded_addresses(
    step: Step,
    address_layers: Artefact,
    pool_points: Artefact,
    pool_outlines: Artefact,
    building_outlines: Artefact,
    nearby_outlines: Artefact,
    plot_outlines: Artefact,
    link_verdicts: VerdictStore,
    linking_settings: LinkingSettings,
    geocoder_settings: GeocoderSettings,
) -> Facts:
    """One row for each pool, with its best address, the runner-up and a confidence."""
    from pool_assets.addresses.geocoders import answers_expire_at, geocode_links
    from pool_assets.addresses.linking import address_gaps, link_pools
    from pool_assets.delivery.gates import enforce
    from pool_assets.review.link_verdicts import apply_link_verdicts

    if geocoder_settings.provider != "local":
        # Pay for no answer that the delivery would refuse.
        enforce(step.upstream_gates())
    pools = pool_points.read("pools")
    footprints = nearby_outlines if nearby_outlines.has(TABLE) else building_outlines
    layers = layers_for_linking(address_layers, footprints, plot_outlines)
    choices = link_verdicts.link_choices(pools)
    choices = {pool_id: choices[pool_id] for pool_id in choices.keys() & set(pools["pool_id"])}
    outlines = None
    if pool_outlines.has(TABLE):
        outlines = pool_outlines.read(TABLE).set_index("pool_id").geometry.reindex(pools["pool_id"])
    links = link_pools(pools, layers, linking_settings, choices=choices, outlines=outlines)
    links = geocode_links(
        links, layers, geocoder_settings, step.project, linking=linking_settings, choices=choices
    )
    links = apply_link_verdicts(links, link_verdicts)
    links.to_parquet(step.folder / "links.parquet")
    address_gaps(links, layers).to_parquet(step.folder / "gaps.parquet")
    counts = {"linked": 0} | links["link_status"].value_counts().to_dict()
    summary = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    return {
        "summary": summary.replace("_", " "),
        **counts,
        "methods": links["link_method"].value_counts().to_dict(),
        **answers_expire_at(links),
    }


@geocoded_addresses.check(blocking=False)
def address_share(geocoded_addresses: Artefact, delivery_settings: DeliverySettings) -> Gate:
    """Enough of the pools have an address. Those with none are delivered for review."""
    from pool_assets.delivery import gates

    return gates.address_share(geocoded_addresses.read("links"), delivery_settings)
