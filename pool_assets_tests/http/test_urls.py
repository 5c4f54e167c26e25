import pytest

from pool_assets.http.urls import public_url


@pytest.mark.parametrize("password", ["plain", "with/slash", "with?query", "with#hash"])
def test_a_password_is_never_shown(password):
    assert public_url(f"http://me:{password}@127.0.0.1:81/a.tif") == "http://127.0.0.1:81/a.tif"


def test_a_port_is_not_taken_for_a_password():
    assert public_url("http://127.0.0.1:81/1/2/3@2x.png") == "http://127.0.0.1:81/1/2/3@2x.png"
