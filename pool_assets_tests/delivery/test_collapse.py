"""A list that has collapsed, or lost its opt-outs, never replaces a good one unasked."""

import re

import dagster as dg
import pandas as pd
import pytest

from pool_assets.delivery.acceptance import accept
from pool_assets.delivery.safeguards import inspect_lists
from pool_assets.delivery.store import latest_delivery
from pool_assets.delivery.suppression import list_sources
from pool_assets.launch.instance import project_instance
from pool_assets.pipeline.stages import run_area
from pool_assets.project.errors import GateError, InputError
from pool_assets_tests.delivery.conftest import MODEL
from pool_assets_tests.pipeline.towns import add_town, copy_town, delivered


@pytest.fixture
def pools(strip):
    strip.configure(delivery="pictures = false")
    return [strip.pool(20 + 38 * n, n + 1) for n in range(20)]


def test_a_fall_blocks_and_names_what_fell_and_the_likely_input(strip, pools):
    poolless = [strip.pool(10 * n, 100 + n, y=20) for n in range(1, 60)]
    records = strip.records(pools + poolless)
    first = strip.deliver(*pools, addresses=records)

    lost = {"address_id": "", "number": "", "street": "", "link_status": "no_address"}
    unlinked = pools[:5] + [pool | lost for pool in pools[5:]]
    no_postcodes = [pool | {"postcode": ""} for pool in pools]
    falls = {
        r"homes fell from 20 to 5 \(75%\).*address data \(town.csv\)": (unlinked, {}),
        "usable addresses fell from 79 to 20": (pools, {"addresses": records[:20]}),
        "mailable homes fell from 20 to 0.*lost postcodes": (
            no_postcodes,
            {"addresses": records.assign(postcode="")},
        ),
        "pools fell from 20 to 10.*model .* has changed": (
            pools[::2],
            {"provenance": {"model": MODEL | {"threshold": 0.99}}},
        ),
    }
    for cause, (rows, changes) in falls.items():
        with pytest.raises(GateError, match=f"{cause}.*pool-assets accept east") as error:
            strip.deliver(*rows, **{"addresses": records} | changes)
        assert [g.name for g in error.value.gates if g.blocking and not g.passed] == ["collapse"]
    assert latest_delivery(strip.project, "east").name == first.name


def test_accepting_lets_through_that_fall_alone_and_only_once(strip, pools):
    with pytest.raises(InputError, match="nothing to accept"):
        accept(strip.project, "east")
    strip.deliver(*pools)
    for rows in (pools[:10], pools[:3], pools[:10]):
        with pytest.raises(GateError, match="collapse"):
            strip.deliver(*rows)
        accept(strip.project, "east")
    assert strip.deliver(*pools[:10]).counts["gone"] == 10
    with pytest.raises(GateError, match="from 10 to 3"):
        strip.deliver(*pools[:3])


def test_cloud_opt_outs_and_reviewers_take_homes_off_without_a_collapse(strip, pools):
    strip.deliver(*pools)
    strip.suppress("address\n" + "".join(f"{n} Main St\n" for n in range(1, 7)))
    delivery = strip.deliver(
        *pools[:7],
        coverage=strip.ground(covered=(0, 500), no_data=(500, 800)),
        rejected=pd.DataFrame(pools[7:13]),
    )
    assert [delivery.counts[n] for n in ("homes", "suppressed", "gone", "not_imaged")] == [
        1,
        6,
        6,
        7,
    ]
    changes = strip.latest("changes.csv")
    assert set(changes["change_note"][changes["change"] == "gone"]) == {
        "A reviewer found that this is not a pool."
    }


def test_a_list_emptied_to_its_header_needs_confirming(strip, pools):
    strip.suppress("Name,Address\nAnn,1 Main St\n")
    strip.deliver(*pools[:2])
    strip.suppress("Name,Address\n")
    with pytest.raises(GateError, match=r"opt_outs.csv is now empty.*pool-assets accept east"):
        strip.deliver(*pools[:2])
    assert list(strip.latest()["number"]) == ["2"]
    accept(strip.project, "east")
    assert strip.deliver(*pools[:2]).counts["homes"] == 2
    assert strip.deliver(*pools[:3]).counts["homes"] == 3


def test_a_quarter_of_an_address_file_fails_the_check_until_it_is_accepted(
    project, cli, tiny_town, tmp_path
):
    town = copy_town(tiny_town, tmp_path / "town")
    add_town(project, town, parcels=None, buildings=str(town.buildings))
    run_area(project, "town")
    whole = len(delivered(project))
    lines = town.addresses.read_text().splitlines(keepends=True)
    town.addresses.write_text("".join(lines[: len(lines) // 4]))

    result = cli("run")
    assert result.exit_code == 1
    assert re.search(r"usable addresses fell.*addresses\.csv.*accept town", result.output)
    assert len(delivered(project)) == whole
    with project_instance(project) as instance:
        key = dg.AssetCheckKey(dg.AssetKey("client_delivery"), "collapse")
        check = instance.get_latest_asset_check_evaluation_record(key)
    assert not check.evaluation.passed

    assert cli("accept", "town").exit_code == 0
    assert 0 < len(delivered(project)) < whole / 2


def test_an_emptied_list_is_refused_when_the_area_is_inspected(strip, pools):
    strip.suppress("Name,Address\nAnn,1 Main St\n")
    strip.deliver(*pools[:2])
    sources = list(list_sources(strip.project, "east"))
    assert inspect_lists(strip.project, "east", sources, {}) == [f"1 addresses in {sources[0]}"]
    strip.suppress("Name,Address\n")
    with pytest.raises(InputError, match=r"opt_outs.csv is now empty"):
        inspect_lists(strip.project, "east", sources, {})
