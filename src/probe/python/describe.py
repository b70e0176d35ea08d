"""Says where an interpreter imports from.

It runs with -S, so no .pth file or sitecustomize runs, and imports only os and site.
"""

import sys

# The empty entry is the current folder.
sys.path[:] = [entry for entry in sys.path if entry]

import os  # noqa: E402
import site  # noqa: E402


def say(key: str, value: str) -> None:
    # A name may be any bytes. All but plain ASCII is escaped, as in path_text.rs.
    text = "".join(chr(byte if 32 <= byte < 128 else 0xEF00 + byte) for byte in os.fsencode(value))
    os.write(1, ("\n@" + key + " " + text + "\n").encode("utf-8"))


def enter_virtual_environment() -> "tuple[bool, bool]":
    """Whether this is a virtual environment, and whether the system's packages show."""
    programs = os.path.dirname(os.path.abspath(sys.executable))
    for folder in (programs, os.path.dirname(programs)):
        try:
            with open(os.path.join(folder, "pyvenv.cfg"), "rb") as config:
                settings = config.read().lower().replace(b" ", b"")
        except OSError:
            continue
        sys.prefix = sys.exec_prefix = os.path.dirname(programs)
        return True, b"include-system-site-packages=false" not in settings
    return False, True


virtual, sees_system = enter_virtual_environment()
say("executable", sys.executable)
say("version", ".".join(map(str, sys.version_info[:3])))
say("prefix", sys.prefix)
say("base", sys.base_prefix)
sites = site.getsitepackages([sys.prefix]) if virtual else []
if sees_system:
    # Python passes over one that it cannot reach, as under another user's HOME.
    if not sys.flags.no_user_site and os.path.isdir(site.getusersitepackages()):
        sites.append(site.getusersitepackages())
    sites += site.getsitepackages([sys.base_prefix, sys.base_exec_prefix])
for entry in sites:
    say("site", entry)
# An orderly exit takes a fifth of the time, and there is nothing to flush.
os._exit(0)
