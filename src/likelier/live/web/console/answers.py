"""Answers with no set-up: from counts, from a file, and for a plan."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from anyio import to_thread
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response

from likelier.live import questions
from likelier.live.forms import Values
from likelier.live.messages import MOST_BYTES
from likelier.live.questions import Reply
from likelier.live.service import Service
from likelier.live.web.api import while_wanted
from likelier.live.web.console.pages import Page, download, render
from likelier.validation import default_name

MOST_UPLOADED = 50 * 10**6  # bytes


async def counts(service: Service, request: Request, body: None) -> Response:
    """Decide a test from each variant's visitors and conversions."""
    values = dict(request.query_params)
    rows = min(questions.rows_of(values) + ("more" in values), questions.MOST_ROWS)
    is_asked = "name0" in values and "more" not in values
    reply = await _answer(service, request, "answers:of_counts", values) if is_asked else Reply()
    values = {f"name{row}": default_name(row) for row in range(rows)} | values
    return _page(
        request,
        "counts",
        reply,
        values,
        fields=questions.OF_COUNTS,
        rows=rows,
        most=questions.MOST_ROWS,
    )


async def plan(service: Service, request: Request, body: None) -> Response:
    """Tell how long a test will take."""
    values = dict(request.query_params)
    reply = await _answer(service, request, "answers:of_plan", values) if values else Reply()
    return _page(request, "plan", reply, {"variants": "2"} | values, fields=questions.OF_PLAN)


async def file(service: Service, request: Request, body: None) -> Response:
    """Decide a test from a file. It stays in the browser, and is sent again with each choice."""
    values, reply = getattr(request.state, "form", {}), Reply()
    if request.method == "POST":
        async with request.form() as form:
            upload = form.get("file")
            reply = Reply(error="Choose a file first.")
            if isinstance(upload, UploadFile) and upload.filename:
                with tempfile.TemporaryDirectory() as folder:
                    with (path := Path(folder, "upload")).open("wb") as copy:
                        await to_thread.run_sync(shutil.copyfileobj, upload.file, copy)
                    name = upload.filename[:200]
                    reply = await _answer(service, request, "uploads:of_file", values, path, name)
    said = reply.error or reply.question
    asked = [x for x in reply.fields if f"“{x.label}:" in said or f"“{x.label}”" in said]
    asked += [x for x in reply.fields if x.name == "shares" and "split" in [y.name for y in asked]]
    first = [x for x in reply.fields if x.name in questions.FIRST_OF_FILE or x in asked]
    given = {"first": first, "others": [x for x in reply.fields if x not in first], "asked": asked}
    return _page(
        request, "file", reply, {**values, **reply.values}, most_bytes=MOST_UPLOADED, **given
    )


async def _answer(
    service: Service, request: Request, name: str, values: Values, *given: object
) -> Reply:
    work = service.analysts.run("answer", name, *given, values, "download" in values)
    reply: Reply = await while_wanted(request, work)
    return reply


def _page(request: Request, name: str, reply: Reply, values: Values, **given: Any) -> Response:
    if "download" in values and reply.html:
        return download(reply.html, "plan" if name == "plan" else "report")
    status = 422 if reply.error else 200
    return render(request, f"{name}.html", status, reply=reply, values=values, **given)


ROUTES = [
    Page("GET", "/counts", counts, "reader"),
    Page("GET", "/plan", plan, "reader"),
    Page("GET", "/file", file, "reader"),
    Page("POST", "/file", file, "reader", most_bytes=MOST_UPLOADED + MOST_BYTES // 2),
]
