#!/bin/sh
# Runs a Python script in Checkrein's sandbox, and records nothing.
# Usage: ./checkrein-calc SCRIPT [--input NAME=ID|FILE]...
# `checkrein attach` rewrites this file.
exec @PROGRAM@ calc run --home @HOME@ --desk "$(dirname -- "$0")" "$@"
