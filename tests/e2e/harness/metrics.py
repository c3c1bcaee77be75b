"""The Prometheus text format, parsed."""

import re

_SAMPLE = re.compile(r"(\w+)(?:\{(.*)\})? (\S+)")
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def _unescape(text):
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], text)


class Metrics:
    """One scrape. Each query selects the series of a name that have all the labels given."""

    def __init__(self, text):
        self.text = text
        self.samples = []
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                match = _SAMPLE.fullmatch(line)
                assert match, f"malformed sample {line!r}"
                labels = {label: _unescape(value) for label, value in _LABEL.findall(match[2] or "")}
                self.samples.append((match[1], labels, float(match[3])))

    def series(self, name, /, **labels):
        """(labels, value) for each series."""
        return [(has, value) for other, has, value in self.samples if other == name and labels.items() <= has.items()]

    def value(self, name, /, **labels):
        """The value of the only series."""
        found = self.series(name, **labels)
        assert len(found) == 1, f"{name}{labels} selects {found}"
        return found[0][1]

    def total(self, name, /, **labels):
        """The sum of the series: 0 if there are none."""
        return sum(value for _, value in self.series(name, **labels))

    def by(self, label, name, /, **labels):
        """The sum for each value of one label."""
        values = {has[label] for has, _ in self.series(name, **labels)}
        return {value: self.total(name, **{**labels, label: value}) for value in values}
