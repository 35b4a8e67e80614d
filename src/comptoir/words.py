"""French and English words, whatever their accents, case or elisions."""

import re
import unicodedata

_LIGATURES = str.maketrans({"œ": "oe", "æ": "ae", "’": "'", "ʼ": "'", "`": "'", "\u00ad": None, "_": " "})
_MARKS = re.compile("[\u0300-\u036f]")
# Chinese and Japanese have no spaces, so each sign counts as a word.
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W\u3040-\u30ff\u4e00-\u9fff]+")
_CLITIC = re.compile(r"\b(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu)'(?=\w)|'(?:s|t|re|ve|ll|d|m)\b")

# As they are spelt: "thé" and "été" are not "the" and "ete". Words that mean something in the other language
# (car, son, or, an, but, as) are left out, and their weight is left to their frequency.
FRENCH = frozenset(
    """à au aux avec ce ceci cela ces cet cette ça combien comment dans de des du elle elles en est et être eu il ils
    je la le les leur leurs lui ma me mes moi mon ne nos notre nous ont ou où par pas pour pourquoi quand que quel
    quelle quelles quels qui quoi sa se ses si sont sur ta te tes toi tu un une vos votre vous y ai avez avons suis
    êtes sommes était étaient etre etes etait ca peut peux puis pouvez bonjour bonsoir salut merci svp""".split()  # noqa: SIM905
)
ENGLISH = frozenset(
    """about and any are at be been by can could did do does for from had has have how i if in into is it its my of
    our please she should so that the their them there these they this those to was we were what when where which who
    whom why will with would you your hello hi thanks thank""".split()  # noqa: SIM905
)
COMMON = FRENCH | ENGLISH | {"a", "t", "on"}


def plain(text: str) -> str:
    """In lower case, with one apostrophe and no ligature. Accents stay."""
    return unicodedata.normalize("NFKC", text.replace("´", "'")).casefold().translate(_LIGATURES)


def unaccented(text: str) -> str:
    return text if text.isascii() else _MARKS.sub("", unicodedata.normalize("NFD", text))


def fold(text: str) -> str:
    return unaccented(plain(text))


def words(text: str) -> list[str]:
    """With their accents."""
    return _WORD.findall(_CLITIC.sub(" ", plain(text)))


def telling_words(text: str) -> list[str]:
    """Folded, and without those that any sentence has."""
    return [unaccented(word) for word in words(text) if word not in COMMON]
