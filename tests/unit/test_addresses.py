import pytest

from shared.core.address_guard import may_reach

PRIVATE = """10.0.0.5 172.16.0.1 192.168.1.1 127.0.0.2 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1
    :: ::1 fe80::1%eth0 fd00::1 fec0::1 ::ffff:10.0.0.5 ::10.0.0.5 64:ff9b::a00:5 2002:a00:5::"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_a_private_address_is_reached_only_if_the_site_is_on_it(address):
    assert not may_reach(address, ["127.0.0.1", "10.0.0.6"])
    assert may_reach(address, [address])


@pytest.mark.parametrize(
    "address",
    ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822", "::ffff:a00:6"],
)
def test_a_public_address_or_the_sites_own_is_reached_in_any_spelling(address):
    assert may_reach(address, ["10.0.0.6"])
