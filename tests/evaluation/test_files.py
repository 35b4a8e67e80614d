import pytest

from comptoir.errors import Invalid
from comptoir.evaluation.questions import read_questions

from support import samples

ROWS = [
    ["Question", "Document attendu", "Phrase", "Hand-over"],
    ["Quel délai, déjà ?", "livraison.md", "4 jours | quatre jours", ""],
    ["Un code promo ?", "", "", "Oui"],
]
SEMICOLONS = "\r\n".join(";".join(row) for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        SEMICOLONS.encode("utf-8-sig"),
        f"Mes questions\r\n\r\n{SEMICOLONS}\r\n;;;\r\n".encode("cp1252"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        "\n".join(",".join(f'"{cell}"' for cell in row) for row in ROWS).encode(),
        samples.xlsx(
            Notes=[["À relire"]], Questions=[["Recette"], [], *ROWS[:2], [ROWS[2][0], None, None, True]]
        ),
        '{"question": "Quel délai, déjà ?", "expected_document": "livraison.md", "phrase": ["4 jours", "quatre jours"]}'
        '\n\n{"question": "Un code promo ?", "handOver": true, "note": 1}\n'.encode(),
    ],
    ids=["excel", "title", "tabs", "quoted", "xlsx", "jsonl"],
)
def test_each_way_of_saving_the_questions_reads_the_same(tmp_path, content):
    (file := tmp_path / "questions").write_bytes(content)
    assert [(one.text, one.documents, one.phrases, one.hand_over) for one in read_questions(file)] == [
        ("Quel délai, déjà ?", ("livraison.md",), ("4 jours", "quatre jours"), False),
        ("Un code promo ?", (), (), True),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no question"),
        ("a;b\n1;2", 'named "question"'),
        ("question\nUn code ?", "needs a column"),
        ("question;phrase\nUn code ?;", "row 2 expects nothing"),
        ("question;handover\nUn code ?;peut-être", "Write yes or no"),
        ("question;phrase;handover\nUn code ?;10 %;oui", "both"),
        ("question,phrase\nA ?,b\nC ?,d\nLe prix ?,4,90", "row 4 has more cells"),
        ('{"question": "A ?", "handover": true}\n{"question"', "line 2"),
        ("PK\x03\x04", "damaged"),
    ],
)
def test_a_wrong_file_is_refused_with_its_line(tmp_path, content, cause):
    (file := tmp_path / "q.csv").write_text(content)
    with pytest.raises(Invalid) as refused:
        read_questions(file)
    assert cause in refused.value.message
