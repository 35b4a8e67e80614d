"""Triage by rules, in French and English. They always run, and a model can only raise the risk that they find."""

import re
from dataclasses import dataclass, field

from comptoir.access.policy import Policy
from comptoir.desk.tickets import Reason, Risk
from comptoir.words import ENGLISH, FRENCH, fold, words

# The patterns read folded text, with one space between words.
_PERSON = (
    r"(?:conseill(?:er|ere)s?|humaine?s?|operat(?:eur|rice|or)s?|responsable|gerante?|vendeu(?:r|se)|quelqu un|"
    r"(?:une|vraie) personne|service (?:client(?:ele)?|apres vente)|sav|(?:un|vrai|live|human|an|real) agent|"
    r"humans?|person|someone|somebody|representative|advis[eo]r|manager|supervisor|customer (?:service|support))"
)
_WANTS_PERSON = re.compile(
    rf"\b(?:(?:parler|parle|discuter|echanger) (?:\w+ ){{0,2}}(?:a|au|aux|avec)|joindre|passez moi|passe moi|"
    rf"me passer|(?:relation|contact) avec|(?:transferez moi|me transferer) (?:a|au|vers)|"
    rf"(?:speak|talk|chat|speaking|talking) (?:\w+ )?(?:to|with)|(?:connect|transfer|put) me (?:through )?(?:to|with)|"
    rf"get me) (?:\w+ ){{0,3}}{_PERSON}\b"
    r"|\b(?:veux|voudrais|exige|demande|want|need) (?:un|une|a|an) (?:vraie? |real |etre )?"
    r"(?:conseill(?:er|ere)|humain|operat(?:eur|or)|human|representative)\b"
    r"|\b(?:vraie personne|real person|live agent|human agent|agent humain)\b"
    r"|^(?:un |une |a |an )?(?:conseill(?:er|ere)|humain|human|operat(?:eur|or)|agent|representative)"
    r"(?: svp| stp| s il vous plait| please)?$"
)
_DOES_NOT = re.compile(
    r"\b(?:(?:veux|souhaite) pas|pas besoin d\w?|inutile de|(?:don t|not|no) (?:want|need)(?: to)?) $"
)
_LEGAL = re.compile(
    r"\b(?:(?:mon|ma|notre|un|une|d) avocate?s?(?! (?:bio|murs?|hass))|(?:porte\w*|depose\w*) (?:une )?plainte|"
    r"mise en demeure|mets? en demeure|tribunal|huissier|en justice|poursuites|vous poursuivre|un proces|"
    r"action (?:juridique|judiciaire|legale)|dgccrf|cnil|repression des fraudes|"
    r"lawyers?|attorneys?|solicitors?|lawsuit|legal (?:action|proceedings)|(?:will|ll|to|gonna) sue|sue you|suing|"
    r"to court|in court|small claims|press charges|trading standards)\b"
)
_DELICATE = {
    "refund": re.compile(r"\b(?:rembours\w*|refund\w*|money back|chargeback)\b"),
    "cancellation": re.compile(r"\b(?:resili(?:er|e|ez|ation)|(?:annuler|cancel) (?:ma|mon|mes|my|our))\b"),
    "complaint": re.compile(
        r"\b(?:reclamation|inadmissible|inacceptable|scandal\w*|arnaque\w*|escroquerie|"
        r"complain\w*|unacceptable|outrageous|scam\w*|fraud)\b"
    ),
    "personal_data": re.compile(
        r"\b(?:rgpd|gdpr|(?:supprimer|effacer|delete|erase) (?:mes|my) (?:donnees|data))\b"
    ),
}
_MORE_ENGLISH = {"the", "want", "need", "not", "no", "yes", "order", "much", "human", "speak", "talk"}
_MORE_FRENCH = {"veux", "voudrais", "oui", "non", "commande", "parler", "conseiller", "humain"}


@dataclass
class Verdict:
    language: str | None
    agent: str
    intent: str = "question"
    risk: Risk = "low"
    reasons: list[Reason] = field(default_factory=list)

    def raise_to(self, risk: Risk, intent: str, reason: Reason) -> None:
        order = ("low", "medium", "high")
        if order.index(risk) > order.index(self.risk):
            self.risk, self.intent = risk, intent
        self.reasons.append(reason)


def language_of(text: str) -> str | None:
    found = words(text[:2000])
    french = sum(word in FRENCH or word in _MORE_FRENCH for word in found) + bool(re.search("[éèêàçù]", text))
    english = sum(word in ENGLISH or word in _MORE_ENGLISH for word in found)
    return "fr" if french > english else "en" if english > french else None


def judge(text: str, policy: Policy) -> Verdict:
    said, verdict = _flat(text), Verdict(language_of(text), policy.agent)
    for asked in _WANTS_PERSON.finditer(said):
        if not _DOES_NOT.search(said[max(0, asked.start() - 30) : asked.start()]):
            verdict.raise_to("high", "human", Reason(code="human_requested", detail=asked[0]))
            break
    if threat := _LEGAL.search(said):
        verdict.raise_to("high", "legal", Reason(code="legal_threat", detail=threat[0]))
    if keyword := _first(policy.keywords.high, said):
        verdict.raise_to("high", "keyword", Reason(code="keyword", detail=keyword))
    for intent, pattern in _DELICATE.items():
        if found := pattern.search(said):
            verdict.raise_to("medium", intent, Reason(code=intent, detail=found[0]))
    if keyword := _first(policy.keywords.medium, said):
        verdict.raise_to("medium", "keyword", Reason(code="keyword", detail=keyword))
    verdict.agent = next((agent for agent, own in policy.routes.items() if _first(own, said)), policy.agent)
    return verdict


def _flat(text: str) -> str:
    return " ".join(re.findall(r"\w+", fold(text)))


def _first(phrases: list[str], said: str) -> str | None:
    """Whole words, or their plural."""
    padded = f" {said} "
    return next((p for p in phrases if (f := _flat(p)) and (f" {f} " in padded or f" {f}s " in padded)), None)
