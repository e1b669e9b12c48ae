"""Ctrl-C, fork and exit while a function runs or a request waits."""

import pytest

from pipelines import in_child

STUCK = """
entered, go_on = threading.Event(), threading.Event()

def stuck(x):
    entered.set()
    go_on.wait()
    return x

@fl.pipeline_def(batch_size=1, num_threads=1)
def define(function=stuck):
    return fn.python_function(fn.external_source(name="x"), function=function)
"""


@pytest.mark.parametrize("debug", [False, True])
def test_ctrl_c_breaks_the_wait_and_the_step_comes_later(debug):
    code = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
pipe = define(debug={debug})
threading.Thread(target=lambda: entered.wait() and os.kill(os.getpid(), signal.SIGINT)).start()
try:
    pipe.run(x=[7])
except KeyboardInterrupt:
    print("interrupted")
go_on.set()
print(*pipe.run()[0].as_array())
"""
    assert in_child(STUCK + code) == ["interrupted", "7"]


def test_ctrl_c_breaks_a_wait_for_room_and_loses_none():
    code = """
signal.signal(signal.SIGINT, signal.default_int_handler)
pipe = define(input_queue_depth=1)
first = pipe.submit(x=[1])
once_feedline_waits(lambda: os.kill(os.getpid(), signal.SIGINT))
try:
    pipe.submit(x=[2])
except KeyboardInterrupt:
    print("interrupted")
go_on.set()
print(*(future.result()[0].as_array()[0] for future in (first, pipe.submit(x=[3]))))
"""
    assert in_child(STUCK + code) == ["interrupted", "1", "3"]


@pytest.mark.parametrize("work", ["go_on.wait()", "while True: np.sort(np.ones(9999))", "pass"])
def test_the_program_exits(work):
    code = f"""
def busy(x):
    entered.set()
    {work}
    return x

pipe = define(busy)
futures = [pipe.submit(x=[i]) for i in range(3)]
entered.wait()
print("end")
"""
    assert in_child(STUCK + code) == ["end"]


def test_a_forked_child_has_functions_and_requests_of_its_own():
    code = """
pipe = define()
future = pipe.submit(x=[1])
entered.wait()
if os.fork() == 0:
    for call in pipe.run, pipe.submit:
        try:
            call(x=[2])
        except fl.ClosedError:
            print("closed")
    print(*define(abs).submit(x=[-3]).result()[0].as_array())
    sys.exit()
assert os.wait()[1] == 0
go_on.set()
print(*future.result()[0].as_array())
"""
    assert in_child(STUCK + code) == ["closed", "closed", "3", "1"]
