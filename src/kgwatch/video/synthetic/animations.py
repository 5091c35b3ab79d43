"""What happens in synthetic video. Each animation draws itself at any time since it began."""

import math
from collections.abc import Callable
from random import Random

from kgwatch.video.synthetic.scenes import STAGE, Car, Pen, Person, Pose

type Animation = Callable[[Pen, float], None]
_WINGS = 70
"""How far past the stage's edges passers-by go before they come round again."""


def _spot(random: Random) -> tuple[float, float]:
    return random.uniform(95, 225), random.uniform(185, 225)


def _round_again(x: float) -> float:
    return (x + _WINGS) % (STAGE[0] + 2 * _WINGS) - _WINGS


def walk(random: Random) -> Animation:
    person = Person(random, random.uniform(145, 225))
    start, facing, speed = random.uniform(60, 260), random.choice([-1, 1]), random.uniform(18, 32)

    def animation(pen: Pen, t: float) -> None:
        x = start + facing * speed * t
        person.draw(pen, _round_again(x), facing, Pose.walking(x / 6))

    return animation


def drive(random: Random) -> Animation:
    car = Car(random, random.uniform(138, 175))
    start, facing, speed = random.uniform(60, 260), random.choice([-1, 1]), random.uniform(25, 45)
    return lambda pen, t: car.draw(pen, _round_again(start + facing * speed * t), facing)


def fight(random: Random) -> Animation:
    """Two people lunge, punch and kick."""
    x, y = _spot(random)
    fighters = [(Person(random, y), facing, random.uniform(0, 6)) for facing in (1, -1)]
    pace = random.uniform(10, 14)

    def animation(pen: Pen, t: float) -> None:
        for person, facing, phase in fighters:
            lunge = math.sin(pace * t + phase)
            kick = max(0.0, math.sin(0.55 * pace * t + 2 * phase))
            arms = (1.2 + 0.5 * lunge, 2.2 - 0.6 * lunge), (1.1 - 0.6 * lunge, 2.3 + 0.6 * lunge)
            legs = (0.5 + 1.1 * kick, 1.6 * kick), (-0.45, -0.6)
            pose = Pose(0.25 + 0.3 * lunge - 0.5 * kick, arms, legs, hip_height=0.42)
            sway = 14 * math.sin(0.4 * pace * t)
            person.draw(pen, x + sway - facing * (28 - 13 * lunge), facing, pose)

    return animation


def _plume(random: Random, x: float, y: float, grey: int) -> Callable[[Pen, float, float], None]:
    puffs = [(random.random(), random.gauss(0, 1), random.randint(-18, 18)) for _ in range(26)]

    def draw(pen: Pen, turn: float, strength: float) -> None:
        for phase, drift, tone in puffs:
            age = (phase + turn) % 1
            centre = x + (6 + 22 * age) * drift * strength, y - 150 * age * strength
            radius = (10 + 26 * age) * strength
            opacity = round(120 * strength * math.sin(math.pi * age))
            pen.oval(centre, radius, radius * 0.85, (*[grey + tone] * 3, opacity))

    return draw


def fire(random: Random) -> Animation:
    """A heap burns under dark smoke."""
    x, y = _spot(random)
    size = random.uniform(55, 85)
    smoke = _plume(random, x, y - size / 2, grey=48)
    tongues = [
        (random.uniform(-1, 1), random.uniform(0, 6), random.uniform(5, 9)) for _ in range(9)
    ]
    layers = (1.0, (226, 62, 14, 220)), (0.74, (255, 146, 20, 230)), (0.44, (255, 232, 120, 240))

    def animation(pen: Pen, t: float) -> None:
        smoke(pen, 0.3 * t, 1.0)
        pen.oval((x, y), size * 0.8, size * 0.18, (255, 130, 30, 70))
        pen.oval((x, y), size * 0.5, size * 0.1, (30, 22, 18))
        for share, colour in layers:
            for offset, phase, pace in tongues:
                foot = x + offset * size * 0.38 * share
                height = size * share * (1 - 0.45 * abs(offset) + 0.2 * math.sin(pace * t + phase))
                left, right = [], []
                for step in range(9):
                    up = step / 8
                    middle = foot + 7 * up * math.sin(5 * up - pace * t + phase)
                    half = size * 0.15 * share * math.sin(0.7 + (math.pi - 0.7) * up)
                    left.append((middle - half, y - height * up))
                    right.append((middle + half, y - height * up))
                pen.shape(left + right[::-1], colour)

    return animation


def smoulder(random: Random) -> Animation:
    """Pale smoke that takes a minute to grow, and hardly changes from one frame to the next."""
    smoke = _plume(random, *_spot(random), grey=205)
    return lambda pen, t: smoke(pen, 0.01 * t, min(1.0, t / 60))


def fall(random: Random) -> Animation:
    """Somebody walks for a second, falls, and lies quite still."""
    x, y = _spot(random)
    person, facing = Person(random, y), random.choice([-1, 1])

    def animation(pen: Pen, t: float) -> None:
        down = min(1.0, max(0.0, t - 1) / 0.6) ** 2
        angle = down * math.pi / 2
        arms = (1.1 * angle, angle), (-0.8 * angle, -angle)
        falling = Pose(angle, arms, ((-angle, -angle), (-0.85 * angle, -angle)), 0.47 - 0.4 * down)
        pose = falling if down else Pose.walking(math.pi * t)
        person.draw(pen, x + facing * 24 * (min(t, 1.6) - 1), facing, pose)

    return animation


def crash(random: Random) -> Animation:
    """Two cars meet head on, and pieces fly."""
    x, y = random.uniform(130, 190), random.uniform(165, 200)
    cars = [(Car(random, y), facing) for facing in (1, -1)]
    pieces = [(random.gauss(0, 55), random.uniform(60, 170)) for _ in range(24)]
    dust = _plume(random, x, y - 20, grey=185)

    def animation(pen: Pen, t: float) -> None:
        since = max(0.0, t - 0.4)
        for car, facing in cars:
            apart = car.length * 0.44 + 170 * max(0.0, 0.4 - t)
            tilt = min(since * 3, 0.3 + 0.1 * facing) + 0.3 * math.sin(9 * since) / (1 + since) ** 4
            car.draw(pen, x - facing * apart, facing, tilt)
        if since:
            dust(pen, 0.3 * since, min(0.6, since))
            for across, up in pieces:
                flown = min(since, up / 100)
                height = up * flown - 110 * flown**2
                pen.box(x + across * flown, y - 8 - height, 4, 3, (34, 34, 38))

    return animation


ANIMATIONS: dict[str, Callable[[Random], Animation]] = {
    "Walking": walk,
    "Driving": drive,
    "Fighting": fight,
    "Arson": fire,
    "RoadAccidents": crash,
    "Smoke": smoulder,
    "Fall": fall,
}
