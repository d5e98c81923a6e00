import operator
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import kiln
from support import Daemon, assert_close, eventually, random_array, run_python


def check_fft(rows=4, seed=0):
    x = random_array((rows, 6), complex, seed)
    assert_close(kiln.fft.fft(x), np.fft.fft(x))


@pytest.mark.parametrize("rows", [1, 100_000])
def test_small_and_large_jobs(connection, rows):
    check_fft(rows)


def test_reports(connection):
    assert connection.devices()[0]["global_bytes"] > 0
    before = connection.status()["jobs_completed"]
    check_fft()
    assert connection.status()["jobs_completed"] == before + 1


def test_threads_share_a_connection(connection):
    def work(seed):
        with connection.use():
            check_fft(1 + seed % 7, seed)
            x = random_array(100, seed=seed)
            np.testing.assert_array_equal(kiln.to_device(x).get(), x)

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(work, range(200)))


def test_results_in_shared_memory_outlive_later_calls_and_the_connection():
    inputs = [random_array((50_000, 6), complex, seed) for seed in range(3)]
    with kiln.connect():
        results = [kiln.fft.fft(x)[1:] for x in inputs]
        assert_close(kiln.fft.ifft(results[0]), inputs[0][1:])
    for x, result in zip(inputs, results, strict=True):
        assert_close(result, np.fft.fft(x)[1:])


def test_no_daemon(tmp_path):
    with pytest.raises(kiln.UnavailableError, match="start kilnd") as caught:
        kiln.connect(f"unix:{tmp_path}/none.sock")
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), kiln.UnavailableError)


@pytest.mark.parametrize("seconds", ["soon", -1, "nan"])
def test_a_bad_setting_is_named(seconds):
    with pytest.raises(ValueError, match="reconnect_seconds"):
        kiln.connect(reconnect_seconds=seconds)


def test_errors_leave_the_connection_usable(connection):
    with pytest.raises(kiln.ResourceExhaustedError):
        connection.zeros(1 << 40)
    with pytest.raises(kiln.InvalidArgumentError, match="device"):
        connection.zeros(1, device=99)
    check_fft()


def test_a_closed_connection_says_so():
    with kiln.connect() as connection:
        x = connection.zeros(4)
    with pytest.raises(kiln.ArrayLostError, match="closed"):
        x.get()
    with pytest.raises(kiln.KilnError, match="closed"):
        connection.status()


def test_past_the_quota_of_shared_memory_data_travels_inline():
    with Daemon("--max-pinned-bytes=1MiB") as daemon, kiln.connect(daemon.address):
        check_fft(50_000)


@pytest.mark.parametrize("address", ["address", "tcp_address"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_restart_loses_only_device_arrays(address, number):
    with Daemon() as daemon, kiln.connect(getattr(daemon, address), reconnect_seconds=120) as link:
        plan = link.plan(6, complex).fft().bake()
        x = random_array((4, 6), complex)
        lost = link.to_device(x)
        daemon.stop(number)
        waiting = link.submit(plan, x)
        daemon.start()
        assert_close(waiting.result(), np.fft.fft(x))
        with pytest.raises(kiln.ArrayLostError):
            lost.get()
        assert_close(plan(link.to_device(x)), np.fft.fft(x))


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_jobs_spread_over_replicas_and_survive_one(number):
    with Daemon() as first, Daemon() as second:
        watched = [kiln.connect(each.address) for each in (first, second)]
        with kiln.connect(f"ipv4:{first.tcp_address},{second.tcp_address}") as connection:

            def both_served():
                check_fft()
                return all(each.status()["jobs_completed"] for each in watched)

            eventually(both_served)
            futures = [connection.submit(check_fft, 4, seed) for seed in range(200)]
            futures[20].result()
            first.stop(number)
            for future in futures:
                future.result()


@pytest.mark.parametrize("call", [lambda: check_fft(seed=1), lambda: kiln.zeros(1000)])
@pytest.mark.parametrize("address", ["address", "tcp_address"])
def test_an_interrupted_call_leaves_the_connection_usable(call, address):
    with Daemon() as daemon, kiln.connect(getattr(daemon, address)) as connection:
        check_fft()
        kept = connection.to_device([1.0, 2.0])
        daemon.process.send_signal(signal.SIGSTOP)
        main = threading.main_thread().ident
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.5, signal.pthread_kill, (main, signal.SIGINT)).start()
            call()
        daemon.process.send_signal(signal.SIGCONT)
        check_fft(seed=2)
        assert kept.get().tolist() == [1, 2]
        eventually(lambda: connection.status()["buffer_bytes"] == kept.nbytes)


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("step", ["_link.SocketLink.send", "_session.Operation.finish"])
def test_an_interrupt_next_to_a_step_loses_no_array(step, after, monkeypatch):
    original = operator.attrgetter(step)(kiln)

    def interrupted(*arguments):
        if after:
            original(*arguments)
        monkeypatch.undo()
        raise KeyboardInterrupt

    with kiln.connect() as connection:
        kept = connection.to_device([1.0, 2.0])
        monkeypatch.setattr(f"kiln.{step}", interrupted)
        with pytest.raises(KeyboardInterrupt):
            kept.get()
        connection.synchronize()
        assert kept.get().tolist() == [1, 2]


def test_descriptors_do_not_leak():
    def use():
        with kiln.connect():
            check_fft()

    use()
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(20):
        use()
    eventually(lambda: len(os.listdir("/proc/self/fd")) <= before)


def test_a_local_client_never_loads_grpc():
    script = "import sys, kiln; kiln.fft.fft([1j] * 6); print('grpc' in sys.modules)"
    assert run_python("-c", script).strip() == "False"
