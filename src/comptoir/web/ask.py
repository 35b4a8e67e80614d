"""`POST /api/ask`."""

from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, Field

from comptoir.access.caller import OWNER
from comptoir.attachments import Upload
from comptoir.errors import Invalid, TooLarge
from comptoir.text import MB, is_blank
from comptoir.turns.ask import MAX_PROMPT_CHARS, Asked, Question, Was
from comptoir.turns.run import Outcome
from comptoir.web.body import Body, documented, read_body
from comptoir.web.common import Ok, Omittable, View, attend, error_response, gateway_of

# 25 MB of attachments in base64, the longest prompt, and room for JSON's escapes.
MAX_BODY_BYTES = 40 * MB

router = APIRouter(tags=["ask"])


def not_blank(text: str) -> str:
    if is_blank(text):
        raise ValueError("should not be empty")
    return text


class AttachmentBody(Body):
    name: str | None = None
    content_type: str | None = None
    text: str | None = None
    data: str | None = Field(None, description="The file in base64. Give either this or `text`.")


class AskBody(Body):
    prompt: Annotated[str, Field(max_length=MAX_PROMPT_CHARS), AfterValidator(not_blank)]
    agent: str | None = None
    session_id: str | None = None
    session: bool | None = Field(None, description="False keeps nothing of this call.")
    timeout_ms: float | None = Field(
        None, gt=0, description="Leaves out time in the queue. Capped at 600,000."
    )
    attachments: list[AttachmentBody] | None = None

    def question(self) -> Question:
        uploads = [Upload(a.name, a.content_type, a.text, a.data) for a in self.attachments or ()]
        return Question(
            self.prompt, self.agent, self.session_id, self.session is not False, self.timeout_ms, uploads
        )


class SessionNote(View):
    was: Was
    turns: int
    warning: Omittable[str] = None


class TurnFacts(View):
    """What a caller learns of a turn, whether it answered or failed."""

    agent: str
    runtime: str
    model: str | None
    session_id: str | None
    session: SessionNote | None
    duration_ms: int
    queued_ms: int
    cost_usd: float | None
    denied_tools: Omittable[list[str]] = None
    warning: Omittable[str] = None


class AnswerView(TurnFacts, Ok):
    answer: str
    status: str
    pending: list[dict[str, object]]


def facts(asked: Asked, outcome: Outcome) -> TurnFacts:
    turn, reply = asked.run.turn, outcome.reply
    place = turn.session
    return TurnFacts(
        agent=turn.agent.id,
        runtime=asked.run.runtime,
        model=reply.model,
        session_id=place.id if place else None,
        session=SessionNote(was=asked.was, turns=place.number, warning=reply.context_lost) if place else None,
        duration_ms=outcome.duration_ms,
        queued_ms=outcome.queued_ms,
        cost_usd=reply.cost_usd,
        denied_tools=reply.refused or None,
        warning=reply.warning,
    )


@router.post("/api/ask", openapi_extra=documented(AskBody), response_model=AnswerView)
async def ask(request: Request) -> AnswerView | Response:
    asked = await _start(request)
    outcome = await attend(request, asked.run)
    known = facts(asked, outcome)
    if outcome.error:
        return error_response(outcome.error, **known.model_dump())
    return AnswerView(answer=outcome.text, status=outcome.reply.status, pending=[], **dict(known))


async def _start(request: Request) -> Asked:
    """A function apart, so that a waiting request does not keep its attachments in memory."""
    try:
        body = await read_body(request, AskBody, MAX_BODY_BYTES)
    except TooLarge as error:
        raise Invalid(error.code, error.message) from None
    return await gateway_of(request).ask.start(OWNER, body.question())
