"""The race as an SVG: a panel for each column, a bar for each engine.

It has no background, and only mid-tones, which show on a light page and on a dark one.
"""

from tests.bench.results import HEADLINE, TITLES, number

TEXT, OURS, THEIRS = "#777d85", "#2f81f7", "#9aa1a9"
PANEL_WIDTH, NAME_WIDTH, BAR_WIDTH, ROW = 370, 84, 205, 20
PANELS_ACROSS = 2


def svg(results):
    height = ROW * (len(results.racers()) + 2)
    shapes = []
    for index, column in enumerate(HEADLINE):
        down, across = divmod(index, PANELS_ACROSS)
        shapes.append(f'<g transform="translate({across * PANEL_WIDTH} {down * height})">')
        shapes += [*_panel(results, column), "</g>"]
    notes = ["Shorter is better.", "Bars are medians.", "Lines span the lowest to the highest."]
    down, across = divmod(len(HEADLINE), PANELS_ACROSS)
    for line, note in enumerate(notes, 1):
        shapes.append(_text(across * PANEL_WIDTH + NAME_WIDTH, down * height + line * ROW, note))
    size = PANELS_ACROSS * PANEL_WIDTH, (down + 1) * height + ROW
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{0}" height="{1}" '
        'viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="13" fill="{2}">'
    ).format(*size, TEXT)
    title = "<title>CPU, latency and memory of each engine on the Livy job</title>"
    return "\n".join([opening, title, *shapes, "</svg>"]) + "\n"


def _panel(results, column):
    spreads = {name: results.spread("race", name, column.figure) for name in results.racers()}
    scale = BAR_WIDTH / max(spread.high for spread in spreads.values())
    yield _text(0, 0, column.title, ' font-weight="bold"')
    for row, (name, spread) in enumerate(spreads.items(), 1):
        top = row * ROW
        low, high = (NAME_WIDTH + scale * end for end in (spread.low, spread.high))
        colour = OURS if name == "eventrules" else THEIRS
        style = f' fill="{OURS}" font-weight="bold"' if name == "eventrules" else ""
        yield _text(0, top, TITLES[name], style)
        yield (
            f'<rect x="{NAME_WIDTH}" y="{top + 3}" width="{scale * spread.median:.1f}" '
            f'height="14" fill="{colour}"/>'
        )
        yield f'<path d="M{low:.1f} {top + 10}H{high:.1f}" stroke="#d1720f" stroke-width="2"/>'
        yield _text(high + 6, top, f"{number(spread.median)} {column.unit}", style)


def _text(left, top, words, style=""):
    return f'<text x="{left:.0f}" y="{top + 15}"{style}>{words}</text>'
