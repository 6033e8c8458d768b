"""`empathd serve`."""

import gc
import signal
import sys
from contextlib import closing
from typing import Any

from app.cli.console import showing_progress
from app.cli.flags import setting_flags
from app.listening import claim_port, make_server
from app.logs import configure_logging
from app.settings import read_settings


@setting_flags()
def serve(**flags: Any) -> None:
    """Run the server. Every flag is also a variable: --api-key is EMPATHD_API_KEY."""
    settings = read_settings(**flags)
    configure_logging()
    # uvicorn raises the signal again once it has drained; and a container's first process has no default.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with claim_port(settings) as claimed:
        gc.disable()  # These imports make many objects that all stay, and collecting among them is slow.
        from app.http import create_app
        from app.service import load_service

        gc.freeze()
        gc.enable()
        with showing_progress() as progress:
            service = load_service(settings, progress)
        with closing(service):
            make_server(create_app(service), claimed, settings).run([claimed])
