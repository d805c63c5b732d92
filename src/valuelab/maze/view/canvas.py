"""One tile to draw on: 100 × 100 units, which are scaled down to its pixels."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFilter

_SUPERSAMPLING = 4

Box = tuple[float, float, float, float]


class Canvas:
    def __init__(self, tile: int) -> None:
        self.is_tiny = tile < 14  # It has room for a shape and a colour, and no more.
        self.unit = tile * _SUPERSAMPLING / 100
        self.image = Image.new("RGBA", (tile * _SUPERSAMPLING,) * 2)
        self.draw = ImageDraw.Draw(self.image)

    def scaled(self, numbers: Sequence[float]) -> list[int]:
        return [round(number * self.unit) for number in numbers]

    def fill(self, colour: str) -> None:
        self.draw.rectangle((0, 0, *self.image.size), colour)

    def box(self, box: Box, radius: float, colour: str) -> None:
        self.draw.rounded_rectangle(self.scaled(box), round(radius * self.unit), colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.draw.ellipse(self.scaled((x - radius, y - radius, x + radius, y + radius)), colour)

    def shape(self, points: Sequence[float], colour: str) -> None:
        self.draw.polygon(self.scaled(points), colour)

    def flame(self, x: float, base: float, height: float, colour: str) -> None:
        """A round foot that sweeps up to a leaning tip."""
        for step in range(40):
            rise = step / 40
            sway = height * 0.5 * rise * (rise - 0.6)
            self.disc(x + sway, base - height * (0.3 + 0.7 * rise), height * 0.3 * (1 - rise), colour)

    def shadow(self, box: Box, colour: str) -> None:
        """Call it first: it blurs the whole canvas."""
        self.draw.ellipse(self.scaled(box), colour)
        self.image.putalpha(self.image.getchannel("A").filter(ImageFilter.GaussianBlur(2 * self.unit)))

    def done(self) -> Image.Image:
        return self.image.reduce(_SUPERSAMPLING)
