"""A connection's settings, and their defaults from the environment."""

import contextlib
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_TOKEN_SECONDS = 0.05


@dataclass(frozen=True)
class Options:
    address: str
    token: str = field(repr=False)
    token_file: str
    tls_ca: str
    tls_cert: str
    tls_key: str
    tls_server_name: str
    insecure: bool
    shared_memory: bool
    reconnect_seconds: float
    device: int | None
    timeout: float | None

    @classmethod
    def resolve(
        cls, device: int | None = None, timeout: float | None = None, **given: Any
    ) -> "Options":
        """Takes each setting that is None from its variable, such as KILN_TLS_CA for tls_ca."""

        def text(name: str) -> str:
            value = given.get(name)
            if value is None:
                value = os.environ.get(f"KILN_{name.upper()}", "")
            return str(value).strip()

        def flag(name: str, usual: bool) -> bool:
            value = text(name).lower() or str(int(usual))
            if value not in ("0", "false", "no", "1", "true", "yes"):
                raise ValueError(f"{name}: {value} is neither 0 nor 1")
            return value in ("1", "true", "yes")

        def seconds(name: str, usual: float) -> float:
            with contextlib.suppress(ValueError):
                if (value := float(text(name) or usual)) >= 0:
                    return value
            raise ValueError(f"{name}: {text(name)} is not a number of seconds")

        if bool(text("tls_cert")) != bool(text("tls_key")):
            raise ValueError("tls_cert and tls_key: give both or neither")
        if given.get("token_file"):
            given["token"] = given.get("token") or ""
        address = text("address") or _default_address()
        return cls(
            address=f"unix:{address}" if address.startswith("/") else address,
            token=text("token"),
            token_file=text("token_file"),
            tls_ca=text("tls_ca"),
            tls_cert=text("tls_cert"),
            tls_key=text("tls_key"),
            tls_server_name=text("tls_server_name"),
            insecure=flag("insecure", False),
            shared_memory=flag("shared_memory", True),
            reconnect_seconds=seconds("reconnect_seconds", 10),
            device=device,
            timeout=timeout,
        )

    @property
    def uses_tls(self) -> bool:
        return self.socket_path is None and bool(self.tls_ca or self.tls_cert)

    def check_token_is_safe(self) -> None:
        if (
            not (self.token or self.token_file)
            or self.socket_path
            or self.uses_tls
            or self.insecure
        ):
            return
        targets = re.sub(r"^(ipv4:|ipv6:|dns:///|dns:)", "", self.address).split(",")
        if not all(
            re.fullmatch(r"(localhost|127(\.\d+){3}|\[::1\]):\d+", each) for each in targets
        ):
            raise ValueError(
                f"token: it would travel to {self.address} in the clear; "
                "set KILN_TLS_CA, or else KILN_INSECURE=1"
            )

    @property
    def socket_path(self) -> str | None:
        if not self.address.startswith("unix:"):
            return None
        return self.address.removeprefix("unix:").removeprefix("//")


class Token:
    """The current token, or "" if there is none. One in a file follows the file."""

    def __init__(self, options: Options) -> None:
        self._path = "" if options.token else options.token_file
        self._value = _cleaned(options.token) if options.token else ""
        self._stale_at = 0.0

    def get(self) -> str:
        if self._path and time.monotonic() >= self._stale_at:
            try:
                self._value = _cleaned(Path(self._path).read_text(encoding="utf-8-sig"))
            except (OSError, ValueError):
                if not self._value:  # a file that is being rewritten must not fail a job
                    raise
            self._stale_at = time.monotonic() + _TOKEN_SECONDS
        return self._value


def _cleaned(text: str) -> str:
    if not re.fullmatch(r"[!-~]+", text.strip()):
        raise ValueError("token: must be one word of printable ASCII")
    return text.strip()


def _default_address() -> str:
    folder = os.environ.get("XDG_RUNTIME_DIR") or os.path.expanduser("~/.cache")
    own = os.path.join(folder, "kiln", "kiln.sock")
    return f"unix:{own}" if os.path.exists(own) else "unix:/run/kiln/kiln.sock"
