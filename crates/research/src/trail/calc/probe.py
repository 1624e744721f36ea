"""Says where this Python is installed, and with which packages."""

import json
import os
import site
import sys

user = site.USER_SITE if site.USER_SITE in sys.path else None
folders = [folder for folder in sys.path if folder.endswith("-packages") and os.path.isdir(folder)]
names = [os.path.splitext(name) for folder in folders for name in os.listdir(folder)]
found = {
    "program": sys.executable,
    "version": f"Python {sys.version.split()[0]} on {sys.platform} {os.uname().machine}",
    "prefixes": [sys.prefix, sys.base_prefix],
    "user_packages": user,
    "packages": sorted(name for name, ending in names if ending in (".dist-info", ".egg-info")),
}
print(json.dumps(found))
