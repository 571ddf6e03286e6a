from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from yoro_ros.errors import InputError
from yoro_ros.image.bit_depth import BitDepth
from yoro_ros.image.encodings import decode, decode_depth

from . import cameras

PHOTO = cv2.resize(data.coffee(), (300, 200), interpolation=cv2.INTER_AREA)


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("padding", [0, 7, 64])
@pytest.mark.parametrize("encoding", cameras.COLOUR)
def test_every_colour_encoding_gives_the_photograph(encoding, padding):
    picture = decode(cameras.encoded(PHOTO, encoding, padding))
    subsampled = encoding in cameras.YUV + cameras.BAYER
    assert (picture.shape, picture.dtype) == ((200, 300, 3), np.uint8)
    assert difference(picture, PHOTO) < (5 if subsampled else 0.5)


@pytest.mark.parametrize("encoding", cameras.MONO)
def test_mono_fills_all_three_channels(encoding):
    rgb = decode(cameras.encoded(PHOTO, encoding, padding=3))
    assert rgb.shape == PHOTO.shape
    assert difference(rgb, cameras.grey(PHOTO)[..., None]) < 0.5


@pytest.mark.parametrize("encoding", ["rgb16", "bgra16", "mono16", "bayer_grbg16"])
def test_big_endian_equals_little_endian(encoding):
    big = decode(cameras.encoded(PHOTO, encoding, padding=2, big_endian=True))
    assert np.array_equal(big, decode(cameras.encoded(PHOTO, encoding)))


@pytest.mark.parametrize("white", [1023, 4095])
def test_ten_and_twelve_bit_sensors_are_not_black(white):
    grey = cameras.grey(PHOTO)
    image = cameras.packed((grey / 255 * white).round().astype("<u2"), "mono16", (300, 200))
    assert np.array_equal(decode(image)[..., 0], grey)


def test_brightness_holds_when_a_pixel_sticks_or_the_bright_thing_leaves():
    def shown(samples, bits):
        return decode(cameras.packed(samples, "mono16", (300, 200)), bits=bits)[100, 100, 0]

    dim, bits = np.full((200, 300), 800, "<u2"), BitDepth()
    stuck, lit = dim.copy(), dim.copy()
    stuck[0, :3], lit[:20] = 65535, 4000
    assert shown(dim, bits) == shown(stuck, bits) == 199
    assert shown(lit, bits) == shown(dim, bits) == 50


def test_letter_case_and_an_unset_step_do_not_matter():
    image = cameras.encoded(PHOTO, "bgr8")
    image.encoding, image.step = "BGR8", 0
    assert np.array_equal(decode(image), PHOTO)


def test_rgb8_is_not_copied_even_with_padded_rows():
    image = cameras.encoded(PHOTO, "rgb8", padding=5)
    assert np.shares_memory(decode(image), np.frombuffer(image.data, np.uint8))


@pytest.mark.parametrize("encoding", [*cameras.PLAIN, "mono8", "mono16", "yuv422", *cameras.BAYER])
def test_agrees_with_cv_bridge(encoding):
    cv_bridge = pytest.importorskip("cv_bridge", reason="needs a distribution's cv_bridge")
    image = cameras.encoded(PHOTO, encoding)
    theirs = cv_bridge.CvBridge().imgmsg_to_cv2(image, "rgb8")
    assert np.abs(decode(image).astype(int) - theirs).max() <= 1


@pytest.mark.parametrize(
    ("pixels", "codec", "format", "tolerance"),
    [
        (PHOTO, "png", "png", 0),
        (PHOTO, "jpeg", "jpeg", 4),
        (PHOTO, "jpeg", "", 4),
        (PHOTO, "jpeg", "rgb8; jpeg compressed bgr8", 4),
        (PHOTO[..., ::-1], "png", "rgb8; png compressed rgb8", 0),
        (np.dstack([PHOTO, PHOTO[..., 0]]), "png", "bgra8; png compressed bgra8", 0),
        (cameras._samples(PHOTO, "bayer_gbrg8").astype("u1"), "png", "bayer_gbrg8; png", 5),
    ],
)
def test_compressed_images(pixels, codec, format, tolerance):
    assert difference(decode(cameras.compressed(pixels, codec, format)), PHOTO) <= tolerance


def test_a_jpeg_may_be_padded_and_followed_by_the_rest_of_a_drivers_buffer():
    image = cameras.compressed(PHOTO, "jpeg")
    image.data = image.data[:-2] + bytes(20) + image.data[-2:] + bytes(999)
    assert difference(decode(image), PHOTO) < 4


def test_a_sixteen_bit_grey_png():
    grey = cameras.grey(PHOTO)
    image = cameras.compressed(grey.astype(np.uint16) * 257, "png", "mono16; png compressed ")
    assert np.array_equal(decode(image)[..., 2], grey)


def changed(image, **fields):
    return SimpleNamespace(**{**vars(image), **fields})


RAW, JPEG, PNG = cameras.encoded(PHOTO), *(cameras.compressed(PHOTO, c) for c in ("jpeg", "png"))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (changed(RAW, data=RAW.data[:-1]), "do not hold 300x200 rgb8"),
        (changed(RAW, data=b""), "0 bytes"),
        (changed(RAW, step=300), "step 300"),
        (changed(RAW, width=0), "0x200"),
        (changed(RAW, width=9000), "1 to 8192"),
        (changed(RAW, encoding="hsv8"), "'hsv8' is not supported"),
        (changed(RAW, encoding="16UC1"), "depth encoding"),
        (changed(RAW, encoding="yuyv", width=299), "even size"),
        (changed(JPEG, data=b""), "JPEG or PNG"),
        (changed(JPEG, data=JPEG.data[:5000]), "JPEG or PNG"),
        (changed(JPEG, data=JPEG.data[:3000] + JPEG.data[-3000:]), "premature end"),
        (changed(JPEG, data=JPEG.data[:9000] + JPEG.data[7000:]), "Corrupt"),
        (changed(PNG, data=PNG.data[:3000] + PNG.data[-3000:]), "JPEG or PNG"),
        (changed(PNG, data=PNG.data[:5000]), "JPEG or PNG"),
        (changed(PNG, format="16UC1; compressedDepth png"), "depth image"),
        (cameras.compressed(np.zeros((1, 9000), np.uint8), "png"), "9000x1"),
    ],
)
def test_a_bad_frame_is_refused_with_its_cause(image, cause):
    with pytest.raises(InputError, match=cause):
        decode(image)


@given(
    encoding=st.sampled_from(cameras.COLOUR + cameras.MONO),
    width=st.integers(0, 6),
    height=st.integers(0, 6),
    step=st.integers(0, 60),
    is_bigendian=st.integers(0, 1),
    data=st.binary(max_size=400) | st.just(bytes(range(256)) * 2),
)
def test_any_fields_give_a_picture_of_that_size_or_a_refusal(**fields):
    try:
        picture = decode(SimpleNamespace(**fields))
    except InputError:
        return
    assert picture.shape == (fields["height"], fields["width"], 3)


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_depth_comes_out_in_metres(encoding, big_endian):
    metres = np.array([[0.5, 1.25], [3.0, 60.0]])
    depth, unit = decode_depth(cameras.encoded_depth(metres, encoding, 3, big_endian))
    assert depth * unit == pytest.approx(metres)


def test_a_colour_image_is_not_depth():
    with pytest.raises(InputError, match="16UC1 millimetres"):
        decode_depth(RAW)


@pytest.mark.parametrize("encoding", ["16UC1", "32FC1"])
def test_compressed_depth_comes_out_in_metres(encoding):
    metres = np.array([[0.5, 1.25], [3.0, np.nan]])
    depth, unit = decode_depth(cameras.compressed_depth(metres, encoding))
    assert np.nan_to_num(depth * unit) == pytest.approx(np.nan_to_num(metres), abs=2e-3)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(PNG, "16-bit grey"), (JPEG, "JPEG or PNG"), (changed(PNG, format="16UC1; rvl"), "to png")],
)
def test_other_compressed_images_are_not_depth(image, cause):
    with pytest.raises(InputError, match=cause):
        decode_depth(image)
