from urllib.parse import parse_qs

import pytest

from support.provider import Call
from support.site import NO_CLI, Key, eventually, ok, refusal
from support.web import Page

PLACES = [
    {"name": "Austin", "subtitle": "Austin, IL · 22,116 people", "latitude": 41.9, "longitude": -87.8},
    {"name": "Austin", "subtitle": "Austin, TX · 9,000,000 people", "latitude": 30.3, "longitude": -97.7},
]
JOB = {
    "id": "1",
    "title": "Django API",
    "description": "Build it",
    "ciphertext": "~01",
    "amount": {"displayValue": "500.0", "currency": "USD"},
    "client": None,
}


def paid(**body):
    return Page({"success": True, "credits_charged": 1, "credits_remaining": 99, **body})


def listing(id):
    return {
        "id": id,
        "url": f"https://www.facebook.com/marketplace/item/{id}/",
        "title": f"Bike {id}",
        "price": {"formatted_amount": "$300"},
    }


def jobs(*nodes):
    return Page(
        {"data": {"marketplaceJobPostingsSearch": {"totalCount": 40, "edges": [{"node": n} for n in nodes]}}}
    )


def test_an_ambiguous_city_becomes_a_question_and_credits_are_reported(admin, web, provider):
    web.serve("/v1/facebook/marketplace/location/search", paid(locations=PLACES))
    web.serve(
        "/v1/facebook/marketplace/search",
        paid(listings=[listing("1")], cursor="a"),
        paid(listings=[listing("1"), listing("2")], cursor="b"),
    )
    provider.reply(Call("facebook_marketplace_search", {"query": "bike", "location": "Austin"}))
    first = ok(admin.turn("Un vélo à Austin", "facebook"))
    assert (first["status"], first["credits"]) == ("requires_input", 1)
    assert first["pending"][0]["input"]["choices"] == ["Austin, IL", "Austin, TX"]

    provider.reply(
        Call("facebook_marketplace_search", {"query": "bike", "location": "Austin, TX", "pages": 2})
    ).reply("Voici [2].")
    second = ok(admin.turn("Austin, TX", "facebook", messages=first["messages"]))
    output = second["tool_calls"][0]["output"]
    assert ([one["title"] for one in output["listings"]], output["nextCursor"], second["credits"]) == (
        ["Bike 1", "Bike 2"],
        "b",
        2,
    )
    assert second["sources"][0]["url"] == listing("2")["url"]
    visit = web.visits["/v1/facebook/marketplace/search"][1]
    assert visit.query == {"query": "bike", "lat": "30.3", "lng": "-97.7", "cursor": "a"}
    assert visit.headers["x-api-key"] == "dummy-scrape-key"


def test_posts_profiles_and_listings_are_read_whatever_is_null(admin, web):
    post = {
        "id": "9",
        "text": None,
        "url": "https://www.facebook.com/groups/1/posts/9",
        "author": None,
        "publishTime": 1748639389,
    }
    web.serve("/v1/facebook/group/posts", paid(posts=[post], cursor="same"))
    output = admin.tool("facebook_group_posts", url="123", pages=5)
    assert (output["posts"][0]["publishedAt"][:10], output["credits"]) == ("2025-05-30", 2)
    web.serve("/v1/facebook/marketplace/item", paid(**listing("1"), description="Neuf", seller=None))
    assert admin.tool("facebook_marketplace_item", id="1")["listing"]["text"] == "Neuf"
    web.serve(
        "/v1/linkedin/search/posts",
        paid(posts=[{"url": "https://www.linkedin.com/posts/a", "description": "On recrute"}], cursor="12"),
    )
    assert "nextCursor" not in admin.tool("linkedin_search_posts", query="python", cursor="11", pages=3)
    for kind in "profile", "company":
        web.serve(f"/v1/linkedin/{kind}", paid(name="Exemple", posts=None, experience=None))
        assert admin.tool(f"linkedin_{kind}", url="https://www.linkedin.com/in/x")[kind]["title"] == "Exemple"


@pytest.mark.parametrize(
    ("status", "code"), [(401, "unauthorized"), (402, "no_credits"), (429, "rate_limited"), (503, "down")]
)
def test_a_provider_s_failures_are_told_apart(admin, web, status, code):
    web.serve("/v1/linkedin/search/posts", Page({"message": "no, dummy-scrape-key"}, status=status))
    said = refusal(admin.post("/tools/linkedin_search_posts", {"query": "a"}), 502, f"provider_{code}")
    assert str(status) in said and "dummy-scrape-key" not in said


def test_a_saved_search_fills_the_corpus_within_the_daily_cap(admin, server, web):
    web.serve("/v1/facebook/marketplace/search", paid(listings=[listing("1")], cursor="more"))
    admin.tool("workspace_configure", dailyCredits=2)
    id = admin.tool("sources_watch", kind="marketplace", query="bike", location="45.76, 4.83")["source"]["id"]
    assert admin.tool("corpus_search", query="bike")["items"][0]["excerpt"] == "$300"
    within, past = (admin.tool("sources_refresh", id=id)["source"] for _ in range(2))
    assert within["status"] == "ok" and "daily cap" in past["error"]
    assert (
        len(web.visits["/v1/facebook/marketplace/search"])
        == admin.tool("workspace_get")["creditsSpentToday"]
        == 2
    )
    refusal(
        server.key("act").post("/tools/sources_watch", {"kind": "linkedin", "query": "a"}),
        403,
        "missing_scope",
    )


def test_upwork_s_token_is_refreshed_and_an_error_inside_a_200_is_one(admin, web, server):
    grants = (Page({"access_token": f"access-{n}", "refresh_token": f"refresh-{n}"}) for n in (2, 3))
    web.serve("/api/v3/oauth2/token", *grants)
    web.serve(
        "/graphql",
        jobs(JOB),
        Page(status=401),
        jobs(JOB),
        Page({"errors": [{"message": "No scope access-3"}]}),
    )
    output = admin.tool("upwork_search_jobs", query="django")
    assert (output["jobs"][0]["url"], output["jobs"][0]["budget"], output["nextCursor"]) == (
        "https://www.upwork.com/jobs/~01",
        "500.0 USD",
        "8",
    )
    admin.tool("upwork_search_jobs", query="django")
    assert [parse_qs(v.body.decode())["refresh_token"] for v in web.visits["/api/v3/oauth2/token"]] == [
        ["refresh-1"],
        ["refresh-2"],
    ]
    assert web.visits["/graphql"][-1].headers["Authorization"] == "Bearer access-3"
    said = refusal(admin.post("/tools/upwork_search_jobs", {"query": "a"}), 502, "provider_refused")
    assert "No scope" in said and "access-3" not in said + server.log


def test_offers_expire_after_a_day_and_a_missing_setting_is_named(site, web):
    settings = site.desk(web) | {"claude__path": NO_CLI, "providers__upwork__access_token": "dummy-access"}
    server = site.serve(**settings)
    missing = server.admin.post("/tools/linkedin_search_posts", {"query": "a"})
    assert "providers.scrape_creators.api_key" in refusal(missing, 502, "provider_not_set_up")
    web.serve("/graphql", jobs(JOB))
    id = server.admin.tool("sources_watch", kind="upwork", query="django")["source"]["id"]
    assert len(server.admin.tool("corpus_search", query="django")["items"]) == 1
    server.stop()
    site.sql("UPDATE items SET created_at = created_at - 86400")
    admin = Key(site.serve(**settings), server.admin.secret)
    eventually(lambda: site.sql("SELECT title, text FROM items") == [(None, None)])
    assert (
        admin.tool("sources_refresh", id=id)["newItems"] == 0
        and admin.tool("corpus_search", query="django")["items"] == []
    )
