"""The bodies of requests and replies, as the live pages speak them."""

import json
import math
import time
import uuid
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from colorpoly.errors import InputError
from colorpoly.heads import AGES, MOODS
from colorpoly.sessions import Sessions, parse_sessions
from colorpoly.sessions.parse import LAST_SECOND

GENDER_CODES = {"man": 0, "woman": 1, "non-binary": 2}
AGE_WITHIN, MOOD_WITHIN = 3, 10
ID_NAMESPACE = uuid.UUID("7d0c3f5e-52b1-4c0e-9a57-c01090171d5a")

Body = TypeVar("Body")
Guess = Annotated[float, Meta(ge=-1e6, le=1e6)]


class _Payload(Struct):
    """`parse_sessions` judges these, so the service accepts just what training can score."""

    offered: Any
    r1: Any
    r2: Any
    final: Any
    valg: Any
    tider: Any


class _Metadata(Struct):
    client_submitted_at: Annotated[float, Meta(ge=0, lt=1000 * LAST_SECOND)] | None = None


class _Submission(Struct):
    payload: _Payload
    metadata: _Metadata | None = None


class _Answer(Struct, kw_only=True):
    client_sent_at: float | None = None


class _Gender(_Answer):
    confirmed_label: Literal["man", "woman", "non-binary"] | None
    pred_prob: Annotated[float, Meta(ge=0, le=1)] | None = None


class _Age(_Answer):
    confirmed_value: Annotated[int, Meta(ge=AGES[0], le=AGES[1])] | None
    pred_value: Guess | None = None


class _Mood(_Answer):
    confirmed_value: Annotated[int, Meta(ge=MOODS[0], le=MOODS[1])] | None
    pred_value: Guess | None = None


class Confirmation(NamedTuple):
    """The page's guess, the respondent's answer as it is stored, and when the page sent them."""

    guess: float | None
    answer: int | None
    sent_at: float | None


def read_submission(body: bytes) -> tuple[dict[str, Any], Sessions]:
    """The row to store, and the session that training will read from it."""
    submission = _decode(body, _Submission)
    payload, metadata = submission.payload, submission.metadata or _Metadata()
    survey = {
        "id": str(uuid.uuid4()),
        "client_submitted_at": int(metadata.client_submitted_at or time.time() * 1000),
        "offered_json": payload.offered,
        "r1_json": payload.r1,
        "r2_json": payload.r2,
        "final_color_json": payload.final,
        "valg": payload.valg,
        "tider_json": payload.tider,
    }
    session = parse_sessions([survey])
    if session.faults[0]:
        raise InputError(f"this survey cannot be scored: {session.faults[0]}")
    # What is stored is written from the parsed numbers, so nothing else in the request can get in.
    lists = {
        "offered_json": session.offered[0].tolist(),
        "r1_json": session.r1[0].tolist(),
        "r2_json": session.r2[0].tolist(),
        "final_color_json": session.final[0].tolist(),
        "tider_json": [int(ms) if ms.is_integer() else ms for ms in session.elapsed[0].tolist()],
    }
    survey |= {key: json.dumps(value, separators=(",", ":")) for key, value in lists.items()}
    survey["valg"] = "".join(map(str, session.picks[0]))
    if metadata.client_submitted_at:
        # A page that lost the reply sends the same again, and must get the same survey.
        content = [survey[key] for key in ("client_submitted_at", "valg", *lists)]
        survey["id"] = str(uuid.uuid5(ID_NAMESPACE, json.dumps(content)))
    return survey, session


def read_confirmation(head: str, body: bytes) -> Confirmation:
    """A null answer removes the guess too."""
    if head == "gender":
        gender = _decode(body, _Gender)
        code = GENDER_CODES.get(gender.confirmed_label or "")
        key, given = "pred_prob", Confirmation(gender.pred_prob, code, gender.client_sent_at)
    else:
        number = _decode(body, _Age) if head == "age" else _decode(body, _Mood)
        key, given = (
            "pred_value",
            Confirmation(number.pred_value, number.confirmed_value, number.client_sent_at),
        )
    if given.answer is None:
        return given._replace(guess=None)
    if given.guess is None:
        raise InputError(f"an answer needs its guess, `{key}`")
    return given


def summary(survey: dict[str, Any]) -> dict[str, Any]:
    final = json.loads(survey["final_color_json"])
    rounds = json.loads(survey["r1_json"]), json.loads(survey["r2_json"]), [final]
    times = json.loads(survey["tider_json"])
    return {
        "id": survey["id"],
        "winner_hex": _hex(final),
        "winner_rgb": final,
        **{key: survey[key] for key in ("confirmed_gender", "confirmed_age", "confirmed_mood")},
        "correct_count": _correct_count(survey),
        "history": [
            [{"winner": {"rgb": rgb, "hex": _hex(rgb)}, "options": []} for rgb in winners]
            for winners in rounds
        ],
        "picks": [
            {"position": int(digit), "cumulativeMs": ms}
            for digit, ms in zip(survey["valg"], times, strict=True)
        ],
    }


def _correct_count(survey: dict[str, Any]) -> int | None:
    gender, age, mood = survey["confirmed_gender"], survey["confirmed_age"], survey["confirmed_mood"]
    if None in (gender, age, mood):
        return None
    guessed = GENDER_CODES["woman" if survey["pred_gender"] >= 0.5 else "man"]
    errors = (
        abs(_as_shown(survey["pred_age"], *AGES) - age),
        abs(_as_shown(survey["pred_mood"], *MOODS) - mood),
    )
    return sum([guessed == gender, errors[0] <= AGE_WITHIN, errors[1] <= MOOD_WITHIN])


def _as_shown(guess: float, low: int, high: int) -> int:
    """The page rounds a half up, as JavaScript does."""
    return min(max(math.floor(guess + 0.5), low), high)


def _hex(rgb: list[int]) -> str:
    return f"#{bytes(rgb).hex()}"


def _decode(body: bytes, shape: type[Body]) -> Body:
    try:
        return msgspec.json.decode(body, type=shape, strict=False)
    except RecursionError:
        raise InputError("the body is nested too deeply") from None
    except ValueError as error:
        raise InputError(str(error)) from None
