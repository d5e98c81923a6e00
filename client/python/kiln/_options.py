"""A connection's settings, and their defaults from the environment."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Options:
    address: str
    token: str = field(repr=False)
    token_file: str
    tls_ca: str
    tls_cert: str
    tls_key: str
    tls_server_name: str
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
            return os.environ.get(f"KILN_{name.upper()}", "") if value is None else str(value)

        if bool(text("tls_cert")) != bool(text("tls_key")):
            raise ValueError("tls_cert and tls_key must be given together")
        return cls(
            address=text("address") or _default_address(),
            token="" if given.get("token_file") and not given.get("token") else text("token"),
            token_file=text("token_file"),
            tls_ca=text("tls_ca"),
            tls_cert=text("tls_cert"),
            tls_key=text("tls_key"),
            tls_server_name=text("tls_server_name"),
            shared_memory=text("shared_memory").lower() not in ("0", "false", "no", "off"),
            reconnect_seconds=float(text("reconnect_seconds") or 10),
            device=device,
            timeout=timeout,
        )

    @property
    def socket_path(self) -> str | None:
        if not self.address.startswith("unix:"):
            return None
        return self.address.removeprefix("unix:").removeprefix("//")

    def current_token(self) -> str:
        if self.token or not self.token_file:
            return self.token.strip()
        return Path(self.token_file).read_text(encoding="utf-8-sig").strip()


def _default_address() -> str:
    folder = os.environ.get("XDG_RUNTIME_DIR") or os.path.expanduser("~/.cache")
    own = os.path.join(folder, "kiln", "kiln.sock")
    return f"unix:{own}" if os.path.exists(own) else "unix:/run/kiln/kiln.sock"
