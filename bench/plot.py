"""Charts as SVG. Each paints its own background, so it reads the same on a light page and a dark one."""

import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

WIDTH, HEIGHT = 760, 400
LEFT, RIGHT, TOP, BOTTOM = 64, WIDTH - 24, 84, HEIGHT - 52
PAPER, INK, GRID = "#ffffff", "#1f2328", "#d8dee4"
BARS_LEFT, BAR_PITCH = 340, 28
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
    """What every kind of chart has: a title and a legend."""

    def __init__(self, title: str, legend: dict[str, str], height: int = HEIGHT) -> None:
        size = {"viewBox": f"0 0 {WIDTH} {height}", "width": str(WIDTH), "height": str(height)}
        font = {"font-family": "sans-serif", "font-size": "13"}
        self.svg = ElementTree.Element("svg", size | font, xmlns="http://www.w3.org/2000/svg")
        self.add("title").text = title
        self.add("rect", width=WIDTH, height=height, rx=8, fill=PAPER)
        self.text(LEFT, 30, title, font_size=16, font_weight="bold")
        for number, (name, colour) in enumerate(legend.items()):
            self.add("rect", x=LEFT + 170 * number, y=47, width=12, height=12, fill=colour)
            self.text(LEFT + 170 * number + 18, 58, name)

    def add(self, tag: str, **attributes: str | float) -> ElementTree.Element:
        named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
        return ElementTree.SubElement(self.svg, tag, named)

    def text(self, x: float, y: float, text: str, **attributes: str | float) -> None:
        self.add("text", x=x, y=y, fill=INK, **attributes).text = text

    def label_across(self, axis: Axis, label: str, bottom: float) -> None:
        for tick in axis.ticks():
            self.text(axis.at(tick), bottom + 18, f"{tick:,g}", text_anchor="middle")
        self.text((axis.start + axis.end) / 2, bottom + 40, label, text_anchor="middle")

    def save(self, file: Path) -> None:
        ElementTree.indent(self.svg)
        file.write_text(ElementTree.tostring(self.svg, encoding="unicode") + "\n")


def line_chart(title: str, x_label: str, y_label: str, lines: dict[str, list[tuple[float, float]]]) -> Chart:
    xs, ys = zip(*(point for line in lines.values() for point in line))
    colours = dict(zip(lines, COLOURS))
    chart = Chart(title, colours)
    across, up = Axis(min(xs), max(xs), LEFT, RIGHT), Axis(0, 1.05 * max(ys), BOTTOM, TOP)
    chart.text(-(TOP + BOTTOM) / 2, 20, y_label, text_anchor="middle", transform="rotate(-90)")
    for tick in up.ticks():
        chart.add("path", d=f"M{LEFT} {up.at(tick)}H{RIGHT}", stroke=GRID)
        chart.text(LEFT - 8, up.at(tick) + 4, f"{tick:,g}", text_anchor="end")
    chart.label_across(across, x_label, BOTTOM)
    for name, line in lines.items():
        points = " ".join(f"{across.at(x)},{up.at(y)}" for x, y in line)
        chart.add("polyline", points=points, fill="none", stroke=colours[name], stroke_width=2.5)
    return chart


@dataclass(frozen=True)
class Bar:
    label: str
    target: float
    median: float
    least: float
    most: float


def bar_chart(title: str, x_label: str, bars: list[Bar]) -> Chart:
    """Ratios as bars from 0, each with its range and its target. A dashed line marks 1."""
    bottom = TOP + BAR_PITCH * len(bars)
    fill, mark = "#8fc1e3", COLOURS[0]
    chart = Chart(title, {"Median": fill, "Least to most": INK, "Target": mark}, bottom + HEIGHT - BOTTOM)
    across = Axis(0, 1.05 * max(max(bar.most, bar.target) for bar in bars), BARS_LEFT, RIGHT - 40)
    for tick in across.ticks():
        chart.add("path", d=f"M{across.at(tick)} {TOP}V{bottom}", stroke=GRID)
    chart.label_across(across, x_label, bottom)
    for number, bar in enumerate(bars):
        y = TOP + BAR_PITCH * (number + 0.5)
        least, most = across.at(bar.least), across.at(bar.most)
        chart.text(BARS_LEFT - 8, y + 4, bar.label, text_anchor="end")
        chart.add("rect", x=BARS_LEFT, y=y - 8, width=round(across.at(bar.median) - BARS_LEFT, 1), height=16, fill=fill)
        chart.add("path", d=f"M{across.at(bar.target)} {y - 12}v24", stroke=mark, stroke_width=3)
        if least < most:
            chart.add("path", d=f"M{least} {y - 4}v8m0 -4H{most}m0 -4v8", stroke=INK, fill="none")
        chart.text(RIGHT, y + 4, f"{bar.median:.2f}", text_anchor="end", font_weight="bold")
    chart.add("path", d=f"M{across.at(1)} {TOP}V{bottom}", stroke=INK, stroke_dasharray="3 3")
    return chart
