import pytest
import torch
from kit import check
from torch import fft


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
def test_transforms_at_any_size(norm):
    def transform(x):
        z = torch.complex(x, x * x)
        return [
            *(f(x, norm=norm) for f in (fft.fft, fft.rfft, fft.ihfft, fft.rfft2, fft.ihfftn)),
            *(f(z, norm=norm) for f in (fft.ifft, fft.irfft, fft.hfft, fft.fftn, fft.irfft2)),
            *(fft.irfft(z, 7, 0, norm), fft.rfft(x, 16, norm=norm), fft.fftshift(z)),
        ]

    check(transform, torch.randn(5, 6), dynamic=[[0, 1]], others=[(torch.randn(8, 9),)], atol=1e-4)


def test_long_transforms_of_any_length_are_accurate():
    check(lambda x: fft.rfft(x, norm="ortho"), torch.randn(6000))


def test_spectrograms_and_back():
    def analyse(wave, window):
        spectrum = torch.stft(wave, 16, 3, 12, window, normalized=True, return_complex=True)
        both_sides = torch.stft(wave * 1j, 12, window=window, center=False)
        return [
            *(spectrum, both_sides, torch.stft(wave[0], 12, 5, 12, window, return_complex=True)),
            torch.istft(spectrum, 16, 3, 12, window, normalized=True),
            torch.istft(spectrum, 16, 3, 12, window, length=20),
        ]

    window = torch.hann_window(12)
    check(
        analyse,
        torch.randn(2, 40),
        window,
        dynamic=[[0], []],
        others=[(torch.randn(3, 40), window)],
    )
