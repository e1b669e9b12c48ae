"""Examples of the operators that bring data in."""

import capi
from examples import IMAGES, Example

EXAMPLES = {
    "external_source": Example([IMAGES], {"name": "input0"}),
    "readers.file": Example([], {"files": [capi.__file__, __file__]}),
}
