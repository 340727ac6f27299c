"""Generated pictures that are pleasant enough for the demo."""

import math
import random
from io import BytesIO

from PIL import Image, ImageDraw, ImageOps

# The sky's top, the horizon, the sun and the nearest hills.
_PALETTES = {
    "dawn": ((88, 104, 168), (255, 196, 150), (255, 243, 214), (44, 42, 84)),
    "noon": ((74, 150, 214), (214, 238, 244), (255, 253, 235), (24, 84, 88)),
    "dusk": ((62, 42, 104), (244, 124, 94), (255, 214, 140), (34, 22, 56)),
    "night": ((10, 18, 48), (62, 92, 142), (236, 240, 250), (6, 12, 30)),
    "mist": ((168, 190, 196), (238, 238, 226), (255, 255, 248), (52, 80, 78)),
}


def landscape(light, seed=0, size=(1280, 720)):
    """Hills over a lake, as a JPEG. `light` is dawn, noon, dusk, night or mist."""
    top, horizon, sun, near = _PALETTES[light]
    chance = random.Random(f"{light} {seed}")
    width, height = size
    # Drawn at twice the size, because Pillow does not smooth the edges of shapes.
    sky = (2 * width, round(1.4 * height))
    land = ImageOps.colorize(Image.linear_gradient("L"), top, horizon).resize(sky)
    draw = ImageDraw.Draw(land)
    draw.circle((sky[0] * chance.uniform(0.25, 0.75), sky[1] * 0.42), sky[1] * 0.1, sun)
    for depth in (0.25, 0.45, 0.7, 0.95):
        colour = tuple(round(a + (b - a) * depth) for a, b in zip(horizon, near, strict=True))
        draw.polygon([(0, sky[1]), *_ridge(chance, sky, depth), sky], colour)
    land = land.reduce(2)

    lake = Image.blend(ImageOps.flip(land), Image.new("RGB", land.size, top), 0.4)
    picture = Image.new("RGB", size)
    picture.paste(land)
    picture.paste(lake.resize((width, height - land.height)), (0, land.height))
    picture.save(file := BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def _ridge(chance, sky, depth):
    waves = [(count, chance.uniform(0, math.tau)) for count in (4, 9, 19, 41, 83)]
    for x in range(0, sky[0] + 4, 4):
        swell = sum(math.sin(count * x / sky[0] + phase) / count for count, phase in waves)
        yield x, sky[1] * (0.5 + 0.43 * depth + swell * 0.3 * (1.25 - depth))
