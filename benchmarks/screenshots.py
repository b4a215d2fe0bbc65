"""Screenshots of pages: `python -m benchmarks.screenshots OUT home "proposals?sample=hens"`."""

import io
from pathlib import Path

import click
from PIL import Image

from benchmarks.browser import chromium, new_tab, serve, settle, tracebacks, visit


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.argument("pages", nargs=-1, required=True)
@click.option("--width", default=1280)
@click.option("--height", type=int, help="By default, the whole page.")
@click.option("--theme", "themes", type=click.Choice(["light", "dark"]), multiple=True)
@click.option("--suffix", type=click.Choice(["png", "webp"]), default="png")
def main(
    out: Path, pages: list[str], width: int, height: int | None, themes: list[str], suffix: str
) -> None:
    """Write OUT/PAGE-THEME.png for each page, and print any traceback that it shows."""
    out.mkdir(parents=True, exist_ok=True)
    with serve() as url, chromium() as browser:
        for theme in themes or ["light"]:
            tab = new_tab(browser, width, dark=theme == "dark")
            for page in pages:
                tab.set_viewport_size({"width": width, "height": height or 800})
                visit(tab, f"{url}/{page.removeprefix('home')}")
                if height is None:
                    whole = tab.get_by_test_id("stMain").evaluate("(main) => main.scrollHeight")
                    tab.set_viewport_size({"width": width, "height": whole})
                    settle(tab)
                path = out / f"{page.replace('?', '-')}-{theme}.{suffix}"
                Image.open(io.BytesIO(tab.screenshot())).save(path, quality=85)
                print(path, *tracebacks(tab), sep="\n")
            tab.close()


if __name__ == "__main__":
    main()
