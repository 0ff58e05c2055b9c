"""The speed table as bars: diffgate beside each workload's fastest peer."""

from harness import Run

LEFT, BAR, ROW, WIDTH = 80, 16, 48, 760
LONGEST = 440


def draw(table: dict[str, dict[str, Run]]) -> str:
    pairs = {
        workload: ["diffgate", min(row.keys() - {"diffgate"}, key=lambda name: row[name].seconds)]
        for workload, row in table.items()
    }
    slowest = max(table[workload][name].seconds for workload in table for name in pairs[workload])
    height = ROW * len(table) + 8
    shapes = [f'<rect width="{WIDTH}" height="{height}" fill="white"/>']
    for index, (workload, names) in enumerate(pairs.items()):
        top = 12 + index * ROW
        shapes.append(f'<text x="8" y="{top + BAR + 4}" font-weight="bold">{workload}</text>')
        for nth, (name, colour) in enumerate(zip(names, ["#0b6bcb", "#a8b0b8"], strict=True)):
            run, y = table[workload][name], top + nth * (BAR + 1)
            length = round(LONGEST * run.seconds / slowest)
            label = f"{name}: {run.seconds:.2f} s, {run.peak_mib:,} MiB"
            shapes += [
                f'<rect x="{LEFT}" y="{y}" width="{length}" height="{BAR}" fill="{colour}"/>',
                f'<text x="{LEFT + length + 6}" y="{y + BAR - 4}">{label}</text>',
            ]
    size = f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *shapes, "</svg>\n"])
