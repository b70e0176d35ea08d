"""The simulated driver of tests/sim, as these tests set it up."""

import json
import os
import subprocess
import time

import psutil

RTX_4090 = "NVIDIA GeForce RTX 4090:8.9:24564"


def setting(name):
    assert name in os.environ, f"{name} is not set: run these tests with tools/test/python"
    return os.environ[name]


def eventually(condition, seconds=20):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Driver:
    """Each run of the program reads it afresh, so it can change under a running kernel."""

    def __init__(self, folder):
        self.folder = folder
        self.call_log = folder / "calls"

    def install(self, *gpus):
        """Each GPU is NAME:CAPABILITY:TOTAL_MIB[:FREE_MIB]."""
        command = [setting("PREFLIGHT_LAY_OUT"), self.folder, "535.129.03", "12.2", *gpus]
        subprocess.run(command, check=True)
        self.call_log.write_text("")
        self._edit(lambda driver: driver.update(call_log=str(self.call_log)))

    def hold(self, pid, mib, gpu=0):
        self._edit(lambda driver: driver["gpus"][gpu]["processes"].append({"pid": pid, "mib": mib}))

    def fault(self, call, effect):
        self._edit(lambda driver: driver["faults"].append({"call": call, "effect": effect}))

    def callers(self, call):
        """The pid behind each call so far."""
        lines = (line.split() for line in self.call_log.read_text().splitlines())
        return [int(words[0]) for words in lines if words[1:] == [call]]

    def _edit(self, change):
        descriptions = list(self.folder.glob(".*.json"))
        assert descriptions
        for file in descriptions:
            driver = json.loads(file.read_text())
            change(driver)
            file.write_text(json.dumps(driver))
