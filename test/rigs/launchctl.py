#!/usr/bin/env python3
"""A stand-in for launchctl. It records each call, and runs a job as its plist says. It keeps its files in $HOME."""
import json
import os
import plistlib
import signal
import subprocess
import sys
import time
from pathlib import Path

home = Path(os.environ["HOME"])
domain = f"gui/{os.getuid()}"


def job_file(target, suffix):
    return home / f"{target.removeprefix(domain + '/')}.{suffix}"


def keep_alive(target):
    job = plistlib.loads(job_file(target, "loaded").read_bytes())
    environment = {"HOME": str(home), "PATH": "/no/node/here", **job["EnvironmentVariables"]}
    # A test may give the job the Mac's tools, and less time to stop in.
    environment |= {name: os.environ[name] for name in ("SAL_MAC_TOOLS", "SAL_STOP_SECONDS") if name in os.environ}
    while job_file(target, "loaded").exists():
        process = subprocess.Popen(job["ProgramArguments"], env=environment, cwd=job["WorkingDirectory"])
        job_file(target, "pid").write_text(str(process.pid))
        status = process.wait()
        with job_file(target, "exits").open("a") as exits:
            print(status, file=exits)
        if (status == 0) != job["KeepAlive"]["SuccessfulExit"]:
            break
        time.sleep(0.5)
    job_file(target, "pid").unlink(missing_ok=True)


def spawn(target):
    job_file(target, "pid").write_text("")
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    subprocess.Popen([sys.executable, __file__, "keep-alive", target], start_new_session=True, **quiet)


def bootstrap(plist):
    target = f"{domain}/{plistlib.loads(plist.read_bytes())['Label']}"
    if job_file(target, "loaded").exists():
        print("Bootstrap failed: 5: Input/output error", file=sys.stderr)
        sys.exit(5)
    job_file(target, "loaded").write_bytes(plist.read_bytes())
    spawn(target)


def bootout(target):
    job_file(target, "loaded").unlink()
    try:
        os.kill(int(job_file(target, "pid").read_text()), signal.SIGTERM)
    except (OSError, ValueError):
        pass
    while job_file(target, "pid").exists():
        time.sleep(0.02)


def launchctl(verb, target, *paths):
    is_running = job_file(target, "pid").exists()
    if verb == "bootstrap" and target == domain:
        bootstrap(Path(*paths))
    elif (verb in ("print", "print-disabled") and target == domain) or verb == "enable":
        pass
    elif not job_file(target, "loaded").exists():
        print(f'Could not find service "{target}"', file=sys.stderr)
        sys.exit(113)
    elif verb == "print":
        print(f"{target} = {{\n\tstate = {'running' if is_running else 'not running'}\n}}")
    elif verb == "bootout":
        bootout(target)
    elif verb != "kickstart":
        sys.exit(f"Unrecognized subcommand: {verb}")
    elif not is_running:
        spawn(target)


if sys.argv[1] == "keep-alive":
    keep_alive(sys.argv[2])
else:
    with (home / "launchctl-calls").open("a") as calls:
        print(json.dumps(sys.argv[1:]), file=calls)
    launchctl(*sys.argv[1:])
