"""The calls with which Feedline's contract test checks this plug-in's operators."""

from examples import FOLDER, IMAGES, Example

TEXT = FOLDER / "lines.txt"
TEXT.write_text("one\ntwo\n\nand the fourth")

EXAMPLES = {
    "sample.salt_and_pepper": Example([IMAGES], {"amount": 0.3}),
    "sample.lines": Example([], {"path": TEXT}),
}
