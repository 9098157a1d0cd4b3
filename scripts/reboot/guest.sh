#!/bin/bash
# Runs as root in the guest, at each boot. Nobody ever logs in.
set -euo pipefail
home=/home/tester

as_tester() {
  setpriv --reuid 1000 --regid 1000 --init-groups env -i -C $home HOME=$home USER=tester \
    PATH=$home/.local/share/sal/bin:/usr/bin:/bin XDG_RUNTIME_DIR=/run/user/1000 "$@"
}
sal() { as_tester sal --json "$@" || true; }

# Reads JSON, and requires a condition on it.
expect() {
  local document
  document=$(cat)
  jq -e "$2" <<<"$document" >/dev/null || { echo "FAILED: $1: $document"; exit 1; }
  echo "ok: $1"
}

await() {
  for _ in $(seq 600); do "$@" && return; sleep 1; done
  echo "FAILED: waiting for $*"
  exit 1
}

has_lines() { [ -e "$2" ] && [ "$(wc -l <"$2")" -ge "$1" ]; }

control_groups() {
  # dd's buffer is a fixed 100 MB.
  local take='dd if=/dev/zero of=/dev/null bs=100M count=1'
  sal run --cwd work --limit memory=32M -- sh -c "$take; true" |
    expect 'a step past its memory limit fails alone' '.occurrence.reason == "out_of_memory"'
  sal run --cwd work --limit memory=200M -- sh -c "$take" |
    expect 'one within it is measured exactly' \
      '.occurrence.state == "succeeded" and (.task.attempts[0] | .measured_by == "cgroup" and .peak_memory > 1e8 and .cpu_ms > 0)'
  sal run --cwd work -- sh -c '(env -i setsid sleep 4321 &); sleep 2; pgrep -fx "sleep 4321"' |
    expect 'a process hides from the sweep' '.occurrence.state == "succeeded"'
  (pgrep -cfx 'sleep 4321' || true) | expect 'and is killed with its group' '. == 0'
  find /sys/fs/cgroup -name 'att_*' | wc -l | expect 'no group is left' '. == 0'
  sal run --cwd work -- no-such-program | expect 'a missing program is named' '.occurrence.message | test("was not found")'
}

first_boot() {
  loginctl enable-linger tester
  await test -S /run/user/1000/bus
  as_tester mkdir work
  as_tester sh /mnt/sal-host/host/bootstrap.sh
  sal config set stopGraceMs 1000 >/dev/null
  control_groups
  sal schedules add --name boot --cron @reboot --cwd work --source in-place -- sh -c 'echo >> boots' >/dev/null
  sal schedules add --name long --every 20s --cwd work --source in-place --on-interrupt close -- \
    sh -c 'echo $SAL_OCCURRENCE_ID >> starts; [ $(wc -l < starts) -gt 1 ] || sleep 9999' >/dev/null
  await has_lines 1 $home/work/starts
  sal schedules inspect boot | expect '@reboot waits for the next boot' '.definition.recent == []'
  echo 'All of the first boot passed.'
  systemctl reboot
}

second_boot() {
  await has_lines 2 $home/work/starts
  loginctl list-sessions --output=json | expect 'the service runs with nobody logged in' '. == []'
  sal status "$(head -1 $home/work/starts)" |
    expect 'the run that the reboot cut short is closed' \
      '(.occurrence | .state == "failed" and .reason == "interrupted" and .resolved_at != null) and (.task.attempts | length == 1)'
  sort $home/work/starts | uniq -d | wc -l | expect 'and later slots run, each once' '. == 0'
  await has_lines 1 $home/work/boots
  sal host restart | expect 'the service restarts' '.daemon.ready'
  sal schedules inspect boot | expect '@reboot ran once, and not for the restart' '.definition.recent | length == 1'
  echo 'All of the second boot passed.'
  systemctl poweroff
}

if [ -e $home/work ]; then second_boot; else first_boot; fi
