import numpy as np
import pytest
from PIL import Image

from assay import InputError
from assay.readers.images import image_size, read_grey, read_image

LABELS = np.random.default_rng(0).integers(5, size=(9, 13), dtype="u1")
MASK = (LABELS > 2).astype("u1") * 255


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.pgm", "a.jp2"])
def test_grey_values_are_kept(tmp_path, name):
    Image.fromarray(LABELS).save(tmp_path / name)
    values, white = read_grey(tmp_path / name)
    assert np.array_equal(values, LABELS) and white == 255


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp", "a.gif"])
def test_a_palette_gives_indices_and_colours(tmp_path, name):
    image = Image.fromarray(LABELS)
    image.putpalette(range(200, 215))
    image.save(tmp_path / name)
    raster = read_image(tmp_path / name)
    assert np.array_equal(raster.values, LABELS)
    assert np.array_equal(raster.colours(), np.asarray(image.convert("RGB")))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.bmp"])
def test_one_bit_is_0_and_1(tmp_path, name):
    Image.fromarray(MASK > 0).save(tmp_path / name)
    values, white = read_grey(tmp_path / name)
    assert np.array_equal(values, MASK // 255) and white == 1


@pytest.mark.parametrize(
    ("name", "dtype"), [("a.png", "u2"), ("a.tif", "u2"), ("a.tif", "i4"), ("a.tif", "f4")]
)
def test_deep_values_are_kept(tmp_path, name, dtype):
    Image.fromarray(LABELS.astype(dtype) * 999).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name).values, LABELS.astype(int) * 999)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "LA"])
def test_grey_in_several_channels_is_one(tmp_path, mode):
    Image.fromarray(MASK).convert(mode).save(tmp_path / "a.png")
    assert np.array_equal(read_grey(tmp_path / "a.png")[0], MASK)


def test_a_mask_on_a_transparent_layer(tmp_path):
    Image.fromarray(np.dstack([0 * MASK] * 3 + [MASK])).save(tmp_path / "a.png")
    assert np.array_equal(read_grey(tmp_path / "a.png")[0], MASK)


def test_pages_are_a_first_axis(tmp_path):
    Image.fromarray(LABELS).save(tmp_path / "a.tif", append_images=[Image.fromarray(MASK)], save_all=True)
    assert np.array_equal(read_image(tmp_path / "a.tif").values, [LABELS, MASK])


def test_the_contents_decide_the_format(tmp_path):
    Image.fromarray(MASK).save(tmp_path / "a.png", "JPEG")
    assert read_image(tmp_path / "a.png").lossy


def test_npy_in_any_order(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(LABELS.astype(">i2")))
    assert np.array_equal(read_image(tmp_path / "a.npy").values, LABELS)


def test_a_turned_photograph_has_the_size_that_is_shown(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(MASK).save(tmp_path / "a.jpg", exif=exif)
    assert image_size(tmp_path / "a.jpg") == (9, 13)


def test_bad_files_are_named(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    np.save(tmp_path / "text.npy", np.array(["a"]))
    (tmp_path / "empty.png").touch()
    (tmp_path / "words.png").write_text("not a picture")
    np.save(tmp_path / "short.npy", LABELS)
    Image.fromarray(LABELS).save(tmp_path / "short.bmp")
    Image.fromarray(np.dstack([MASK, LABELS, MASK])).save(tmp_path / "colour.png")
    for path in tmp_path.glob("short.*"):
        path.write_bytes(path.read_bytes()[:-20])
    for path in [*tmp_path.iterdir(), tmp_path / "absent.png"]:
        with pytest.raises(InputError, match=path.name):
            read_grey(path)
