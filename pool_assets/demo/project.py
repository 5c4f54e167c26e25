"""Setting up the generated town as a study area, away from anything real."""

from pool_assets.demo.town import Town, write_town
from pool_assets.pipeline.areas import add_area
from pool_assets.project.folder import Project
from pool_assets.project.settings.area import AreaSettings

DEMO_AREA = "demo"
_TOWN_FOLDER = "generated_town"


def demo_project(project: Project, *, cycles: bool) -> Project:
    """The project itself if it holds nothing but the demo, else a folder inside it.

    Cycles always get their own, or a model taught on drawings would judge real areas added later.
    """
    if cycles:
        return Project(project.root / "demo-cycles")
    settings = project.settings()
    real_areas = any(
        name != DEMO_AREA or not area.imagery.startswith(f"{_TOWN_FOLDER}/")
        for name, area in settings.areas.items()
    )
    # Such as a geocoder that charges for each request.
    own_settings = settings.model_dump(exclude_defaults=True, exclude={"areas"})
    in_use = real_areas or own_settings or project.checkpoints.exists()
    return Project(project.root / "demo") if in_use else project


def add_town(project: Project, *, cycles: bool) -> Town:
    """Draw the town, unless it is there already, and record it as the area `demo`."""
    town = Town.at(project.root / _TOWN_FOLDER)
    if not town.truth.exists():
        # Cycles need ground to split, and something that the starter model gets wrong.
        write_town(project.root / _TOWN_FOLDER, size_m=900 if cycles else 600, quirks=cycles)
    if DEMO_AREA not in project.settings().areas:
        roles = ("imagery", "addresses", "parcels", "buildings", "streets")
        files = {role: f"{_TOWN_FOLDER}/{getattr(town, role).name}" for role in roles}
        add_area(project, DEMO_AREA, AreaSettings.model_validate(files))
    return town
