"""Starts the server. This module alone can be imported without TensorBoard."""

import functools
import logging
import os
import sys
import threading
from typing import Any

from ringscribe._board.runs import Runs

_ADVICE = """\
  Every point of some steps:  {url}experiment/steps=1000:2000/
  The mean over seeds:        {url}experiment/group=lr/  (bands are under Custom Scalars)
  Both:                       {url}experiment/group=lr,depth&steps=1000:2000/
"""


def _answer(app: Any, request: dict[str, Any], respond: Any) -> Any:
    """The newer pages put an experiment of their own after the one in the address."""
    request["PATH_INFO"] = request["PATH_INFO"].replace("/experiment/defaultExperimentId/", "/")
    return app(request, respond)


def serve(given: list[bytes], host: str, port: int | None) -> str:
    """Serves until the process is ended, or else returns what is wrong."""
    paths = [os.path.abspath(os.fsdecode(path)) for path in given]
    runs = Runs(paths)
    # The files are read while TensorBoard is imported.
    threading.Thread(target=runs.refresh, daemon=True).start()
    # Or TensorBoard would import TensorFlow, which takes seconds and adds nothing here.
    sys.modules.setdefault("tensorboard.compat.notf", sys.modules[__name__])
    try:
        from tensorboard import program
        from tensorboard.backend import application

        from ringscribe._board.provider import Provider
    except ImportError as error:
        return f"board needs TensorBoard: install ringscribe[board] ({error})"
    logging.getLogger("tensorboard").setLevel(logging.ERROR)
    # The projector reads its own files, by the runs' names under this folder.
    top = os.path.commonpath([one if os.path.isdir(one) else os.path.dirname(one) for one in paths])
    viewer = program.TensorBoard()
    viewer.configure(["ringscribe"], logdir=top, host=host, port=port)
    app = application.TensorBoardWSGIApp(
        viewer.flags, viewer.plugin_loaders, Provider(runs, top), viewer.assets_zip_provider
    )
    try:
        server = viewer.server_class(functools.partial(_answer, app), viewer.flags)
    except (program.TensorBoardServerException, OSError, SystemExit) as error:
        return f"cannot listen on {host}: {getattr(error, 'msg', error)}"
    url = server.get_url()
    print(
        f"TensorBoard is at {url} (Ctrl-C ends it)\n{_ADVICE.format(url=url)}", end="", flush=True
    )
    server.serve_forever()
    return "the server has stopped"
