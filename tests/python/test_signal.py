import numpy as np
import pytest
import scipy.signal

import kiln
from support import assert_close, random_array


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_convolution_of_a_batch(mode, place):
    x, h = random_array((3, 13)), random_array(4, seed=1)
    assert_close(kiln.convolve(place(x), h, mode), scipy.signal.convolve(x, h[None], mode))


@pytest.mark.parametrize("mode", ["same", "valid"])
def test_correlation_with_a_longer_kernel(mode):
    x, h = random_array(4, np.complex64), random_array(13, np.complex64, seed=1)
    assert_close(kiln.correlate(x, h, mode), scipy.signal.correlate(x, h, mode))


def test_circular_convolution_in_two_dimensions():
    x, h = random_array((4, 6)), random_array((3, 3), np.int16, seed=1)
    expected = np.fft.ifft2(np.fft.fft2(x) * np.fft.fft2(h, x.shape)).real
    assert_close(kiln.convolve(x, h, "circular"), expected)


def test_stft(place):
    x = random_array((2, 100), np.float32)
    frames = np.lib.stride_tricks.sliding_window_view(x, 16, axis=-1)
    hann = scipy.signal.get_window("hann", 16)
    assert_close(kiln.stft(place(x), 16), np.fft.rfft(frames[:, ::4] * hann), np.complex64)
    power = kiln.stft(place(x), 16, 7, window=None, n=20, result="power", scale=0.5)
    assert_close(power, abs(0.5 * np.fft.rfft(frames[:, ::7], 20)) ** 2, np.float32)


def test_errors():
    with pytest.raises(ValueError, match="last axis must be time"):
        kiln.stft(np.zeros((100, 2)), 16)
    with pytest.raises(ValueError, match="16 real numbers"):
        kiln.stft(np.zeros(100), 16, window=np.ones(15))
    with pytest.raises(ValueError, match="at least as large"):
        kiln.convolve(np.ones((2, 5)), np.ones((5, 2)), "valid")
    with pytest.raises(TypeError, match="does not compute"):
        kiln.convolve(np.ones(4, np.longdouble), [1])
