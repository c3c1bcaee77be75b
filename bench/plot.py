"""Charts as SVG. Each paints its own background, so it reads the same on a light page and a dark one."""

import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

WIDTH, HEIGHT = 760, 400
LEFT, RIGHT, TOP, BOTTOM = 64, WIDTH - 24, 84, HEIGHT - 52
PAPER, INK, GRID = "#ffffff", "#1f2328", "#d8dee4"
COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7"]  # distinct to colour-blind readers too


@dataclass(frozen=True)
class Axis:
    """Maps the values from `least` to `most` onto the pixels from `start` to `end`."""

    least: float
    most: float
    start: float
    end: float

    def at(self, value: float) -> float:
        return round(self.start + (self.end - self.start) * (value - self.least) / (self.most - self.least), 1)

    def ticks(self) -> list[float]:
        rough = (self.most - self.least) / 8
        step = next(step for factor in [1, 2, 5, 10] if (step := factor * 10 ** math.floor(math.log10(rough))) >= rough)
        return [count * step for count in range(math.ceil(self.least / step), math.floor(self.most / step) + 1)]


class Chart:
    """What every kind of chart has: a title, a legend, and a vertical axis from 0 with its grid."""

    def __init__(self, title: str, series: list[str], y_label: str, y_most: float) -> None:
        size = {"viewBox": f"0 0 {WIDTH} {HEIGHT}", "width": str(WIDTH), "height": str(HEIGHT)}
        font = {"font-family": "sans-serif", "font-size": "13"}
        self.svg = ElementTree.Element("svg", size | font, xmlns="http://www.w3.org/2000/svg")
        self.colours = dict(zip(series, COLOURS))
        self.y = Axis(0, 1.05 * y_most, BOTTOM, TOP)
        self.add("title").text = title
        self.add("rect", width=WIDTH, height=HEIGHT, rx=8, fill=PAPER)
        self.text(LEFT, 30, title, font_size=16, font_weight="bold")
        for number, (name, colour) in enumerate(self.colours.items()):
            self.add("rect", x=LEFT + 170 * number, y=47, width=12, height=12, fill=colour)
            self.text(LEFT + 170 * number + 18, 58, name)
        self.text(-(TOP + BOTTOM) / 2, 20, y_label, text_anchor="middle", transform="rotate(-90)")
        for tick in self.y.ticks():
            self.add("path", d=f"M{LEFT} {self.y.at(tick)}H{RIGHT}", stroke=GRID)
            self.text(LEFT - 8, self.y.at(tick) + 4, f"{tick:,g}", text_anchor="end")

    def add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        return ElementTree.SubElement(self.svg, tag, named)

    def text(self, x: float, y: float, text: str, **attributes: str | float) -> None:
        self.add("text", x=x, y=y, fill=INK, **attributes).text = text

    def save(self, file: Path) -> None:
        ElementTree.indent(self.svg)
        file.write_text(ElementTree.tostring(self.svg, encoding="unicode") + "\n")


def line_chart(title: str, x_label: str, y_label: str, lines: dict[str, list[tuple[float, float]]]) -> Chart:
    xs, ys = zip(*(point for line in lines.values() for point in line))
    chart = Chart(title, list(lines), y_label, max(ys))
    across = Axis(min(xs), max(xs), LEFT, RIGHT)
    for tick in across.ticks():
        chart.text(across.at(tick), BOTTOM + 18, f"{tick:,g}", text_anchor="middle")
    chart.text((LEFT + RIGHT) / 2, BOTTOM + 40, x_label, text_anchor="middle")
    for name, line in lines.items():
        points = " ".join(f"{across.at(x)},{chart.y.at(y)}" for x, y in line)
        chart.add("polyline", points=points, fill="none", stroke=chart.colours[name], stroke_width=2.5)
    return chart
