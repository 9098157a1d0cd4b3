#!/usr/bin/python3 -IS
"""Stand-ins on Linux for those of a Mac's tools that need more than a line of shell. The name of the link chooses one.

Their output is written from manuals and others' reports. None of it was recorded on a Mac.
"""
import os
import sys
import time

tools, name = os.path.split(sys.argv[0])
args = sys.argv[1:]


def read(path):
    with open(path, errors="replace") as file:
        return file.read()


def each_process(describe, pids=None):
    for pid in pids or filter(str.isdigit, os.listdir("/proc")):
        try:
            describe(pid)
        except OSError:
            pass


def listed_pids():
    return args[args.index("-p") + 1].split(",") if "-p" in args else None


def ps():
    """As for Apple's own programs, it shows no environment. Whichever process adopts orphans here is shown as 1."""
    reaper = read(f"{tools}/reaper").strip()

    def describe(pid):
        fields = read(f"/proc/{pid}/stat").rpartition(")")[2].split()
        ticks = int(fields[11]) + int(fields[12])
        columns = {
            "pid": f"{pid:>5}",
            "ppid": f"{1 if fields[1] == reaper else fields[1]:>5}",
            "pgid": f"{fields[2]:>5}",
            "state": f"{fields[0]:<4}",
            "lstart": time.asctime(time.gmtime(1_800_000_000 + int(fields[19]) // 100)) + "    ",
            "command": "/bin/program",
            "rss": f"{int(fields[21]) * 4:>6}",
            "time": f"{ticks // 6000:>3}:{ticks % 6000 / 100:05.2f}",
        }
        print(*(columns[column.rstrip("=")] for column in args[args.index("-o") + 1].split(",")))

    each_process(describe, listed_pids())


def pmset():
    def describe(pid):
        if read(f"/proc/{pid}/cmdline"):
            print(f"\tDetails: caffeinate asserting on behalf of Process ID {read(f'{tools}/awake/{pid}').split()[-1]}")

    each_process(describe, os.listdir(f"{tools}/awake") or ["0"])


def sandbox_exec():
    """Has bubblewrap carry out the profile's rules for subtrees, in their order. It knows no other rule of files."""
    import re

    options, command = args[: args.index("--")], args[args.index("--") + 1 :]
    if os.path.exists(f"{tools}/confines-nothing"):
        os.execv(command[0], command)
    profile = options[1]
    values = dict(option.split("=", 1) for option in options[3::2])
    if set(re.findall(r'\(param "(\w+)"\)', profile)) != set(values) or profile.count("(") != profile.count(")"):
        sys.exit("sandbox-exec: the profile is not well formed")
    mounts, hidden = [], []
    rule = r'\((\w+) file-read\* \(subpath \(param "(\w+)"\)\)\)\n\((\w+) file-write\*'
    for reading, parameter, writing in re.findall(rule, profile):
        path = values[parameter]
        if reading == "deny":
            mounts += ["--tmpfs", path]
            hidden += ["--remount-ro", path]
        else:
            mounts += ["--bind" if writing == "allow" else "--ro-bind", path, path]
    network = ["--share-net"] if "remote ip" in profile else []
    base = ["bwrap", "--unshare-all", *network, "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev"]
    os.execv("/usr/bin/bwrap", [*base, *mounts, *hidden, "--chdir", os.getcwd(), "--", *command])


globals()[name.replace("-", "_")]()
