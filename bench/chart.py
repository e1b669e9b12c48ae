"""A bar chart as a small SVG."""

from html import escape

WIDTH, LABELS, BARS, ROW = 720, 250, 400, 26


def bar_chart(title, bars):
    """Each bar is a label, a value, and whether it is ours."""
    most = max(value for _, value, _ in bars)
    height = ROW * (len(bars) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (label, value, ours) in enumerate(sorted(bars, key=lambda bar: -bar[1])):
        y, length = ROW * (row + 2), max(round(BARS * value / most), 1)
        parts += [
            f'<text x="{LABELS - 8}" y="{y}" text-anchor="end">{escape(label)}</text>',
            f'<rect x="{LABELS}" y="{y - 14}" width="{length}" height="19" '
            f'fill="{"#1f6fb2" if ours else "#a8adb3"}"/>',
            f'<text x="{LABELS + length + 6}" y="{y}">{float(f"{value:.3g}"):,.0f}</text>',
        ]
    return "\n".join([*parts, "</svg>", ""])
