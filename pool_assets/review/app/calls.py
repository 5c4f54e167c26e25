"""What the endpoints share: checked arguments in, JSON out, and the work off the event loop."""

import json
from collections.abc import Callable
from typing import Annotated, Any, get_type_hints

import geopandas as gpd
import pandas as pd
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pool_assets.project.errors import InputError
from pool_assets.review.area import ReviewArea, open_review, reviewer_name
from pool_assets.review.entries import Entry

Reviewer = Annotated[str, AfterValidator(reviewer_name)]
Key = Annotated[str, Field(max_length=200)]
Count = Annotated[int, Field(ge=0, lt=2**53)]


class Arguments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Saving(Arguments):
    """The page names each action, so that it can send one again if no answer came."""

    reviewer: Reviewer
    action_id: Annotated[str, Field(pattern=r"^[0-9a-f-]{8,64}$")]
    seen_revision: Count | None = None

    def save(self, area: ReviewArea, entries: list[Entry]) -> None:
        area.store.record(
            self.reviewer,
            entries,
            action_id=self.action_id,
            seen_revision=self.seen_revision,
            source="app",
            imagery=area.imagery.identity,
        )


def area_route(method: str, path: str, endpoint: Callable[[ReviewArea, Any], Any]) -> Route:
    """A route under an area. The endpoint's `arguments` annotation says what it takes."""
    model = get_type_hints(endpoint)["arguments"]

    def answer(request: Request, body: bytes) -> Response:
        try:
            if method == "POST":
                arguments = model.model_validate_json(body)
            else:
                arguments = model.model_validate(dict(request.query_params))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "request"
            raise InputError(f"Bad {place}: {first['msg']}.") from None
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
