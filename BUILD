# Third-party packages come from the interpreter that Bazel runs: put an
# environment from `python3 bootstrap.py` first on the PATH.

load("@rules_python//python:defs.bzl", "py_binary", "py_library", "py_test")

package(default_visibility = ["//visibility:public"])

# `acme_synthdyna/launchers` is a link to `launchers`, so this includes them.
py_library(
    name = "acme_synthdyna",
    srcs = glob(["acme_synthdyna/**/*.py"]),
    data = glob([
        "acme_synthdyna/**/*.json",
        "acme_synthdyna/**/*.toml",
    ]),
    imports = ["."],
)

# A launcher run as a script would hide the standard `inspect` behind ours.
genrule(
    name = "synthdyna_main",
    outs = ["synthdyna.py"],
    cmd = "echo 'from acme_synthdyna.launchers import main; main.main()' > $@",
)

py_binary(
    name = "synthdyna",
    srcs = ["synthdyna.py"],
    deps = [":acme_synthdyna"],
)

py_library(
    name = "test_support",
    testonly = True,
    srcs = glob([
        "examples/*.py",
        "tests/*.py",
    ]),
    data = glob([
        "docs/*.ipynb",
        "docs/*.md",
        "tests/data/**",
    ]) + [
        "README.md",
        "pyproject.toml",
    ],
    deps = [":acme_synthdyna"],
)

[
    py_test(
        name = name + "_test",
        size = "large",
        srcs = glob([pattern]) + ["tests/bazel_main.py"],
        args = glob([pattern]),
        legacy_create_init = False,
        main = "tests/bazel_main.py",
        deps = [":test_support"],
    )
    for name, pattern in {
        "agents": "tests/agents/*_test.py",
        "analysis": "tests/analysis/*_test.py",
        "components": "tests/components/*_test.py",
        "core": "tests/*_test.py",
        "environments": "tests/environments/*_test.py",
        "experiments": "tests/experiments/*_test.py",
        "launchers": "tests/launchers/*_test.py",
        "networks": "tests/networks/*_test.py",
        "planning": "tests/planning/*_test.py",
        "runtime": "tests/runtime/*_test.py",
    }.items()
]
