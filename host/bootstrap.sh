#!/bin/sh
# Verifies the bundle that holds this script, and installs it. Every argument goes to `sal host install`.
# It needs no Node, compiler or network. On a noexec medium, run it as `sh host/bootstrap.sh`.
set -eu
unset CDPATH NODE_OPTIONS NODE_PATH
bundle=$(cd "$(dirname "$0")/.." && pwd)
work=
trap '[ -z "$work" ] || rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM

refuse() {
  printf 'Error: %s\nNothing was installed.\n' "$1" >&2
  exit 2
}

damaged() {
  refuse "The bundle is damaged: $1. Copy and unpack it again."
}

sha256() {
  if command -v shasum >/dev/null; then
    LC_ALL=C shasum -a 256 "$@"
  else
    LC_ALL=C sha256sum "$@"
  fi
}

field() {
  LC_ALL=C sed -n "s/^$1=\([a-z0-9-]*\)\$/\1/p" "$bundle/BUNDLE"
}

this_target() {
  case $(uname -m) in
    x86_64 | amd64) arch=x64 ;;
    aarch64 | arm64) arch=arm64 ;;
    ppc64le) arch=ppc64 ;;
    *) arch=$(uname -m) ;;
  esac
  case $(uname -s) in
    Darwin) echo "darwin-$arch" ;;
    Linux) if ldd --version 2>&1 | grep -q musl; then echo "linux-$arch-musl"; else echo "linux-$arch-glibc"; fi ;;
    *) echo "$(uname -s)-$arch" ;;
  esac
}

check_label() {
  [ -f "$bundle/BUNDLE" ] || refuse "$bundle is not a whole bundle: it has no BUNDLE file. \`sal host bundle\` makes one."
  [ "$(field format)" = 1 ] || damaged 'BUNDLE has an unknown format'
  [ -n "$(field target)" ] || damaged 'BUNDLE names no platform'
  [ "$(field target)" = "$(this_target)" ] || refuse "This bundle is for $(field target), and this host is $(this_target)."
  command -v shasum >/dev/null || command -v sha256sum >/dev/null || refuse 'Verifying needs shasum or sha256sum.'
  [ -f "$bundle/SHA256SUMS" ] || damaged 'SHA256SUMS is missing'
  [ "$(sha256 <"$bundle/SHA256SUMS" | cut -c 1-64)" = "$(field checksums)" ] || damaged 'SHA256SUMS has changed'
  # tar would take a name that begins with a dash for an option.
  if LC_ALL=C grep -Eqv '^[0-9a-f]{64}  [A-Za-z]' "$bundle/SHA256SUMS" || grep -q '/\.\./' "$bundle/SHA256SUMS"; then
    damaged 'SHA256SUMS names something that is not a file of the bundle'
  fi
}

# The bundle may lie on a noexec medium, and /tmp may be noexec too.
make_work_directory() {
  for parent in "${TMPDIR:-/tmp}" /var/tmp "${HOME:-/}"; do
    work=$(mktemp -d "$parent/sal-bootstrap.XXXXXX" 2>/dev/null) || continue
    printf '#!/bin/sh\n' >"$work/probe"
    chmod +x "$work/probe"
    if "$work/probe" 2>/dev/null; then
      return
    fi
    rm -rf "$work"
  done
  refuse 'No temporary directory allows programs to run. Set TMPDIR to one that does.'
}

# Only listed files are copied, never as links, and it is the copy that is verified and run.
copy_and_verify() {
  cut -c 67- "$bundle/SHA256SUMS" >"$work/files"
  while IFS= read -r file; do
    [ -f "$bundle/$file" ] || damaged "$file is missing"
  done <"$work/files"
  (cd "$bundle" && tar -c -h -f - -T "$work/files" SHA256SUMS) | (cd "$work" && tar -x -o -f -) ||
    refuse "Can't copy the bundle to $work. If it is full, set TMPDIR to a directory with more room."
  (cd "$work" && sha256 -c SHA256SUMS >report 2>&1) || damaged "$(grep -v ': OK$' "$work/report" | head -n 1)"
}

check_runtime() {
  [ -f "$work/runtime/node" ] && [ -f "$work/dist/cli/sal.cjs" ] || damaged 'SHA256SUMS is incomplete'
  chmod u+x "$work/runtime/node"
  (cd "$work" && runtime/node -e 'new (require("better-sqlite3"))(":memory:")' >report 2>&1) ||
    refuse "The bundle's Node or SQLite does not run here. This host's C library may be too old for it:
$(head -n 12 "$work/report")"
}

check_label
make_work_directory
copy_and_verify
check_runtime
"$work/runtime/node" "$work/dist/cli/sal.cjs" host install "$@"
