"""A Jupyter server extension, through which the editor in the browser reaches `mlirlab.editor`.

The server answers rather than a notebook's Jupyter kernel, which may be busy or absent, and which a file does not have.
"""

import asyncio
import json
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join
from tornado.web import HTTPError, authenticated

from mlirlab import editor

_QUESTIONS: dict[str, Callable[[str, int], object]] = {
    "complete": editor.complete,
    "describe": editor.describe,
    "describe-nearest": editor.describe_nearest,
    "occurrences": editor.occurrences,
    "problems": lambda text, cursor: editor.find_problems(text),
}
# Beside the server's own thread, so that it goes on serving. Only one, as the parser is not made for more.
_WORKER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="mlirlab-editor")


class EditorHandler(APIHandler):
    auth_resource = "mlirlab"

    @authenticated
    @authorized(action="read")
    async def post(self, question: str) -> None:
        """Takes {"text": ..., "cursor": ...}. In the answer, each named tuple is an array."""
        match self.get_json_body():
            case {"text": str(text), "cursor": int(cursor)} if 0 <= cursor <= len(text):
                answer = await asyncio.wrap_future(_WORKER.submit(_QUESTIONS[question], text, cursor))
                self.finish(json.dumps(answer))
            case _:
                raise HTTPError(400, "expected a text, and a cursor within it")


def _load_jupyter_server_extension(server: ServerApp) -> None:
    route = url_path_join(server.base_url, "mlirlab", f"({'|'.join(_QUESTIONS)})")
    server.web_app.add_handlers(".*$", [(route, EditorHandler)])
