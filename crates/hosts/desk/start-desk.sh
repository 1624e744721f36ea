#!/bin/sh
# Checks this desk, then starts an agent host in it: ./start-desk [HOST [ARGUMENT...]]
# A host that has lost its hooks or its sandbox starts without a word, so the check comes first.
set -eu
cd "$(dirname "$0")"

host=
for name in @HOSTS@; do
    if [ "${1-}" = "$name" ]; then
        host=$name
        shift
        break
    fi
    if [ -z "$host" ] && command -v "$name" >/dev/null; then host=$name; fi
done
if [ -z "$host" ]; then
    echo "Install one of these first: @HOSTS@" >&2
    exit 1
fi

if ! @PROGRAM@ doctor --host "$host" >&2; then
    [ -t 0 ] || exit 1
    printf 'Start %s anyway, such as to trust this folder? [y/N] ' "$host" >&2
    read -r answer
    case $answer in [Yy] | [Yy]es) ;; *) exit 1 ;; esac
fi
exec "$host" "$@"
