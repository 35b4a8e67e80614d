import pytest

from support.site import NO_CLI


@pytest.fixture(scope="module")
def shared_server(shared_site, shared_web):
    upwork = {"client_id": "client", "client_secret": "dummy-client-secret", "refresh_token": "refresh-1"}
    return shared_site.serve(
        **shared_site.desk(shared_web),
        **{f"providers__upwork__{name}": value for name, value in upwork.items()},
        providers__scrape_creators__api_key="dummy-scrape-key",
        claude__path=NO_CLI,
        limits__feed_seconds=1,
    )
