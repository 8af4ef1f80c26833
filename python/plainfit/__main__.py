"""The `plainfit` command. Errors and warnings take one line each on standard error."""

import gc
import io
import os
import sys
import warnings

from ._checks import require


def _say(kind: str, message: object) -> None:
    print(f"plainfit: {kind}: {' '.join(str(message).split())}", file=sys.stderr)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    _say("warning", message)


def main(arguments: list[str] | None = None) -> int:
    # Collections free nothing while the libraries load, and take a fifth of that time.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        require("typer", "cli")
        from ._cli.commands import app

        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            arguments = sys.argv[1:] if arguments is None else arguments
            status = app(arguments or ["--help"], prog_name="plainfit", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        describe = getattr(error, "format_message", None)
        _say("error", describe() if describe else str(error) or type(error).__name__)
        return getattr(error, "exit_code", 1)
    return status or 0


if __name__ == "__main__":
    sys.exit(main())
