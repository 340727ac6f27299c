import subprocess
import sys
from io import BytesIO

import pytest
from PIL import ExifTags, Image

from shared.core.errors import BadInputError
from shared.wordpress.pictures import fit_for_messengers
from tests.stand import media


def saved(picture, image_format, **options):
    file = BytesIO()
    picture.save(file, image_format, **options)
    return file.getvalue()


def fitted(data):
    return Image.open(BytesIO(fit_for_messengers(data)[0]))


@pytest.mark.parametrize("image_format", ["JPEG", "PNG"])
def test_an_ordinary_picture_is_left_as_it_is(image_format):
    data = media.image(format=image_format)
    assert fit_for_messengers(data) == (data, image_format.lower())


@pytest.mark.parametrize(
    ("mode", "image_format"),
    [
        ("RGB", "WEBP"),
        ("RGB", "AVIF"),
        ("P", "GIF"),
        ("CMYK", "JPEG"),
        ("1", "TIFF"),
        ("LA", "PNG"),
    ],
)
def test_other_kinds_become_jpeg(mode, image_format):
    picture = fitted(saved(Image.new(mode, (64, 48)), image_format))
    assert (picture.format, picture.mode, picture.size) == ("JPEG", "RGB", (64, 48))


@pytest.mark.parametrize(("mode", "options"), [("RGBA", {}), ("P", {"transparency": 0})])
def test_what_is_transparent_becomes_white(mode, options):
    assert fitted(saved(Image.new(mode, (8, 8)), "PNG", **options)).getpixel((4, 4)) == (255,) * 3


def test_sixteen_bits_keep_their_shade():
    assert fitted(saved(Image.new("I;16", (8, 8), 2**15), "PNG")).getpixel((4, 4)) == (128,) * 3


@pytest.mark.parametrize(
    ("size", "expected"),
    [((8000, 2500), (2560, 800)), ((1900, 20), (1900, 100)), ((1, 9000), (135, 2560))],
)
def test_a_huge_picture_shrinks_and_a_strip_gets_margins(size, expected):
    assert fitted(saved(Image.new("L", size), "JPEG")).size == expected


def test_a_photo_taken_sideways_is_turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    assert fitted(saved(Image.new("RGB", (60, 40)), "JPEG", exif=exif)).size == (40, 60)


@pytest.mark.parametrize("side", [7100, 14000])
def test_too_many_pixels_are_refused(side):
    with pytest.raises(BadInputError, match="over 50 million pixels"):
        fit_for_messengers(saved(Image.new("1", (side, side)), "PNG"))


@pytest.mark.parametrize("data", [b"", b"<svg/>", media.image(400, 400)[:-600]])
def test_what_is_no_picture_is_refused(data):
    with pytest.raises(BadInputError, match="not a picture"):
        fit_for_messengers(data)


def test_a_worker_loads_pillow_only_for_a_cover():
    check = "import sys, worker.tasks, worker.health.status; sys.exit('PIL' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
