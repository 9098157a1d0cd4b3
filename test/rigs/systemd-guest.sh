#!/bin/bash
# Boots a real systemd, with a user manager for the account `tester`, in namespaces of its own. Run as root:
#   systemd-guest.sh DIRECTORY STICK
# It prints the pid of the guest's init and its control group, and ends the guest when standard input closes.
# The guest has no network and no Node. It sees /usr read-only, and STICK read-only and noexec. The rest is memory.
set -euo pipefail
directory=$1
stick=$2
uid=4242

make_root() {
  mount -t tmpfs -o mode=755 guest "$directory"
  cd "$directory"
  mkdir -p usr etc/systemd/system proc sys dev run opt root stick host var/{lib,log}
  install -d -m 1777 tmp var/tmp
  install -d -o $uid -g $uid home/tester
  for link in bin sbin lib lib64; do
    ln -s "usr/$link" "$link"
  done
  mount --bind -o ro /usr usr
  mount --bind "$stick" stick
  mount -o remount,bind,ro,noexec stick
  for node in usr/{,local/}bin/node{,js}; do
    [ -L "$node" ] || [ ! -e "$node" ] || mount --bind /dev/null "$node"
  done
}

write_configuration() {
  printf 'root:x:0:0::/root:/bin/sh\ntester:x:%s:%s::/home/tester:/bin/sh\n' $uid $uid >etc/passwd
  printf 'root:x:0:\ntester:x:%s:\n' $uid >etc/group
  printf '[Journal]\nReadKMsg=no\nAudit=\n' >etc/systemd/journald.conf
  tr -d - </proc/sys/kernel/random/uuid >etc/machine-id
  cp -a /usr/lib/os-release /etc/ld.so.cache /etc/alternatives etc/
}

# The host's own units and generators are hidden, so that nothing of the host's can start.
write_units() {
  for hidden in usr/lib/systemd/{system,system-generators,user-generators,user-environment-generators}; do
    [ ! -d "$hidden" ] || mount -t tmpfs -o mode=755 none "$hidden"
  done
  local units=usr/lib/systemd/system
  cp /$units/{systemd-journald.service,systemd-journald.socket,systemd-journald-dev-log.socket,user.slice} $units
  for target in sysinit basic shutdown; do
    printf '[Unit]\nDefaultDependencies=no\n' >$units/$target.target
  done
  printf '[Unit]\nWants=systemd-journald.service user@%s.service\n' $uid >$units/multi-user.target
  ln -s multi-user.target $units/default.target
  cat >$units/user@.service <<'UNIT'
[Unit]
After=systemd-journald.service
[Service]
Type=notify
User=%i
Slice=user.slice
Delegate=yes
KillMode=mixed
Environment=XDG_RUNTIME_DIR=/run/user/%i
ExecStart=/usr/lib/systemd/systemd --user
UNIT
}

# /proc/sys and /sys are read-only, or init would change the settings of the host's kernel.
mount_kernel_views() {
  mount -t tmpfs -o mode=755 dev dev
  cp -a /dev/{null,zero,full,random,urandom,tty} dev/
  mkdir dev/{pts,shm}
  ln -s /proc/self/fd dev/fd
  touch dev/console
  mount -t proc proc proc
  mount --bind -o ro proc/sys proc/sys
  mount -t sysfs -o ro sysfs sys
  mount -t cgroup2 none sys/fs/cgroup
  mount -t tmpfs -o mode=755 run run
  mkdir -p run/systemd/system run/user
  install -d -o $uid -g $uid -m 700 run/user/$uid
}

boot() {
  read -r pid_on_host _ </proc/self/stat
  make_root
  write_configuration
  write_units
  mount_kernel_views
  pivot_root . host
  cd /
  umount -l /host
  echo "$pid_on_host $GUEST_GROUP"
  exec setpriv --bounding-set -sys_time,-sys_module,-sys_rawio,-mknod,-audit_control,-audit_read,-syslog \
    env -i container=test /usr/lib/systemd/systemd --system --log-target=journal >/dev/null 2>&1
}

if [ $$ = 1 ] && [ -n "${GUEST_GROUP:-}" ]; then
  boot
fi

GUEST_GROUP=$(mktemp -d "$(findmnt -n -t cgroup2 -o TARGET | head -n 1)/sal-test-XXXXXX")
export GUEST_GROUP
chmod 755 "$GUEST_GROUP"
mkdir "$GUEST_GROUP/visitors"
(
  echo $BASHPID >"$GUEST_GROUP/cgroup.procs"
  exec setsid unshare --mount --pid --net --uts --ipc --cgroup --propagation private --kill-child bash "$0" "$@"
) </dev/null &
guest=$!
disown
exec >/dev/null
trap '' INT TERM HUP

cat
kill -KILL $guest || true
until grep -q 'populated 0' "$GUEST_GROUP/cgroup.events"; do
  sleep 0.05
done
find "$GUEST_GROUP" -depth -type d -exec rmdir {} +
