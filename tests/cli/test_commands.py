import json
import socket
import sys

import pytest


@pytest.fixture
def comptoir(server):
    return lambda *arguments, **options: server.site.comptoir(*arguments, url=server.url, **options)


def test_ask_prints_the_answer_alone_and_sessions_follow(comptoir, server, provider):
    file = server.site.write("fiche.txt", "Prix : 49 €")
    first = comptoir("ask", "-", "--agent", "control", "--file", file, input="Résume la fiche")
    assert (first.returncode, first.stdout) == (0, "Bonjour.\n")
    assert "Résume la fiche" in provider.last.text
    assert "Prix : 49 €" in provider.last.text
    id = first.stderr.split()[-1]
    assert json.loads(comptoir("ask", "Et ?", "--session", id, "--json").stdout)["session"]["turns"] == 2
    assert id in comptoir("sessions", "list").stdout
    assert "> Résume la fiche [fiche.txt]" in comptoir("sessions", "show", id).stdout
    assert comptoir("sessions", "rm", id).returncode == 0
    gone = comptoir("sessions", "show", id)
    assert (gone.returncode, gone.stdout) == (1, "")
    assert "unknown session" in gone.stderr


def test_health_and_agents(comptoir, server):
    assert "claude-cli" in comptoir("health").stdout
    assert "followup-agent" in comptoir("agents").stdout
    server.site.write("agents/registry.json", "{")
    broken = comptoir("health")
    assert broken.returncode == 1
    assert "line 1" in broken.stderr


def test_init_writes_working_files_and_overwrites_nothing(site):
    assert site.comptoir("init").returncode == 0
    assert (site.repo / "scripts/agent.js").read_text().startswith("#!/usr/bin/env node")
    settings = site.home / "comptoir.toml"
    assert settings.stat().st_mode & 0o777 == 0o600
    assert site.comptoir("doctor").returncode == 0
    site.agents({"id": "mine"})
    settings.write_text("# mine")
    assert site.comptoir("init").stdout.count("kept") == 3
    assert settings.read_text() == "# mine"
    assert "mine" in (site.repo / "agents/registry.json").read_text()


def test_a_port_in_use_is_named_by_serve_and_doctor(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        served, checked = (site.comptoir(command, owner__port=port) for command in ("serve", "doctor"))
    assert (served.returncode, checked.returncode) == (1, 1)
    assert served.stderr.startswith(f"comptoir: Port {port} is already in use")
    assert "change owner.port" in checked.stdout


def test_doctor_says_what_to_do_about_the_cli(site):
    result = site.comptoir("doctor", claude__path=site.folder / "none")
    assert result.returncode == 1
    assert "correct claude.path" in result.stdout


def test_a_second_server_on_one_home_is_refused(server):
    assert "already serving" in server.site.comptoir("serve").stderr


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[claude]\nconcurency = 2", "claude.concurency is not a known name"),
        ('[claude]\nqueue = "many"', "claude.queue should be a valid integer"),
        ("[owner]\npassword = 987654", "owner.password"),
        ("[owner\n", "line 1"),
        ('repo = "/no/such/folder"', "not a folder"),
    ],
)
def test_a_wrong_setting_stops_the_start_with_its_name(site, toml, cause):
    site.configure(toml)
    result = site.comptoir("serve")
    assert result.returncode == 1
    assert cause in result.stderr
    assert "987654" not in result.stderr


def test_help_loads_no_heavy_library(site):
    loaded = site.run(
        sys.executable, "-c", "import sys, comptoir.cli.main; print(*sys.modules)"
    ).stdout.split()
    assert "typer" in loaded
    assert not {"fastapi", "sqlalchemy", "pydantic"} & set(loaded)
