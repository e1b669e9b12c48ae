"""The parts of a Runner. Each builds on the last: held, supplying, debugging, delivering."""
