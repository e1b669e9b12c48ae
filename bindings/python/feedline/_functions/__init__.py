"""The program's own functions as steps of a pipeline: their arrays, their calls, their threads."""
