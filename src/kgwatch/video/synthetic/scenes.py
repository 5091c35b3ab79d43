"""The places that synthetic cameras look at, and the things that move in them.

Everything is laid out on a 320x240 stage and stretched to the picture.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from PIL import Image, ImageDraw

STAGE = 320, 240
HORIZON = 112
type Point = tuple[float, float]
type Colour = tuple[int, ...]

# Sky, wall and ground.
SCENES: tuple[tuple[Colour, Colour, Colour], ...] = (
    ((176, 198, 220), (160, 142, 124), (112, 112, 116)),
    ((200, 204, 208), (128, 138, 150), (134, 130, 124)),
    ((150, 172, 200), (186, 178, 160), (98, 102, 104)),
    ((122, 134, 160), (140, 112, 100), (120, 120, 112)),
)
_CLOTHES = (30, 40, 90), (220, 220, 215), (30, 30, 32), (40, 100, 70), (140, 40, 50), (60, 110, 170)
_SKINS = (226, 184, 150), (182, 130, 96), (118, 82, 60)
_DARK = 28, 28, 32


class Pen:
    """Draws in stage coordinates. A colour with four parts is translucent."""

    def __init__(self, image: Image.Image) -> None:
        self._draw = ImageDraw.Draw(image, "RGBA")
        self._across, self._down = image.width / STAGE[0], image.height / STAGE[1]

    def _placed(self, points: Sequence[Point]) -> list[Point]:
        return [(x * self._across, y * self._down) for x, y in points]

    def shape(self, points: Sequence[Point], colour: Colour) -> None:
        self._draw.polygon(self._placed(points), colour)

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        self._draw.rectangle(self._placed([(x, y), (x + width, y + height)]), colour)

    def oval(self, centre: Point, across: float, down: float, colour: Colour) -> None:
        x, y = centre
        self._draw.ellipse(self._placed([(x - across, y - down), (x + across, y + down)]), colour)

    def limb(self, points: Sequence[Point], width: float, colour: Colour) -> None:
        self._draw.line(self._placed(points), colour, max(1, round(width * self._down)))
        for point in points:
            self.oval(point, width / 2.2, width / 2.2, colour)


def shade(colour: Colour, gain: float) -> Colour:
    return tuple(min(255, round(part * gain)) for part in colour)


def draw_scene(scene: int, size: tuple[int, int]) -> Image.Image:
    """A row of buildings behind a pavement and a yard."""
    sky, wall, ground = SCENES[scene % len(SCENES)]
    random = Random(scene)
    image = Image.new("RGB", size, sky)
    pen = Pen(image)
    left = -10
    while left < STAGE[0]:
        width, top = random.randint(70, 110), random.randint(0, 40)
        pen.box(left, top, width, HORIZON - top, shade(wall, random.uniform(0.8, 1.15)))
        for x in range(left + 9, left + width - 14, 22):
            for y in range(top + 8, HORIZON - 46, 24):
                pen.box(x, y, 12, 15, shade((70, 88, 108), random.uniform(0.6, 1.4)))
        pen.box(left + 10, HORIZON - 32, 17, 32, shade(wall, 0.45))
        pen.box(left + 34, HORIZON - 30, width - 44, 20, (92, 116, 132))
        left += width
    pen.box(0, HORIZON, STAGE[0], STAGE[1], ground)
    pen.box(0, HORIZON, STAGE[0], 14, shade(ground, 1.35))
    for x in range(random.randint(-60, -30), STAGE[0] + 60, 62):
        pen.limb([(x, 200), (x + (x - 160) * 0.25, 240)], 2, shade(ground, 1.6))
    x = random.choice([24, 292])
    pen.limb([(x, HORIZON + 10), (x, 34), (x + 12, 30)], 3, (52, 54, 58))
    return image


@dataclass(frozen=True)
class Pose:
    """Angles in radians, positive toward where the figure faces. Limbs hang down at 0."""

    lean: float = 0.0
    arms: tuple[Point, Point] = (0.1, 0.2), (-0.1, 0.0)
    """Upper arm and forearm."""
    legs: tuple[Point, Point] = (0.1, 0.05), (-0.1, -0.1)
    """Thigh and shin."""
    hip_height: float = 0.47

    @staticmethod
    def walking(phase: float) -> Pose:
        swing = 0.42 * math.sin(phase)
        arms = (-swing, 0.3 - swing), (swing, 0.3 + swing)
        return Pose(0.04, arms, ((swing, swing - 0.2), (-swing, -swing - 0.2)))


class Person:
    def __init__(self, random: Random, ground_y: float) -> None:
        self._ground_y = ground_y
        self._height = (ground_y - 50) * random.uniform(0.56, 0.64)
        self._shirt = random.choice(_CLOTHES)
        self._trousers = shade(random.choice(_CLOTHES[::2]), 0.7)
        self._skin = random.choice(_SKINS)

    def draw(self, pen: Pen, x: float, facing: int, pose: Pose) -> None:
        unit = self._height

        def reach(start: Point, angle: float, length: float) -> Point:
            across, down = math.sin(angle) * facing, math.cos(angle)
            return start[0] + across * length * unit, start[1] + down * length * unit

        def jointed(start: Point, angles: Point, length: float) -> list[Point]:
            joint = reach(start, angles[0], length)
            return [start, joint, reach(joint, angles[1], length)]

        hip = x, self._ground_y - pose.hip_height * unit
        shoulder, head = (reach(hip, math.pi - pose.lean, length) for length in (0.3, 0.45))
        pen.oval((x, self._ground_y), 0.24 * unit, 0.04 * unit, (0, 0, 0, 60))
        for leg in pose.legs:
            pen.limb(jointed(hip, leg, 0.24), 0.09 * unit, self._trousers)
        pen.limb([hip, shoulder], 0.17 * unit, self._shirt)
        for angles in pose.arms:
            arm = jointed(shoulder, angles, 0.17)
            pen.limb(arm, 0.065 * unit, shade(self._shirt, 0.85))
            pen.oval(arm[-1], 0.04 * unit, 0.04 * unit, self._skin)
        pen.oval((head[0] - facing, head[1] - 0.02 * unit), 0.07 * unit, 0.07 * unit, _DARK)
        pen.oval(head, 0.06 * unit, 0.068 * unit, self._skin)


class Car:
    def __init__(self, random: Random, ground_y: float) -> None:
        self._ground_y = ground_y
        self.length = (ground_y - 50) * 0.85
        self._paint = shade(random.choice(_CLOTHES), 1.1)

    def draw(self, pen: Pen, x: float, facing: int, tilt: float = 0.0) -> None:
        """`tilt` lifts the rear, in radians."""

        def at(*points: Point) -> list[Point]:
            sin, cos = math.sin(tilt) * self.length, math.cos(tilt) * self.length
            return [
                (
                    x + facing * ((along - 0.3) * cos + up * sin + 0.3 * self.length),
                    self._ground_y - up * cos + (along - 0.3) * sin,
                )
                for along, up in points
            ]

        pen.oval((x, self._ground_y), 0.54 * self.length, 0.04 * self.length, (0, 0, 0, 70))
        roof = (-0.36, 0.24), (-0.25, 0.38), (0.1, 0.38), (0.25, 0.24)
        pen.shape(at((-0.5, 0.07), (-0.5, 0.22), *roof, (0.5, 0.19), (0.5, 0.07)), self._paint)
        pen.shape(at((-0.3, 0.25), (-0.23, 0.35), (0.08, 0.35), (0.19, 0.25)), (150, 180, 200))
        pen.limb(at((-0.06, 0.35), (-0.06, 0.24)), 2, self._paint)
        for wheel in at((-0.3, 0.08), (0.3, 0.08)):
            pen.oval(wheel, 0.085 * self.length, 0.085 * self.length, _DARK)
            pen.oval(wheel, 0.04 * self.length, 0.04 * self.length, (170, 170, 175))
