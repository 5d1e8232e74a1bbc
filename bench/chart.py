"""A bar chart of speed ratios on a logarithmic axis, as SVG."""
import math
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, BAR = 760, 130, 50, 64, 12
COLOURS = ["#8db8e8", "#1f5fa8"]


def text(x, y, content, anchor="start", size=12):
    return (f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">'
            f"{escape(content)}</text>")


def box(x, y, width, colour):
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def ratio_chart(title, series, groups):
    """`groups` maps each label to a dictionary from names in `series` to ratios."""
    powers = [math.log2(value) for group in groups.values() for value in group.values()]
    low, high = math.floor(min(-1, *powers)), math.ceil(max(1, *powers))
    step = BAR * len(series) + 10
    bottom = TOP + step * len(groups)

    def x_of(value):
        return LEFT + (math.log2(value) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    parts = ['<rect width="100%" height="100%" fill="white"/>', text(LEFT, 22, title, size=15)]
    for index, name in enumerate(series):
        x = LEFT + 110 * index
        parts += [box(x, 34, BAR, COLOURS[index]), text(x + 18, 44, f"{name} input")]
    for power in range(low, high + 1):
        x, colour = x_of(2**power), "#ddd" if power else "black"
        parts += [f'<path d="M{x:.1f} {TOP - 8}V{bottom}" stroke="{colour}"/>',
                  text(x, bottom + 16, f"{2**power:g}x", "middle")]
    for row, (label, group) in enumerate(groups.items()):
        top = TOP + step * row
        parts.append(text(LEFT - 10, top + step / 2 - 1, label, "end"))
        for name, value in group.items():
            index = series.index(name)
            start, end = sorted([x_of(1), x_of(value)])
            y = top + BAR * index
            parts += [box(start, y, end - start, COLOURS[index]),
                      text(end + 4, y + BAR - 3, f"{value:.2f}", size=10)]
    return (f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 28}" '
            'font-family="sans-serif">\n' + "\n".join(parts) + "\n</svg>\n")
