"""Draws the spectrogram of a WAV file of any length, or of a made-up recording.

python examples/spectrogram.py [RECORDING.wav] --output picture.png
"""

import argparse
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.io import wavfile

import kiln

FRAME, HOP = 512, 256
MAX_COLUMNS = 720
# A long recording is sent in pieces of about this many frames.
PIECE_FRAMES = 1 << 15


def made_up_recording(seconds: float, rate: int = 16_000) -> NDArray[Any]:
    """A rising tone, a warbling one with an overtone, and noise."""
    t = np.arange(int(seconds * rate)) / rate
    rising = np.sin(2 * np.pi * 2500 * t**3 / seconds**2)
    phase = 2 * np.pi * 2200 * t + 100 * seconds * np.sin(2 * np.pi * 6 * t / seconds)
    noise = 0.02 * np.random.default_rng(0).standard_normal(len(t))
    recording: NDArray[Any] = rising + 0.5 * np.sin(phase) + 0.05 * np.sin(2 * phase) + noise
    return recording.astype(np.float32)


def spectrogram(samples: NDArray[Any]) -> NDArray[Any]:
    """The mean power of [time, channel] samples, as [column, bin]."""
    frames = (len(samples) - FRAME) // HOP + 1
    if frames < 1:
        raise SystemExit(f"the recording is shorter than one frame of {FRAME} samples")
    per_column = -(-frames // MAX_COLUMNS)
    frames -= frames % per_column
    step = per_column * max(PIECE_FRAMES // per_column, 1)
    mean = np.full(per_column, 1 / per_column, np.float32)
    columns = []
    for first in range(0, frames, step):
        last = min(first + step, frames) - 1
        piece = kiln.to_device(samples[first * HOP : last * HOP + FRAME].T, np.float32)
        power = kiln.stft(piece, FRAME, HOP, result="power")
        # Only the averaged columns leave the device.
        averaged = mean @ power.reshape(len(piece), -1, per_column, power.shape[-1])
        columns.append(averaged.get().mean(axis=0))
    return np.concatenate(columns)


def draw(power: NDArray[Any], path: str) -> None:
    decibels = 10 * np.log10(power.T[::-1] + 1e-30)
    level = np.clip((decibels - decibels.max()) / 60 + 1, 0, 1)
    picture = Image.fromarray((31 * level).astype(np.uint8))
    shades = np.linspace(0, 3, 32)[:, None] - [0, 1, 2]
    picture.putpalette((255 * shades.clip(0, 1)).astype(np.uint8).tobytes())
    picture.save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", nargs="?")
    parser.add_argument("--seconds", type=float, default=600, help="of the made-up recording")
    parser.add_argument("--output", default="spectrogram.png")
    options = parser.parse_args()
    if options.recording:
        samples = wavfile.read(options.recording)[1]
    else:
        samples = made_up_recording(options.seconds)
    power = spectrogram(samples if samples.ndim == 2 else samples[:, None])
    draw(power, options.output)
    print(f"{options.output}: {power.shape[0]} columns of {power.shape[1]} bins")


if __name__ == "__main__":
    main()
