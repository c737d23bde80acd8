"""Scans in the files that Pillow and libtiff write."""

import numpy as np
import pytest
from PIL import Image

import pentad

ROCK = np.random.default_rng(5).random((4, 7, 13)) < 0.6


def solid(cells=(13, 7, 4), **scan):
    fluid = pentad.Fluid(lattice="D3Q19", cells=cells, omega=1.0, bodies={"rock": {"shape": {"scan": scan}}})
    return pentad.Simulation(fluid).field("solid")


def images(values):
    return [Image.fromarray(np.ascontiguousarray(layer[::-1])) for layer in values]


def save(path, pages, **options):
    pages[0].save(path, save_all=True, append_images=pages[1:], **options)
    return path


@pytest.mark.parametrize("compression", [None, "tiff_lzw", "tiff_adobe_deflate", "packbits"])
@pytest.mark.parametrize(
    ("dtype", "label"), [("bool", 1), ("u1", 1), ("<u2", 300), (">u2", 300), ("i4", -7), ("f4", 0.5)]
)
def test_a_tiff_keeps_its_stored_values(tmp_path, compression, dtype, label):
    path = save(tmp_path / "rock.tif", images((ROCK * label).astype(dtype)), compression=compression)
    assert (solid(file=path, label=label) == ROCK).all()


def test_fax_compression_big_tiff_and_grey_in_colour_are_read(tmp_path):
    grey = images(ROCK.astype("u1") * 200)
    for path in [
        save(tmp_path / "fax.tif", images(ROCK), compression="group4"),
        save(tmp_path / "big.tif", grey, big_tiff=True),
        save(tmp_path / "rgb.tif", [image.convert("RGB") for image in grey]),
    ]:
        assert (solid(file=path) == ROCK).all()


def test_an_inverted_table_does_not_change_a_label(tmp_path):
    # Pillow stores 255 less the brightness under this tag.
    path = save(tmp_path / "rock.tif", images(255 - ROCK.astype("u1") * 3), tiffinfo={262: 0})
    assert (solid(file=path, label=3) == ROCK).all()


def test_a_palette_gives_its_indices_in_a_png_and_is_refused_in_a_tiff(tmp_path):
    pages = images(ROCK.astype("u1") * 2)
    for number, page in enumerate(pages, 8):
        page.putpalette([255, 0, 0, 0, 255, 0, 0, 0, 255])
        page.copy().save(tmp_path / f"slice{number}.png")
    assert (solid(file=tmp_path, label=2) == ROCK).all()
    with pytest.raises(ValueError, match="colour table"):
        solid(file=save(tmp_path / "rock.tif", pages))
    with pytest.raises(ValueError, match="no single value"):
        solid(file=save(tmp_path / "rock.tif", [page.convert("RGB") for page in pages]))


def test_an_array_takes_a_threshold_and_is_mirrored():
    mirrored = np.pad(ROCK, [(0, 0), (0, 7), (0, 13)], "symmetric")
    assert (solid((26, 14, 4), file=100 + 50 * ROCK, threshold=120, mirror=["x", "y"]) == mirrored).all()
