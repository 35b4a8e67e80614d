import io

import openpyxl
import pytest

from support.feeds import rss
from support.site import ok, refusal

COLUMNS = [{"name": "Nom"}, {"name": "Prix", "type": "number"}, {"name": "Livré le", "type": "date"}]
CLEAN = [{"Nom": "Hélène", "Prix": 1234.56, "Date": "2026-03-25", "Code": "01000", "Payé": True}]


def values(key, table, **query):
    return [row["values"] for row in key.tool("tables_query", table=table, **query)["rows"]]


def load(key, data, name="t.csv", **fields):
    return key.http.post("/admin/tables/import", files={"file": (name, data)}, data=fields)


def test_a_table_is_typed_filtered_sorted_and_changed(admin):
    rows = [
        {"nom": "Émile", "prix": "1 234,50"},
        {"Nom": "zoé", "Prix": 9, "livre le": "25/03/2026"},
        {"Nom": "Ana"},
    ]
    admin.tool("tables_create", name="Clients", columns=COLUMNS, rows=rows)

    def names(**query):
        return [row["Nom"] for row in values(admin, "clients", **query)]

    assert names(sort=[{"column": "Nom"}]) == ["Ana", "Émile", "zoé"]
    assert names(sort=[{"column": "Prix", "descending": True}]) == ["Émile", "zoé", "Ana"]
    assert names(where=[{"column": "Prix", "op": "gt", "value": "10"}]) == names(
        where=[{"column": "Nom", "value": "EMILE"}]
    )
    assert names(where=[{"column": "Livré le", "op": "lte", "value": "2026-03-25"}]) == ["zoé"]
    bad = {"table": "Clients", "rows": [{"Nom": "Bon"}, {"Prix": "cher"}]}
    assert 'Row 2, column "Prix"' in refusal(admin.post("/tools/tables_add_rows", bad), 400, "invalid_cell")
    admin.tool("tables_update", table="Clients", addColumns=[{"name": "Actif", "type": "boolean"}])
    admin.tool("tables_update_rows", table="Clients", rows=[{"id": 1, "values": {"Actif": "oui"}}])
    assert admin.tool("tables_remove_rows", table="Clients", ids=[2, 3])["table"]["rowCount"] == 1
    assert values(admin, "Clients") == [{"Nom": "Émile", "Prix": 1234.5, "Livré le": None, "Actif": True}]
    refusal(admin.post("/tools/tables_create", {"name": "CLIENTS", "columns": COLUMNS}), 409, "table_exists")


@pytest.mark.parametrize(
    "data",
    [
        "Nom,Prix,Date,Code,Payé\nHélène,1234.56,2026-03-25,01000,true\n".encode(),
        "Ventes;;\r\n\r\nNom;Prix;Date;Code;Payé\r\n;;\r\nHélène;1 234,56;25/03/2026;01000;OUI\r\n".encode(
            "cp1252"
        ),
        'Nom\tPrix\tDate\tCode\tPayé\nHélène\t"1,234.56"\tMar 25, 2026\t01000\tYes\n'.encode("utf-16"),
        "Nom;Prix;Date;Code;Payé\nHélène;1.234,56 €;mercredi 25 mars 2026;01000;VRAI".encode("utf-8-sig"),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_table(admin, data):
    assert values(admin, ok(load(admin, data))["table"]["id"]) == CLEAN


def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(admin):
    data = 'a,b\n"1,234",01/02/2026\n'
    assert "decimal" in refusal(load(admin, data), 400, "invalid_cell")
    assert 'Row 2, column "b"' in refusal(load(admin, data, decimal="."), 400, "invalid_cell")
    assert admin.tool("tables_list")["tables"] == []
    ok(load(admin, data, decimal=".", dates="mdy"))
    ok(load(admin, "B;A\n2026-05-06;7\n", table="t"))
    assert values(admin, "t") == [{"a": 1234, "b": "2026-01-02"}, {"a": 7, "b": "2026-05-06"}]


def test_exports_open_right_run_no_formula_and_import_again(admin):
    rows = [
        {"Nom": name, "Prix": -1.125, "Livré le": "2026-03-04"} for name in ("Hélène", "=1+1", "+33612345678")
    ]
    id = admin.tool("tables_create", name="Sortie", columns=COLUMNS, rows=rows)["table"]["id"]
    csv = admin.get(f"/admin/tables/{id}/export").content
    assert csv.startswith("\ufeffNom,Prix,Livré le\r\nHélène,-1.125,2026-03-04\r\n'=1+1,".encode())
    book = admin.get(f"/admin/tables/{id}/export", format="xlsx").content
    assert [cell.data_type for cell in openpyxl.load_workbook(io.BytesIO(book)).active[3]] == ["s", "n", "d"]
    french = admin.get(f"/admin/tables/{id}/export", locale="fr").content
    for name, data in ("a.csv", csv), ("b.xlsx", book), ("c.csv", french):
        assert values(admin, ok(load(admin, data, name))["table"]["id"]) == rows


def test_boards_hold_searches_tables_and_pins_and_one_is_home(admin, web):
    admin.tool("sources_subscribe", url=web.serve("/feed", rss("Café", "Thé")))
    tea = admin.tool("corpus_search", query="thé")["items"][0]["id"]
    admin.tool("tables_create", name="Prix", columns=COLUMNS)
    admin.tool("boards_save", name="Veille", searches=[{"query": "cafe"}], tables=["prix"], items=[tea])
    board = admin.tool("boards_get")["board"]
    assert [
        board["searches"][0]["items"][0]["title"],
        board["tables"][0]["name"],
        board["items"][0]["title"],
    ] == ["Café", "Prix", "Thé"]
    admin.tool("boards_save", name="Autre", home=True)
    assert [(one["name"], one["home"]) for one in admin.tool("boards_list")["boards"]] == [
        ("Autre", True),
        ("Veille", False),
    ]
    admin.tool("boards_remove", id="autre")
    assert admin.tool("boards_get")["board"]["name"] == "Veille"
    refusal(admin.post("/tools/boards_save", {"name": "X", "items": ["nope"]}), 404, "unknown_item")


def test_bookmarks_merge_by_address_and_are_found_by_tag_or_words(admin):
    admin.tool("bookmarks_add", url="https://example.com/a?utm_source=x", tags=["Idée"], note="À relire")
    one = admin.tool("bookmarks_add", url="https://example.com/a", tags=["vélo"])["bookmark"]
    admin.tool("bookmarks_add", url="https://example.com/b")
    assert (
        admin.tool("bookmarks_list", tag="idee")["bookmarks"]
        == admin.tool("bookmarks_list", query="a relire")["bookmarks"]
        == [one]
    )
    assert admin.tool("bookmarks_update", id=one["id"], tags=[])["bookmark"]["note"] == "À relire"
    admin.tool("bookmarks_remove", id=one["id"])
    assert admin.tool("bookmarks_list")["total"] == 1
    refusal(admin.post("/tools/bookmarks_add", {"url": "javascript:alert(1)"}), 400, "invalid_url")


def test_each_agent_has_its_own_tools_and_onboarding_is_for_admins(server):
    member = server.key("agents", "read", "social:read")
    tools = {agent["id"]: set(agent["tools"]) for agent in ok(member.get("/agents"))["agents"]}
    assert (
        "onboarding" not in tools
        and "tables_query" in tools["piqline"]
        and "sources_subscribe" not in tools["piqline"]
    )
    for agent, tool in (
        ("facebook", "facebook_group_posts"),
        ("linkedin", "linkedin_profile"),
        ("upwork", "upwork_search_jobs"),
    ):
        assert [id for id in tools if tool in tools[id]] == [agent]
    refusal(member.turn("Salut", "onboarding"), 403, "role_required")
