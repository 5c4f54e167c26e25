"""Remote imagery through the commands, as far as the delivery."""

from pool_assets.delivery.store import latest_delivery
from pool_assets.imagery import open_imagery
from pool_assets_tests.imagery import servers


def test_case_14_a_failing_tile_server_leaves_the_last_delivery(cli, project, server, town):
    url = servers.serve_xyz(server, town.imagery) + "?key=SECRET"
    west, south, east, north = open_imagery(town.imagery).footprint.buffer(-5e-4).bounds
    box = f"--bbox={west},{south},{east},{north}"
    added = cli("area", "add", "town", "--imagery", url, box, "--addresses", town.addresses)
    assert "zoom 19" in added.output
    good = cli("run", "town")
    assert good.exit_code == 0, good.output
    delivered = latest_delivery(project, "town")

    servers.fail_a_third(server, (204, {}, b""))
    bad = cli("run", "town")

    assert bad.exit_code == 1
    assert server.url in bad.output
    assert latest_delivery(project, "town").name == delivered.name
    assert "SECRET" not in added.output + good.output + bad.output
    files = (path for path in project.root.rglob("*") if path.is_file())
    assert [path for path in files if b"SECRET" in path.read_bytes()] == [project.settings_file]
