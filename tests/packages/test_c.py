"""The C archives, through pkg-config and CMake, and from C++ and a plug-in."""

import os
import shutil
from pathlib import Path

import pytest

from jobs import EXCHANGE, PARTS
from page import BLOCKS

BASE, CMAKE, MODULES = BLOCKS["C and C++"]
FLAGS = "$(pkg-config --cflags --libs feedline-*/lib/pkgconfig/feedline.pc)"
CONFIGURE = 'cmake -G Ninja -DCMAKE_PREFIX_PATH="$(echo "$PWD"/feedline-*)"'


@pytest.fixture
def user(user):
    user.copy("samples/c/check.h")
    shutil.copy(EXCHANGE / "exchange.c", user.folder / "loader.c")
    user.run(BASE)
    return user


def test_with_pkg_config(user, jobs):
    jobs.check(user, "./loader", ["base"])
    user.run(MODULES)
    jobs.check(user, "./loader", PARTS)


def test_with_cmake(user, jobs):
    start = "cmake_minimum_required(VERSION 3.26)\nproject(Loader C)\n"
    (user.folder / "CMakeLists.txt").write_text(f"{start}add_executable(loader loader.c)\n{CMAKE}")
    user.run(f"{CONFIGURE} -B build && cmake --build build")
    jobs.check(user, "build/loader", ["base"])


def test_the_evaluation_sample(user, jobs):
    prefix = Path(os.environ["CONDA_PREFIX"])
    zlib = [prefix / name for name in ("include/zlib.h", "include/zconf.h", "lib/libz.a")]
    user.copy("samples/c/evaluate.c", *zlib)
    user.run(f"cc -I. evaluate.c {FLAGS} libz.a -o evaluate")
    jobs.check_evaluate(user, "./evaluate")


def test_the_cpp_sample(user, jobs):
    user.copy("samples/cpp/augment.cc")
    user.run(f"c++ -std=c++17 -pthread -static-libstdc++ -static-libgcc augment.cc {FLAGS}")
    assert " images of 224 x 224" in "".join(user.run('./a.out "$1"', jobs.photos))


def test_the_sample_plugin_as_a_project_of_its_own(user):
    user.copy("samples/plugin", "samples/c/use_plugin.c")
    cuda = {"CUDACXX": shutil.which("nvcc"), "CUDAHOSTCXX": shutil.which(os.environ["CXX"])}
    user.run(f"{CONFIGURE} -S plugin -B build && cmake --build build", **cuda)
    (user.folder / "lines.txt").write_text("one\ntwo\n")
    user.run(f"cc use_plugin.c {FLAGS}")
    assert user.run("./a.out build/libsample_plugin.so lines.txt") == ["onetwo"]
