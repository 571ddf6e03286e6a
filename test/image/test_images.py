import struct
import sys

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage import data

from yoro_ros.errors import InputError
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.images import read_image, read_size


def test_files_are_read_as_a_viewer_shows_them(tmp_path):
    rgb = data.chelsea()
    exif = Image.Exif()
    exif[0x0112] = 6  # Stored on its side.
    Image.fromarray(np.rot90(rgb)).save(tmp_path / "turned.PNG", exif=exif)
    Image.fromarray(rgb).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(rgb[..., 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_image(tmp_path / "turned.PNG"), rgb)
    np.testing.assert_array_equal(read_image(tmp_path / "alpha.png"), rgb)
    np.testing.assert_array_equal(read_image(tmp_path / "deep.png"), rgb[..., [0, 0, 0]])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing.jpg", "No such file"),
        ("", "Is a directory"),
        ("text.jpg", "is not an image"),
        ("cut.png", "truncated"),
        ("spliced.jpg", "premature end"),
        ("metres.tif", "float32 values are all alike"),
        ("phone.DNG", "raw file"),
        ("preview.tif", "starts with a preview"),
        ("wide.png", "20000x1 pixels; shrink it"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, name, cause):
    (tmp_path / "text.jpg").write_text("hello")
    Image.new("L", (20000, 1)).save(tmp_path / "wide.png")
    Image.fromarray(data.chelsea()).save(tmp_path / "whole.png")
    Image.fromarray(np.full((9, 9), 2.5, np.float32)).save(tmp_path / "metres.tif")
    Image.new("RGB", (9, 9)).save(tmp_path / "phone.DNG", "TIFF")
    Image.new("RGB", (9, 9)).save(tmp_path / "preview.tif", tiffinfo={254: 1})
    jpeg = cv2.imencode(".jpg", data.chelsea())[1].tobytes()
    (tmp_path / "spliced.jpg").write_bytes(jpeg[:3000] + jpeg[-3000:])
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:5000])
    with pytest.raises(InputError, match=cause) as error:
        read_image(tmp_path / name)
    assert str(tmp_path / name) in str(error.value)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("white", [1023, 4095, 65535])
@pytest.mark.parametrize("channels", [[0], [2, 1, 0]])
def test_sixteen_bit_files_are_scaled_as_a_cameras_frames_are(tmp_path, suffix, white, channels):
    rgb, path = data.coffee(), tmp_path / f"deep{suffix}"
    cv2.imwrite(str(path), (rgb[..., channels] / 255 * white).round().astype(np.uint16))
    assert (read_image(path) == rgb[..., channels[::-1]]).all()


def test_floats_from_zero_to_one_are_scaled(tmp_path):
    grey = data.coffee()[..., 0]
    Image.fromarray(np.float32(grey / 255)).save(tmp_path / "grey.tif")
    assert (read_image(tmp_path / "grey.tif") == grey[..., None]).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_the_size_is_that_of_the_upright_image(tmp_path, suffix):
    exif, path = Image.Exif(), tmp_path / f"turned{suffix}"
    exif[0x0112] = 6
    Image.new("RGB", (40, 30)).save(path, exif=exif)
    assert read_size(path) == read_image(path).shape[1::-1] == (30, 40)


def difference(a, b):
    return np.abs(a.astype(float) - b).mean()


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
@pytest.mark.parametrize(("low", "span"), [(29300, 1500), (7400, 300), (2930, 150), (21000, 9000)])
def test_a_thermal_frames_narrow_band_is_stretched(tmp_path, suffix, low, span):
    grey, path = data.camera(), tmp_path / f"thermal{suffix}"
    deep = (low + grey / 255 * span).round().astype(np.uint16)
    deep[:8], deep[20, :5] = 0, 65535  # Telemetry rows, and dead pixels.
    cv2.imwrite(str(path), deep)
    assert difference(read_image(path)[8:, :, 0], grey[8:]) < 3


@pytest.mark.parametrize(("low", "span"), [(20, 15), (-10, 30), (293, 15)])
def test_degrees_are_stretched(tmp_path, low, span):
    degrees = np.float32(low + data.camera() / 255 * span)
    degrees[0] = np.nan
    Image.fromarray(degrees).save(tmp_path / "degrees.tif")
    assert difference(read_image(tmp_path / "degrees.tif")[..., 0], data.camera()) < 3


def test_a_thermal_stream_neither_flickers_nor_stays_dull_after_something_hot():
    room = (29300 + data.camera() / 255 * 1500).astype(np.uint16)
    kettle, bits = room.copy(), BitDepth()
    kettle[:100, :100] = 37300
    before = bits.to_eight_bits(room)
    bits.to_eight_bits(np.zeros_like(room))
    assert np.array_equal(bits.to_eight_bits(room), before)
    hot = bits.to_eight_bits(kettle)
    after = [bits.to_eight_bits(room) for _ in range(150)]
    assert difference(after[0][100:], hot[100:]) < 2 and difference(after[-1], before) < 2


@pytest.mark.parametrize("name", ["IMG_1.HEIC", "misnamed.jpg"])
def test_a_phones_tiled_heic_is_read_whole_and_upright(tmp_path, monkeypatch, name):
    heif, rgb = pytest.importorskip("pillow_heif"), data.coffee()[:256, :384]
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = heif.from_pillow(Image.fromarray(np.rot90(rgb)))
    stored.save(tmp_path / name, tile_size=128, quality=90, exif=exif.tobytes())
    assert b"grid" in (tmp_path / name).read_bytes()[:2000]
    assert read_size(tmp_path / name) == (384, 256)
    assert difference(read_image(tmp_path / name), rgb) < 5
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match="it is HEIC; run pip install pillow-heif"):
        read_image(tmp_path / name)


def test_a_cut_out_stands_on_white_and_an_unused_alpha_hides_nothing(tmp_path):
    rgba = np.dstack([rgb := data.chelsea(), np.zeros(rgb.shape[:2], np.uint8)])
    Image.fromarray(rgba).save(tmp_path / "padded.png")
    rgba[100:, :, 3] = 255
    Image.fromarray(rgba).save(tmp_path / "cut.png")
    Image.fromarray(rgb).convert("CMYK").save(tmp_path / "print.jpg", quality=95)
    cut = read_image(tmp_path / "cut.png")
    assert (cut[:100] == 255).all() and (cut[100:] == rgb[100:]).all()
    assert (read_image(tmp_path / "padded.png") == rgb).all()
    assert difference(read_image(tmp_path / "print.jpg"), rgb) < 3


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_every_orientation_gives_the_upright_picture(tmp_path, name, orientation):
    upright, exif = data.chelsea()[..., 0], Image.Exif()
    mirrored = upright if orientation in (1, 3, 6, 8) else upright[:, ::-1]
    exif[0x0112] = orientation
    stored = np.rot90(mirrored, {3: 2, 4: 2, 5: 1, 6: 1, 7: 3, 8: 3}.get(orientation, 0))
    Image.fromarray(stored).save(tmp_path / name, exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / name)[..., 0], upright)
    assert read_size(tmp_path / name) == upright.shape[::-1]


def test_unusual_files_that_are_whole_are_read(tmp_path):
    rgb = data.coffee()
    tags = [(274, 3, 1, b"\6\0\0\0"), (282, 2, 3, b"72\0\0")]  # The resolution as text.
    table = struct.pack("<IH", 8, 2) + b"".join(struct.pack("<HHI4s", *one) for one in tags)
    Image.fromarray(np.rot90(rgb)).save(
        tmp_path / "a.jpg", exif=b"Exif\0\0II*\0" + table + bytes(4)
    )
    Image.fromarray(rgb).convert("CMYK").save(tmp_path / "b.jpg", subsampling=2)
    cv2.imwrite(str(tmp_path / "c.ppm"), rgb[..., ::-1].astype(np.uint16) * 16)
    for path in tmp_path.iterdir():
        assert cv2.absdiff(read_image(path), rgb).mean() < 8, path.name


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (np.ones((3, 8, 8), "u2"), {"photometric": "rgb", "planarconfig": "separate"}),
        (np.ones((8, 8), "u2"), {"photometric": "miniswhite"}),
        (np.ones((8, 8), "f4"), {"byteorder": ">", "compression": "zlib"}),
    ],
)
def test_a_tiff_that_the_decoders_would_garble_is_refused(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    with pytest.raises(InputError, match="deep TIFF"):
        read_image(tmp_path / "a.tif")


def test_a_small_flame_does_not_flatten_a_thermal_picture():
    centikelvin = (29300 + data.camera() / 255 * 1500).astype(np.uint16)
    centikelvin[:24, :24] = 62315
    grey = BitDepth().to_eight_bits(centikelvin)
    assert np.ptp(grey[30:, 30:]) > 120 and grey[0, 0] == 255
