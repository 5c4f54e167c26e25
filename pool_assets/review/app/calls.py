"""What the endpoints share: checked arguments in, JSON out, and the work off the event loop."""

import json
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Annotated, Any, get_type_hints

import geopandas as gpd
import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pool_assets.project.errors import InputError
from pool_assets.review.app.leases import Leases
from pool_assets.review.area import ReviewArea, open_review
from pool_assets.review.entries import Entry
from pool_assets.review.team import reviewer_name

Reviewer = Annotated[str, AfterValidator(reviewer_name)]
Key = Annotated[str, Field(max_length=200)]
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class QueueRequest(Arguments):
    """A tab's request for work that no other tab has."""

    reviewer: Reviewer
    tab: Annotated[Key, Field(min_length=1)]
    turn: Count = 0

    def lease(
        self,
        area: ReviewArea,
        waiting: pd.DataFrame,
        keys: Iterable[tuple[str, Hashable]],
        count: int,
    ) -> pd.DataFrame:
        """The first free rows of a queue, with their `key`. `keys` pairs each with its index."""
        rows = {}

        def noted() -> Iterator[str]:
            for key, row in keys:
                rows[key] = row
                yield key

        held = Leases.of(area.project).take(self, noted(), count)
        return waiting.loc[[rows[key] for key in held]].assign(key=held)


class SaveRequest(Arguments):
    """The page names each action, so that it can send one again if no answer came."""

    reviewer: Reviewer
    action_id: Annotated[str, Field(pattern=r"^[0-9a-f-]{8,64}$")]
    seen_revision: Count | None = None

    def details(self, area: ReviewArea) -> dict[str, Any]:
        said = self.model_dump(include={"action_id", "seen_revision"})
        return {**said, "source": "app", "imagery": area.imagery.identity}

    def save(self, area: ReviewArea, entries: list[Entry]) -> None:
        area.store.record(self.reviewer, entries, **self.details(area))


def read_arguments[Model: Arguments](model: type[Model], request: Request, body: bytes) -> Model:
    try:
        if request.method == "POST":
            return model.model_validate_json(body)
        return model.model_validate(dict(request.query_params))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "request"
        raise InputError(f"Bad {place}: {first['msg']}.") from None


def area_route(method: str, path: str, endpoint: Callable[[ReviewArea, Any], Any]) -> Route:
    """A route under an area. The endpoint's `arguments` annotation says what it takes."""
    model = get_type_hints(endpoint)["arguments"]

    def answer(request: Request, body: bytes) -> Response:
        arguments = read_arguments(model, request, body)
        result = endpoint(
            open_review(request.app.state.project, request.path_params["area"]), arguments
        )
        return result if isinstance(result, Response) else JSONResponse(result)

    async def handle(request: Request) -> Response:
        body = await request.body() if method == "POST" else b""
        return await run_in_threadpool(answer, request, body)

    return Route(f"/api/areas/{{area}}/{path}", handle, methods=[method])


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows for JSON, with null for NaN."""
    return json.loads(pd.DataFrame(frame).to_json(orient="records", double_precision=12))


def features(frame: gpd.GeoDataFrame) -> dict[str, Any]:
    return frame.to_geo_dict(drop_id=True)
