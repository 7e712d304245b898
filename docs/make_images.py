"""python -m docs.make_images: redraws docs/images by running the real app on a pty.

Needs the dev and torch extras, and the DejaVu Sans Mono font (Debian's fonts-dejavu-core).
"""

import os
import sys
import tempfile
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from tests.support.terminal import DOWN, LEFT, acttui

IMAGES = Path(__file__).parent / "images"
WIDE, TALL = 9, 18
# Which of the four arms of a line glyph are there: left, right, up, down.
ARMS = {"─": "lr", "│": "ud", "╭": "rd", "╮": "ld", "╰": "ru", "╯": "lu", "├": "rud"}


@cache
def font(bold):
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", 15)


@cache
def cell(glyph, ink, paper, bold):
    """Lines, blocks and dots are drawn edge to edge, as terminals draw them."""
    tile = Image.new("RGB", (WIDE, TALL), f"#{paper}")
    pen, ink, code = ImageDraw.Draw(tile), f"#{ink}", ord(glyph or " ")
    if glyph in ARMS:
        x, y = WIDE // 2, TALL // 2
        ends = {"l": (0, y), "r": (WIDE, y), "u": (x, 0), "d": (x, TALL)}
        for arm in ARMS[glyph]:
            pen.line([(x, y), ends[arm]], ink)
    elif "▁" <= glyph <= "█":
        pen.rectangle([0, TALL - round(TALL * (code - ord("▀")) / 8), WIDE, TALL], ink)
    elif code >> 8 == 0x28:
        for bit, place in enumerate(["00", "01", "02", "10", "11", "12", "03", "13"]):
            if code >> bit & 1:
                x, y = 1 + 4 * int(place[0]), 1 + round(4.5 * int(place[1]))
                pen.rectangle([x, y, x + 2, y + 2], ink)
    else:
        pen.text((0, 0), glyph, ink, font(bold))
    return tile


def picture(terminal):
    while terminal.pump(0.02):  # never half a frame
        pass
    screen = terminal.screen
    image = Image.new("RGB", (WIDE * screen.columns, TALL * screen.lines))
    for y in range(screen.lines):
        for x in range(screen.columns):
            it = screen.buffer[y][x]
            ink, paper = it.fg.replace("default", "dfe4ec"), it.bg.replace("default", "0f1218")
            ink, paper = (paper, ink) if it.reverse else (ink, paper)
            image.paste(cell(it.data, ink, paper, it.bold), (x * WIDE, y * TALL))
    return image


def save(terminal, name):
    terminal.idle(0.6)
    picture(terminal).quantize(256, dither=Image.Dither.NONE).save(
        IMAGES / f"{name}.png", optimize=True
    )


def animation():
    """Learn, kill the units, rewind, and race three activations from there."""
    frames = []

    def film(seconds, keys=""):
        terminal.send(keys)
        for _ in range(round(seconds * 4)):
            terminal.idle(0.22)
            frames.append(picture(terminal))

    with acttui("run", "welcome", "--speed", "150", size=(110, 32)) as terminal:
        terminal.wait_for("Loss")
        film(6)
        film(3, "++++++")
        film(1.5, DOWN * 2 + "3")
        film(1, DOWN * 2 + "1")
        film(1.5, "u")
        film(1.5, "f")
        film(6, "\r")
    sheet = Image.new("RGB", (frames[0].width, frames[0].height * len(frames[::8])))
    for place, frame in enumerate(frames[::8]):
        sheet.paste(frame, (0, place * frame.height))
    colours = sheet.quantize(255, Image.Quantize.MAXCOVERAGE)
    first, *rest = (it.quantize(palette=colours, dither=Image.Dither.NONE) for it in frames)
    first.save(
        IMAGES / "demo.gif", save_all=True, append_images=rest, duration=250, loop=0, optimize=True
    )


def stills():
    with acttui("run", "dead-relu", "--speed", "max") as terminal:
        terminal.wait_for("finished")
        terminal.press(LEFT * 14, "step 700 ")
        save(terminal, "overview")
    with acttui("run", "welcome", "--speed", "max", "--steps", "1500", "--lr", "0.02") as terminal:
        terminal.wait_for("finished")
        terminal.press(DOWN * 2 + "3" + "n" * 13, "Unit 14")
        save(terminal, "units")
    with acttui("run", "lesson-7b-prelu", "--speed", "max") as terminal:
        terminal.wait_for("finished")
        terminal.press("2", "α over time")
        save(terminal, "layer")
    with acttui("run", "vanishing-gradient", "--speed", "max") as terminal:
        terminal.wait_for("finished")
        terminal.press("u4", "Gradient norm")
        save(terminal, "flow")
    with acttui("run", "welcome", "--speed", "200") as terminal:
        terminal.wait_until(lambda: terminal.step() > 400)
        terminal.press("++++++", "too high")
        terminal.press("F", "The smallest cure")
        save(terminal, "fix")
    with acttui("run", "--data", "digits", "--steps", "300", "--speed", "max") as terminal:
        terminal.wait_for("finished")
        terminal.press("G" + DOWN * 5, "transformers")
        save(terminal, "gallery")
    ring = "run", "--data", "circle", "--steps", "600", "--lr", "0.01", "--speed", "max"
    with acttui(*ring, "--hidden", "6,4", "--activation", "tanh") as terminal:
        terminal.wait_for("finished")
        terminal.press("8", "Network")
        save(terminal, "network")
    with acttui(*ring, "--hidden", "5,4", "--steps", "150") as terminal:
        terminal.wait_for("finished")
        terminal.press("s" * 7, "from above")
        save(terminal, "follow")
    with acttui("learn", "5", size=(100, 30)) as terminal:
        terminal.wait_for("A healthy network")
        terminal.press("\r", "three times")
        terminal.press("+++", "Thirty steps later")
        save(terminal, "lesson")


def watching():
    """A transformer that learns, until its rate is raised a hundredfold."""
    command = "watch", "--", sys.executable, "example_gpt.py"
    with acttui(*command, size=(120, 34), cwd=IMAGES.parent) as terminal:
        terminal.wait_until(lambda: terminal.step() > 550)
        terminal.send(":lr=0.3\r")
        terminal.wait_until(lambda: terminal.step() > 1300)
        terminal.press("\x1b", "undo your")
        save(terminal, "watching")
        terminal.press("q", "still running")
        terminal.quit("s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"XDG_STATE_HOME": home, "XDG_CONFIG_HOME": home}
        stills()
        animation()
        watching()
