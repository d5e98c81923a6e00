import subprocess

import pytest

import kiln
from support import Daemon, eventually

FIRST, SECOND = "a" * 32, "b" * 32


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    for name in ("server", "client", "stranger"):
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        subject = f"-subj /CN={name} -addext subjectAltName=DNS:{name}"
        arguments = f"{command} {subject} -keyout {name}.key -out {name}.pem".split()
        subprocess.run(arguments, cwd=folder, check=True, capture_output=True)
    (folder / "tokens").write_text(f"ada {FIRST}\n")
    return folder


@pytest.fixture(scope="module")
def guarded(files):
    with Daemon(
        f"--tls-cert={files}/server.pem",
        f"--tls-key={files}/server.key",
        f"--tls-client-ca={files}/client.pem",
        f"--token-file={files}/tokens",
    ) as daemon:
        yield daemon


@pytest.fixture
def tls(files, guarded):
    return {
        "address": guarded.tcp_address,
        "tls_ca": files / "server.pem",
        "tls_server_name": "server",
    }


def test_a_token_names_the_tenant(guarded, tls):
    for where in (tls, {"address": guarded.address}):
        with kiln.connect(**where, token=FIRST) as connection:
            assert connection.status()["tenant"] == "token:ada"
            assert connection.to_device([1.0]).item() == 1
            assert FIRST not in repr(connection)
        with pytest.raises(kiln.UnauthenticatedError):
            kiln.connect(**where, token="wrong" * 8)


def test_a_certificate_names_the_tenant(files, tls):
    with kiln.connect(**tls, tls_cert=files / "client.pem", tls_key=files / "client.key") as link:
        assert link.status()["tenant"] == "cert:client"
        with pytest.raises(kiln.PermissionDeniedError):
            link.plan(6, complex).fft().tune()
    with pytest.raises(kiln.UnauthenticatedError):
        kiln.connect(**tls)


def test_an_unknown_server_is_refused(files, tls):
    with pytest.raises(kiln.UnavailableError, match=r"(?i)handshake|certificate"):
        kiln.connect(**{**tls, "tls_ca": files / "stranger.pem"}, token=FIRST)


def test_a_token_goes_in_the_clear_only_to_loopback():
    # The check is on the options alone, and connects to nothing.
    options = kiln._options.Options.resolve
    options(address="ipv4:127.0.0.1:1,127.0.0.2:1", token=FIRST).check_token_is_safe()
    with pytest.raises(ValueError, match="in the clear"):
        options(address="gpu.invalid:1", token=FIRST).check_token_is_safe()


@pytest.mark.parametrize("local", [True, False])
def test_a_token_rotates_without_losing_arrays(files, guarded, tls, tmp_path, local):
    def accepted(token):
        try:
            kiln.connect(guarded.address, token=token).close()
        except kiln.UnauthenticatedError:
            return False
        return True

    own = tmp_path / "token"
    own.write_text(f"\ufeff{FIRST}\r\n")
    with kiln.connect(**({"address": guarded.address} if local else tls), token_file=own) as link:
        kept = link.to_device([1.0])
        try:
            own.write_text(SECOND)
            (files / "tokens").write_text(f"ada {SECOND}\n")
            eventually(lambda: not accepted(FIRST) and accepted(SECOND))
            eventually(lambda: link._client.transport()._token.get() == SECOND)
            assert kept.item() == 1
            assert link.status()["tenant"] == "token:ada"
        finally:
            (files / "tokens").write_text(f"ada {FIRST}\n")
            eventually(lambda: accepted(FIRST))
