"""The `kiln` program, on files that NumPy saves and loads."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest
import scipy.fft
import scipy.signal

from support import BIN, Daemon, assert_close, eventually, random_array


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def kiln(*arguments, code=0, **options):
    done = subprocess.run([BIN / "kiln", *arguments], capture_output=True, text=True, **options)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def computed(command, *arrays):
    """Runs "NAME OPTIONS" on the arrays, and loads the result."""
    name, *options = command.split()
    paths = [f"{index}.npy" for index in range(len(arrays))]
    for path, array in zip(paths, arrays, strict=True):
        np.save(path, array)
    assert kiln(name, *paths, "out.npy", *options) == ""
    return np.load("out.npy")


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "dtype", ["?", "i1", ">u2", "<i4", ">i8", "u8", ">f2", "f4", ">f8", ">c8", "c16"]
)
def test_fft_reads_every_type_and_order(dtype, order):
    x = np.asarray(random_array((2, 3, 6), "i8" if "u" in dtype else dtype), dtype, order)
    assert_close(computed("fft", x), scipy.fft.fft(x.astype(x.dtype.newbyteorder("="))))


def test_a_fortran_array_of_many_rows_and_axes():
    x = np.asfortranarray(random_array((37, 500, 3, 6), complex))
    assert_close(computed("fft", x), np.fft.fft(x))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_header_version(version):
    x = random_array(6, complex)
    with open("ünï code.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    kiln("fft", "ünï code.npy", "ünï code.npy", "--inverse", "--device", "0")
    assert_close(np.load("ünï code.npy"), np.fft.ifft(x))


@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ("--all-axes --norm ortho", lambda x: np.fft.fftn(x, norm="ortho")),
        ("--axes -2 --lengths 6", lambda x: np.fft.fft(x, 6, axis=0)),
        ("--scale 3", lambda x: 3 * np.fft.fft(x)),
        ("--real", np.fft.rfft),
        ("--real --inverse", np.fft.irfft),
        ("--dct 2 --inverse", scipy.fft.idct),
        ("--dst 2", scipy.fft.dst),
    ],
)
def test_fft_options(options, reference):
    x = random_array((4, 6))
    assert_close(computed(f"fft {options}", x), reference(x))


def test_half_and_empty():
    x = random_array((4, 6), np.float16)
    assert_close(computed("fft --dct 2 --half", x), scipy.fft.dct(x), np.float16)
    assert_close(computed("fft", np.zeros((0, 6))), np.zeros((0, 6), complex))


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 3), (3, 4)),
        ((3,), (3,)),
        ((2, 5, 3), (3,)),
        ((2, 1, 5, 3), (3, 3, 4)),
        ((5, 0), (0, 4)),
    ],
)
def test_gemm_shapes(left, right):
    a, b = np.asfortranarray(random_array(left)), random_array(right, np.int32, seed=1)
    assert_close(computed("gemm", a, b), a @ b)


def test_gemm_types():
    a, b = random_array((5, 3), np.float32), random_array((3, 4), np.int16, seed=1)
    assert_close(computed("gemm", a, b), a @ b)


def test_convolve_stft_and_pipeline():
    x, h = random_array((3, 13)), random_array(4, seed=1)
    assert_close(computed("convolve --mode same", x, h), scipy.signal.convolve(x, h[None], "same"))
    x = random_array((2, 100), np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(x, 16, axis=-1)[:, ::4]
    expected = np.fft.rfft(frames * scipy.signal.get_window("hann", 16))
    assert_close(computed("stft --frame 16", x), expected, np.complex64)
    x, m = random_array((4, 6)), random_array((6, 3), seed=1)
    np.save("m.npy", m)
    actual = computed("pipeline fft power matmul=m.npy scale=0.5", x)
    assert_close(actual, 0.5 * abs(np.fft.fft(x)) ** 2 @ m)


def cut_short(file):
    np.save(file, np.ones(100))
    file.truncate(500)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda file: None, "is empty"),
        (lambda file: np.savetxt(file, [1, 2]), "not an .npy"),
        (lambda file: np.savez(file, [1, 2]), ".npz"),
        (lambda file: np.save(file, np.array([1, None])), "not numbers"),
        (lambda file: np.save(file, ["text"]), "not numbers"),
        (lambda file: np.save(file, np.zeros(2, "f4,f4")), "structured"),
        (lambda file: np.save(file, np.ones(2, np.longdouble)), "long double"),
        (lambda file: np.save(file, 1.0), "has 0 axes"),
        (lambda file: np.save(file, np.ones((2, 0))), "no points"),
        (lambda file: [np.save(file, [1.0]) for _ in range(2)], "several arrays"),
        (cut_short, "cut short"),
    ],
)
def test_a_bad_file_is_named_and_the_old_output_kept(write, message):
    with open("in.npy", "wb") as file:
        write(file)
    np.save("out.npy", [7])
    printed = kiln("fft", "in.npy", "out.npy", code=1)
    assert "in.npy" in printed and message in printed
    assert np.load("out.npy") == [7] and sorted(os.listdir()) == ["in.npy", "out.npy"]


def test_bad_arguments():
    np.save("a.npy", np.ones((2, 3), complex))
    assert "(2, 3)" in kiln("gemm", "a.npy", "a.npy", "out.npy", code=1)
    assert "no axis 2" in kiln("fft", "a.npy", "out.npy", "--axes", "2", code=1)
    assert "is complex" in kiln("fft", "a.npy", "out.npy", "--real", code=1)
    assert "device" in kiln("fft", "a.npy", "out.npy", "--device", "99", code=1)
    assert "No such file" in kiln("fft", "a.npy", "none/out.npy", code=1)
    assert "--dct" in kiln("fft", "a.npy", "out.npy", "--dct", "5", code=2)
    assert "none.sock" in kiln("fft", "a.npy", "out.npy", "--address", "unix:none.sock", code=1)
    assert os.listdir() == ["a.npy"]


def test_a_failed_write_leaves_no_file(daemon):
    np.save("in.npy", np.ones((1000, 6), complex))
    command = [BIN / "kiln", "--address", daemon.tcp_address, "fft", "in.npy", "out.npy"]
    done = subprocess.run(["prlimit", "--fsize=5000", *command], capture_output=True, text=True)
    assert done.returncode == 1 and "out.npy: File too large" in done.stderr
    assert os.listdir() == ["in.npy"]


def test_an_interrupt_leaves_no_file():
    np.save("in.npy", np.ones(6, complex))
    with Daemon() as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        command = [BIN / "kiln", "--address", daemon.address, "fft", "in.npy", "out.npy"]
        with subprocess.Popen(command) as process:
            eventually(lambda: len(os.listdir()) == 2)
            process.terminate()
    assert os.listdir() == ["in.npy"]


def test_a_large_file_over_tcp_shows_progress(daemon):
    x = random_array((100_000, 6), complex)
    np.save("in.npy", x)
    assert "100%" in kiln("--address", daemon.tcp_address, "fft", "in.npy", "out.npy", "--progress")
    assert_close(np.load("out.npy"), np.fft.fft(x))


def test_reports():
    before = json.loads(kiln("status", "--json"))
    computed("fft", np.ones(6, complex))
    after = json.loads(kiln("status", "--json"))
    assert after["jobs_completed"] == before["jobs_completed"] + 1
    assert {"kernels_compiled", "sessions", "buffer_bytes"} <= after.keys()
    assert "jobs_completed" in kiln("status")
    name = json.loads(kiln("devices", "--json"))[0]["name"]
    assert f"0: {name}" in kiln("devices")
    assert kiln("top", "--count", "2", "--interval", "0.01").count(after["tenant"]) == 2


def test_describe_goes_on_after_a_bad_case():
    printed = kiln("describe", "c65 8", "c64 64 x3", "--source", code=1)
    assert "'c65'" in printed and "batch 3" in printed and "kernel" in printed


def test_tune_and_clear_the_cache(tmp_path):
    with Daemon(f"--cache-dir={tmp_path}/cache") as daemon:

        def compiled_after(*arguments):
            printed = kiln("--address", daemon.address, *arguments)
            status = json.loads(kiln("--address", daemon.address, "status", "--json"))
            return status["kernels_compiled"], printed

        bake = ("describe", "--bake", "c64 2 x4")
        self_checks, _ = compiled_after("devices")
        first, _ = compiled_after(*bake)
        assert first > self_checks and compiled_after(*bake)[0] == first
        compiled_after("cache", "clear", "--tuning")
        assert compiled_after(*bake)[0] == 2 * first - self_checks
        _, printed = compiled_after("tune", "c64 2 x4")
        assert "winner" in printed or "nothing to choose" in printed
